import { expect, test } from "vitest";
import { API_KEY, runAgent } from "../support/agent.js";
import { call, fakeApi, say } from "../support/fake-api.js";
import { runInProcess } from "../support/in-process.js";
import { testWithSandbox } from "../support/needs.js";
import { folder, repository } from "../support/project.js";

const TOKEN = "Zq7-fake-deploy-0123456789-Xw4";
const bash = (command) => call("Bash", { command });
const policy = (sandbox) => `version: 1
allow:
  - run: "*"
  - write: "**"
env: [DEPLOY_TOKEN, CACHE_KEY]
unmask: [CACHE_KEY]
sandbox: "${sandbox}"
`;

/** `everything` is all that left the run, and `texts` the tool results. */
async function run(steps, { sandbox = "off", prepare = (_project) => {} } = {}) {
  const project = repository({ "ci.yaml": policy(sandbox) });
  prepare(project);
  const out = folder({ summary: "", outputs: "", patch: "" });
  const api = await fakeApi([...steps, say("Done.")]);
  const files = ["session", "debug-log", "patch"];
  const args = [
    "--task",
    "Work",
    "--policy",
    "ci.yaml",
    ...files.flatMap((name) => [`--${name}`, out.path(name)]),
  ];
  const env = {
    DEPLOY_TOKEN: TOKEN,
    CACHE_KEY: "linux-node-20",
    OTHER_TOKEN: "not-granted-1",
    GITHUB_ACTIONS: "true",
    GITHUB_ENV: out.path("env"),
    GITHUB_STEP_SUMMARY: out.path("summary"),
    GITHUB_OUTPUT: out.path("outputs"),
  };
  const done = await runAgent(args, { cwd: project.dir, api, env });
  const written = [...files, "summary", "outputs"].map(out.read);
  const everything = [done.stdout, done.stderr, JSON.stringify(api.requests), ...written].join(
    "\n",
  );
  return { ...done, everything, texts: done.of("tool_result").map(({ content }) => content) };
}

for (const [sandbox, check] of [
  ["off", test],
  ["required", testWithSandbox()],
]) {
  check(`a command sees only the variables that the policy names, sandbox ${sandbox}`, async () => {
    const { texts, everything } = await run([bash("env")], { sandbox });
    expect(texts[0]).toContain("DEPLOY_TOKEN=***");
    expect(texts[0]).toContain("CACHE_KEY=linux-node-20");
    expect(texts[0]).not.toMatch(/ANTHROPIC|OTHER_TOKEN|GITHUB_(ENV|OUTPUT|STEP_SUMMARY)/);
    expect(everything).not.toContain(API_KEY);
  });

  check(`a printed secret is masked everywhere, sandbox ${sandbox}`, async () => {
    const steps = [
      'echo "$DEPLOY_TOKEN"',
      'printf %s "$DEPLOY_TOKEN" | base64',
      'printf %s "${DEPLOY_TOKEN:0:9}"; sleep 0.1; echo "${DEPLOY_TOKEN:9}"',
      'yes "$DEPLOY_TOKEN" | head -20000 | tr -d "\\n"',
    ].map(bash);
    const { texts, everything } = await run(steps, { sandbox });
    expect(texts.slice(0, 3)).toEqual(["***", "***", "***"]);
    expect(texts[3]).toContain("The whole output is in");
    for (const part of [TOKEN.slice(0, 6), TOKEN.slice(-6), btoa(TOKEN).slice(4, 20)]) {
      expect(everything).not.toContain(part);
    }
  });
}

test("the token in git's config is a secret", async () => {
  const basic = btoa("x-access-token:ghs_fake0000000000");
  const prepare = (project) => {
    project.git("config", "http.extraheader", `AUTHORIZATION: basic ${basic}`);
    project.write("notes", `${basic}\nghs_fake0000000000\n`);
  };
  const { texts } = await run([call("Read", { file_path: "notes" })], { prepare });
  expect(texts).toEqual(["1\t***\n2\t***"]);
});

test("a file that gains a secret stays out of the patch, and the run fails", async () => {
  const { result, of, everything } = await run([
    bash('echo "$DEPLOY_TOKEN" > leak; echo fine > ok'),
    say("Done."),
  ]);
  expect(result).toMatchObject({
    exit_code: 3,
    changed_files: ["leak", "ok"],
    violations: ["leak"],
  });
  expect(of("warning").map(({ code }) => code)).toContain("secret_in_patch");
  expect(result.error.message).toContain("A secret from DEPLOY_TOKEN was written to leak");
  expect(everything).toContain("+++ b/ok");
  expect(everything).not.toContain(TOKEN);
});

test("variables that hold our own field names leave the events and the session whole", async () => {
  const project = repository({ "a.txt": "alpha\n" });
  const env = { SORT_KEY: "duration_ms", ID_KEY: "tool_use", PATH_KEY: "file_path" };
  const api = await fakeApi([call("Read", { file_path: "a.txt" }), say("Done.")]);
  const options = { cwd: project.dir, env };
  const first = await runInProcess(["--task", "Read", "--session", "s.jsonl"], { ...options, api });
  expect(first.stdout + project.read("s.jsonl")).not.toContain("***");
  const again = await runInProcess(["--task", "Read", "--replay", "s.jsonl"], options);
  expect(again.of("tool_result")[0].content).toContain("alpha");
});

test("a token in the checkout's .npmrc or .env reaches neither the model nor any output", async () => {
  const [npm, dotenv] = ["npm_fake0123456789abcdef", "fake-dotenv-0123456789"];
  const prepare = (project) => {
    project.write(".npmrc", `//registry.example/:_authToken=${npm}\n`);
    project.write(".env", `STRIPE_KEY=${dotenv}\n`);
  };
  const steps = [
    call("Read", { file_path: ".npmrc" }),
    bash(`node -p 'fs.readFileSync(".e" + "nv", "utf8")'`),
    bash("echo fund=false >> .npmrc; cp .npmrc copy.txt"),
    say("Done."),
  ];
  const { texts, everything, code } = await run(steps, { prepare });
  expect(texts.slice(0, 2)).toEqual(["1\t//registry.example/:_authToken=***", "STRIPE_KEY=***\n"]);
  expect([code, everything.includes(npm), everything.includes(dotenv)]).toEqual([3, false, false]);
});
