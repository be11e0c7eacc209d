import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import {
  brokenBubblewrap,
  contents,
  LANDLOCK,
  running,
  sleeper,
  under,
} from "../../sandbox/support.js";
import { startRun } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const sandboxed = testWithSandbox();
const SANDBOXED = 'extends: [sandboxed]\nallow: [{ write: "**" }]';
const bash = (command, rest = {}) => call("Bash", { command, ...rest });
const job = (command) => bash(command, { run_in_background: true });
const lastLog = (body) =>
  JSON.stringify(body.messages)
    .match(/\/[\w/.-]+\.log/g)
    .at(-1);

function scripted(...steps) {
  return fakeApi((body, index) => {
    const step = steps[index] ?? say("Done.");
    return typeof step === "function" ? step(body) : step;
  });
}

sandboxed("a server runs in the background, and every job has ended before the gate", async () => {
  const { command, pids } = sleeper();
  const serve = `node -e 'http.createServer((_, r) => r.end("served")).listen(3000, () => console.log("up"))'`;
  const api = await scripted(
    job(serve),
    bash("until curl -s localhost:3000; do sleep 0.05; done"),
    (body) => call("Read", { file_path: lastLog(body) }),
    call("TaskStop", { task_id: "job-1" }),
    call("TaskStop", { task_id: "job-7" }),
    job("echo broken; exit 4"),
    job(`trap 'touch ended' TERM; touch begun; ${command}`),
    bash("until [ -e begun ]; do sleep 0.05; done"),
  );
  const run = await runInProcess(under(SANDBOXED, "--verify", "test -e ended"), {
    cwd: repository().dir,
    api,
  });
  const results = contents(run);
  expect(results.slice(1, 5)).toEqual([
    "served",
    expect.stringContaining("up"),
    expect.stringContaining("was stopped"),
    "There is no job job-7. Running: none.",
  ]);
  expect(results.join().match(/job-2 .* exited with code 4.*\nbroken/g)).toHaveLength(1);
  expect([run.code, run.result.changed_files, pids()]).toEqual([0, ["begun", "ended"], []]);
});

sandboxed("a long output's log opens with Read, Grep and Bash, and is no change", async () => {
  const api = await scripted(
    bash("node -e 'for (let n = 0; n < 5000; n++) console.log(`ok ${n}`)'; false"),
    (body) => call("Read", { file_path: lastLog(body), offset: 2501, limit: 1 }),
    (body) => call("Grep", { path: lastLog(body), pattern: "ok 2500", output_mode: "content" }),
    (body) => bash(`grep 'ok 2500' ${lastLog(body)}`),
  );
  const policy = "extends: [inspect]\nallow: [{ run: node }]";
  const run = await runInProcess(under(policy), { cwd: repository().dir, api });
  expect(contents(run).map((text) => text.includes("ok 2500"))).toEqual([false, true, true, true]);
  expect([run.result.changed_files, run.result.denials]).toEqual([[], []]);
});

sandboxed(
  "under sandboxed, /tmp is one folder for all tools, and git's daily work is done",
  async () => {
    const [project, name] = [repository({ "a.txt": "a" }), `/tmp/${crypto.randomUUID()}`];
    const api = await scripted(
      call("Write", { file_path: name, content: "by Write\n" }),
      bash(`cat ${name}; echo by Bash > ${name}`),
      call("Read", { file_path: name }),
      bash(
        "echo b > a.txt; git stash -q && cat a.txt && git stash pop -q && git commit -qam Change",
      ),
      bash(
        "echo c > a.txt; git restore a.txt; git config core.pager x; touch .git/hooks/pre-commit",
      ),
    );
    const run = await runInProcess(under(SANDBOXED), { cwd: project.dir, api });
    expect(contents(run).slice(1, 4)).toEqual([
      "by Write",
      expect.stringContaining("by Bash"),
      "a",
    ]);
    expect(project.git("log", "-1", "--format=%s")).toBe("Change\n");
    expect(project.read(".git/config")).not.toContain("pager");
    expect(() => project.read(".git/hooks/pre-commit")).toThrow();
    expect([run.code, run.result.changed_files]).toEqual([0, ["a.txt"]]);
  },
);

test("a rule's token reaches that rule's command alone, and no note is untrue", async () => {
  const project = repository({ "fetch.sh": 'echo "${#NPM_TOKEN} [$1]"; cat' });
  const lines = {
    "sh fetch.sh; echo $NPM_TOKEN | cut -c1-7": "21 []\n",
    "echo $(sh fetch.sh) | tail -1 && echo [$NPM_TOKEN]": "21 []\n[]",
    'sh fetch.sh "$(echo $NPM_TOKEN | cut -c1-7)"': /^0 \[\]\s+This call ran without NPM_TOKEN/,
    "timeout 60 sh fetch.sh <<END | tail -2\ntext\nEND": "21 []\ntext",
    "git commit -q --allow-empty -m x; sh fetch.sh >/dev/null; git log -1 --format=%s":
      /^x(?!.*\.git)/s,
  };
  const policy =
    'extends: [inspect, git-commit]\nallow: [{ run: sh fetch.sh, env: [NPM_TOKEN] }]\nsandbox: "off"';
  const env = { NPM_TOKEN: "fake-token-0123456789" };
  const run = await runInProcess(under(policy), {
    cwd: project.dir,
    api: await running(...Object.keys(lines)),
    env,
  });
  expect(contents(run)).toEqual(
    Object.values(lines).map((text) => (text.test ? expect.stringMatching(text) : text)),
  );
});

sandboxed(
  "the first request says where the model is, and offers jobs only if they are of use",
  async () => {
    const first = async (policy) => {
      const api = await fakeApi([say("Done.")]);
      await runInProcess(under(policy, "--max-turns", "7"), { cwd: repository().dir, api });
      const { system, tools, messages } = api.requests[0];
      return { fixed: JSON.stringify([system, tools]), messages: JSON.stringify(messages) };
    };
    const [working, looking] = [await first(SANDBOXED), await first("extends: [inspect]")];
    expect(working.messages).toMatch(/<environment>.*Date: .*branch .*node.*: none.*7 turns/);
    expect(working.fixed).toMatch(/run_in_background.*TaskStop/);
    expect(working.fixed).not.toContain("Date: ");
    expect(looking.fixed).not.toMatch(/run_in_background|TaskStop/);
  },
);

sandboxed("only a process that the line meant to keep is reported as ended", async () => {
  const api = await running("sleep 600 &", "(trap '' TERM; sleep 600) & sleep 0.1; kill $!");
  const run = await runInProcess(under(SANDBOXED), { cwd: repository().dir, api });
  expect(contents(run)).toEqual([expect.stringContaining("run_in_background"), "(no output)"]);
});

sandboxed("readline edits a line as it does in the job's own shell", async () => {
  const script = `const input = new stream.PassThrough();
    readline.createInterface({ input, output: new stream.PassThrough(), terminal: true }).on("line", console.log);
    input.end("ab\\x7fc\\r")`;
  const api = await running(`node -e '${script}'`);
  const run = await runInProcess(under(SANDBOXED), {
    cwd: repository().dir,
    api,
    env: { TERM: "xterm" },
  });
  expect(contents(run)).toEqual(["ac"]);
});

sandboxed("a signal while the sandbox starts leaves no process, and loses no change", async () => {
  const { command, pids } = sleeper();
  // The delays grow until one is past the start of the command, however slow the machine is.
  for (let delay = 0, begun = false; !begun; delay = delay * 1.5 + 3) {
    const project = repository();
    const api = await scripted(bash("touch early"), bash(`touch begun; ${command}`));
    const run = startRun(under(SANDBOXED), { cwd: project.dir, api });
    await new Promise((resolve) => {
      let text = "";
      run.child.stdout.on("data", (chunk) => {
        text += chunk;
        if (/touch begun.*"permission"/s.test(text)) resolve();
      });
    });
    await sleep(delay);
    run.child.kill("SIGTERM");
    const { code, result } = await run.finished();
    begun = existsSync(project.path("begun"));
    const changed = begun ? ["begun", "early"] : ["early"];
    expect([code, result.changed_files, pids()], `${delay} ms`).toEqual([143, changed, []]);
  }
});

LANDLOCK[2]("under Landlock, plan mode runs a program, which can change nothing", async () => {
  const api = await running("node -p 6*7", `node -e 'fs.writeFileSync("a", "")'`);
  const run = await runInProcess(under(`${SANDBOXED}\nsandbox: confined`, "--plan"), {
    cwd: repository().dir,
    api,
    env: { PATH: brokenBubblewrap() },
  });
  expect(contents(run)).toEqual(["42", expect.stringContaining("EACCES")]);
  expect([run.result.sandbox, run.result.changed_files]).toEqual(["landlock", []]);
});

test("a TMPDIR that is missing is exit 2 before any model call", async () => {
  const [api, env] = [await running("true"), { TMPDIR: folder().path("gone") }];
  const { result } = await runInProcess(under("extends: [inspect]"), {
    cwd: repository().dir,
    api,
    env,
  });
  expect([result.exit_code, api.requests]).toEqual([2, []]);
  expect(result.error.message).toMatch(/gone does not exist\. Set TMPDIR/);
});
