import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { startRun } from "../../support/agent.js";
import { fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import {
  bash,
  CHECK,
  comment,
  FIXED,
  fix,
  POLICY,
  run,
  SUM,
  UNSANDBOXED,
  write,
} from "./support.js";

const sandboxed = testWithSandbox();
const ONCE = ["--max-repairs", "0"];

sandboxed(
  "the copy stands at the workspace's path, and the commands build on each other there",
  async () => {
    const project = repository({ ...SUM, "dist/old": "" });
    const flags = [
      "--prove",
      `test "$PWD" = ${project.dir} && mv dist/old dist/new && echo x >> test/sum.snap.bak`,
      "--prove",
      `test -e dist/new && git log -1 && ${CHECK}`,
    ];
    const { ending, result, patch, warnings } = await run([fix], flags, { project });
    expect([ending, warnings]).toEqual([[0, "completed"], {}]);
    expect(result.patch_sha256).toBe(createHash("sha256").update(patch()).digest("hex"));
    expect([readdirSync(project.path("dist")), project.git("status", "--short")]).toEqual([
      ["old"],
      " M src/sum.sh\n",
    ]);
  },
);

sandboxed("a workspace in a folder of the repository is proved, without --patch too", async () => {
  const project = repository(
    Object.fromEntries(Object.entries(SUM).map(([path, text]) => [`app/${path}`, text])),
  );
  const api = await fakeApi([fix, write("test/new.sh", "true\n"), say("Done")]);
  const args = ["--task", "Fix it", "--policy", "ci.yaml", "--prove", CHECK];
  const { result } = await runInProcess(args, { api, cwd: project.path("app") });
  expect(result).toMatchObject({
    exit_code: 0,
    patch_sha256: null,
    proof: { before: "failed", after: "passed", changed_tests: ["test/new.sh"] },
  });
});

sandboxed("a bubblewrap without overlays gets a plain copy for each try", async () => {
  const bwrap = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
  const old = folder({
    bwrap: `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec ${bwrap} "$@"\n`,
  });
  chmodSync(old.path("bwrap"), 0o755);
  const project = repository(SUM);
  const check = `test "$PWD" = ${project.dir}; mkdir dist; ${CHECK}`;
  const options = { project, env: { PATH: `${old.dir}:${process.env.PATH}` } };
  const { ending, sentBack, warnings, leftovers } = await run(
    [comment, say("Done"), fix],
    ["--prove", check],
    options,
  );
  expect([ending, sentBack.length, warnings, leftovers]).toEqual([[0, "completed"], 1, {}, []]);
  expect(existsSync(project.path("dist"))).toBe(false);
});

test("without a sandbox the run says what differs, and a linked worktree is not harmed", async () => {
  const [main, project] = [repository({ ...SUM, "ci.yaml": UNSANDBOXED }), folder()];
  main.git("worktree", "add", "-q", "--detach", project.dir);
  const steps = [
    write("lib/sum.sh", "sum() { echo 3; }"),
    write("src/sum.sh", ". lib/sum.sh"),
    say("Done"),
    fix,
  ];
  const { ending, warnings, sentBack, leftovers } = await run(
    steps,
    ["--prove", `git add -A; ${CHECK}`],
    { project },
  );
  expect([ending, leftovers]).toEqual([[0, "completed"], []]);
  expect(sentBack).toEqual([expect.stringContaining("The patch lacks: lib/sum.sh")]);
  expect(warnings.proof_unsandboxed).toContain("another path");
  expect(project.git("status", "--short")).toBe(" M src/sum.sh\n");
});

sandboxed.each([
  ["a linked worktree", POLICY],
  ["a linked worktree", UNSANDBOXED],
  ["a submodule", UNSANDBOXED],
])("in %s, git in the copy knows none of the model's commits (%#)", async (kind, policy) => {
  const [main, outer] = [repository({ ...SUM, "ci.yaml": policy }), repository({ a: "" })];
  const dir = outer.path("app");
  if (kind === "a linked worktree") main.git("worktree", "add", "-q", "--detach", dir);
  else outer.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", main.dir, "app");
  const project = { dir, path: (name) => outer.path(`app/${name}`) };
  const steps = [fix, bash("git commit -qam Fix && git tag fixed")];
  const check = 'test "$(git status --short; git tag)" = " M src/sum.sh"';
  const { code } = await run(steps, ["--prove", check, ...ONCE], { project });
  expect([code, outer.git("-C", "app", "tag")]).toEqual([0, "fixed\n"]);
});

test("the baseline runs before the model's first command, and goes on after a failure", async () => {
  const log = folder().path("log");
  const flags = [
    "--prove",
    `echo one >> ${log}; ${CHECK}`,
    "--prove",
    `echo two >> ${log}`,
    ...ONCE,
  ];
  const { of } = await run([bash(`cat ${log}`)], flags, { files: { "ci.yaml": UNSANDBOXED } });
  expect(of("tool_result")[0].content).toContain("one\ntwo");
});

sandboxed("a failure says that the check passed at the start", async () => {
  const { sentBack, result } = await run(
    [bash("rm src/sum.sh")],
    ["--prove", "cat src/sum.sh", "--max-repairs", "1"],
  );
  expect(sentBack[0]).toContain("It passed at the start.");
  expect(result).toMatchObject({
    reason: "unproven",
    proof: { before: "passed", after: "failed" },
  });
});

sandboxed("what a Stop hook writes is in the patch that is proved", async () => {
  const hooks = `hooks:\n  Stop:\n    - hooks:\n        - { type: command, command: "sed -i s/+/-/ src/sum.sh; echo >> src/sum.sh" }\n`;
  const { ending, result } = await run([fix], ["--prove", CHECK, ...ONCE], {
    files: { "ci.yaml": POLICY + hooks },
  });
  expect([ending, result.proof.after]).toEqual([[1, "unproven"], "failed"]);
});

test("a change that comes after the proof fails the run", async () => {
  const project = repository({ ...SUM, "ci.yaml": UNSANDBOXED });
  const check = `${CHECK}; echo '((' > ${project.path("src/sum.sh")}`;
  const { ending, result } = await run([fix], ["--prove", check], { project });
  expect([ending, result.proof.after]).toEqual([[1, "unproven"], null]);
  expect(result.error.message).toContain("changed after the proof");
});

sandboxed("the copy is removed when a signal ends the run in a try", async () => {
  const [project, temp] = [repository(SUM), folder()];
  const api = await fakeApi([comment]);
  const args = [
    "--task",
    "Fix it",
    "--policy",
    "ci.yaml",
    "--prove",
    "mkdir -m 0 locked; sleep 600",
  ];
  const started = startRun(args, { api, cwd: project.dir, env: { TMPDIR: temp.dir } });
  await started.event(({ type }) => type === "tool_call");
  started.child.kill("SIGTERM");
  const { result } = await started.finished();
  expect([result.reason, result.proof.after, readdirSync(temp.dir)]).toEqual(["signal", null, []]);
  expect(existsSync(project.path("locked"))).toBe(false);
});

sandboxed.each(["--verify", "--prove"])(
  "--only-if-changed leaves out %s for a question, and not for a change",
  async (gate) => {
    const flags = [gate, CHECK, "--only-if-changed", ...ONCE];
    const { result, api } = await run([bash("ls"), say("It subtracts.")], flags);
    expect(result).toMatchObject({ exit_code: 0, text: "It subtracts.", gates: [] });
    expect(api.requests).toHaveLength(2);
    expect((await run([comment], flags)).code).toBe(1);
  },
);

sandboxed("a link that names the checkout's own path goes back to the model", async () => {
  const link = (target) => bash(`ln -sf ${target} src/sum.sh`);
  const steps = [write("src/add.sh", FIXED), link("$PWD/src/add.sh"), say("Done"), link("add.sh")];
  const { code, sentBack } = await run(steps, ["--prove", CHECK]);
  expect([code, sentBack]).toEqual([0, [expect.stringContaining("relative: src/sum.sh")]]);
});

sandboxed("the model hears of a file that a secret keeps out of the patch", async () => {
  const env = { API_TOKEN: "abcd1234efgh5678" };
  const steps = [bash(`echo '${FIXED}' "# $API_TOKEN" > src/sum.sh`), say("Done"), fix];
  const files = { "ci.yaml": `${POLICY}env: [API_TOKEN]\n` };
  const { sentBack } = await run(steps, ["--prove", CHECK, "--max-repairs", "1"], { env, files });
  expect(sentBack).toEqual([expect.stringContaining("The patch lacks: src/sum.sh.")]);
});

test("TMPDIR may lie inside the repository", async () => {
  const project = repository({ ...SUM, "ci.yaml": UNSANDBOXED });
  const env = { TMPDIR: project.path("src") };
  const { code, result } = await run([fix], ["--prove", CHECK], { project, env });
  expect([code, result.changed_files]).toEqual([0, ["src/sum.sh"]]);
});

test("a file that goes while the start is copied does not end the run", async () => {
  const fails = `mkdir "$0.once" 2>/dev/null && mkdir "$3" && echo 'No such file' >&2 && exit 1`;
  const once = folder({ cp: `#!/bin/sh\n${fails}\nexec /bin/cp "$@"\n` });
  chmodSync(once.path("cp"), 0o755);
  const env = { PATH: `${once.dir}:${process.env.PATH}` };
  const { code } = await run([fix], ["--prove", CHECK], { files: { "ci.yaml": UNSANDBOXED }, env });
  expect([code, existsSync(once.path("cp.once"))]).toEqual([0, true]);
});

test("no room for the copy is exit 2 before any model call", async () => {
  const full = folder({
    cp: "#!/bin/sh\nmkdir $3; echo 'cp: No space left on device' >&2; exit 1\n",
  });
  chmodSync(full.path("cp"), 0o755);
  const options = {
    files: { "ci.yaml": UNSANDBOXED },
    env: { PATH: `${full.dir}:${process.env.PATH}` },
  };
  const { ending, result, api, leftovers } = await run([], ["--prove", CHECK], options);
  expect([ending, api.requests, leftovers]).toEqual([[2, "input"], [], []]);
  expect(result.error.message).toMatch(/No space left on device.*TMPDIR/);
});
