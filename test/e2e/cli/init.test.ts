import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import ours from "../../../package.json" with { type: "json" };
import { init } from "../../../src/init/init.js";
import { BIN, parseLines } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { actionlint } from "../../support/workflows.js";

const { version } = ours;
const WORKFLOW = ".github/workflows/agent.yml";
const JOBS = ["fix", "review", "bot", "triage", "upgrade"];
const NODE = { "package.json": '\ufeff{"scripts": {"test": "node --test"}}' };
const VITEST = { "package.json": '{"scripts": {"test": "tsc && vitest run"}}' };
const manifest = (fields) => ({ "package.json": JSON.stringify(fields) });

/** The files; what the set-up must say; the proof. */
const PROJECTS = [
  ["npm", { ...NODE, "package-lock.json": "" }, ["npm ci"], /^npm test$/],
  [
    "pnpm",
    { ...VITEST, "pnpm-lock.yaml": "lockfileVersion: '6.0'\r\n", ".nvmrc": "20.18" },
    ["pnpm@8", "pnpm install --frozen-lockfile", "node-version-file: .nvmrc"],
    /^pnpm test$/,
  ],
  [
    "Yarn 4",
    { ...manifest({ packageManager: "yarn@4.1.0", scripts: { test: "jest" } }), "yarn.lock": "" },
    ["corepack enable", "yarn install --immutable"],
    /^yarn test$/,
  ],
  ["untested", { "package.json": "{}", "yarn.lock": "" }, ["yarn install --frozen-lockfile"]],
  ["Bun", { "package.json": "{}", "bun.lock": "" }, ["setup-bun"], /^bun test/],
  [
    "uv",
    {
      "pyproject.toml": "[tool.pytest]",
      "uv.lock": "",
      ".python-version": "3.12",
      "my app/a.py": "",
    },
    ["uv sync --locked", "python-version-file: .python-version"],
    /^uv run --no-sync python -m pytest/,
  ],
  ["pip", { "setup.py": "" }, ["pip install -e . pytest"], /python -m pytest/],
  ...[
    "[project.optional-dependencies]\ntests = ['six']",
    "\uFEFF[project]\r\noptional-dependencies.tests = ['six']\r\n",
    '[project]\noptional-dependencies = { docs = [], "tests" = ["six"] }',
  ].map((toml) => [
    `pip with the extra ${JSON.stringify(toml)}`,
    { "pyproject.toml": toml },
    ["pip install -e '.[tests]' pytest"],
    /python -m pytest/,
  ]),
  ["Django", { "requirements.txt": "django", "manage.py": "" }, ["-r req"], /manage.py test$/],
  ["Go", { "go.mod": "go 1.24" }, ["go-version-file: go.mod"], /^go test .\/...$/],
  [
    "Maven",
    { "pom.xml": "<java.version>1.8</java.version>", mvnw: "" },
    ['java-version: "8"'],
    /^.\/mvnw -B test$/,
  ],
  [
    "Ruby beside Node",
    { ...manifest({}), Gemfile: "", ".ruby-version": "ruby-3.3.1\n", "spec/a.rb": "" },
    ["ruby-version: 3.3.1", "bundle install", "npm install"],
    /^bundle exec rspec$/,
  ],
  [
    "a folder for each language",
    { "web app/package.json": VITEST["package.json"], "api/go.mod": "", "docs/Gemfile": "" },
    ["working-directory: web app", "go-version-file: api/go.mod"],
    /^cd api && go test .*\ncd 'web app' && npm test\n$/,
  ],
  ["Cargo", { "Cargo.toml": "[workspace]" }, ["cargo fetch"], /^cargo test --workspace$/],
  ["Deno", { "deno.json": '{"tasks": {"test": "deno test"}}' }, ["setup-deno"], /^deno task test$/],
  [
    ".NET beside Node",
    { "App.csproj": "", ...manifest({}) },
    ["dotnet restore", "setup: dotnet build"],
    /^dotnet test --no-build$/,
  ],
  [
    "CMake, with a build.gradle aside",
    { "CMakeLists.txt": "", "support/build.gradle": "" },
    ["setup: cmake -B build"],
    /^ctest --test-dir build [^\n]*$/,
  ],
  [
    "PDM",
    { "pyproject.toml": "[tool.pytest]", "pdm.lock": "" },
    ["pdm install --check"],
    /^pdm run python -m pytest$/,
  ],
  [
    "Hatch",
    { "pyproject.toml": "[tool.hatch.envs.hatch-test]" },
    ["install hatch"],
    /^hatch test$/,
  ],
  [
    "Hatch's script",
    { "hatch.toml": "[envs.test.scripts]\nrun = 'pytest'" },
    [],
    /^hatch run test:run$/,
  ],
  [
    "Poetry with unittest",
    { "pyproject.toml": "[tool.poetry]" },
    ["poetry run pip install pytest"],
    /^poetry run python -m pytest/,
  ],
  [
    "make",
    { Makefile: "test: all", ".gitattributes": "*.png filter=lfs" },
    ["lfs: true"],
    /^make test$/,
  ],
  ["unknown", { "a.c": "" }, ["actions/checkout"]],
];

async function initialised(project, ...args) {
  const { code, stdout, stderr } = await agentInProcess(["init", ...args], { cwd: project.dir });
  expect(code, stderr).toBe(0);
  return stdout;
}

const agentStep = (workflow) => parse(workflow).jobs.agent.steps.find((step) => step.with?.policy);

async function expectSound(project, policy, ...args) {
  const check = await agentInProcess(["policy", "check", "--policy", policy, ...args], {
    cwd: project.dir,
  });
  expect([check.code, check.stdout]).toEqual([0, expect.stringContaining("0 warnings")]);
}

async function decisions(project, policy, ...calls) {
  const args = ["policy", "explain", "--policy", policy, ...calls];
  const { stdout } = await agentInProcess(args, { cwd: project.dir });
  return parseLines(stdout).map(({ decision }) => decision === "allow");
}

testWith("actionlint", "--version")("actionlint agrees with every workflow", async () => {
  const all = Object.assign({}, ...PROJECTS.map(([, files]) => files));
  for (const [files, job] of [[{}, "fix"], [all], ...JOBS.map((each) => [all, each])]) {
    const project = folder(files);
    await init({ cwd: project.dir, job });
    const workflow = project.read(job ? WORKFLOW.replace(".yml", `-${job}.yml`) : WORKFLOW);
    expect(actionlint(workflow), workflow).toEqual({ status: 0, problems: "" });
  }
});

test.each(PROJECTS)(
  "%s: a fitting workflow, and a policy that passes its tests",
  async (_, files, setUp, prove = undefined) => {
    const project = folder(files);
    const told = await init({ cwd: project.dir });
    expect(told).toContain("replace the placeholder OWNER/checkrein");
    expect(told.includes("No test command")).toBe(!prove);
    expect(told.includes("is a guess")).toBe(Boolean(prove));
    expect(told).toContain(`pins the tag v${version}`);
    for (const text of setUp) expect(project.read(WORKFLOW)).toContain(text);
    const step = agentStep(project.read(WORKFLOW));
    expect([step.uses, step.with.prove, step.with["test-report"]]).toEqual([
      `OWNER/checkrein@v${version}`,
      prove && expect.stringMatching(prove),
      undefined,
    ]);
    await expectSound(project, "ci.yaml");
  },
);

test.each([
  [{ build: "tsc", test: "mocha" }, "npm run build"],
  [{ prepare: "tsc -p .", test: "mocha" }, "npm run prepare"],
  [{ prepare: "husky", test: "mocha" }, undefined],
])("with the scripts %j, the proof builds with %s", async (scripts, setup) => {
  const project = folder(manifest({ scripts }));
  await init({ cwd: project.dir });
  expect(agentStep(project.read(WORKFLOW)).with.setup).toBe(setup);
});

test.each([
  ["Deno's sources at the root", { "deno.json": "{}" }, ["mod.ts"], ["deno.json"]],
  ["committed sources in build/", { ...NODE, "build/a.js": "" }, ["build/a.js"], ["out/a.js"]],
  ["Cargo's features", { "Cargo.toml": "", "Cargo.lock": "" }, ["Cargo.toml"], ["Cargo.lock"]],
  [
    "C#",
    { "src/A/A.csproj": "", "test/T/T.csproj": "" },
    ["src/A/a.cs"],
    ["src/A/A.csproj", "test/T/T.csproj"],
  ],
])("%s may change, and dependencies may not", async (_, files, allowed, denied) => {
  const project = repository(files);
  await init({ cwd: project.dir });
  const calls = [...allowed, ...denied].flatMap((path) => ["--write", path]);
  expect(await decisions(project, "ci.yaml", ...calls)).toEqual([
    ...allowed.map(() => true),
    ...denied.map(() => false),
  ]);
});

test.each(JOBS)("--job %s is its example, fitted to a package that is not npm's", async (job) => {
  const project = repository({
    "api/go.mod": "",
    "api/ci.yaml": "another job's",
    ".github/workflows/test.yml":
      "name: Checks\non: push\njobs: { a: { steps: [{ run: go test }] } }",
    ".github/workflows/stale.yml":
      "name: Stale\non: issues\njobs: { a: { runs-on: ubuntu-latest } }",
  });
  await initialised(project, "--job", job, "--cwd", "api", "--action", "acme/tools");
  const file = `.github/workflows/agent-${job}-api.yml`;
  const workflow = project.read(file);
  const changes = job !== "triage";
  expect(workflow).not.toMatch(/npm|setup-node|OWNER/);
  expect(workflow).toContain(`acme/tools/publish@v${version}`);
  expect(workflow.includes("go test ./...")).toBe(changes);
  expect(agentStep(workflow).with).toMatchObject({ policy: `api/ci-${job}.yaml`, cwd: "api/" });
  if (job === "fix") expect(parse(workflow).on.workflow_run.workflows).toEqual(["Checks"]);
  if (job === "triage") project.read(agentStep(workflow).with["output-schema"]);

  const policy = `api/ci-${job}.yaml`;
  const { escalate, "second-opinion": reader } = agentStep(workflow).with;
  const hasHalf = project.read(policy).includes("the first attempt has half");
  expect([escalate, reader, hasHalf]).toEqual(
    ["fix", "bot"].includes(job) ? ["opus,high", "opus", true] : [undefined, undefined, false],
  );
  const calls = ["--write", "main.go", "--write", "go.mod", "--run", "go test ./..."];
  expect(await decisions(project, policy, "--cwd", "api", ...calls)).toEqual([
    changes,
    job === "upgrade",
    changes,
  ]);
  expect(project.read(policy).includes("proxy.golang.org")).toBe(job === "upgrade");
  await expectSound(project, policy, "--cwd", "api");
});

test("sources, docs and the changelog may change; dependencies, output and CI may not", async () => {
  const allowed = ["lib/a.js", "index.js", "CHANGELOG.md", "README.md", "readme.md", "docs/new.md"];
  const denied = ["node_modules/a", "dist/a", ".husky/a", "package.json", "lib/CLAUDE.md"];
  const project = folder({ ...NODE, "lib/a.js": "", "node_modules/a": "", "dist/a": "" });
  await initialised(project);
  const calls = [...allowed, ...denied].flatMap((path) => ["--write", path]);
  expect(await decisions(project, "ci.yaml", ...calls)).toEqual([
    ...allowed.map(() => true),
    ...denied.map(() => false),
  ]);
});

test("the dependencies of a monorepo's packages, and Gradle's versions, may not change", async () => {
  const fixed = [
    "packages/a/package.json",
    "packages/new/package.json",
    "gradle/libs.versions.toml",
  ];
  const free = ["packages/a/index.js", "test/fixture/package.json"];
  const files = Object.fromEntries([...fixed, ...free].map((path) => [path, "{}"]));
  const project = folder({ ...NODE, "build.gradle": "", ...files });
  await initialised(project);
  const calls = [...fixed, ...free].flatMap((path) => ["--write", path]);
  expect(await decisions(project, "ci.yaml", ...calls)).toEqual([false, false, false, true, true]);
  await expectSound(project, "ci.yaml");
});

test("only settings for tests that are committed are made readable", async () => {
  const project = repository({ ...NODE, ".env.test": "", ".env.production": "" });
  project.write(".env.ci", "");
  await initialised(project);
  expect(parse(project.read("ci.yaml")).unprotect).toEqual([".env.test"]);
});

test("a package of a monorepo gets the package manager and the Node of its root", async () => {
  const root = { ...manifest({ packageManager: "pnpm@9.1.0+sha512.0" }), "pnpm-lock.yaml": "" };
  const project = repository({ ...root, ".nvmrc": "22", "a/package.json": NODE["package.json"] });
  await initialised(project, "--cwd", "a");
  expect(project.read(".github/workflows/agent-a.yml")).toMatch(
    /\.nvmrc.*pnpm@9\.1\.0\n.*pnpm test/s,
  );
});

test("a package's workflow goes to the repository's root, with the action that is named", async () => {
  const project = repository({ "services/api/go.mod": "" });
  const told = await initialised(project, "--cwd", "services/api", "--action", "acme/tools@v1");
  expect(told).not.toContain("placeholder");
  expect(agentStep(project.read(".github/workflows/agent-services-api.yml"))).toMatchObject({
    uses: "acme/tools@v1",
    with: { policy: "services/api/ci.yaml", cwd: "services/api/" },
  });
});

test("the command that it advises runs as printed, whatever the folder's name", async () => {
  const project = repository({ "Sam's $app/go.mod": "" });
  const [, args] = /run: agent (.*)/.exec(await initialised(project, "--cwd", "Sam's $app"));
  expect(() => execSync(`node "${BIN}" ${args}`, { cwd: project.dir })).not.toThrow();
});

test.each([
  [{ [WORKFLOW]: "mine" }, [], `Already there: ${WORKFLOW}`],
  [{ ".github": "a file" }, [], "Nothing was written"],
  [{ "package.json": "{" }, [], "package.json"],
  [{ "pyproject.toml": "[project" }, [], "pyproject.toml"],
  [{}, ["--action", "checkrein"], "OWNER/REPO@REF"],
  [{}, ["--job", "deploy"], "fix, review, bot"],
  [{}, ["--cwd", "gone"], "not a folder"],
])("%j %j is exit 2, and nothing is written", async (files, args, cause) => {
  const project = folder(files);
  const { code, stderr } = await agentInProcess(["init", ...args], { cwd: project.dir });
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(existsSync(project.path("ci.yaml"))).toBe(false);
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
});
