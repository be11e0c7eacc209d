import { execFile } from "node:child_process";
import {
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
import { API_KEY, checkedRun, environment, ROOT } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { repository } from "../../support/project.js";

const SLOW = 600_000;
const temp = mkdtempSync(join(tmpdir(), "checkrein-package-"));
const source = join(temp, "source");
const fromTarball = join(temp, "from-tarball");

const exec = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd });

async function install(folder, ...args) {
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  await exec(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...args);
  return folder;
}

let tarball;

// From a copy of the working tree, since packing rebuilds the command that other tests are running.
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
  const git = (...args) =>
    exec(source, "git", "-c", "user.name=Test", "-c", "user.email=t@example.com", ...args);
  await git("init", "-q");
  await git("add", "-A");
  await git("commit", "-qm", "Copy");
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  const packed = await exec(source, "npm", "pack", "--silent", "--pack-destination", temp);
  tarball = join(temp, packed.stdout.trim().split("\n").at(-1));
  await install(fromTarball, tarball, "--ignore-scripts");
}, SLOW);

afterAll(() => rmSync(temp, { recursive: true, force: true }));

async function expectMainJob(installed, node = process.execPath) {
  const project = repository({
    "src/App.vue": "<h1>Hello</h1>\n",
    "ci.yaml": "version: 1\nextends: [inspect]\nallow:\n  - write: src/**\n",
  });
  const api = await fakeApi([
    calls(["Grep", { pattern: "Hello" }], ["Bash", { command: "cat src/App.vue" }]),
    call("Edit", { file_path: "src/App.vue", old_string: "Hello", new_string: "你好" }),
    say("Done."),
  ]);
  const args = [
    join(installed, "node_modules/.bin/agent"),
    "run",
    "--task",
    "x",
    "--policy",
    "ci.yaml",
  ];
  const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url });
  const run = checkedRun({
    code: 0,
    ...(await promisify(execFile)(node, args, { cwd: project.dir, env })),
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
  expectMainJob(fromTarball));

test("installed from the tarball with scripts on, it does too", { timeout: SLOW }, async () => {
  await expectMainJob(await install(join(temp, "with-scripts"), tarball));
});

test("installed from a git URL, it does too", { timeout: SLOW }, async () => {
  await expectMainJob(await install(join(temp, "from-git"), `git+file://${source}`));
});

testWith(process.env.NEWEST_NODE ?? "$NEWEST_NODE", "--version")("it runs on the newest Node", () =>
  expectMainJob(fromTarball, process.env.NEWEST_NODE),
);

test("it takes under 20 MB, and carries its licences, schemas and presets", async () => {
  const { stdout } = await exec(fromTarball, "du", "-sk", "node_modules");
  expect(Number.parseInt(stdout, 10) * 1024).toBeLessThan(20e6);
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
