import { execFile } from "node:child_process";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { API_KEY, checkedRun, environment, ROOT, runAgent } from "../../support/agent.js";
import { collector } from "../../support/collector.js";
import { BEDROCK, FOUNDRY, VERTEX } from "../../support/fake-api/clouds.js";
import { call, calls, fakeApi, raw, say } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { actionlint } from "../../support/workflows.js";

const SLOW = 600_000;
const temp = mkdtempSync(join(tmpdir(), "checkrein-package-"));
const source = join(temp, "source");
const fromTarball = join(temp, "from-tarball");
const fromTag = join(temp, "from-tag");
const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const TAG = `v${version}`;
const tarball = join(source, `release/checkrein-${version}.tgz`);

const exec = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd });

async function install(place, ...args) {
  mkdirSync(place);
  writeFileSync(join(place, "package.json"), '{ "private": true, "type": "module" }');
  await exec(place, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...args);
  return place;
}

const git = (...args) => exec(source, "git", ...args);
const release = () => exec(source, "npm", "run", "release");

// From a copy of the working tree, since a release rebuilds the command that other tests are running.
beforeAll(async () => {
  const { stdout } = await exec(
    ROOT,
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  );
  for (const file of stdout.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(source, file));
  }
  await git("init", "-q");
  await git("config", "user.name", "Test");
  await git("config", "user.email", "t@example.com");
  await git("add", "-A");
  await git("commit", "-qm", "Copy");
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  await release();
  await git("clone", "-q", "--branch", TAG, ".", fromTag);
  await install(fromTarball, tarball, "--ignore-scripts");
}, SLOW);

afterAll(() => rmSync(temp, { recursive: true, force: true }));

const commandIn = (installed, node = process.execPath) => [
  node,
  join(installed, "node_modules/.bin/agent"),
];

async function expectMainJob([program, ...start]) {
  const project = repository({
    "src/App.vue": "<h1>Hello</h1>\n",
    "ci.yaml": "version: 1\nextends: [inspect]\nallow:\n  - write: src/**\n",
  });
  const api = await fakeApi([
    calls(["Grep", { pattern: "Hello" }], ["Bash", { command: "cat src/App.vue" }]),
    call("Edit", { file_path: "src/App.vue", old_string: "Hello", new_string: "你好" }),
    say("Done."),
  ]);
  const args = [...start, "run", "--task", "x", "--policy", "ci.yaml"];
  const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url });
  const run = checkedRun({
    code: 0,
    ...(await promisify(execFile)(program, args, { cwd: project.dir, env })),
  });
  expect(
    run
      .of("tool_result")
      .slice(0, 2)
      .map(({ content }) => content.trim()),
  ).toEqual(["src/App.vue:1:<h1>Hello</h1>", "<h1>Hello</h1>"]);
  expect(run.stderr).toMatch(/^(agent: .*\n)+$/);
  expect(project.read("src/App.vue")).toBe("<h1>你好</h1>\n");
  expect(api.received).toHaveLength(3);
}

test("installed from the tarball with scripts off, it does the main job", () =>
  expectMainJob(commandIn(fromTarball)));

test("installed from the tarball with scripts on, it does too", { timeout: SLOW }, async () => {
  await expectMainJob(commandIn(await install(join(temp, "with-scripts"), tarball)));
});

test("installed from a git URL, it does too", { timeout: SLOW }, async () => {
  await expectMainJob(commandIn(await install(join(temp, "from-git"), `git+file://${source}`)));
});

test("installed from the release's tag, it does too", async () => {
  await expectMainJob(
    commandIn(await install(join(temp, "npm-tag"), `git+file://${source}#${TAG}`)),
  );
});

test.each(["", "bedrock", "vertex", "foundry"])(
  "from the tag, the action is ready with no npm, for provider %j",
  async (provider) => {
    const runner = folder({ "bin/npm": "#!/bin/sh\nexit 1\n" });
    chmodSync(runner.path("bin/npm"), 0o755);
    const env = environment({
      PATH: `${runner.path("bin")}:${process.env.PATH}`,
      RUNNER_TEMP: runner.dir,
      GITHUB_OUTPUT: runner.path("output"),
      GITHUB_PATH: runner.path("path"),
      CHECKREIN_PROVIDER: provider,
    });
    await promisify(execFile)("bash", [join(fromTag, "action/install.sh")], { env });
    await expectMainJob([join(runner.read("path").trim(), "agent")]);
  },
);

const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };

const tokenOf = (access_token) =>
  raw(JSON.stringify({ access_token, expires_in: 3600 }), {
    headers: { "content-type": "application/json" },
  });

function vertexLogin(url) {
  const login = folder({ jwt: "fake.identity.token" });
  const account = {
    type: "external_account",
    audience: "fake-audience",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${url}/token`,
    credential_source: { file: login.path("jwt") },
  };
  login.write("account.json", JSON.stringify(account));
  return {
    GOOGLE_APPLICATION_CREDENTIALS: login.path("account.json"),
    GOOGLE_CLOUD_PROJECT: "demo",
    ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
    CLOUD_ML_REGION: "global",
  };
}

test.each([
  [
    "bedrock",
    BEDROCK,
    (url) => ({
      AWS_REGION: "eu-west-1",
      AWS_ACCESS_KEY_ID: API_KEY,
      AWS_SECRET_ACCESS_KEY: "fake-secret-0123",
      ANTHROPIC_BEDROCK_BASE_URL: url,
    }),
  ],
  [
    "foundry",
    FOUNDRY,
    (url) => ({
      ANTHROPIC_FOUNDRY_API_KEY: API_KEY,
      ANTHROPIC_FOUNDRY_BASE_URL: `${url}/anthropic/`,
    }),
  ],
  ["vertex", VERTEX, vertexLogin],
])("the tag's bundled SDK for %s works", async (provider, dialect, variablesFor) => {
  const api = await fakeApi([say("Done.")], {
    dialect,
    key: API_KEY,
    elsewhere: () => tokenOf(API_KEY),
  });
  const { result } = await runAgent(["--task", "x", "--provider", provider], {
    bin: join(fromTag, "bin/agent.js"),
    cwd: folder().dir,
    env: { ...NO_METADATA, ...variablesFor(api.url) },
  });
  expect(result).toMatchObject({ status: "success", text: "Done." });
});

test.each([
  ["x64", 0x3e],
  ["arm64", 0xb7],
])("the tag holds ripgrep and koffi for %s", (cpu, elfMachine) => {
  for (const file of [
    `@vscode/ripgrep-linux-${cpu}/bin/rg`,
    `@koromix/koffi-linux-${cpu}/linux_${cpu}/koffi.node`,
  ]) {
    expect(readFileSync(join(fromTag, "node_modules", file)).readUInt16LE(18)).toBe(elfMachine);
  }
});

test("the tag's koffi loads without its sources", async () => {
  const script = 'require("koffi").load(null).func("int abs(int)")(-7)';
  expect((await exec(fromTag, process.execPath, "-p", script)).stdout).toBe("7\n");
});

test("a release has a true checksum, leaves the branch alone, and is not made twice", async () => {
  await exec(join(source, "release"), "sha256sum", "--check", `${tarball}.sha256`);
  expect((await git("log", "--format=%s")).stdout).toBe("Copy\n");
  expect((await git("log", "--format=%s", TAG)).stdout).toBe(`Release ${version}\nCopy\n`);
  await expect(release()).rejects.toThrow(`The tag ${TAG} exists`);
});

testWith("actionlint", "--version")("the release's workflow is valid", () => {
  const workflow = readFileSync(join(ROOT, ".github/workflows/release.yml"), "utf8");
  expect(actionlint(workflow)).toEqual({ status: 0, problems: "" });
});

testWith(process.env.NEWEST_NODE ?? "$NEWEST_NODE", "--version")("it runs on the newest Node", () =>
  expectMainJob(commandIn(fromTarball, process.env.NEWEST_NODE)),
);

test("it takes under 25 MB, and carries its licences, schemas and presets", async () => {
  const { stdout } = await exec(fromTarball, "du", "-sk", "node_modules");
  expect(Number.parseInt(stdout, 10) * 1024).toBeLessThan(25e6);
  const read = (file) => readFileSync(join(fromTarball, "node_modules/checkrein", file), "utf8");
  expect(read("LICENSE")).toContain("MIT");
  for (const name of [
    "@anthropic-ai/sdk",
    "commander",
    "execa",
    "unbash",
    "undici",
    "yaml",
    "zod",
  ]) {
    expect(read("dist/NOTICES.txt")).toMatch(new RegExp(`^${name} \\d`, "m"));
  }
  expect(JSON.parse(read("schemas/policy.schema.json")).properties).toHaveProperty("allow");
  expect(read("presets/node.yaml")).toContain("npm");
});

test("a cloud whose SDK is not installed is exit 2 with the install command", async () => {
  const args = ["node_modules/.bin/agent", "run", "--task", "x", "--provider", "foundry"];
  const env = environment({
    ANTHROPIC_FOUNDRY_API_KEY: "fake-key-123",
    ANTHROPIC_FOUNDRY_BASE_URL: "http://127.0.0.1:9",
  });
  const failure = await promisify(execFile)(process.execPath, args, {
    cwd: fromTarball,
    env,
  }).catch((error) => error);
  expect(checkedRun(failure).result.error.message).toMatch(
    /not installed.*npm install @anthropic-ai\/foundry-sdk/,
  );
});

test("the library example runs with its own tool, permission check and command", async () => {
  cpSync(join(ROOT, "examples/library/dice.mjs"), join(fromTarball, "dice.mjs"));
  const usage = { input_tokens: 1000, output_tokens: 100 };
  const api = await fakeApi([
    { ...calls(["Roll", { sides: 1 }], ["Roll", { sides: 99 }]), usage },
    say("A one.", { usage }),
  ]);
  const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url });
  const { stdout } = await promisify(execFile)(process.execPath, ["dice.mjs", "Roll.", "/spent"], {
    cwd: fromTarball,
    env,
  });
  expect(stdout).toBe("Roll: 1\nRoll: Denied: 20 sides at most.\nA one.\n$0.006\n");
});

test("the library's types resolve in a strict project that has nothing else installed", async () => {
  cpSync(join(ROOT, "examples/library/dice.mjs"), join(fromTarball, "dice.ts"));
  writeFileSync(
    join(fromTarball, "use.ts"),
    `import { createCanUseTool, loadPolicy, run, TokenBudget, type CanUseTool } from "checkrein";
    declare global { var process: { argv: string[] }; }
    export const judge: CanUseTool = createCanUseTool(await loadPolicy("ci.yaml"));
    export const cost: number | null = (await run({ task: "x", maxCost: 1 })).cost_usd;
    // @ts-expect-error A budget is a number.
    new TokenBudget("many");`,
  );
  const flags = [
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "dice.ts",
    "use.ts",
  ];
  const checked = await exec(fromTarball, join(ROOT, "node_modules/.bin/tsc"), ...flags).catch(
    (error) => error,
  );
  expect(checked.stdout + checked.stderr).toBe("");
});

test("importing the library does nothing, and its run and policy work", async () => {
  const script = `
    const state = () => JSON.stringify([Object.keys(globalThis), process.eventNames().map(String), process.env]);
    const before = state();
    const { createCanUseTool, loadPolicy, run } = await import("checkrein");
    const untouched = state() === before;
    const { decision } = createCanUseTool(await loadPolicy())("Bash", { command: "rm -rf x" });
    console.log(untouched, decision, (await run({ task: "/help" })).status);`;
  const output = await exec(fromTarball, process.execPath, "--input-type=module", "-e", script);
  expect(output).toMatchObject({ stdout: "true deny success\n", stderr: "" });
});

test.each([
  ["http/protobuf", "application/x-protobuf"],
  ["http/json", "application/json"],
])("the library sends its traces as %s", async (protocol, type) => {
  const [api, { requests, env }] = await Promise.all([fakeApi([say("Done.")]), collector()]);
  const script = `await (await import("checkrein")).run({ task: "Go.", otel: true });`;
  await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], {
    cwd: fromTarball,
    env: environment({
      ...env,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      ANTHROPIC_API_KEY: API_KEY,
      ANTHROPIC_BASE_URL: api.url,
    }),
  });
  expect(requests).toMatchObject([{ url: "/v1/traces", headers: { "content-type": type } }]);
  expect(String(requests[0].body)).toContain("invoke_agent checkrein");
});
