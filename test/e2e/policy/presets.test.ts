import { expect } from "vitest";
import { contents, running, under } from "../../sandbox/support.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";

const test = testWithSandbox();

test("a rule's token reaches its own command, and no other of the call", async () => {
  const project = repository({ "get.sh": 'echo "has ${#NPM_TOKEN} $1"' });
  const api = await running(
    'sh get.sh; echo "[$NPM_TOKEN]" | cut -c1-7',
    "sh get.sh | tail -1; echo ${#NPM_TOKEN}",
    'echo "$(sh get.sh a)"; sh get.sh "$(awk \'BEGIN { print length(ENVIRON["NPM_TOKEN"]) }\')"',
    "sh get.sh <<E | cat\ntext\nE",
  );
  const policy = "extends: [inspect]\nallow: [{ run: sh get.sh, env: [NPM_TOKEN] }]";
  const env = { NPM_TOKEN: "made-up-value-1234" };
  const run = await runInProcess(under(policy), { cwd: project.dir, api, env });
  expect(contents(run)).toEqual(["has 18 \n[]", "has 18 \n0", "has 18 a\nhas 18 0", "has 18 "]);
});

test("under files the model can tidy up, and the changes are what is left", async () => {
  const project = repository({ "src/a": "one\n", "src/b": "", "README.md": "" });
  const api = await running(
    "touch src/debug && sed -i s/one/two/ src/a && mkdir src/lib && mv src/b src/lib",
    "rm src/debug README.md",
    "rm src/debug",
    "git restore src/a",
  );
  const policy = "extends: [files]\nallow: [{ write: src }]";
  const { of, result } = await runInProcess(under(policy), { cwd: project.dir, api });
  expect(of("tool_result").map(({ is_error }) => is_error)).toEqual([false, true, false, false]);
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/b", "src/lib/b"] });
});

test("under sandboxed a commit may follow another command, and hooks stay protected", async () => {
  const project = repository({ "src/a": "one\n" });
  const api = await running(
    "sed -i s/one/two/ src/a && git stash -q && cat src/a && git stash pop -q && git commit -qam Two",
    "cp src/a .git/hooks/pre-commit; git config core.pager x",
  );
  const policy = "extends: [sandboxed]\nallow: [{ write: src }]";
  const run = await runInProcess(under(policy), { cwd: project.dir, api });
  expect(contents(run)).toEqual(["one", expect.stringContaining("Read-only file system")]);
  expect(project.git("log", "-1", "--format=%s")).toBe("Two\n");
  expect(project.read(".git/config")).not.toContain("pager");
});
