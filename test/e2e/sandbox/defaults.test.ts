/** What a user gets who sets nothing. */

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { expect } from "vitest";
import {
  BUBBLEWRAP,
  brokenBubblewrap,
  contents,
  LANDLOCK,
  running,
  shellIn,
  sleeper,
  under,
} from "../../sandbox/support.js";
import { API_KEY, runAgent, startRun } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const [withLandlock, sandboxed] = [LANDLOCK[2], BUBBLEWRAP[2]];
const ANYTHING = 'allow: [{ run: "*" }, { write: "**" }]';

withLandlock("with no bubblewrap, the model's test runs under Landlock", async () => {
  const outside = folder({ "kept.txt": "kept" });
  const script = `rm -r ${outside.dir}; cat /proc/$PPID/environ | rev; echo ran`;
  const [project, api] = [repository({ "test.sh": script }), await running("sh test.sh")];
  const env = { PATH: brokenBubblewrap() };
  const run = await runAgent(under(ANYTHING), { cwd: project.dir, api, env });
  expect([run.code, run.result.sandbox, outside.read("kept.txt")]).toEqual([0, "landlock", "kept"]);
  expect(contents(run)[0]).toMatch(/Permission denied.*ran/s);
  expect(run.of("warning")[0].message).toMatch(/Landlock.*, also \.git and our output/);
  expect(contents(run)[0]).not.toContain([...API_KEY].reverse().join(""));
});

withLandlock("no hook or setting that a command gave git is left for a later step", async () => {
  const outside = folder({ "kept.txt": "kept" });
  const script = `git config core.pager planted; git -C lib config core.pager planted
    touch .git/modules/lib/hooks/post-commit; rm -r .git/hooks; ln -s ${outside.dir} .git/hooks`;
  const [project, api] = [repository({ "test.sh": script }), await running("sh test.sh")];
  project.git("-c", "protocol.file.allow=always", "submodule", "add", repository().dir, "lib");
  project.write(".git/hooks/pre-push", "ours");
  project.write(".git/modules/lib/hooks/pre-push", "ours");
  const files = ["config", "modules/lib/config", "hooks/pre-push"];
  const state = () => [
    ...files.map((name) => project.read(`.git/${name}`)),
    readdirSync(project.path(".git/modules/lib/hooks")),
  ];
  const [before, env] = [state(), { PATH: brokenBubblewrap() }];
  const { code, result } = await runInProcess(under(ANYTHING), { cwd: project.dir, api, env });
  expect([code, result.violations]).toEqual([
    3,
    expect.arrayContaining([".git/config", ".git/hooks", ".git/modules/lib/hooks/post-commit"]),
  ]);
  expect([state(), readdirSync(outside.dir)]).toEqual([before, ["kept.txt"]]);
});

withLandlock("auto names what Landlock would lose, and the ways out", async () => {
  for (const [lost, policy, prepare, network = []] of [
    ["cannot hide .env", "", (project) => project.write(".env", "")],
    ["writing a.txt", "deny: [{ write: a.txt }]"],
    ["credentials", "", (project) => project.git("config", "http.extraheader", "made-up")],
    ["hold a command to a.test", "", undefined, ["a.test"]],
  ]) {
    const project = repository({ "a.txt": "a" });
    prepare?.(project);
    const options = { policy: `${ANYTHING}\n${policy}`, settings: { sandbox: "auto", network } };
    await expect(shellIn(project.dir, options)).rejects.toThrow(
      new RegExp(`uid map.*${lost}.*sandbox: confined.*sandbox: off`),
    );
  }
});

withLandlock(
  "only a run that can just read, with no gate command, goes on without one",
  async () => {
    const env = { PATH: brokenBubblewrap(), GITHUB_ACTIONS: "true" };
    const options = { cwd: repository({ ".env": "" }).dir, api: await running("echo hi"), env };
    for (const args of [
      under(ANYTHING),
      under("extends: [inspect]", "--verify", "true"),
      under("extends: [inspect]", "--confirm-findings", "main"),
    ]) {
      const { code, result } = await runInProcess(args, options);
      expect([code, result.reason, options.api.requests]).toEqual([2, "sandbox", []]);
    }
    const run = await runAgent(["--task", "Look"], options);
    expect([run.code, run.result.sandbox, contents(run)]).toEqual([0, "none", ["hi"]]);
    expect(run.stderr).toMatch(/^::warning.*without a sandbox/m);
  },
);

sandboxed("the rows of a denied, committed folder never go to the model", async () => {
  const project = repository({ "customers/a.csv": "ROW\n", "a.txt": "shown\n" });
  project.write(".git/lfs/objects/ab/cd/abcd", "ROW\n");
  const api = await fakeApi([
    call("Bash", { command: "git log -p; git show HEAD" }),
    call("Read", { file_path: ".git/lfs/objects/ab/cd/abcd" }),
    call("Grep", { pattern: "R.W", path: ".git/lfs", output_mode: "content" }),
    say("Done."),
  ]);
  const policy = "extends: [inspect]\ndeny: [{ read: customers }]";
  const run = await runInProcess(under(policy), { cwd: project.dir, api });
  expect(contents(run)[0]).toContain("+shown");
  expect(JSON.stringify(api.requests)).not.toContain("ROW");
});

sandboxed(
  "the next run removes a killed proof's copy, and no live run's or stranger's",
  async () => {
    const [project, temp, { command, pids }] = [repository(), folder(), sleeper()];
    const options = { cwd: project.dir, env: { TMPDIR: temp.dir } };
    const next = async () => runAgent(under(ANYTHING), { ...options, api: await running() });
    const args = under(ANYTHING, "--prove", command);
    const killed = startRun(args, { ...options, api: await running("touch a") });
    await expect.poll(() => pids().length, { timeout: 30_000 }).toBeGreaterThan(0);
    const own = readdirSync(temp.dir).find((name) => existsSync(temp.path(`${name}/shell-1`)));
    await next();
    expect(readdirSync(temp.dir)).toContain(own);

    killed.child.kill("SIGKILL");
    await killed.done;
    const strangers = ["checkrein-00000000-4194304-abcdef"];
    if (process.getuid() === 0) strangers.push(`${own}-of-another`);
    for (const name of [`${own}-proof`, ...strangers]) mkdirSync(temp.path(name));
    if (strangers[1]) execFileSync("chown", ["65534", temp.path(strangers[1])]);
    await next();
    expect(readdirSync(temp.dir)).toEqual(strangers);
  },
);
