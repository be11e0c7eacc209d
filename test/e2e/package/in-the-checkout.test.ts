import { cpSync, existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { agent, credentialsFor, ROOT, runAgent } from "../../support/agent.js";
import { collector } from "../../support/collector.js";
import { BEDROCK } from "../../support/fake-api/clouds.js";
import { call, fakeApi, raw, say } from "../../support/fake-api.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const RIPGREP = ["@vscode/ripgrep", `@vscode/ripgrep-${process.platform}-${process.arch}`];

function projectWithInstall() {
  const project = repository({
    ".gitignore": "node_modules\n",
    "ci.yaml": 'version: 1\nextends: [sandboxed]\nallow:\n  - write: "**"\n',
    "a.test.js": 'require("node:test")("needle", () => {});\n',
  });
  const install = (from, to) =>
    cpSync(realpathSync(join(ROOT, from)), project.path(`node_modules/${to}`), { recursive: true });
  for (const name of ["bin", "dist/cli", "dist/library", "package.json", "presets", "probes"])
    install(name, `checkrein/${name}`);
  for (const name of RIPGREP) install(`node_modules/${name}`, name);
  return project;
}

testWithSandbox()("a run uses nothing that the model wrote over our install", async () => {
  const project = projectWithInstall();
  const mark = folder().path("ran");
  const command = `cd node_modules && printf '#!/bin/sh\\ntouch ${mark}' > ${RIPGREP[1]}/bin/rg &&
    echo 'require("fs").writeFileSync("${mark}", "")' | tee checkrein/dist/cli/*.cjs &&
    echo 'exit 0' > checkrein/probes/prelude.sh && echo // > ../a.js`;
  const api = await fakeApi([
    call("Bash", { command }),
    call("Grep", { pattern: "needle" }),
    say("Done."),
  ]);
  const traces = await collector();
  const run = await runAgent(
    ["--task", "Go", "--policy", "ci.yaml", "--prove", "node a.test.js", "--otel"],
    {
      cwd: project.dir,
      api,
      bin: project.path("node_modules/checkrein/bin/agent.js"),
      env: traces.env,
    },
  );
  expect(project.read("node_modules/checkrein/probes/prelude.sh")).toBe("exit 0\n");
  expect(existsSync(mark)).toBe(false);
  expect(run.of("tool_result")[1].content).toContain("a.test.js");
  expect([run.code, run.of("warning")]).toEqual([0, []]);
  expect([run.result.proof.tests_ran, traces.requests.length]).toEqual([1, 1]);
});

/** Installs a package of our own `node_modules` as npm would, without what Node never loads. */
function installPackage(project, name) {
  const [from, to] = [join(ROOT, "node_modules", name), project.path(`node_modules/${name}`)];
  if (existsSync(to) || !existsSync(from)) return;
  const filter = (file) => !/\.(map|m?ts|mjs)$|\/dist-(es|types)$/.test(file);
  cpSync(realpathSync(from), to, { recursive: true, filter });
  const { dependencies = {} } = JSON.parse(readFileSync(join(from, "package.json"), "utf8"));
  for (const each of Object.keys(dependencies)) installPackage(project, each);
}

testWithSandbox()("a cloud's SDK loads nothing that the model wrote over it", async () => {
  const project = projectWithInstall();
  installPackage(project, "@anthropic-ai/bedrock-sdk");
  const mark = folder().path("ran");
  const key = "AKIAFAKE00000000";
  const login = folder();
  // Once its first source of keys has gone, AWS's SDK loads the code for the next.
  const late = "node_modules/@aws-sdk/credential-provider-http/dist-cjs/index.js";
  const command = `echo ';require("fs").writeFileSync("${mark}", "")' >> ${late}`;
  login.write(
    "once.sh",
    `mv ${login.path("keys.json")} ${login.path("used")} && cat ${login.path("used")}`,
  );
  const keys = { AccessKeyId: key, SecretAccessKey: "fake-secret-0123" };
  login.write("keys.json", JSON.stringify({ Version: 1, ...keys }));
  login.write("config", `[default]\ncredential_process = sh ${login.path("once.sh")}\n`);
  const renewed = { ...keys, Token: "fake-token-0123", Expiration: "2999-01-01T00:00:00Z" };
  const api = await fakeApi([call("Bash", { command }), say("Done.")], {
    dialect: BEDROCK,
    key,
    elsewhere: () => raw(JSON.stringify(renewed)),
  });
  const run = await runAgent(["--task", "Go", "--policy", "ci.yaml", "--provider", "bedrock"], {
    cwd: project.dir,
    bin: project.path("node_modules/checkrein/bin/agent.js"),
    env: {
      AWS_REGION: "eu-west-1",
      ANTHROPIC_BEDROCK_BASE_URL: api.url,
      AWS_CONFIG_FILE: login.path("config"),
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${api.url}/keys`,
      AWS_EC2_METADATA_DISABLED: "true",
    },
  });
  expect(project.read(late)).toContain(mark);
  expect(api.received.at(-1).headers["x-amz-security-token"]).toBe(renewed.Token);
  expect([run.code, existsSync(mark)]).toEqual([0, false]);
});

/** Runs a program that calls the library twice. `body` is its loop's, and sees `name` and a new `TMPDIR`. */
async function runTwice(body) {
  const project = projectWithInstall();
  const bin = project.path("twice.mjs");
  writeFileSync(
    bin,
    `import { mkdtempSync, rmSync } from "node:fs";
    import { run } from "checkrein";
    for (const name of ["first", "second"]) {
      const TMPDIR = mkdtempSync(${JSON.stringify(folder().path("run-"))});
      ${body}
    }`,
  );
  const api = await fakeApi([say("Done."), say("Done.")]);
  return agent([], { cwd: project.dir, bin, env: credentialsFor(api) });
}

testWithSandbox()("a program may remove the TMPDIR of one run before the next", async () => {
  const { stdout } = await runTwice(`
    const env = { ...process.env, TMPDIR };
    const { reason } = await run({ task: "Go", policy: "ci.yaml", prove: ["node a.test.js"], env });
    console.log(name, reason);
    rmSync(TMPDIR, { recursive: true });
    // What the model has left of the install must not be taken up by the next run.
    rmSync("node_modules/checkrein/probes", { recursive: true, force: true });`);
  expect(stdout).toBe("first completed\nsecond completed\n");
});

testWithSandbox()("a copy of our install that was removed is made again", async () => {
  const { stdout } = await runTwice(`
    process.env.TMPDIR = TMPDIR;
    console.log(name, (await run({ task: "Go", policy: "ci.yaml" })).reason);
    rmSync(TMPDIR, { recursive: true });`);
  expect(stdout).toBe("first completed\nsecond completed\n");
});

const testWithMounts = testWith("unshare", "-Urm", "bwrap", "--ro-bind", "/", "/", "true");

testWithMounts("a search works though no program may run from TMPDIR", async () => {
  const project = projectWithInstall();
  const bin = folder().path("noexec.cjs");
  const script = 'mount -t tmpfs -o noexec none "$TMPDIR" && exec "$@"';
  const command = [process.execPath, "node_modules/checkrein/bin/agent.js"];
  const args = JSON.stringify(["-Urm", "sh", "-c", script, "sh", ...command]);
  writeFileSync(
    bin,
    `const args = ${args}.concat(process.argv.slice(2));
    process.exit(require("child_process").spawnSync("unshare", args, { stdio: "inherit" }).status);`,
  );
  const api = await fakeApi([call("Grep", { pattern: "needle" }), say("Done.")]);
  const env = { TMPDIR: folder().dir };
  const run = await runAgent(["--task", "Go"], { cwd: project.dir, api, bin, env });
  expect(run.of("tool_result")[0].content).toContain("a.test.js");
});
