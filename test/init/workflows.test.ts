// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are GitHub's expressions
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { init } from "../../src/init/init.js";
import { runner } from "../e2e/toolchains/job.js";
import { server } from "../sandbox/support.js";
import { agent, parseLines } from "../support/agent.js";
import { testWith, testWithSandbox } from "../support/needs.js";
import { folder, repository, startGit } from "../support/project.js";
import { actionlint } from "../support/workflows.js";

const CI = ".github/workflows/ci.yml";
const TOX = "export GITHUB_ACTIONS=true";
const AS_WHEEL =
  "testenv.package=wheel;env_run_base.package=wheel;tool.tox.env_run_base.package=wheel";
const SOURCES = 'export PYTHONPATH="$PWD/src:$PWD:$PYTHONPATH"';
const PACKAGE = { "package.json": '{"scripts": {"test": "node --test"}}' };

const onPython = (version) => `export PATH="$(dirname "$(command -v python${version})"):$PATH"`;
const toxOn = (version, name) =>
  `export TOX_WORK_DIR=.tox/${version} GITHUB_ACTIONS=true && ${onPython(version)} && GITHUB_ACTIONS= tox -e ${name}`;

const COMMIT = 'eval "$COMMIT_PATCH"';
const compared = (command, verdict = "git diff --exit-code") =>
  `${COMMIT} && ${command} && ${verdict}`;

/** JSON is YAML too. A step that is a string is a script. */
function workflow(jobs, fields = {}) {
  const spelled = Object.entries(jobs).map(([id, job]) => {
    const { steps, ...rest } = Array.isArray(job) ? { steps: job } : job;
    const written = steps?.map((step) => (typeof step === "string" ? { run: step } : step));
    return [id, { "runs-on": "ubuntu-latest", ...rest, steps: written }];
  });
  return JSON.stringify({ name: "CI", on: "push", ...fields, jobs: Object.fromEntries(spelled) });
}

async function fitted(files, job = undefined, cwd = ".") {
  const project = folder({ ...PACKAGE, ...files });
  startGit(project, ".git");
  const told = await init({ cwd: project.path(cwd), job });
  const text = project.read(/\.github\/workflows\/agent\S*\.yml/.exec(told)[0]);
  const own = parse(text).jobs[job === "prove" ? job : "agent"];
  const inputs = own.steps.find((step) => step.with?.policy).with;
  const lines = (name) => inputs[name]?.trim().split("\n") ?? [];
  const policy = parse(project.read(inputs.policy));
  return {
    project,
    told,
    text,
    job: own,
    inputs,
    policy,
    prove: lines("prove"),
    setup: lines("setup"),
  };
}

const FULL = {
  [CI]: `\ufeff${workflow(
    {
      lint: [
        { uses: "actions/setup-node@v4", with: { "node-version": 20 } },
        "npm ci",
        "npm run lint",
      ],
      test: {
        "runs-on": "${{ matrix.os }}",
        strategy: { matrix: { os: ["windows-latest", "ubuntu-24.04"], node: [20, 22, "nightly"] } },
        services: { db: { image: "postgres:17", env: { POSTGRES_PASSWORD: "pw" }, ports: [5432] } },
        env: {
          DATABASE_URL: "postgres://u:pw@localhost:${{ job.services.db.ports[5432] }}/app",
          NPM_TOKEN: "${{ secrets.NPM_TOKEN }}",
        },
        steps: [
          { uses: "actions/checkout@v4", with: { submodules: true, token: "${{ secrets.PAT }}" } },
          { uses: "actions/setup-node@v3", with: { "node-version": "${{ matrix.node }}" } },
          "npm ci",
          "npm run build && npm test",
          { run: "npm run test:live", env: { KEY: "${{ secrets.KEY }}" } },
          { uses: "acme/notify@v1" },
          "npm publish",
        ],
      },
      types: ["npx tsc --noEmit"],
      again: ["npm uninstall left-pad", "npm test"],
      targets: ["npm run build:arm"],
      deploy: { environment: "production", steps: ["npm test", "./ship"] },
    },
    { env: { TZ: "UTC" } },
  )}\r\n`,
};

test("the checkout, set-up, service, variables, build and every check come from the CI", async () => {
  const { job, prove, setup, policy, told, text } = await fitted(FULL);
  expect([setup, prove]).toEqual([
    ["npm run build"],
    ["npm test", "npm run lint", "npx tsc --noEmit", "npm run build:arm"],
  ]);
  expect(job).toMatchObject({
    "runs-on": "ubuntu-24.04",
    services: { db: { image: "postgres:17", ports: ["5432:5432"] } },
    env: { TZ: "UTC", DATABASE_URL: "postgres://u:pw@localhost:5432/app" },
  });
  expect(job.steps.slice(0, 3)).toEqual([
    { uses: "actions/checkout@v6", with: { "persist-credentials": false, submodules: true } },
    { uses: "actions/setup-node@v4", with: { "node-version": "22" } },
    { run: "npm ci" },
  ]);
  expect(policy).toMatchObject({
    network: ["localhost:5432"],
    env: ["TZ", "DATABASE_URL"],
    unmask: ["DATABASE_URL"],
  });
  expect(text).not.toMatch(/npm publish|test:live|ship|notify|uninstall|secrets\.(?!ANTHROPIC)/);
  for (const line of [
    "ci.yml, job test: the service db, actions/setup-node, `npm ci`, `npm run build`, `npm test`",
    "ci.yml, job lint: `npm run lint`",
    "`npm run test:live`: it needs a secret",
    "`npm publish`: it may deploy or publish",
    "acme/notify: init knows no command for it",
    "job again: versions aside, it repeats what is taken, but after `npm uninstall",
    "NPM_TOKEN: a secret",
    "job deploy: it runs in a deployment environment",
  ]) {
    expect(told).toContain(line);
  }
  expect(told).not.toContain("guess");
});

testWith("actionlint", "--version")("actionlint agrees with what is taken", async () => {
  for (const job of [undefined, "fix", "bot", "upgrade", "prove"]) {
    const { text } = await fitted(FULL, job);
    expect(actionlint(text), text).toEqual({ status: 0, problems: "" });
  }
});

test.each([
  [
    "a comment and a quoted word are no commands",
    ["# npm publish\necho 'npm run lint'\npytest"],
    ["pytest"],
  ],
  ["a step installs and tests", ["pip install pytest \\\n  six\npytest \\\n  -q"], ["pytest -q"]],
  [
    "a folder and a variable last",
    ["cd api\nexport A=1\npytest\nmypy ."],
    ["cd api && export A=1 && pytest", "cd api && export A=1 && mypy ."],
  ],
  [
    "a step's variables",
    [{ run: "pytest", env: { A: "x y", B: 1 } }],
    ["export A='x y' B=1 && pytest"],
  ],
  [
    "the default folder",
    {
      defaults: { run: { "working-directory": "my api" } },
      steps: ["pytest", { run: "mypy", "working-directory": "." }],
    },
    ["cd 'my api' && pytest", "mypy"],
  ],
  [
    "a checkout in a folder",
    [
      { uses: "actions/checkout@v4", with: { path: "src" } },
      { run: "pytest", "working-directory": "src" },
    ],
    ["pytest"],
  ],
  [
    "conditions",
    [
      { if: "runner.os == 'Windows' && steps.a.outputs.b", run: "pytest win" },
      { if: "${{ github.repository == 'a/b' }}", run: "pytest" },
      { if: "failure()", run: "pytest --lf" },
      { if: "startsWith(github.ref, 'refs/tags/')", run: "pytest tags" },
      { run: "mypy", "continue-on-error": true },
    ],
    ["pytest"],
  ],
  [
    "a matrix of tasks",
    {
      strategy: { matrix: { env: ["py312", "py313", "lint"] } },
      steps: ["tox -e ${{ matrix.env }}"],
    },
    ["py313", "lint"].map((name) => `${TOX} && tox -e ${name}`),
  ],
  [
    "a matrix of shards",
    { strategy: { matrix: { n: [1, 2] } }, steps: ["jest --shard=${{ matrix.n }}/2"] },
    ["jest --shard=2/2", "jest --shard=1/2"],
  ],
  [
    "include and exclude",
    {
      strategy: { matrix: { v: [1, 2, 3], exclude: [{ v: 3 }], include: [{ flag: "-x" }] } },
      steps: ["pytest ${{ matrix.flag }} ${{ format('-k v{0}', matrix.v) }}"],
    },
    ["pytest -x -k v2", "pytest -x -k v1"],
  ],
  [
    "text from the event",
    ["pytest", "pytest -k '${{ github.event.head_commit.message }}'"],
    ["pytest"],
  ],
  [
    "a linter's action",
    ["go test ./...", { uses: "golangci/golangci-lint-action@v8" }],
    ["go test ./...", "golangci-lint run"],
  ],
  [
    "failures that are gathered",
    ["pip install mypy\nfail=0\nmypy || fail=1\nexit $fail", "pytest"],
    ["eval $'fail=0\\nmypy || fail=1\\nexit $fail'", "pytest"],
  ],
  [
    "a job that only a push starts",
    { if: "github.event_name != 'pull_request'", steps: ["pytest"] },
    ["pytest"],
  ],
  [
    "a verdict after the tests",
    ["go test -json > out || true\ntparse out\ngo build"],
    ["go test -json > out || true", "tparse out", "go build"],
  ],
  [
    "a diff that any patch would fail",
    ["pip install six", "git diff --exit-code", "pytest"],
    ["pytest"],
  ],
  [
    "a status that any patch would fail",
    ['go mod tidy\nout=$(git status -s)\n[ -z "$out" ] || exit 1', "go test"],
    [expect.stringMatching(/COMMIT_PATCH.*go mod tidy.*git status -s.*exit 1/), "go test"],
  ],
  [
    "a formatter that is judged through an output",
    ["ctest", "clang-format -i a.c", "git diff | tee a.patch\necho a=1 >> $GITHUB_OUTPUT"],
    ["ctest", "clang-format -i a.c"].map((it) =>
      compared(it, "git diff --exit-code | tee a.patch"),
    ),
  ],
  [
    "a generator whose files are compared",
    ["./assemble", "if ! git diff --exit-code -- a.h; then\n  exit 1\nfi", "ctest"],
    [expect.stringMatching(/COMMIT_PATCH.*assemble.*--exit-code -- a.h/), "ctest"],
  ],
  ["a diff against a branch", ["pytest", "git diff --quiet origin/main"], ["pytest"]],
  [
    "stable among old versions",
    {
      strategy: { matrix: { include: [{ v: "1.70.0" }, { v: "stable", fuzz: true }] } },
      steps: ["cargo +${{ matrix.v }} test", { if: "matrix.fuzz", name: "Fuzz", run: "./test.sh" }],
    },
    ["cargo +stable test"],
  ],
  [
    "a matrix of Cargo's features",
    {
      strategy: { matrix: { flag: ["", "--all-features", "--features a"] } },
      steps: ["cargo test ${{ matrix.flag }}"],
    },
    ["cargo test", "cargo test --features a", "cargo test --all-features"],
  ],
  [
    "tox's environments in a matrix of variables",
    {
      strategy: { matrix: { env: ["py313", "docs", "pkg_meta"].map((TOXENV) => ({ TOXENV })) } },
      steps: [{ run: "tox", env: "${{ matrix.env }}" }],
    },
    ["py313", "docs", "pkg_meta"].map(
      (it) => `${TOX.replace(" ", ` TOXENV=${it} `)} && tox -e ${it}`,
    ),
  ],
  [
    "formatters' actions",
    ["pytest", { uses: "psf/black@stable" }, { uses: "actions-rust-lang/rustfmt@v1" }],
    ["pytest", "black --check --diff .", "cargo fmt --all --check"],
  ],
  [
    "a diff in a step of its own",
    ["./test.sh\n./lint.sh", "git diff --exit-code"],
    [compared("./test.sh"), compared("./lint.sh")],
  ],
  [
    "staticcheck's action",
    ["go test", { uses: "dominikh/staticcheck-action@v1" }],
    ["go test", "staticcheck ./..."],
  ],
  [
    "nox behind uv",
    ["uvx --with nox nox -s a"],
    [`export UV_NO_SYNC=1 UV_OFFLINE=1 && ${SOURCES} && uvx --with nox nox -R -s a`],
  ],
  [
    "quoted and bare versions",
    { strategy: { matrix: { v: [3.9, "3.10"] } }, steps: ["nox -p ${{ matrix.v }}"] },
    [`${SOURCES} && nox -R -p 3.10`],
  ],
  [
    "a variable that a condition sets",
    ['if [ "$A" ]; then B=1; fi\npytest'],
    ['if [ "$A" ]; then B=1; fi && pytest'],
  ],
  [
    "a second build",
    ["cmake -DA=1 .\nctest\ncmake -DA=2 .\nctest -V"],
    ["ctest", "cmake -DA=2 .", "ctest -V"],
  ],
  ["-v", ["mvn -v", "pytest -v", "python -m unittest -v"], ["pytest -v", "python -m unittest -v"]],
  [
    "a matrix of packages",
    { strategy: { matrix: { p: ["b", "a"] } }, steps: ["pnpm --filter ${{ matrix.p }} test"] },
    ["pnpm --filter b test", "pnpm --filter a test"],
  ],
  [
    "a crate that is packed",
    ["cargo test", { name: "Check", run: "cargo package" }],
    ["cargo test", "cargo package --allow-dirty"],
  ],
  [
    "a matrix of crates",
    { strategy: { matrix: { p: ["b", "a"] } }, steps: ["cargo test -p ${{ matrix.p }}"] },
    ["cargo test -p b", "cargo test -p a"],
  ],
  [
    "a package that is built from the patch",
    ["pytest", "python -m build", "twine check dist/*"],
    ["pytest", "export UV_NO_SYNC=1 UV_OFFLINE=1 && uv build", "twine check dist/*"],
  ],
  [
    "a pull request's base",
    ["pytest", "towncrier check --compare-with $GITHUB_BASE_REF"],
    ["pytest"],
  ],
  [
    "tox's own overrides",
    { env: { TOX_OVERRIDE: "a.b=c" }, steps: ["tox"] },
    [`export TOX_OVERRIDE='a.b=c;${AS_WHEEL}' GITHUB_ACTIONS=true && tox`],
  ],
  ["pnpm's clean install", ["pnpm ci", "pnpm test"], ["pnpm test"]],
  ["several make targets", ["make setup lint test"], ["make lint", "make test"]],
  ["Maven's default goal", ["mvn --batch-mode"], ["mvn -Dmaven.javadoc.offline --batch-mode"]],
  ["the step's name", [{ name: "Run the tests", run: "./all" }], ["./all"]],
  ["a build for release", ["cargo test --profile release"], ["cargo test --profile release"]],
])("the checks, with %s", async (_, job, checks) => {
  expect(
    (await fitted({ [CI]: workflow({ job }, { on: ["push", "pull_request"] }) })).prove,
  ).toEqual(checks);
});

test.each([
  "npm test && npm publish",
  "npm run verify",
  "make prepare",
  "bash tools/prepare.sh",
  "sudo make deploy",
  "mvn -B install deploy",
  "pip install twine && twine upload dist/*",
  "git push origin HEAD",
  "./gradlew jacocoTestReport sonar -i",
  "./gradlew artifactoryPublish",
  "mvn -B org.sonarsource.scanner.maven:sonar-maven-plugin:sonar",
  "mvn compile jib:build",
  "npx chromatic@latest",
  "snyk test",
  "docker buildx build --push .",
  "curl -d @report.json localhost/reports",
  "make scanned",
  "tox -e report",
  "docker push acme/app",
  "if true; then gh release create; fi",
  "version=$(npx semantic-release)",
])("what publishes is not copied: %s", async (run) => {
  const { text, told } = await fitted({
    "package.json": '{"scripts": {"verify": "eslint && npm run ship", "ship": "npm publish"}}',
    Makefile: "prepare: ship\nship:\n\t@cargo publish\nscanned:\n\t./gradlew build --scan\n",
    "tox.ini": "[testenv:report]\ncommands = coveralls",
    "tools/prepare.sh": "aws s3 sync . s3://site",
    [CI]: workflow({ test: [run, "pytest"] }),
  });
  expect(text).not.toContain(run.split("&& ").at(-1));
  expect(told).toContain("it may deploy or publish");
});

test("a script of several lines is one command, which fails as it did", async () => {
  const script = "cd sub\nfor name in a 'b c'; do\n  ./check \"$name\" || exit 3\ndone";
  const files = {
    [CI]: workflow({ test: [script] }),
    "sub/check": '#!/bin/sh\necho "$1"; [ "$1" = a ]',
  };
  const { prove, project } = await fitted(files);
  const run = () =>
    execFileSync("bash", ["-ec", `chmod +x sub/check; ${prove[0]}`], {
      cwd: project.dir,
      encoding: "utf8",
    });
  expect(run).toThrow(expect.objectContaining({ status: 3, stdout: "a\nb c\n" }));
});

test("a check by git diff passes with a patch, and fails if its commands change a file", async () => {
  const ci = workflow({ test: ["cd sub\ncp ../new tested\ngit diff --exit-code", "pytest"] });
  const made = await fitted({ [CI]: ci, new: "1", "sub/tested": "1", other: "1" });
  const { project } = made;
  const run = () => runAll({ ...made, prove: made.prove.slice(0, 1) });
  project.git("add", "-A");
  project.write("other", "2");
  expect(run()).toBe("");
  project.write("new", "2");
  expect(run).toThrow(expect.objectContaining({ stdout: expect.stringContaining("sub/tested") }));
});

test.each([
  ["pip install . -r dev.txt", "pip install -e . -r dev.txt"],
  ["python -m pip install -U '.[test]'", "python -m pip install -U -e '.[test]'"],
  ["pip install dist/*.whl six", "pip install -e . six"],
  ['pip install "$(ls dist/*.whl)[test]"', "pip install -e .[test]"],
  ["pip install -e .[test] ./other", "pip install -e .[test] ./other"],
])("the tests import the checkout after %s", async (written, taken) => {
  const { job } = await fitted({ [CI]: workflow({ test: [written, "pytest"] }) });
  expect(job.steps[1].run).toBe(taken);
});

test.each(["make install", "python setup.py install"])(
  "the sources come before the copy that %j installs",
  async (run) => {
    const Makefile = "install:\n\tpip install .\ncheck:\n\tpython -m build\n";
    const ci = workflow({ test: [run, "pytest", "make check"] });
    const { setup, prove, told } = await fitted({ Makefile, [CI]: ci });
    expect([setup, prove]).toEqual([[], [`${SOURCES} && pytest`]]);
    expect(told).toMatch(/Not taken.*`make check`/s);
  },
);

test.each([["rustup default beta"], [{ uses: "dtolnay/rust-toolchain@beta" }]])(
  "a linter after %j leaves the tests their toolchain",
  async (step) => {
    const ci = workflow({ test: ["cargo test"], lint: [step, "cargo clippy"] });
    const { prove, text } = await fitted({ [CI]: ci });
    expect(prove).toEqual(["cargo test", "export RUSTUP_TOOLCHAIN=beta && cargo clippy"]);
    expect(text.match(/rustup .*|rust-toolchain/g)).toEqual([
      "rustup toolchain install beta -c rustfmt,clippy",
    ]);
  },
);

test("Rust's toolchain gets the targets of every job", async () => {
  const uses = "dtolnay/rust-toolchain@stable";
  const bare = [{ uses, with: { targets: "thumbv6m" } }, "cargo check --target thumbv6m"];
  const { job } = await fitted({ [CI]: workflow({ test: [{ uses }, "cargo test"], bare }) });
  expect(job.steps[1]).toEqual({ uses, with: { targets: "thumbv6m" } });
});

test.each([
  [
    "another variable",
    {
      b: {
        strategy: { matrix: { v: [0, 1] } },
        env: { PURE: "${{ matrix.v }}" },
        steps: ["pytest"],
      },
    },
    ["export PURE=0 && pytest", "export PURE=1 && pytest"],
  ],
  ["other flags", { b: ["pytest -m slow"] }, ["pytest -m slow"]],
  [
    "a program in a variable",
    { b: ["$TOOLS/lint run", "$CC a.c"] },
    ["$TOOLS/lint run", "$CC a.c"],
  ],
  ["a script of PowerShell's", { b: [{ run: "./lint.ps1", shell: "pwsh" }] }, ["pwsh ./lint.ps1"]],
  [
    "a generator and a diff of the index",
    { b: ["./generate", "git add -A && git diff --cached --exit-code"] },
    [compared("./generate", "git add -A && git diff --cached --exit-code")],
  ],
  [
    "findings in a variable",
    { b: ['out=$(gofmt -l .)\ntest -z "$out"'] },
    ['out=$(gofmt -l .) && test -z "$out"'],
  ],
  ["a linter of the benchmarks", { b: ["eslint bench"] }, ["eslint bench"]],
  ["a step that ensures", { b: [{ name: "Ensure it loads", run: "./load" }] }, ["./load"]],
  ["only a build", { b: ["GOOS=plan9 go build ./..."] }, ["GOOS=plan9 go build ./..."]],
  ["an unknown program", { b: ["pip install x\nx --strict"] }, ["x --strict"]],
  [
    "an old Rust",
    { msrv: [{ uses: "dtolnay/rust-toolchain@1.70" }, "cargo check"] },
    [expect.stringContaining("( export RUSTUP_TOOLCHAIN=1.70 && cargo check )")],
  ],
  [
    "a value that a step passes on",
    { b: ['echo "MODE=fast" >> $GITHUB_ENV', "mypy"], c: ["ruff check"] },
    ["export MODE=fast && mypy", "ruff check"],
  ],
  [
    "a token that the check can do without",
    { b: [{ run: "mypy", env: { GH_TOKEN: "${{ github.token }}" } }] },
    ["mypy"],
  ],
  ["a report after the check", { b: ["mypy\ncodecov -t ${{ secrets.A }}"] }, ["mypy"]],
  [
    "an action's inputs",
    { b: [{ uses: "crate-ci/typos@v1", with: { config: "a.toml" } }] },
    ["typos --config='a.toml'"],
  ],
  [
    "another build of CMake's",
    { b: ["cmake -B b -DA=ON", "cmake --build b"] },
    ["cmake --fresh -B b -DA=ON", "cmake --build b"],
  ],
  [
    "versions and a wheel from an earlier job",
    {
      b: {
        strategy: { matrix: { python: "${{ fromJSON(needs.a.outputs.versions) }}" } },
        steps: [
          { uses: "actions/download-artifact@v4" },
          "rm -rf src",
          "tox --installpkg dist/*.whl -e ${{ matrix.python }}",
        ],
      },
    },
    [`${TOX} && tox -e 3.13`],
  ],
])("a second job is taken, with %s", async (_, jobs, checks) => {
  const { prove, setup } = await fitted({ [CI]: workflow({ test: ["pytest"], ...jobs }) });
  expect([setup, prove]).toEqual([[], ["pytest", ...checks]]);
});

test.each([
  [["pytest"], "job b: versions aside, it repeats what is taken"],
  [{ "runs-on": "ubuntu-20.04", steps: ["mypy"] }, "GitHub has retired"],
  [{ "runs-on": "macos-15", steps: ["mypy"] }, "it runs on macos-15"],
  [[{ run: "mypy", "continue-on-error": true }], "`mypy`: it is allowed to fail"],
  [[{ run: "mypy", if: "github.ref == 'refs/heads/main'" }], "only on the default branch"],
  [{ steps: ["./check-tags", "npm publish"] }, "it deploys or publishes"],
  [["black ."], "`black .`: it cannot fail"],
  [["mypy || true"], "it cannot fail"],
  [["coverage xml"], "it seems only to report"],
  [[{ uses: "codecov/codecov-action@v5" }], "codecov/codecov-action: init knows no command"],
  [[{ uses: "actions/download-artifact@v4" }], "its files come from another job"],
  [[{ uses: "acme/setup-grid@v1", with: { key: "${{ secrets.A }}" } }, "jest"], "needs a secret"],
  [[{ uses: "actions/checkout@v4", with: { repository: "a/b" } }, "jest"], "a second checkout"],
  [
    [{ uses: "actions/download-artifact@v4", with: { pattern: "cov-*" } }, "coverage report"],
    "it joins the reports",
  ],
])("the second job %j is named, and adds nothing", async (b, reason) => {
  const { prove, told } = await fitted({ [CI]: workflow({ test: ["pytest"], b }) });
  expect(prove).toEqual(["pytest"]);
  expect(told).toContain(reason);
});

test("a job for old versions leaves the tests theirs, and an action may install a later program", async () => {
  const old = [{ uses: "acme/action-fussy@v1" }, "npm install typescript@4", "fussy ."];
  const { job, told } = await fitted({
    "package.json": '{"devDependencies": {"typescript": "5"}}',
    [CI]: workflow({ test: ["jest"], old }),
  });
  expect(job.steps[1]).toEqual({ uses: "acme/action-fussy@v1" });
  expect(JSON.stringify(job)).not.toContain("typescript");
  expect(told).toContain("`npm install typescript@4`: it would change the tests' packages");
});

test("no later step replaces the toolchain or the packages of the tests", async () => {
  const test = ["jest", "npm i react@16", "jest old"];
  const { text } = await fitted({
    [CI]: workflow({ test, b: ["rustup default $v", "cargo check"] }),
  });
  expect(text).not.toMatch(/react|rustup default/);
});

test("a job that only installs gives the others their packages", async () => {
  const { job } = await fitted({ [CI]: workflow({ install: ["npm ci"], test: ["npm test"] }) });
  expect(job.steps[1]).toEqual({ run: "npm ci" });
});

test("each job keeps its own flags and version of Java", async () => {
  const java = (version) => ({ uses: "actions/setup-java@v5", with: { "java-version": version } });
  const test = { env: { MAVEN_FLAGS: "-q" }, steps: [java(21), "mvn test"] };
  const { job, prove } = await fitted({ [CI]: workflow({ test, b: [java(17), "gradle lint"] }) });
  expect([job.steps.slice(1, 3), prove[1]]).toEqual([
    [java(17), java(21)],
    "unset MAVEN_FLAGS && export JAVA_HOME=$JAVA_HOME_17_X64 && gradle lint",
  ]);
});

test("a job that edits the sources puts them back", async () => {
  const ci = workflow({ test: ["pytest"], b: ["sed -i s/1/2/ a", "grep 2 a"] });
  const { prove, project } = await fitted({ [CI]: ci, a: "1" });
  const env = { ...process.env, TMPDIR: folder({}).dir };
  const output = execFileSync("bash", ["-ec", prove[1]], { cwd: project.dir, env });
  expect([`${output}`, project.read("a")]).toEqual(["2\n", "1"]);
});

test("a script that looks for changed files passes with a patch, and fails on its own change", async () => {
  const files = { "same.sh": 'cp new old\n[ -z "$(git diff)" ]', new: "1", old: "1", other: "1" };
  const made = await fitted({ ...files, [CI]: workflow({ a: ["sh same.sh", "pytest"] }) });
  const { project } = made;
  const run = () => runAll({ ...made, prove: made.prove.slice(0, 1) });
  project.git("add", "-A");
  project.write("other", "2");
  expect(run()).toBe("");
  project.write("new", "2");
  expect(run).toThrow();
});

test("the project's scripts stand in for a workflow that cannot be read, and macOS for Linux", async () => {
  const { prove, told } = await fitted({
    "package.json": '{"scripts": {"lint": "eslint", "lint:fix": "eslint --fix"}}',
    [CI]: workflow({
      test: { "runs-on": "macos-15", steps: ["npx jest"] },
      quality: { uses: "acme/ci/.github/workflows/quality.yml@v1" },
    }),
  });
  expect(prove).toEqual(["export npm_config_offline=true && npx jest", "npm run lint"]);
  expect(told).toMatch(/a job for macOS.*`npm run lint` is a guess/s);
});

test("lists are written as Prettier writes them", async () => {
  const { project, text } = await fitted(
    { "ci.yaml": "", [CI]: workflow({ a: ["jest"] }) },
    "prove",
  );
  expect(project.read("ci-prove.yaml")).toContain("extends: [sandboxed, protect-ci, node]");
  expect(text).not.toMatch(/: \[ /);
});

test.each([
  [{ ".pre-commit-config.yaml": "- id: prettier" }, "Prettier", /^# prettier-ignore\n\w+:/m],
  [{ "tox.ini": "commands = yamllint ." }, "yamllint", /^# yamllint disable-file\n/],
  [{ "yarn.lock": "yaml-eslint-parser@1:" }, "ESLint", /^# eslint-disable\n/],
  [
    { "package.json": '{"devDependencies": {"@antfu/eslint-config": "6"}}' },
    "ESLint",
    /no-unlimited-disable\n# eslint-disable\n/,
  ],
])("with %j, both files have the ignore comments of %s", async (files, tool, comment) => {
  const { text, project, told } = await fitted(files, "bot");
  const plain = await fitted({}, "bot");
  for (const each of [text, project.read("ci.yaml")]) expect(each).toMatch(comment);
  expect(told).toContain(`ignore comments for ${tool}.`);
  expect(plain.text).not.toMatch(comment);
  expect(parse(text).jobs.publish).toEqual(parse(plain.text).jobs.publish);
});

test.each(["fix", "bot", "review"])("the %s workflow has zizmor's ignore comments", async (job) => {
  const { text } = await fitted({ ".pre-commit-config.yaml": "- id: zizmor" }, job);
  for (const line of text.match(/uses: .*/g)) expect(line).toContain("ignore[unpinned-uses]");
  expect(/^on:.*ignore\[dangerous-triggers\]/m.test(text)).toBe(job !== "review");
});

test("the user is told to run a formatter that has no ignore comment", async () => {
  const { told } = await fitted({ ".pre-commit-config.yaml": "- id: yamlfmt" });
  expect(told).toContain("Run yamlfmt on the new files");
});

test("a workflow that is written again keeps its policy, and another job gets its own", async () => {
  const project = repository(PACKAGE);
  await init({ cwd: project.dir, job: "bot" });
  project.write("ci.yaml", "version: 1\n");
  project.git("add", "-A");
  project.git("commit", "-qm", "Add the bot");
  project.git("rm", "-q", ".github/workflows/agent-bot.yml");
  expect(await init({ cwd: project.dir, job: "bot" })).toMatch(/keeps its policy, \S*ci\.yaml/);
  expect(project.read(".github/workflows/agent-bot.yml")).toContain("policy: ci.yaml");
  expect(project.read("ci.yaml")).toBe("version: 1\n");
  expect(await init({ cwd: project.dir, job: "fix" })).toContain("ci-fix.yaml");
});

test("a runner in a script of several lines is known", async () => {
  const ci = workflow({ test: ['if [ "$A" ]; then\n  pytest -x\nelse\n  pytest\nfi'] });
  expect((await fitted({ [CI]: ci })).told).not.toContain("no runner");
});

test("tox and uv download while the caches are filled, and not in the proof", async () => {
  const { job, prove, told } = await fitted({ [CI]: workflow({ test: ["tox", "uv run mypy"] }) });
  expect(told).not.toContain("no runner");
  expect(job.steps[1].run).toContain(`( ${TOX} && tox ) || true\n( uv run mypy )`);
  expect(prove[1]).toBe("export UV_NO_SYNC=1 UV_OFFLINE=1 && uv run mypy");
});

test("a linter is taken from a workflow for the docs, and their site is not", async () => {
  const docs = workflow({ a: ["cargo doc"], b: ["mkdocs build"] }, { name: "Docs" });
  const files = { [CI]: workflow({ test: ["cargo test"] }), ".github/workflows/docs.yml": docs };
  expect(await fitted(files)).toMatchObject({ setup: [], prove: ["cargo test", "cargo doc"] });
});

test("a check that downloads is named, and a runner behind nyc is known", async () => {
  const scripts = { test: "mocha", cover: "nyc -r text npm test", lint: "npx knip@latest" };
  const { told } = await fitted({
    "package.json": JSON.stringify({ scripts }),
    [CI]: workflow({ test: ["npm run cover", "npm run lint"] }),
  });
  expect(told.match(/`.*` seems to download|no runner/g)).toEqual([
    "`npm run lint` seems to download",
  ]);
});

test("so is tox, if one of its environments downloads", async () => {
  const files = { [CI]: workflow({ test: ["tox"] }), "tox.ini": "commands = check-manifest" };
  expect((await fitted(files)).told).toContain("`tox` seems to download");
});

test("the checkout fetches the submodules that a step did", async () => {
  const step = "key=$(git config --get a.b)\ngit -c a.b=$key submodule update --init";
  const { job, text } = await fitted({ [CI]: workflow({ test: [step, "pytest"] }) });
  expect([job.steps[0].with.submodules, text.includes("a.b")]).toEqual(["recursive", false]);
});

test("only the main build is watched if no job can be taken", async () => {
  const scan = workflow({ scan: [{ uses: "acme/scan@v1" }] }, { name: "Scan" });
  const files = { [CI]: workflow({ build: ["./all"] }), ".github/workflows/scan.yml": scan };
  expect(parse((await fitted(files, "fix")).text).on.workflow_run.workflows).toEqual(["CI"]);
});

test("a project with no manifest may change the C sources at its root", async () => {
  const project = folder({ "ini.c": "" });
  await init({ cwd: project.dir });
  expect(project.read("ci.yaml")).toContain("*.{c,");
});

test("the build is watched though its tests are a guess", async () => {
  const lint = workflow({ lint: ["mypy"] }, { name: "Types" });
  const files = { [CI]: workflow({ build: ["./all"] }), ".github/workflows/types.yml": lint };
  expect(parse((await fitted(files, "fix")).text).on.workflow_run.workflows).toEqual([
    "CI",
    "Types",
  ]);
});

test("a called workflow and a local action are spelled out, with their inputs", async () => {
  const { job, prove, told } = await fitted({
    [CI]: workflow({
      test: { uses: "./.github/workflows/shared.yml", with: { args: "-q" } },
      far: { uses: "acme/ci/.github/workflows/lint.yml@v1" },
      loop: { uses: `./${CI}` },
    }),
    ".github/workflows/shared.yml": workflow(
      {
        run: [
          { uses: "./.github/actions/setup", with: { python: "${{ inputs.python }}" } },
          "pytest ${{ inputs.args }}",
        ],
      },
      { on: { workflow_call: { inputs: { args: {}, python: { default: "3.13" } } } } },
    ),
    ".github/actions/setup/action.yml": JSON.stringify({
      runs: {
        using: "composite",
        steps: [
          { uses: "actions/setup-python@v6", with: { "python-version": "${{ inputs.python }}" } },
        ],
      },
    }),
  });
  expect([job.steps[1].with, prove]).toEqual([{ "python-version": "3.13" }, ["pytest -q"]]);
  expect(told).toContain("it calls acme/ci/.github/workflows/lint.yml@v1");
});

test.each([
  ["jobs: [", "it cannot be read"],
  ["", "it cannot be read"],
  ["on: push\njobs: { a: { steps: 3 } }", "jobs.a.steps"],
  [workflow({ a: ["pytest '"] }), "it does not parse"],
  [
    workflow({ a: { "runs-on": "windows-latest", steps: ["pytest"] } }),
    "it runs on windows-latest",
  ],
  [workflow({ a: ["sudo mount a b", "pytest"] }), "it mounts a file system"],
  [workflow({ a: [{ run: "pytest", shell: "pwsh" }] }), "it is written for pwsh"],
])("the workflow %j is named and passed over, and init guesses", async (text, cause) => {
  const { told, prove } = await fitted({ [CI]: text });
  expect(told).toMatch(new RegExp(`ci\\.yml.*${cause}.*is a guess`, "s"));
  expect(prove).toEqual(["npm test"]);
});

test("a job in a container finds its service on localhost", async () => {
  const env = { PGHOST: "db", URL: "postgres://u@db/app", PGUSER: "db" };
  const test = {
    container: "node:22",
    services: { db: { image: "postgres" } },
    env,
    steps: ["npm test"],
  };
  const { job, policy } = await fitted({ [CI]: workflow({ test }) });
  expect([job.env, job.services.db.ports, policy.network]).toEqual([
    { PGHOST: "localhost", URL: "postgres://u@localhost/app", PGUSER: "db" },
    ["5432:5432"],
    ["localhost:5432"],
  ]);
});

test("a package takes only the checks that run in its folder", async () => {
  const ci = workflow({
    web: ["cd web && npm test"],
    api: [{ run: "go vet\ngo test", "working-directory": "api" }],
  });
  expect((await fitted({ [CI]: ci, "api/go.mod": "" }, undefined, "api")).prove).toEqual([
    "go vet",
    "go test",
  ]);
});

test.each([
  ["push", true],
  ["pull_request", false],
  [{ pull_request: null, push: { tags: ["v*"] } }, false],
])("the fix workflow can start where CI runs on %j", async (on, onDefaultBranch) => {
  const lint = workflow({ lint: ["mypy"] }, { on, name: "Types" });
  const { text, prove } = await fitted(
    { [CI]: workflow({ test: ["pytest"] }, { on }), ".github/workflows/types.yml": lint },
    "fix",
  );
  expect([parse(text).on.workflow_run.workflows, prove]).toEqual([
    ["CI", "Types"],
    ["pytest", "mypy"],
  ]);
  expect(`${parse(text).jobs.request.if}`.includes("default_branch")).toBe(onDefaultBranch);
});

testWithSandbox()(
  "under what init writes, the proof reaches the service with the job's variables",
  async () => {
    const { url } = await server("3\n");
    const { port } = new URL(url);
    const test = {
      services: { db: { image: "acme/db", ports: [`${port}:80`] } },
      env: { DB_PASSWORD: "a-committed-password", DB_URL: `http://localhost:${port}/` },
      steps: ["make test"],
    };
    const job = await runner({
      [CI]: workflow({ test }),
      Makefile:
        "test:\n\ttest -n \"$$DB_PASSWORD\" && curl -s --noproxy '*' $$DB_URL | cmp - src/sum\n",
      "src/sum": "2\n",
    });
    const run = await job.run(await job.setUp(), "echo 3 > src/sum");
    expect(run.result.proof).toMatchObject({ before: "failed", after: "passed" });
  },
);

testWithSandbox()(
  "--job prove judges a pull request that also changes a manifest, with no key",
  async () => {
    const test = (sum) =>
      `require("node:test")("adds", () => require("node:assert").equal(require("../sum"), ${sum}));`;
    const project = repository({
      "package.json": '{"scripts": {"test": "node test/a.js"}}',
      "sum.js": "module.exports = 2;",
      "test/a.js": test(3),
    });
    const told = await init({ cwd: project.dir, job: "prove" });
    const text = project.read(".github/workflows/agent-prove.yml");
    expect(told + text).not.toMatch(/ANTHROPIC|secrets/);
    const { uses, with: inputs } = parse(text).jobs.prove.steps.find((step) => step.with?.base);
    expect([uses.split("@")[0], inputs["allow-test-updates"]]).toEqual([
      "OWNER/checkrein/prove",
      true,
    ]);

    project.write("sum.js", "module.exports = 3;");
    project.write("package.json", '{"version": "2.0.0", "scripts": {"test": "node test/a.js"}}');
    const args = ["prove", "--base", "main", "--policy", inputs.policy, "--prove", inputs.prove];
    const { code, stdout } = await agent(args, { cwd: project.dir });
    expect([code, parseLines(stdout).at(-1).proof.fixed_tests.length], stdout).toEqual([0, 1]);
  },
);

testWithSandbox()("the proof counts the tests of a job that edits the sources", async () => {
  const project = repository({
    ...PACKAGE,
    "sum.js": "module.exports = 2;",
    "test/a.js":
      'require("node:test")("adds", () => require("node:assert").ok(require("../sum")));',
    [CI]: workflow({ test: ["npm test"], b: ["sed -i s/=/=1+/ sum.js", "npm test"] }),
  });
  await init({ cwd: project.dir });
  const { steps } = parse(project.read(".github/workflows/agent.yml")).jobs.agent;
  const lines = steps
    .find((step) => step.with?.prove)
    .with.prove.trim()
    .split("\n");
  project.git("add", "-A");
  project.git("commit", "-qm", "Add the workflow");
  project.write("sum.js", "module.exports = 3;");
  const checks = [...lines, "grep -q '= 3' sum.js"].flatMap((line) => ["--prove", line]);
  const args = ["prove", "--base", "main", "--policy", "ci.yaml", ...checks];
  const { code, stdout } = await agent(args, { cwd: project.dir });
  expect([lines.length, code], stdout).toEqual([2, 0]);
});

const pythons = (...steps) => ({
  strategy: { matrix: { python: ["3.10", "3.13", "3.14"] } },
  steps: [
    { uses: "actions/setup-python@v6", with: { "python-version": "${{ matrix.python }}" } },
    ...steps,
  ],
});

test.each([
  [
    "tox.ini",
    "[tox]\nenvlist = lint,docs,mypy\n[gh-actions]\npython =\n  3.10: py310, lint, docs\n  3.14: py314, mypy",
  ],
  [
    "tox.toml",
    'env_list = ["lint", "docs", "mypy"]\n[gh.python]\n"3.10" = ["3.10", "lint", "docs"]\n"3.14" = ["py314", "mypy"]',
  ],
])("an environment that %s gives to one Python is taken once", async (name, text) => {
  const { prove } = await fitted({ [name]: text, [CI]: workflow({ test: pythons("tox") }) });
  const commands = [
    `${TOX} && TOX_SKIP_ENV='(lint|docs|mypy)$' tox`,
    `${TOX} && GITHUB_ACTIONS= tox -e mypy`,
    toxOn("3.13", "lint"),
    toxOn("3.13", "docs"),
  ];
  expect(prove).toEqual(commands);
});

test("packages that one entry adds are installed, and other versions are named", async () => {
  const only = (python, run) => ({ run, if: `matrix.python == '${python}'` });
  const steps = [only("3.13", "pip install numpy"), only("3.10", "pip install a==1"), "pytest"];
  const { text, prove, told } = await fitted({ [CI]: workflow({ test: pythons(...steps) }) });
  expect([prove, text.match(/pip install .*/g)]).toEqual([["pytest"], ["pip install numpy"]]);
  expect(told).toContain(
    "job test [3.10]: versions aside, it repeats what is taken, but after `pip install a==1`",
  );
});

test("an entry that adds to the compiler's flags runs the tests again", async () => {
  const run = "echo RUSTFLAGS=${RUSTFLAGS}\\ --cfg=ui >> $GITHUB_ENV";
  const test = {
    env: { RUSTFLAGS: "-Dwarnings" },
    strategy: { matrix: { rust: ["nightly", "stable"] } },
    steps: [
      { uses: "dtolnay/rust-toolchain@master", with: { toolchain: "${{ matrix.rust }}" } },
      { run, if: "matrix.rust == 'nightly'" },
      "cargo test",
    ],
  };
  expect((await fitted({ [CI]: workflow({ test }) })).prove).toEqual([
    "cargo test",
    "export RUSTFLAGS='-Dwarnings --cfg=ui' RUSTUP_TOOLCHAIN=nightly && cargo test",
  ]);
});

test.each([
  [{}, true],
  [{ "Cargo.lock": "" }, false],
])("with the files %j, an old Cargo makes its own lockfile: %s", async (files, isOwn) => {
  const msrv = [{ uses: "dtolnay/rust-toolchain@1.59.0" }, "cargo build"];
  const { prove } = await fitted({ ...files, [CI]: workflow({ test: ["cargo test"], msrv }) });
  expect(prove[1]).toContain("cargo build");
  expect(/OFFLINE=true && saved=.*rm -f Cargo.lock.*cargo build/.test(prove[1])).toBe(isOwn);
});

test("a container's installs get sudo, and the caches are filled in a folder that exists", async () => {
  const install = "apt-get update && apt-get install -y git\n./get.sh --prefix=/usr/local";
  const steps = [install, "mkdir build && cd build\ncmake ..\nctest"];
  const { job } = await fitted({ [CI]: workflow({ test: { container: "gcc:12", steps } }) });
  const scripts = job.steps.map((step) => step.run).join("\n");
  expect(scripts).toContain("sudo apt-get update && sudo apt-get install -y git\nsudo ./get.sh");
  expect(scripts).toContain("( mkdir -p build ) || true\n( cd build && cmake .. ) || true");
});

const SPHINX = {
  "tox.ini":
    "[testenv:docs-{doctests,tests,links}]\ncommands =\n  doctests: sphinx-build -W -b doctest a b\n  links: sphinx-build -b linkcheck a b\n",
};

test.each([
  ["tox -e docs-doctests", true],
  ["tox -e docs-tests", false],
  ["sphinx-build -nW -b doctest docs out", true],
  ["sphinx-build -b doctest docs out", false],
  ["nix flake check", true],
])("`%s` is said to download: %s", async (command, warns) => {
  const { told } = await fitted({ ...SPHINX, [CI]: workflow({ test: ["pytest", command] }) });
  expect(told.includes(`\`${command}\` seems to download`)).toBe(warns);
});

test("Javadoc fetches no links in the proof", async () => {
  const { prove, told } = await fitted({ [CI]: workflow({ test: ["mvn -B"] }) });
  expect(prove).toEqual(["mvn -Dmaven.javadoc.offline -B"]);
  expect(told).toMatch(/init has run none of these commands.*agent doctor --policy .* --compare/);
});

test.each([
  [{ "go.mod": "", ".golangci.yml": 'version: "2"' }, "golangci-lint run", "golangci-lint/v2/cmd"],
  [{ "go.mod": "", ".golangci.yml": "linters:" }, "golangci-lint run", "golangci-lint/cmd"],
  [{ "setup.py": "", ".pre-commit-config.yaml": "" }, "pre-commit run --all-files", "pipx install"],
])("for a remote workflow, the linter of %j is a guess", async (files, check, install) => {
  const lint = { uses: "acme/meta/.github/workflows/lint.yml@main" };
  const { text, prove, told } = await fitted({
    ...files,
    [CI]: workflow({ test: ["jest"], lint }),
  });
  expect(prove).toContain(check);
  expect(text).toContain(install);
  expect(told).toContain(`\`${check}\` is a guess`);
});

test.each([
  ['[ "new" = "old" ] && export A=1\nmypy', 'if [ "new" = "old" ]; then export A=1; fi && mypy'],
  ["codespell --skip=./benchmarks", "codespell --skip=./benchmarks"],
  [
    "GOOS=js go run a.test/lint@v1 .",
    expect.stringMatching(/^export GOPROXY=file:.* && GOOS=js go run/),
  ],
  ["cargo update\ncargo test", expect.stringMatching(/^saved=.*cargo update.*cargo test/)],
  ["cargo hack generate-lockfile -Z a\ncargo check", expect.stringMatching(/^saved=.*hack/)],
  ["cargo hack --remove-dev-deps update\ncargo check", expect.stringMatching(/^saved=.*hack/)],
])("the script %j is one check", async (script, check) => {
  const { prove } = await fitted({ [CI]: workflow({ test: ["pytest"], b: [script] }) });
  expect(prove).toEqual(["pytest", check]);
});

test("the tests take the Go that golangci-lint knows", async () => {
  const go = (version) => ({ uses: "actions/setup-go@v6", with: { "go-version": version } });
  const jobs = { test: [go("stable"), "go test"], lint: [go("1.25"), "golangci-lint run"] };
  expect((await fitted({ [CI]: workflow(jobs) })).job.steps[1]).toEqual(go("1.25"));
});

test("tox is not left with nothing to run, nor asked for an environment that is gone", async () => {
  const ini =
    "[testenv:tests]\n[gh]\npython =\n  3.10 = tests, gone\n  3.13 = tests\n  3.14 = tests";
  const { prove } = await fitted({ "tox.ini": ini, [CI]: workflow({ test: pythons("tox") }) });
  expect(prove).toEqual([`${TOX} && GITHUB_ACTIONS= tox -e tests`]);
});

const runsOf = ({ steps }) => steps.flatMap((step) => (step.run && !step.name ? step.run : []));

test.each([
  [{}, []],
  [{ "advanced-security": false }, ["zizmor --offline ."]],
])("zizmor's action with %j gives the checks %j", async (inputs, checks) => {
  const lint = [{ uses: "zizmorcore/zizmor-action@v1", with: inputs }];
  const { prove } = await fitted({ [CI]: workflow({ test: ["jest"], lint }) });
  expect(prove).toEqual(["jest", ...checks]);
});

test.each([
  ["ctest -j${{ steps.a.outputs.count }}", "ctest -j$(nproc)"],
  ["pytest -n ${{ steps.cpu-cores.outputs.count }}", "pytest -n $(nproc)"],
  ["go test -race -bench . -benchmem ./...", "go test -race ./..."],
  ["go test -bench . -benchtime 1x", "go test -bench . -benchtime 1x"],
  ["go test\ngo test -bench=. -run=^$ | tee new.txt", "go test"],
  ["pytest\ntox -e benchmark", "pytest"],
  ['concurrently "npm:build" "npm:test"', 'concurrently "npm:build" "npm:test"'],
])("the script %j gives the one test command %j", async (script, check) => {
  const { prove, told } = await fitted({ [CI]: workflow({ test: [script] }) });
  expect(prove).toEqual([check]);
  expect(told).not.toContain("No workflow gave");
});

test("tests are left out with their build, unless they build for themselves", async () => {
  const steps = ["cmake --build ${{ steps.a.outputs.b }}", "ctest", "go test"];
  const { prove, told } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(prove).toEqual(["go test"]);
  expect(told).toContain("`ctest`: its build is not taken");
});

test("a Go module that CI makes is made once, and its sources may change", async () => {
  const make = "go mod init a.test/b\ngo mod tidy";
  const jobs = { test: [`${make}\ngo test`], lint: [make, "go vet"] };
  const project = folder({ "a.go": "", [CI]: workflow(jobs) });
  await init({ cwd: project.dir });
  const policy = parse(project.read("ci.yaml"));
  const { agent: job } = parse(project.read(".github/workflows/agent.yml")).jobs;
  expect(runsOf(job)).toEqual(make.split("\n"));
  expect(job.steps.find((step) => step.with?.prove).with.prove).toBe("go test\ngo vet\n");
  expect(policy.extends).toContain("go");
  expect(policy.allow[0].write).toContain("*.go");
});

test("an installer runs for one version, and a program in the home folder goes on PATH", async () => {
  const install = (version) => `curl -sL https://a.test/go.pl | perl - ${version} $HOME/go`;
  const jobs = { test: [install("1.21.x"), "go test"], b: [install("1.22.x"), "~/go/bin/lint"] };
  const { job } = await fitted({ [CI]: workflow(jobs) });
  expect(runsOf(job)).toEqual([install("1.21.x"), 'echo "$HOME/go/bin" >> "$GITHUB_PATH"']);
});

test("rustup's installer gives its toolchain only to its own job", async () => {
  const install = "curl https://sh.rustup.rs | sh -s -- --default-toolchain nightly -y";
  const jobs = { test: ["cargo test"], b: [install, "cargo check"] };
  const { job, prove } = await fitted({ [CI]: workflow(jobs) });
  expect(prove).toEqual(["cargo test", "export RUSTUP_TOOLCHAIN=nightly && cargo check"]);
  expect(runsOf(job)).toContain(install.replace("nightly", "none"));
});

test("npx stays offline for a program that is no dependency", async () => {
  const { prove } = await fitted({
    "package.json": '{"devDependencies": {"jest": "29"}}',
    [CI]: workflow({ test: ["npx jest", "npx -y publint"] }),
  });
  expect(prove).toEqual(["npx jest", "export npm_config_offline=true && npx -y publint"]);
});

test("a check keeps its Python, and gets its packages there", async () => {
  const steps = ["pip install mypy", "pytest", { run: "mypy", if: "matrix.python == '3.10'" }];
  const { project, job, prove, told } = await fitted({
    [CI]: workflow({ test: pythons(...steps) }),
    "new/mypy": "#!/bin/sh\necho new",
    "old/mypy": "#!/bin/sh\necho old",
    "old/python3.10": "",
  });
  execFileSync("chmod", ["-R", "+x", project.path("new"), project.path("old")]);
  const env = { PATH: `${project.path("new")}:${project.path("old")}:/usr/bin:/bin` };
  expect(String(execFileSync("sh", ["-c", prove[1]], { env }))).toBe("old\n");
  expect(job.steps).toContainEqual({ run: `${onPython("3.10")}\npip install mypy` });
  expect(told).not.toContain("takes its");
});

test("a check that moves to the tests' Python, as uv has one environment, is named", async () => {
  const steps = ["uv sync", "pytest", { run: "mypy", if: "matrix.python == '3.10'" }];
  const { told } = await fitted({ [CI]: workflow({ test: pythons(...steps) }) });
  expect(told.match(/takes its .*/g)).toEqual([
    "takes its Python from `3.10`. Check that it passes on `3.14`.",
  ]);
});

test.each([
  ["tox", "[gh]\npython =\n  3.10 = py310, py310-mypy\n  3.14 = py314"],
  ["tox", "[tox]\nenvlist =\n  py{310,314}-unit\n  py310-mypy"],
  ["tox -f py${{ matrix.python }}", "[tox]\nenvlist = py{310,314}, py310-mypy"],
])("`%s` with %j also runs what only an older Python has", async (call, ini) => {
  const { prove } = await fitted({ "tox.ini": ini, [CI]: workflow({ test: pythons(call) }) });
  expect(prove.slice(1)).toEqual([toxOn("3.10", "py310-mypy")]);
});

test("a session of nox that is pinned to an older Python is taken", async () => {
  const sessions = { tests: '["3.10", "3.14"]', mypy: '"3.10"', extra: '"3.10", default=False' };
  const noxfile = Object.entries(sessions).map(
    ([name, python]) => `@nox.session(python=${python})\ndef ${name}(session): ...\n`,
  );
  const { prove } = await fitted({
    "noxfile.py": noxfile.join(""),
    [CI]: workflow({ test: pythons("nox -p ${{ matrix.python }}") }),
  });
  expect(prove).toEqual([`${SOURCES} && nox -R -p 3.14`, `${SOURCES} && nox -R -s mypy`]);
});

test.each([
  ["1.18.x", "stable"],
  ["1.22", "1.22"],
])("for a tool's newest version, the tests' Go %s becomes %s", async (version, taken) => {
  const go = (given) => ({ uses: "actions/setup-go@v6", with: { "go-version": given } });
  const jobs = { test: [go(version), "go test"], b: ["go install a.test/lint@latest", "lint"] };
  expect((await fitted({ [CI]: workflow(jobs) })).job.steps[1]).toEqual(go(taken));
});

test("a guess beside a taken check does not deny that the check may test", async () => {
  const { told } = await fitted({ [CI]: workflow({ all: ["poe check"] }) });
  expect(told).toContain("No command taken is surely a test, so this is a guess");
});

test.each(["poe check", "ci/run.sh"])("in a job named test, `%s` needs no guess", async (run) => {
  const { prove } = await fitted({
    "ci/run.sh": '#!/bin/sh\n[ -z "$CROSS" ] || cargo install cross\n"$CARGO" $OP',
    [CI]: workflow({ test: [run] }),
  });
  expect(prove).toEqual([run]);
});

const setUp = (tool, version, uses = `actions/setup-${tool}@v6`) => ({
  uses,
  with: { [`${tool}-version`]: version },
});

test.each([
  ["astral-sh/setup-uv@v7", 1],
  ["actions/setup-python@v6", 2],
])("%s runs %i times for two jobs, and never with the inputs of both", async (uses, times) => {
  const own = { uses, with: { "python-version": "3.14", freethreaded: true } };
  const other = setUp("python", "3.10", uses);
  const ci = workflow({ test: [own, "pytest"], lint: [other, "ruff check"], b: [other, "mypy"] });
  const { job } = await fitted({ [CI]: ci });
  expect(job.steps.filter((step) => step.uses === uses)).toEqual([other, own].slice(-times));
});

test("a job that changes its JDK runs each command on the one that it has in CI", async () => {
  const tests = [8, 17].flatMap((it) => [setUp("java", it), "mvn test"]);
  const test = [setUp("java", 11), "mvn compile", ...tests];
  const { setup, prove, policy } = await fitted({ [CI]: workflow({ test }) });
  expect([...setup, ...prove]).toEqual([
    "export JAVA_HOME=$JAVA_HOME_11_X64 && mvn compile",
    "export JAVA_HOME=$JAVA_HOME_8_X64 && mvn test",
    "export JAVA_HOME=$JAVA_HOME_17_X64 && mvn test",
  ]);
  expect(JSON.stringify(policy)).toContain("JAVA_HOME_11_X64");
});

test.each([
  ["node", "22", "24", "npm test"],
  ["python", "3.13", "3.14", "pytest"],
  ["go", "1.24", "1.25", "go test"],
])("a job that changes its %s runs a check once, and init says so", async (tool, a, b, check) => {
  const test = [setUp(tool, a), check, setUp(tool, b), check];
  const { prove, told } = await fitted({ [CI]: workflow({ test }) });
  expect(prove).toEqual([check]);
  expect(told).toContain(`from \`${b}\`. Check that it passes on \`${a}\`.`);
});

test.each([
  ["cmake -B b", "cmake --fresh -B b"],
  ["meson setup b", "rm -rf b/meson-private && meson setup b"],
  ["meson setup --buildtype debug b", "rm -rf b/meson-private && meson setup --buildtype debug b"],
  ["./configure", "./configure && make clean"],
])("of two jobs that run `%s`, neither gets the other's options", async (configure, clean) => {
  const test = [configure, "make check"];
  const b = { env: { CC: "clang" }, steps: test };
  const { setup, prove } = await fitted({ [CI]: workflow({ test, b }) });
  expect([setup[0], prove[1]]).toEqual([clean, `export CC=clang && ${clean}`]);
  expect((await fitted({ [CI]: workflow({ test }) })).setup).toEqual([configure]);
});

test("a program that the job has built is a check, whatever its step is called", async () => {
  const b = [{ name: "add_subdirectory", run: "cmake --build out\n./out/consumer" }, "ctest"];
  const { prove } = await fitted({ [CI]: workflow({ test: ["npm test"], b }) });
  expect(prove).toEqual(["npm test", "cmake --build out", "./out/consumer", "ctest"]);
});

test("a build on the oldest crates does not use the tests' lockfile", async () => {
  const b = ["cargo build -Z direct-minimal-versions"];
  const { prove } = await fitted({ [CI]: workflow({ test: ["cargo test"], b }) });
  expect(prove[1]).toMatch(/rm -f Cargo.lock.*direct-minimal-versions/);
});

test.each([
  [["npm ci"], ["npm install typescript@5"], "`npm install typescript@5`"],
  [["uv sync"], ["uv pip install PyYAML==5"], "`uv pip install PyYAML==5`"],
  [["npm ci"], ["npm install typescript"], undefined],
  [["npm ci"], ["pip install ruff==0.9"], undefined],
  [[setUp("node", 24)], [setUp("node", 22)], undefined],
])("jobs set up by %j and %j clash over %s", async (first, second, what) => {
  const jobs = { test: [...first, "make test"], b: [...second, "make lint"] };
  const { told } = await fitted({ [CI]: workflow(jobs) });
  expect(/job b and ci.yml, job test may clash over (.*)\.$/m.exec(told)?.[1]).toBe(what);
});

test("init says that a package is replaced before the first tests, not after them", async () => {
  const test = ["pytest", "pip install lxml==4", "pytest -k plain"];
  const { told } = await fitted({ [CI]: workflow({ test }) });
  expect(told).toContain("runs `pip install lxml==4` between its checks");
});

test("a check that is repeated after each install runs once, and a hidden sync is named", async () => {
  const test = ["uv sync", "make test", "uv sync --extra fast", "make test"];
  const { prove, told } = await fitted({
    [CI]: workflow({ test, b: ["make lint"] }),
    Makefile: "test:\n\tpytest\nlint:\n\tuv sync\n\truff check\n",
  });
  expect(prove).toEqual(["make test", expect.stringContaining("make lint")]);
  expect(told).toContain("`make test` before its last set-up step");
  expect(told).toContain("`make lint` runs `uv sync`, which removes");
});

test.each([
  ['markers = ["slow", "network: needs a broker"]', "pytest", true],
  ["markers =\n  slow\n  needs_internet: downloads\n", "pytest", true],
  ['markers = ["network"]', "pytest -m 'not network'", false],
  ['markers = ["slow: waits for the network"]', "pytest", false],
])("with %j, `%s` may need a host: %s", async (markers, command, warns) => {
  const { told } = await fitted({ [CI]: workflow({ test: [command] }), "pytest.ini": markers });
  expect(told.includes("may need a host")).toBe(warns);
});

test("init follows a justfile's recipes, so it sees a runner, uv and an upload", async () => {
  const justfile = `flags := ""
cov *args="-x a:b": (sync "3")
    uv run {{ if flags != '' { flags } else { '' } }} pytest {{args}}
sync version:
    echo $HOME
@report: cov
    codecov upload-process
`;
  const { prove, told } = await fitted({
    [CI]: workflow({ test: ["just flags=-q cov", "just report"] }),
    justfile,
  });
  expect(prove).toEqual(["export UV_NO_SYNC=1 UV_OFFLINE=1 && just flags=-q cov"]);
  expect(told).toContain("`just report`: it may deploy or publish");
  expect(told).not.toMatch(/no runner|Git ignores/);
});

test("init says so if git would not add the workflow that it wrote", async () => {
  const project = repository({ ...PACKAGE, ".gitignore": ".github\n" });
  expect(await init({ cwd: project.dir })).toMatch(/Git ignores \.github.*git add -f/);
});

test("neither a workflow of benchmarks nor a wrapped benchmark is taken", async () => {
  const { prove } = await fitted({
    [CI]: workflow({ test: ["go test", "perflock go test -run=none -bench=."] }),
    ".github/workflows/benchmark.yml": workflow({ run: ["mvn verify -Pjmh"] }),
  });
  expect(prove).toEqual(["go test"]);
});

test("a job that tests outside its checkout is not said to have no check", async () => {
  const test = [{ uses: "actions/checkout@v4", with: { path: "repo" } }, "pytest"];
  const { told } = await fitted({ [CI]: workflow({ test }) });
  expect(told).toContain("job test: it runs outside this folder");
});

test.each([
  ["pre-commit try-repo . lint", "", true],
  ["npm test", 'await fetch("https://a.test/fixtures.json");', true],
  ["npm test", "// See https://a.test/fixtures.json", false],
])("`%s` with the pre-script %j downloads: %s", async (check, script, warns) => {
  const { told } = await fitted({
    "package.json": '{"scripts": {"pretest": "node before.js", "test": "node --test"}}',
    "before.js": script,
    [CI]: workflow({ test: [check] }),
  });
  expect(told.includes("seems to download")).toBe(warns);
});

test.each([
  ["CODACY_PROJECT_TOKEN", ["npm run test:all"]],
  ["CC_TEST_REPORTER_ID", ["npm run test:all"]],
  ["API_KEY", []],
])("the tests of a step with the secret %s become %j", async (name, taken) => {
  const test = ["npm test", { run: "npm run test:all", env: { [name]: "${{ secrets.IT }}" } }];
  const { prove } = await fitted({ [CI]: workflow({ test }) });
  expect(prove).toEqual(["npm test", ...taken]);
});

test.each([
  ["tsc && jsr publish --dry-run", "`npm run build` seems to download"],
  ["tsc && jsr publish", "`npm run build`: it may deploy or publish"],
  ["lerna bootstrap && tsc", "`npm run build` seems to download"],
  ["tsc && cargo package", "`npm run build` seems to download"],
])("of the build script `%s` init says: %s", async (build, said) => {
  const { told } = await fitted({
    "package.json": JSON.stringify({ scripts: { build, test: "node --test" } }),
    [CI]: workflow({ test: ["npm run build", "npm test"] }),
  });
  expect(told).toContain(said);
});

test.each([
  [false, "npm test"],
  [true, "npm run test:again"],
])("a step for a failure is a check only if a step may fail: %s", async (mayFail, check) => {
  const test = [
    { id: "first", run: "npm test", "continue-on-error": mayFail },
    { if: "always() && steps.first.outcome == 'failure'", run: "npm run test:again" },
  ];
  const { prove } = await fitted({ [CI]: workflow({ test }) });
  expect(prove).toEqual([check]);
});

test("a check whose set-up is not taken is left out, or is said to lack it", async () => {
  const { prove, told } = await fitted({
    [CI]: workflow({
      test: [{ name: "Prepare fixtures", uses: "a/fixtures@v1" }, "npm test"],
      suite: [{ name: "Start the suite", uses: "a/suite@v1" }, "npm run test:suite"],
    }),
  });
  expect(prove).toEqual(["npm test"]);
  expect(told).toContain("The checks of ci.yml, job test may need a/fixtures, which is not taken.");
  expect(told).toContain("job suite: a/suite: init knows no command for it");
});

test.each([
  ['echo "TOOL=cross" >> $GITHUB_ENV', "it needs Docker"],
  ['echo "TOOL=$CHOSEN" >> $GITHUB_ENV', "only a run knows"],
  ['if [ -f x ]; then echo "TOOL=cross" >> $GITHUB_ENV; fi', "only a run knows"],
])("after `%s` an expression no longer has the job's value", async (write, reason) => {
  const steps = ["${{ env.TOOL }} test", write, "${{ env.TOOL }} test --release"];
  const { prove, told } = await fitted({
    [CI]: workflow({ test: steps }, { env: { TOOL: "cargo" } }),
  });
  expect(prove).toEqual(["cargo test"]);
  expect(told).toContain(reason);
});

test("an archive is unpacked where it is downloaded", async () => {
  const run = "curl -LO https://a.test/tool.tgz\ntar xf tool.tgz";
  const { prove, job } = await fitted({
    [CI]: workflow({ test: ["npm run lint", run, "npm test"] }),
  });
  expect(prove).toEqual(["npm run lint", "npm test"]);
  expect(job.steps).toContainEqual({ run });
});

test.each([
  [{ "go-version-file": "go.mod" }, true],
  [{ "go-version": "1.22" }, true],
  [{ "go-version": "1.24.x" }, false],
])("a job's Go %j is said to give way to the tests' 1.24: %s", async (own, isSaid) => {
  const uses = "actions/setup-go@v5";
  const test = [{ uses, with: { "go-version": "1.24" } }, "go test"];
  const { told } = await fitted({
    [CI]: workflow({ test, lint: [{ uses, with: own }, "go vet"] }),
  });
  expect(/job lint takes its Go from .* passes on `1.24`/.test(told)).toBe(isSaid);
});

test.each(["asv continuous main HEAD", "critcmp old new"])("`%s` is no check", async (run) => {
  const { prove } = await fitted({ [CI]: workflow({ test: ["npm test"], speed: [run] }) });
  expect(prove).toEqual(["npm test"]);
});

/** Runs what init wrote in the workflow's order, each command in a shell of its own. */
function runAll({ job, setup, prove, project }) {
  const steps = job.steps.flatMap((step) => (step.run && !step.name ? step.run : []));
  const env = { ...process.env, ...job.env, TMPDIR: folder({}).dir };
  const options = { cwd: project.dir, env, encoding: "utf8", stdio: "pipe" } as const;
  const run = (line) => execFileSync("bash", ["-ec", line], options);
  return [...steps, ...setup, ...prove].map(run).join("");
}

const SHOWS = { "test.sh": 'cat "$@"', a: "1\n" };

test.each([
  ["a temporary folder", ['d="$(mktemp -d)"\nf=$d/b\ncp a "$f"\nsh test.sh "$f"']],
  ["a move into a temporary folder", ['r=$PWD\ncd "$(mktemp -d)"\ncp $r/a b\nsh $r/test.sh b']],
  ["a redirect into a temporary folder", ["d=$(mktemp -d)\necho 1 > $d/b\nsh test.sh $d/b"]],
  ["a value from before a change", ["old=$(cat a)\nrm a\nsh test.sh <(echo $old)"]],
  ["a function that writes", ['put() {\n  echo "$1" > "$2"\n}\nput 1 b\nsh test.sh b']],
  ["a function that prints", ["say() { echo 1; }\nsay > b\nsh test.sh b"]],
  ["a function that tests", ['each() { sh test.sh "$1"; }\neach a']],
  ["a trap", ["trap 'rm a' EXIT\nsh test.sh a"]],
  ["a new folder", ["sh test.sh /dev/null", "mkdir d", "echo 1 > d/b", "sh test.sh d/b"]],
  ["a folder to install in", ["mkdir d", "cd d\nsh ../test.sh install 2>e || :", "sh test.sh a"]],
])("statements that share %s still work", async (_, steps) => {
  expect(runAll(await fitted({ ...SHOWS, [CI]: workflow({ test: steps }) }))).toBe("1\n");
});

test("an install stays apart from a check if their value can be computed again", async () => {
  const ci = workflow({ test: ["v=$(cat a)\npip install six==$v\npytest -k $v"] });
  expect((await fitted({ [CI]: ci })).prove).toEqual(["v=$(cat a) && pytest -k $v"]);
});

test("a joined script fails on its first failure, and its edits are undone", async () => {
  const edits = ['f() { sh test.sh "$1"; }\nsed -i s/1/2/ a\nf missing\nf a', "sh test.sh -n a"];
  const made = await fitted({ ...SHOWS, [CI]: workflow({ test: ["sh test.sh a"], edits }) });
  expect(() => runAll(made)).toThrow("missing: No such file");
  expect(made.project.read("a")).toBe("1\n");
});

test("each job gets a clone of its own, and writes into it before its check", async () => {
  const other = folder({ b: "0\n" });
  other.git("init", "-q");
  other.git("add", "-A");
  other.git("-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-qm", "a");
  const job = (N) => ({
    env: { N },
    steps: ["sh test.sh a", `git clone file://${other.dir} d`, "echo $N >> d/b", "sh test.sh d/b"],
  });
  const made = await fitted({ ...SHOWS, [CI]: workflow({ test: job("x"), more: job("y") }) });
  expect(runAll(made)).toBe("1\n0\nx\n1\n0\ny\n");
});

test.each([
  "printf %s 'a \\\n  b |\n  c'",
  'printf %s "a\\\n  b &&\n  c"',
  "printf %s a\\\nb \\\n  c",
  "cat <<'END'\na \\\n  b\nEND",
  "if true; then # a \\\n  echo b\nfi",
])("the lines of %j mean what they meant", async (script) => {
  const run = script.replace(/^printf %s|^cat|echo/, "sh test.sh");
  const made = await fitted({
    "test.sh": 'printf "<%s>" "$@"; cat',
    [CI]: workflow({ test: [run] }),
  });
  expect(runAll(made)).toBe(`${execFileSync("bash", ["-ec", run], { cwd: made.project.dir })}`);
});

test.each([
  "! git diff | grep ^",
  "git diff | (! grep .)",
  "if git diff --stat | grep -q '.'; then exit 1; fi",
  'test -z "$(git diff --name-only)"',
  "[ $(git diff | wc -l) -eq 0 ]",
])("%s passes with a patch, and fails on the step's own change", async (verdict) => {
  const ci = workflow({ test: [`sh generate.sh && ${verdict}`, "sh test.sh a"] });
  const made = await fitted({ ...SHOWS, [CI]: ci, "generate.sh": "cp new old", new: "", old: "" });
  made.project.git("add", "-A");
  made.project.write("a", "2");
  expect(runAll(made)).toBe("2");
  made.project.write("new", "2");
  expect(() => runAll(made)).toThrow();
});

test.each(["bash <(curl -s https://codecov.io/bash)", "coveralls"])(
  "a test script that ends with %j is named and not taken",
  async (upload) => {
    const ci = workflow({ test: ["sh ci.sh"] });
    const { text, told } = await fitted({ "ci.sh": `pytest\n${upload}`, [CI]: ci });
    expect(text).not.toContain("ci.sh");
    expect(told).toMatch(/job test, `sh ci.sh`: it may deploy or publish, by way of `(curl|cover)/);
  },
);

const withScripts = (scripts) => ({ "package.json": JSON.stringify({ scripts }) });

test("an upload is found at any depth, also among scripts that call each other", async () => {
  const scripts = { a: "npm run b", b: "npm run c", c: "npm run d", d: "npm run a; npm run e" };
  const { prove, told } = await fitted({
    ...withScripts({ ...scripts, e: "jest; cat lcov | ./node_modules/coveralls/bin/coveralls.js" }),
    [CI]: workflow({ test: ["mocha", "npm run a"] }),
  });
  expect(prove).toEqual(["mocha"]);
  expect(told).toContain("`npm run a`: it may deploy or publish, by way of `coveralls.js`");
});

test.each([
  ["npm run lint && npm run e2e", ["npm run lint"]],
  ["jest && codecov", ['export PATH="$PWD/node_modules/.bin:$PATH" && jest']],
  ["npm run e2e && npm run lint", []],
  ["cd a && jest && codecov", []],
  ["jest || true && codecov", []],
])("of the script `%s`, the checks before an upload are taken", async (check, taken) => {
  const { prove, told } = await fitted({
    ...withScripts({ check, lint: "eslint", e2e: "aws s3 sync . s3://b && playwright test" }),
    [CI]: workflow({ test: ["mocha", "npm run check"] }),
  });
  expect(prove).toEqual(["mocha", ...taken]);
  expect(told).toContain("it may deploy or publish");
});

test("a Makefile's variables are read, and an install within a check is named", async () => {
  const makefile =
    "RUN := poetry\r\nall unit: deps\r\n\t$(RUN) run pytest\r\ndeps:\r\n\t@$(RUN) install\r\n\tpoetry check";
  const { prove, told } = await fitted({
    Makefile: makefile,
    [CI]: workflow({ a: ["make unit"] }),
  });
  expect(prove).toEqual(["make unit"]);
  expect(told).toContain("`make unit` seems to download");
  expect(told).not.toContain("no runner");
});

test("a job that writes above the checkout, or installs for another runner, is named", async () => {
  const { prove, told } = await fitted({
    [CI]: workflow({
      test: { "runs-on": "ubuntu-22.04", steps: ["ctest"] },
      lint: { "runs-on": "ubuntu-24.04", steps: ["sudo apt install clang-19", "make lint"] },
      above: ["cd ..\ncp -r a/example .\nmake -C example test"],
    }),
  });
  expect(prove).toEqual(["ctest", "make lint"]);
  expect(told).toContain("`cp -r a/example .` works in the folder above the checkout");
  expect(told).toContain("runs on ubuntu-24.04. ubuntu-22.04 may lack its packages");
});

test.each([
  [["black .", "git diff --exit-code"], [compared("black .")]],
  [["black --check ."], ["black --check ."]],
  [["npm run fix", { uses: "autofix-ci/action@v1" }], [compared("npm run fix")]],
  [["npm run fix"], []],
])("a job that mends with %j is taken only for its verdict", async (autofix, taken) => {
  const { prove } = await fitted({ [CI]: workflow({ test: ["pytest"], autofix }) });
  expect(prove).toEqual(["pytest", ...taken]);
});

test.each([
  [true, "golangci-lint run -v --new-from-rev=HEAD~"],
  [false, "golangci-lint run -v"],
])("golangci-lint with only-new-issues: %s", async (only, command) => {
  const uses = "golangci/golangci-lint-action@v8";
  const lint = { uses, with: { args: "-v", "only-new-issues": only } };
  const { job, prove, told } = await fitted({ [CI]: workflow({ test: ["go test", lint] }) });
  expect(prove).toEqual(["go test", command]);
  expect(job.steps[0].with["fetch-depth"]).toBe(only ? 2 : undefined);
  expect(told.includes("sees only the last commit and the patch")).toBe(only);
});

test.each([
  ["a status", ["sh test.sh missing || code=$?\nsh test.sh a\n[ $code = 1 ]"]],
  ["a last status", ["set +e\nsh test.sh missing\n[ $? = 1 ] || exit 1\nsh test.sh a"]],
  ["a loop's variable", ["for f in a; do sh test.sh /dev/null; last=$f; done\nsh test.sh $last"]],
  ["a guard", ["[ -f missing ] && sh test.sh missing\nsh test.sh a"]],
  ["a diff between them", ["cd .\nsh test.sh /dev/null\ngit diff --exit-code\nsh test.sh a"]],
  ["a file that is written later", ["echo 1 > b", "sh test.sh b", "echo 2 > b", "grep -q 2 b"]],
  ["a fixed output", [output("a"), "sh test.sh ${{ steps.it.outputs.file }}"]],
  ["a computed output", [output("$(ls -d a)"), "sh test.sh ${{ steps.it.outputs.file }}"]],
])("statements with %s mean what they meant", async (_, steps) => {
  expect(runAll(await fitted({ ...SHOWS, [CI]: workflow({ test: steps }) }))).toBe("1\n");
});

function output(value) {
  return { id: "it", run: `echo "file=${value}" >> "$GITHUB_OUTPUT"` };
}

test.each([
  [["pytest --benchmark-disable tests/test_upload.py"]],
  [["python pytest-gevent.py --benchmark-skip"]],
  [["pytest", "./run-tests --no-bench"]],
  [["./gradlew build publishToMavenLocal"]],
  [["cd /tmp && pytest --pyargs a"]],
  [["pytest", "! git grep TODO"]],
  [["pytest", "./update-tables.sh"]],
  [["coverage run -m pytest", "coverage combine", "coverage report"]],
])("the steps %j are taken as written", async (test) => {
  expect((await fitted({ [CI]: workflow({ test }) })).prove).toEqual(test);
});

test.each([
  [["uv lock --check", "uv sync"], expect.stringContaining("uv lock --check")],
  [["mvn verify sonar:sonar coveralls:report"], "mvn verify"],
  [['echo "A=$(go list)" >> $GITHUB_ENV', "go vet ${{ env.A }}"], "go vet $(go list)"],
  [["go generate", "go vet", "git diff --exit-code"], compared("go generate")],
  [["npm run deps:check", "npm ci", "xo"], "npm run deps:check"],
  [["cargo hack --features sync check"], "cargo hack --features sync check"],
  [["go work init . a", "go vet"], "go vet"],
  [["npx codecov", "xo"], "xo"],
  [["./gradlew --refresh-dependencies --scan check"], "./gradlew check"],
  [["cypress run --record"], "cypress run"],
  [
    ['make gen\nnew=$(git diff --stat)\n[ -z "$new" ]'],
    compared("make gen", 'new=$(git diff --stat) && [ -z "$new" ]'),
  ],
  [
    ["make gen || exit 1\ngit diff --quiet"],
    expect.stringMatching(/COMMIT_PATCH.*make gen.*git diff --quiet/),
  ],
  [[{ run: "xo", env: { AUTH: "${{ secrets.GITHUB_TOKEN }}" } }], "xo"],
  [[{ uses: "fsfe/reuse-action@v5" }], "reuse lint"],
])("the first check of %j is %j", async (b, check) => {
  expect((await fitted({ [CI]: workflow({ test: ["jest"], b }) })).prove[1]).toEqual(check);
});

test.each([
  [[{ uses: "actions/download-artifact@v4" }], ["make dist", "make build"]],
  [[], ["make build"]],
])("another job's build comes first only for tests that start with %j", async (start, builds) => {
  const pack = [
    "make lint",
    { name: "Compile", run: "make dist" },
    { uses: "actions/upload-artifact@v4" },
  ];
  const test = [...start, "make build", "make test"];
  expect((await fitted({ [CI]: workflow({ test, pack }) })).setup).toEqual(builds);
});

test("a job builds again in a folder that another job has had since", async () => {
  const job = (option, check) => [`cmake -B b -D${option}`, check];
  const jobs = { test: job("A", "ctest"), b: job("B", "ctest"), c: job("A", "ctest -L x") };
  const { prove } = await fitted({ [CI]: workflow(jobs) });
  expect(prove.slice(-2)).toEqual(["cmake --fresh -B b -DA", "ctest -L x"]);
});

test("what the tests' job edits after its first check does not reach other jobs", async () => {
  const test = ["sh test.sh a", "echo 2 >> a", "sh test.sh -n a >/dev/null"];
  const ci = workflow({ test, b: ["sh test.sh ./a"] });
  expect(runAll(await fitted({ ...SHOWS, [CI]: ci }))).toBe("1\n1\n");
});

test.each(["npm ci --omit=dev", "pip uninstall -y lxml"])(
  "a later `%s` is named and not taken",
  async (run) => {
    const { text, told } = await fitted({ [CI]: workflow({ test: ["jest"], b: [run, "jest b"] }) });
    expect(text).not.toContain(run);
    expect(told).toContain(`\`${run}\`: it would change the tests' packages`);
  },
);

test("the tests take the Go that golangci-lint has from a file", async () => {
  const own = { uses: "actions/setup-go@v6", with: { "go-version-file": "go.mod" } };
  const jobs = { test: [setUp("go", "stable"), "go test"], lint: [own, "golangci-lint run"] };
  expect((await fitted({ [CI]: workflow(jobs) })).job.steps[1]).toEqual(own);
});

test("a wrapper is made executable where the checks run", async () => {
  const ci = workflow({ test: ["chmod +x gradlew", "./gradlew build"] });
  const { setup, text } = await fitted({ [CI]: ci });
  expect(setup).toEqual(["chmod +x gradlew"]);
  expect(text).toMatch(/chmod \+x gradlew \) \|\| true\s+\( .\/gradlew --no-scan build/);
});

const fillingOf = ({ job }) => job.steps.find(({ name }) => name?.startsWith("Fill"))?.run;

test.each([
  [["go.mod"], "gotestsum", "( go mod download )"],
  [["go.mod", "cli/go.mod"], "gotestsum", 'for dir in . cli; do (cd "$dir" && go mod download)'],
  [["core/Cargo.toml"], "./test.sh", "( cd core && cargo fetch )"],
  [["pom.xml"], "./test.sh", "mvn -B -q --fail-never dependency:go-offline surefire:test"],
  [["pom.xml"], "mvn test", "-Dmaven.compiler.failOnError=false -Dtest=Test -DdependenciesToScan="],
  [["pom.xml"], "mvn verify", 'cd "$copy" && mvn -B'],
  [["build.gradle"], "gradle test", "--write-verification-metadata sha256 --dry-run"],
])("what %j names is fetched, however early `%s` fails", async (manifests, command, fetch) => {
  const files = Object.fromEntries(manifests.map((name) => [name, ""]));
  const made = await fitted({ ...files, [CI]: workflow({ test: [command] }) });
  expect(fillingOf(made)).toContain(fetch);
});

test("a folder alone is no reason to fill the caches", async () => {
  const made = await fitted({ [CI]: workflow({ test: ["mkdir out", "npm test"] }) });
  expect([made.setup, fillingOf(made)]).toEqual([["mkdir -p out"], undefined]);
});

test.each([".", "api"])("filling the caches in %s leaves the checkout clean", async (cwd) => {
  const steps = [{ run: "sh build.sh", "working-directory": cwd }];
  steps.push({ run: "npm test", "working-directory": cwd });
  const script = "echo 2 > a; git add a; touch report Cargo.lock; mkdir deps; touch deps/lib";
  const files = { [`${cwd}/build.sh`]: script, [`${cwd}/a`]: "1", [CI]: workflow({ test: steps }) };
  const made = await fitted(files, undefined, cwd);
  const { project } = made;
  project.git("add", "-A");
  project.git("commit", "-qm", "Add the workflow");
  project.write(`${cwd}/installed`, "");
  execFileSync("bash", ["-ec", fillingOf(made)], { cwd: project.path(cwd) });
  expect(project.git("status", "--porcelain")).toBe("");
  const names = ["installed", "Cargo.lock", "deps/lib", "report"];
  const left = names.filter((name) => existsSync(project.path(`${cwd}/${name}`)));
  expect(left).toEqual(["installed", "Cargo.lock", "deps/lib"]);
});

test.each([
  [
    "python -m build\ntwine check dist/*",
    "`uv build` (in place of `python -m build`), `twine check dist/*`\n",
  ],
  ["pipx run mypy .", "`mypy .` (in place of `pipx run mypy .`)"],
  ["go test -bench=. ./...", "`go test ./...` (in place of `go test -bench=. ./...`)"],
  [{ uses: "crate-ci/typos@v1" }, "`typos` (in place of crate-ci/typos)"],
  ["./bin/tool --version", "`./bin/tool --version`: it seems only to print"],
  ["python -m tool --help", "`python -m tool --help`: it seems only to print"],
  [
    { uses: "gradle/actions/setup-gradle@v3", with: { arguments: "check" } },
    "setup-gradle: init does not read its `arguments`",
  ],
  ["make clean", "`make clean`: no check that is taken follows it"],
])("what becomes of %j is said", async (step, said) => {
  const { told } = await fitted({ [CI]: workflow({ test: ["node --version", "pytest", step] }) });
  expect(told).toContain(said);
  expect(told).not.toMatch(/node --version|`pytest` \(/);
});

test("tox's settings are the job's, and the policy passes them on", async () => {
  const { job, policy } = await fitted({ [CI]: workflow({ test: ["tox"] }) });
  expect([job.env, policy.env]).toEqual([{ TOX_OVERRIDE: AS_WHEEL }, ["TOX_OVERRIDE"]]);
});

test.each([
  ["requirements.txt", "meson", "cmake"],
  ["pyproject.toml", "[tool.ruff]", "cmake"],
  ["pyproject.toml", "[build-system]", "python"],
])("CMake beside a %s with %s makes a %s project", async (name, text, language) => {
  const project = folder({ "CMakeLists.txt": "", [name]: text });
  expect(await init({ cwd: project.dir })).toContain(`for a ${language} project`);
});

const LITERAL = "0123456789abcdef0123456789abcdef";

test.each(
  [
    { env: { SERVICE_TOKEN: LITERAL }, steps: ["mypy"] },
    [{ run: "mypy ${{ env.SONAR_TOKEN }}", env: { SONAR_TOKEN: LITERAL } }],
    [`export API_KEY="${LITERAL}"\nmypy`],
    [`echo "A_SECRET_KEY=${LITERAL}" >> $GITHUB_ENV`, "mypy"],
    [`mypy --token ${LITERAL}`],
    [`mvn verify -Dsonar.login=${LITERAL}`],
    [`pip install -i https://me:${LITERAL}@a.test/simple six`, "mypy"],
    [{ uses: "acme/setup-grid@v1", with: { "access-key": LITERAL } }, "mypy"],
  ].map((job) => [job]),
)("the credential in %j is neither written nor printed", async (b) => {
  const { text, told, policy } = await fitted({ [CI]: workflow({ test: ["pytest"], b }) });
  expect(text + told + JSON.stringify(policy)).not.toContain(LITERAL.slice(0, 10));
  expect(text).not.toMatch(/secrets\.(?!ANTHROPIC)|A_SECRET/);
});

/** Commits what init wrote, and gives a function that proves the changes since. */
function prover({ project, job, setup, prove }) {
  project.git("add", "-A");
  project.git("commit", "-qm", "Add the workflow");
  const flags = [
    ...setup.flatMap((it) => ["--setup", it]),
    ...prove.flatMap((it) => ["--prove", it]),
  ];
  const args = ["prove", "--base", "HEAD", "--policy", "ci.yaml", ...flags];
  return async () => {
    const { stdout } = await agent(args, { cwd: project.dir, env: job.env });
    return parseLines(stdout).at(-1).gates[0];
  };
}

testWithSandbox()(
  "a script's git sees the patch as committed, and other repositories as they are",
  async () => {
    const made = await fitted({
      "generate.sh": "cp src/new src/old",
      "same.sh": 'git add --renormalize .\n[ -z "$(git diff HEAD)$(git status -s)" ]',
      "test.sh": 'cd "$(mktemp -d)" && git init -q && touch a && [ "$(git status -s)" = "?? a" ]',
      "src/new": "1",
      "src/old": "1",
      [CI]: workflow({ test: ["sh test.sh", "sh generate.sh", "sh same.sh"] }),
    });
    const prove = prover(made);
    made.project.write("src/added", "1");
    made.project.write("src/new", "2");
    expect(await prove()).toMatchObject({
      passed: false,
      detail: expect.stringContaining("generate"),
    });
    made.project.write("src/old", "2");
    expect(await prove()).toMatchObject({ passed: true });
  },
);

const REBUILD = 'install --no-index --no-deps --no-build-isolation --target "$(mktemp -d)" -e .';
const EXTENSION = { "setup.py": "setup(ext_modules=[fast])" };
const MATURIN = { "pyproject.toml": '[build-system]\nbuild-backend = "maturin"' };

test.each([
  [EXTENSION, ["pip install .", "pytest"], [`pip ${REBUILD}`]],
  [EXTENSION, ["uv run pytest"], [`uv pip ${REBUILD}`]],
  [EXTENSION, ["tox"], []],
  [{ "setup.py": "setup()" }, ["pip install .", "pytest"], []],
  [MATURIN, ["pip install .", "pytest"], [`pip ${REBUILD}`]],
  [{ "binding.gyp": "" }, ["npm ci", "npm test"], [expect.stringContaining("node-gyp rebuild")]],
])("with %j and the steps %j, the proof compiles with %j", async (files, test, builds) => {
  const { setup, told } = await fitted({ ...files, [CI]: workflow({ test }) });
  expect(setup).toEqual(builds);
  expect(told.includes("extension from outside the checkout")).toBe(files === MATURIN);
});

test("CMake's downloads outlast the build folder and its generator", async () => {
  const jobs = { test: ["cmake -GNinja -B b", "ctest"], b: ["cmake -B b", "cmake --build b"] };
  const made = await fitted({
    "test/CMakeLists.txt": "FetchContent_Declare(a)",
    [CI]: workflow(jobs),
  });
  for (const line of [made.setup[0], made.prove[1]])
    expect(line).toMatch(/BASE_DIR=.*\.cmake-deps -DFETCHCONTENT_FULLY_DISCONNECTED=ON/);
  expect(made.prove[2]).toBe("cmake --build b");
  expect(fillingOf(made).match(/-subbuild; \( cmake -DFETCHCONTENT_BASE_DIR/g)).toHaveLength(2);
});

test.each(["toolchain install", "override set"])(
  "a script with `rustup %s` is named and not run",
  async (verb) => {
    const { text, told } = await fitted({
      "miri.sh": `rustup ${verb} nightly\ncargo miri test`,
      [CI]: workflow({ test: ["cargo test", "bash miri.sh"] }),
    });
    expect(text).not.toContain("miri");
    expect(told).toContain("`bash miri.sh`: it needs Docker, root or the network");
  },
);

test.each([
  ["cashapp/activate-hermit@v1", {}],
  ["cachix/install-nix-action@v31", { config: "access-tokens = ${{ secrets.GITHUB_TOKEN }}" }],
])("%s only sets up, and is taken", async (uses, inputs) => {
  const { job } = await fitted({ [CI]: workflow({ test: [{ uses, with: inputs }, "go test"] }) });
  expect(job.steps[1]).toEqual({ uses });
});

test.each([
  ["a".repeat(40), undefined, "linters:\n  disable-all: true", true],
  ["a".repeat(40), "latest", 'version: "2"', false],
  ["a".repeat(40), "v2.1", "linters: {}", false],
  ["a".repeat(40), undefined, "", false],
  ["v6", undefined, "", true],
])("golangci-lint-action@%s, version %s and the config %j", async (ref, version, config, isOld) => {
  const lint = { uses: `golangci/golangci-lint-action@${ref}`, with: { version } };
  const files = { ".golangci.yml": config, [CI]: workflow({ test: ["go test", lint] }) };
  const { text } = await fitted(files);
  expect(text.includes("golangci-lint-action@v6")).toBe(isOld);
  expect(text.includes("golangci-lint-action@v9")).toBe(!isOld);
});

test.each([
  ["poetry install", "poetry sync --only test", ["poetry install --only test"]],
  ["poetry install", "poetry install --only test --sync", ["poetry install --only test"]],
  ["uv sync", "uv sync --no-dev", ["uv sync --inexact --no-dev"]],
  ["pip install mypy", "pip uninstall -y mypy", []],
])("after `%s` and a check, `%s` removes nothing", async (install, removal, added) => {
  const steps = [install, "mypy", removal, "pytest"];
  const { job, told } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(job.steps.flatMap((step) => step.run ?? [])).toEqual([install, ...added]);
  expect(told).toContain(added[0] ? `(in place of \`${removal}\`)` : `\`${removal}\`: it would`);
});

test.each(["meson test -C build", "ninja -C build test"])("`%s` is a test", async (command) => {
  const { setup, prove } = await fitted({ [CI]: workflow({ a: ["meson setup build", command] }) });
  expect([setup, prove]).toEqual([["meson setup build"], [command]]);
});

test("tests that Go runs through Docker are named and not taken", async () => {
  const steps = ["go test -exec true", "go test -exec 'dockexec bash:5.2'"];
  const { prove, told } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(prove).toEqual([steps[0]]);
  expect(told).toContain("bash:5.2'`: it needs Docker");
});

test.each([
  [{ if: "steps.a.outcome == 'failure'", run: "exit 1" }, true],
  [{ run: 'if [ "${{ steps.a.outcome }}" != success ]; then exit 1; fi' }, true],
  [{ run: 'test "$A" = success', env: { A: "${{ steps.a.outcome }}" } }, true],
  [{ run: "echo ${{ steps.a.outcome }}" }, false],
  [{ if: "steps.b.outcome == 'failure'", run: "exit 1" }, false],
  [{ if: "steps.a.outcome == 'success'", run: "exit 1" }, false],
  [{ if: "steps.a.outcome != 'failure'", run: "exit 1" }, false],
])("before %j, a step that may fail is a check: %s", async (verdict, isTaken) => {
  const steps = ["pytest", { id: "a", run: "mypy", "continue-on-error": true }, verdict];
  const { prove } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(prove).toEqual(isTaken ? ["pytest", "mypy"] : ["pytest"]);
});

test("the checks that a script runs on the new files are seen", async () => {
  const { text, told } = await fitted({
    "check.sh": "git ls-files '*.yml' | xargs npx prettier@3 --check\nuvx check-sdist",
    [CI]: workflow({ test: ["pytest", "sh check.sh"] }),
  });
  expect(text).toContain("# prettier-ignore\njobs:");
  expect(told).toContain("Have check-sdist ignore the new files");
});

test("of dozens of targets one is checked, but each share of the tests is run", async () => {
  const own = "x86_64-unknown-linux-gnu";
  const names = [own, ...Array.from({ length: 29 }, (_, at) => `z${at}`)];
  const each = (run) => ({
    strategy: { matrix: { a: names } },
    steps: [`${run} \${{ matrix.a }}`],
  });
  const jobs = { test: each("cargo test -p"), targets: each("cargo check --target") };
  const { prove, told } = await fitted({ [CI]: workflow(jobs) });
  expect(prove.filter((it) => it.includes("check"))).toEqual([`cargo check --target ${own}`]);
  expect(prove).toHaveLength(names.length + 1);
  expect(told).toMatch(/job targets \[z28\].*: of 30 such entries, only \[x86_64\S+ is taken/);
});

const ofEach = (name, values, steps) => ({ strategy: { matrix: { [name]: values } }, steps });
const SHARED = { uses: "org/.github/.github/workflows/shared.yml@v1" };

test.each([
  [
    "an action wraps a command",
    { b: [{ uses: "liskin/gh-problem-matcher-wrap@v3", with: { run: "flake8 ." } }] },
    ["flake8 ."],
  ],
  ["a step only writes an output", { b: ["node name.js | jq . | tee -a $GITHUB_OUTPUT"] }, []],
  ["a step describes the machine", { b: ["lint", { if: "always()", run: "losetup" }] }, ["lint"]],
  ["a job installs an emulator", { b: ["sudo apt-get install qemu-user", "ctest"] }, []],
  [
    "the tests also run for another processor",
    {
      b: ofEach(
        "target",
        ["x86_64-unknown-linux-gnu", "mips-unknown-linux-gnu"],
        ["cargo test --target ${{ matrix.target }}"],
      ),
    },
    ["cargo test --target x86_64-unknown-linux-gnu"],
  ],
  [
    "another job tests, after a step that may edit",
    { b: ["make inject", "make test-faults"], c: ["lint"] },
    ["lint", "make inject", "make test-faults"],
  ],
  [
    "a configure has a compiler before it",
    { b: ["CXX=clang++ cmake -B build", "ctest"] },
    ["CXX=clang++ cmake --fresh -B build", "ctest"],
  ],
  [
    "a called workflow only decides what runs",
    { gate: SHARED, b: { if: "needs.gate.outputs.go", steps: ["npm test"] } },
    [],
  ],
])("where %s, the proof gets the right commands", async (_, jobs, commands) => {
  const { prove } = await fitted({
    "package.json": '{"scripts": {"test": "node --test", "lint": "eslint"}}',
    [CI]: workflow({ test: ["npm test"], ...jobs }),
  });
  expect(prove).toEqual(["npm test", ...commands]);
});

test.each([
  [
    "astral-sh/ruff-action@v1",
    {},
    { uses: "astral-sh/ruff-action@v3", with: { args: "--version" } },
  ],
  [
    "dtolnay/rust-toolchain@master",
    { toolchain: "${{ needs.a.outputs.msrv }}" },
    { uses: "dtolnay/rust-toolchain@master", with: { toolchain: "stable" } },
  ],
  [
    "jidicula/clang-format-action@v4",
    { "clang-format-version": 17 },
    { run: "pipx install 'clang-format==17.*'" },
  ],
  ["dprint/check@v2", {}, { run: "npm install -g dprint@latest" }],
])("%s leaves a program that the proof can run", async (uses, given, step) => {
  const { job } = await fitted({ [CI]: workflow({ test: [{ uses, with: given }, "npm test"] }) });
  expect(job.steps).toContainEqual(step);
});

test("a CMake that has no --fresh is not installed", async () => {
  const cmake = { uses: "jwlawson/actions-setup-cmake@v2", with: { "cmake-version": "3.14" } };
  const { text, told } = await fitted({ [CI]: workflow({ test: [cmake, "ctest"] }) });
  expect(text).not.toContain("setup-cmake");
  expect(told).toContain("need CMake 3.24");
});

test("tests in Playwright's image get the browsers on the runner", async () => {
  const e2e = { container: "mcr.microsoft.com/playwright:v1", steps: ["npm run test:e2e"] };
  const { job, prove } = await fitted({ [CI]: workflow({ test: ["npm test"], e2e }) });
  expect(job.steps).toContainEqual({ run: "npx playwright install --with-deps" });
  expect(prove).toEqual(["npm test", "npm run test:e2e"]);
});

test("a second package manager does not install over the first", async () => {
  const jobs = { test: ["pnpm install", "pnpm test"], b: ["npm install", "npm run lint"] };
  const { text, told } = await fitted({ [CI]: workflow(jobs) });
  expect(text).not.toContain("run: npm install");
  expect(told).toContain("`npm install`: it would change the tests' packages");
});

test("a loop keeps the variable that a branch with an install sets for it", async () => {
  const run =
    'if true; then\n  sudo apt-get install llvm\n  KINDS="a b"\nfi\nfor it in $KINDS; do ctest -L $it; done';
  const { prove, told } = await fitted({ [CI]: workflow({ test: [run] }) });
  expect(prove).toEqual([expect.stringMatching(/KINDS="a b".*\$KINDS/)]);
  expect(told).toContain("seems to download");
});

test.each([
  "ifneq ($(shell git status --porcelain),)\n\t@exit 1\nendif",
  '\t@[ -z "$$(git status --porcelain)" ]',
])("a Makefile that asks git with %j gets the patch as a commit", async (recipe) => {
  const files = { Makefile: `check:\n${recipe}\n`, [CI]: workflow({ test: ["make check"] }) };
  expect((await fitted(files)).prove).toEqual([`${COMMIT} && make check`]);
});

test.each([
  [[], "1.25.x"],
  [["golangci-lint run"], "1.24.x"],
])("after %j, a job with a newer Go leaves the joined job on %s", async (lint, taken) => {
  const go = (given) => ({ uses: "actions/setup-go@v6", with: { "go-version": given } });
  const jobs = { test: [go("1.24.x"), ...lint, "go test"], b: [go("1.25.x"), "go vet"] };
  expect((await fitted({ [CI]: workflow(jobs) })).job.steps[1]).toEqual(go(taken));
});

test("uv stays offline when tox calls it", async () => {
  const { prove } = await fitted({
    "tox.ini": "[testenv:meta]\ncommands = uv build",
    [CI]: workflow({ test: ["tox -e meta"] }),
  });
  expect(prove[0]).toContain("UV_OFFLINE=1");
});

test.each([`["a"]`, "['a']"])("a matrix takes the list %s from its caller", async (parts) => {
  const called = {
    b: ofEach("part", "${{ fromJSON(inputs.parts) }}", ["ctest ${{ matrix.part }}"]),
  };
  const { prove } = await fitted({
    ".github/workflows/called.yml": workflow(called, { on: "workflow_call" }),
    [CI]: workflow({ test: { uses: "./.github/workflows/called.yml", with: { parts } } }),
  });
  expect(prove).toEqual(["ctest a"]);
});

test.each([
  ["runs as root", { b: ["sudo env A=1 python -m pytest"] }, []],
  ["fetches the history", { b: ["git fetch --prune --unshallow", "lint"] }, ["lint"]],
  [
    "is named for its program",
    { b: [{ name: "Run revive", run: "revive ./..." }, "pip install x", "lint"] },
    ["revive ./...", "lint"],
  ],
  [
    "publishes into a folder",
    { b: ["dotnet publish -o out", "lint"] },
    ["dotnet publish -o out", "lint"],
  ],
  ["publishes with a profile", { b: ["dotnet publish -p:PublishProfile=web", "lint"] }, []],
  [
    "edits files for a version that is not installed",
    { b: ["sed -i s/a/b/ tsconfig.json", "npm install typescript@4", "tsc --noEmit"] },
    [],
  ],
  [
    "needs a free-threaded Python",
    { b: [{ uses: "actions/setup-python@v6", with: { "python-version": "3.14t" } }, "pytest"] },
    [],
  ],
  [
    "adds to flags that nothing has set",
    { b: [{ run: "cargo test", env: { RUSTFLAGS: "${{ env.RUSTFLAGS }} -g" } }] },
    ["export RUSTFLAGS=-g && cargo test"],
  ],
  [
    "asks whether it is on GitHub",
    { b: ["./lint.sh"] },
    ["export GITHUB_ACTIONS=true && ./lint.sh"],
  ],
])("of a further job that %s, only what can judge a patch is taken", async (_, jobs, commands) => {
  const { prove, text } = await fitted({
    "package.json": '{"devDependencies": {"typescript": "6"}}',
    "lint.sh": '#!/bin/sh\n[ -n "$GITHUB_ACTIONS" ] || exit 1',
    [CI]: workflow({ test: ["npm test"], ...jobs }),
  });
  expect(prove).toEqual(["npm test", ...commands]);
  expect(text).not.toMatch(/sudo env|unshallow|run: revive|Profile/);
});

test("a job's change of the lockfile stays in that job", async () => {
  const old = [
    "rustup toolchain install nightly\ncargo +nightly update -Zminimal-versions",
    "cargo check",
  ];
  const { job, prove } = await fitted({ [CI]: workflow({ test: ["cargo test"], old }) });
  expect(job.steps).toContainEqual({ run: "rustup toolchain install nightly" });
  expect(prove[1]).toMatch(/^saved=.*minimal-versions.*cargo check/);
});

test.each([
  [{ name: "Set up mdsf", uses: "hougesen/mdsf@v1" }, { uses: "hougesen/mdsf@v1" }],
  [
    { uses: "s4u/setup-maven-action@v1", with: { "java-version": "21" } },
    { uses: "actions/setup-java@v5", with: { distribution: "zulu", "java-version": "21" } },
  ],
  ["pip install --find-links=dist/ ours", { run: "pip install -e ." }],
])("the step %j becomes %j", async (given, step) => {
  const { job } = await fitted({ [CI]: workflow({ test: [given, "npm test"] }) });
  expect(job.steps).toContainEqual(step);
});

test("the new files get the licence header that the project's YAML has", async () => {
  const header = "# Copyright Acme\n# SPDX-License-Identifier: MIT\n";
  const { project, text } = await fitted({ ".linter.yml": `${header.replace("\n", "\r\n")}a: 1` });
  for (const written of [text, project.read("ci.yaml")]) expect(written).toMatch(`${header}\n`);
});

test("filling the caches commits nothing in the checkout", async () => {
  const { job, prove } = await fitted({
    [CI]: workflow({ test: ["go test", "git diff --quiet"] }),
  });
  expect(prove).toEqual([compared("go test", "git diff --quiet")]);
  expect(job.steps.find(({ name }) => name?.startsWith("Fill")).run).not.toContain("COMMIT_PATCH");
});

test("a further Python gets its own folder for tox, and no second run of other installs", async () => {
  const steps = ["sh install.sh", "tox -e py", { run: "tox -e a", if: "matrix.python == '3.10'" }];
  const { job, prove } = await fitted({
    "install.sh": "curl -O https://a.test/tool",
    [CI]: workflow({ test: pythons(...steps) }),
  });
  expect(job.steps.filter(({ run }) => run?.includes("install.sh"))).toHaveLength(1);
  expect(prove.map((line) => line.includes("TOX_WORK_DIR=.tox/3.10"))).toEqual([false, true]);
});

test("a job that asks uv for other versions gets an environment of its own", async () => {
  const jobs = {
    test: ["uv run --python 3.14 pytest"],
    b: ["uv run --python 3.10 --resolution lowest pytest"],
    c: ["uv run --python 3.14 mypy"],
  };
  const { prove, text } = await fitted({ [CI]: workflow(jobs) });
  expect(prove.map((line) => /\.venv\S*/.exec(line)?.[0])).toEqual([
    undefined,
    undefined,
    ".venv-3.10-lowest",
  ]);
  expect(text).toContain("( export UV_PROJECT_ENVIRONMENT=.venv-3.10-lowest && uv run");
});

test("no cache is taken, so a step for a hit is left out and one for a miss is kept", async () => {
  const on = (ending, run) => ({ if: `steps.cache.outputs.cache-hit${ending}`, run });
  const steps = [on("", "touch hit"), on(" != 'true'", "npm ci"), "npm test"];
  const { text } = await fitted({ [CI]: workflow({ test: steps }) });
  expect([text.includes("touch hit"), text.includes("run: npm ci")]).toEqual([false, true]);
});

test("a Python package that is built with a setting is built from the patch", async () => {
  const steps = ["pytest", "python -m build --config-setting=pure=true", "twine check dist/*"];
  const { prove } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(prove[1]).toMatch(/uv build --config-setting=pure=true$/);
});

test("the sources stay, and pre-commit goes where its action puts it", async () => {
  const steps = ["rm -R ours", { uses: "pre-commit/action@v3" }, "pytest"];
  const { job, text } = await fitted({ "ours/__init__.py": "", [CI]: workflow({ test: steps }) });
  expect(job.steps).toContainEqual({ run: "pip install pre-commit" });
  expect(text).not.toContain("rm -R");
});

test("a variable that one job's install exports reaches only that job's commands", async () => {
  const install = 'echo "CARGO_BUILD_TARGET=wasm32" >> $GITHUB_ENV\ncurl -O https://a.test/tool';
  const jobs = { test: ["cargo test"], wasm: [install, "cargo test"] };
  const { job, prove } = await fitted({ [CI]: workflow(jobs) });
  expect(job.steps).toContainEqual({ run: "curl -O https://a.test/tool" });
  expect(prove).toEqual(["cargo test", "export CARGO_BUILD_TARGET=wasm32 && cargo test"]);
});

test("what follows a login to a cloud needs a secret", async () => {
  const login = { uses: "aws-actions/configure-aws-credentials@v6" };
  const jobs = { test: ["go test ./..."], cloud: [login, "go test ./s3"] };
  const { prove, told } = await fitted({ [CI]: workflow(jobs) });
  expect(prove).toEqual(["go test ./..."]);
  expect(told).toContain("`go test ./s3`: it needs a secret");
});

test.each([
  ["dtolnay/rust-toolchain@master", "toolchain", { components: "miri" }, "nightly"],
  ["actions/setup-java@v5", "java-version", {}, "21"],
])("%s gets a version that works where CI computes one", async (uses, name, rest, version) => {
  const step = { uses, with: { ...rest, [name]: "${{ steps.find.outputs.version }}" } };
  const { job, told } = await fitted({ [CI]: workflow({ test: [step, "make test"] }) });
  expect(job.steps).toContainEqual({ uses, with: { ...rest, [name]: version } });
  expect(told).toContain(`only a run knows it, so it is ${version}`);
});

test("another job's archive is not unpacked", async () => {
  const steps = [{ uses: "actions/download-artifact@v5" }, "tar -xf target.tar", "mvn test"];
  const { text, told } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(text).not.toContain("target.tar");
  expect(told).toContain("`tar -xf target.tar`: its files come from another job");
});

test("a job that chooses no Rust keeps the project's, and an update keeps its test", async () => {
  const jobs = {
    test: ["rustup override set stable", "cargo test"],
    lint: ["cargo clippy"],
    oldest: ["rustup default stable", "cargo +nightly update -Zminimal-versions", "cargo test"],
  };
  const files = { "rust-toolchain.toml": '[toolchain]\nchannel = "1.88"\n', "Cargo.lock": "" };
  const { prove } = await fitted({ ...files, [CI]: workflow(jobs) });
  expect(prove[1]).toBe("export RUSTUP_TOOLCHAIN=1.88 && cargo clippy");
  expect(prove[2]).toMatch(/-Zminimal-versions \); \( cargo test \)$/);
});

test("the name of a source file does not say what a command is for", async () => {
  const steps = ["make test", "cc -o out src/Config.c"];
  const { prove } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(prove).toEqual(steps);
});

test("a check whose install is not taken, and tests that start containers, are named", async () => {
  const manifest = { devDependencies: { typescript: "5", testcontainers: "11" } };
  const { told } = await fitted({
    "package.json": JSON.stringify(manifest),
    [CI]: workflow({ test: ["npm ci", "npm test"], old: ["npm i typescript@4", "npx tsc"] }),
  });
  expect(told).toContain("job old may need `npm i typescript@4`, which is not taken");
  expect(told).toContain("seem to start containers (`testcontainers`)");
});

test.each([
  ["cargo build", "rustup toolchain install 1.13"],
  ["cargo clippy", "rustup toolchain install 1.13 -c clippy"],
])("an old Rust gets only the components that `%s` uses", async (check, run) => {
  const old = [{ uses: "dtolnay/rust-toolchain@1.13" }, check];
  const { job } = await fitted({ [CI]: workflow({ test: ["cargo test"], old }) });
  expect(job.steps).toContainEqual({ run });
});

test.each([
  [["cargo ndk build"], "it builds for another platform"],
  [["cargo run --target aarch64-apple-darwin"], "it builds for another platform"],
  [
    ["cargo -Zminimal-versions update", "rustup default 1.73", "cargo build"],
    "it changes its Rust",
  ],
  [[{ uses: "actions/download-artifact@v5" }, "yarn add ./a.tgz", "yarn test"], "it installs a"],
])("a job that cannot work here is named: %j", async (other, reason) => {
  const { prove, told } = await fitted({ [CI]: workflow({ test: ["cargo test"], other }) });
  expect(prove).toEqual(["cargo test"]);
  expect(told).toContain(`job other: ${reason}`);
});

test.each([
  ["go run a.test/cmd/vet/v2@latest ./...", "go install a.test/cmd/vet/v2@latest", "vet ./..."],
  ["pixi run -e test pip install a\npytest", "pixi run -e test pip install a", "pytest"],
])("what `%s` fetches is installed before the sandbox", async (step, run, check) => {
  const { job, prove } = await fitted({ [CI]: workflow({ test: ["go test"], lint: [step] }) });
  expect(job.steps).toContainEqual({ run });
  expect(prove).toEqual(["go test", check]);
});

test("a job that may fail is taken where no other tests", async () => {
  const test = { "continue-on-error": true, steps: ["pytest -q"] };
  expect((await fitted({ [CI]: workflow({ test }) })).prove).toEqual(["pytest -q"]);
});

test("the project's own action for uploads is no check", async () => {
  const steps = [{ run: "tar -cf a.tar tests", shell: "bash" }];
  const { prove } = await fitted({
    ".github/upload-artifact/action.yml": JSON.stringify({ runs: { using: "composite", steps } }),
    [CI]: workflow({ test: [{ uses: "./.github/upload-artifact" }, "mvn test"] }),
  });
  expect(prove).toEqual(["mvn test"]);
});

test("an input that an action's stand-in lacks is named", async () => {
  const given = { "advanced-security": false, "min-severity": "medium", config: "a.yml" };
  const lint = [{ uses: "zizmorcore/zizmor-action@v1", with: given }];
  const { prove, told } = await fitted({ [CI]: workflow({ test: ["pytest"], lint }) });
  expect(prove[1]).toBe("zizmor --offline --min-severity='medium' .");
  expect(told).toContain("zizmor-action, without its `config`)");
});

test("a step that updates a file for a later comparison runs in the proof", async () => {
  const same = [{ name: "Update the header", run: "mv a.h old.h\nbash join.sh" }, "diff a.h old.h"];
  const { prove } = await fitted({ [CI]: workflow({ test: ["ctest"], same }) });
  expect(prove[1]).toContain("( mv a.h old.h ); ( bash join.sh ); ( diff a.h old.h )");
});

const scripts = (all) => ({ "package.json": JSON.stringify({ scripts: all }) });

test.each([
  ["pull_request", "make docs", true],
  ["pull_request", "npm run docs", true],
  ["pull_request", "make -C docs html", true],
  ["pull_request", "yarn doc", false],
  ["pull_request", "mkdocs gh-deploy", false],
  ["pull_request", "./ship.sh", false],
  ["push", "make docs", false],
])("on a %s, the docs' job has its `%s` taken: %s", async (on, command, isTaken) => {
  const { prove } = await fitted({
    ...scripts({ docs: "typedoc", doc: "typedoc && gh-pages -d out" }),
    [CI]: workflow({ test: ["pytest"], docs: [command] }, { on }),
  });
  expect(prove).toEqual(isTaken ? ["pytest", command] : ["pytest"]);
});

test("tests that are named for fuzzing are taken, and a fuzzer is not", async () => {
  const steps = ["pytest", { name: "Run fuzz tests", run: "npm run test:fuzz" }, "npm run fuzz"];
  const own = scripts({ "test:fuzz": "jest --testMatch '**/*.fuzz.ts'", fuzz: "jazzer target" });
  const { prove } = await fitted({ ...own, [CI]: workflow({ test: steps }) });
  expect(prove).toEqual(["pytest", "npm run test:fuzz"]);
});

test("a program that a variable names is known", async () => {
  const steps = ["$TOOL test", 'echo "TOOL=cross" >> $GITHUB_ENV', "$TOOL test --release"];
  const { prove, told } = await fitted({
    [CI]: workflow({ test: steps }, { env: { TOOL: "cargo" } }),
  });
  expect(prove).toEqual(["cargo test"]);
  expect(told).toContain("it needs Docker");
});

test.each([
  ["toolchain", "needs.read.outputs.msrv", { toolchain: "1.80" }],
  ["go-version", "env.GO", { "go-version-file": "go.mod" }],
])("a computed %s comes from its file", async (name, expression, given) => {
  const step = { uses: "acme/setup@v1", with: { [name]: `\${{ ${expression} }}` } };
  const { job } = await fitted({
    "Cargo.toml": '[package]\nrust-version = "1.80"\n',
    [CI]: workflow({ test: ['echo "GO=$(tail -1 go.mod)" >> $GITHUB_ENV', step, "make test"] }),
  });
  expect(job.steps).toContainEqual({ uses: step.uses, with: given });
});

test.each([
  ["docker compose up -d", "compose.yaml"],
  ["docker compose -f ci/db.yml up -d", "ci/db.yml"],
])("the policy has the ports that `%s` opens", async (command, file) => {
  const ports = ["127.0.0.1:1883:1883", '"${PORT:-9001}:9000"'].map((it) => `      - ${it}\n`);
  const compose = `services:\n  a:\n    ports:\n${ports.join("")}  b:\n    ports: ["8081:80"]\n`;
  const { policy } = await fitted({
    [file]: compose,
    [CI]: workflow({ test: [command, "pytest"] }),
  });
  expect(policy.network).toEqual([1883, 9001, 8081].map((port) => `localhost:${port}`));
});

test("a prerequisite that gets packages runs before the sandbox, and one that copies the project does not", async () => {
  const { job, prove, told, project } = await fitted({
    Makefile:
      "ci: unit\nunit: deps copy\n\tpytest\ndeps:\n\t@poetry install\ncopy:\n\tcp a b\n.PHONY: deps\n",
    [CI]: workflow({ test: ["make ci"] }),
  });
  expect(job.steps).toContainEqual({ run: "make deps" });
  expect(prove).toEqual(["make ci --old-file=deps"]);
  expect(told).not.toContain("seems to download");
  const planned = execFileSync("sh", ["-c", `${prove[0]} -n`], { cwd: project.path(".") });
  expect(`${planned}`).toBe("cp a b\npytest\n");
});

test("Node's tests lead, and Deno does not install over their packages", async () => {
  const jobs = {
    "on-deno": ["deno install --no-lock", "deno test"],
    "on-node": ["npm ci", "npm test"],
  };
  const { prove, text } = await fitted({ [CI]: workflow(jobs) });
  expect(prove).toEqual(["npm test", "deno test"]);
  expect(text).not.toContain("deno install");
});

test("a check that is repeated after an install that is not taken runs once", async () => {
  const types = ["npx tsc --noEmit", "npm uninstall left-pad", "npx tsc --noEmit"];
  const { prove } = await fitted({ [CI]: workflow({ test: ["npm test"], types }) });
  expect(prove).toHaveLength(2);
});

test.each([
  ["./test.sh", { "test.sh": "npm link\nnpm test" }],
  ["mkdocs build --strict", { "mkdocs.yml": "plugins:\n  - social\n" }],
  ["bake test:external", {}],
])("`%s` is said to download", async (command, files) => {
  const { told } = await fitted({ ...files, [CI]: workflow({ test: ["pytest", command] }) });
  expect(told).toContain(`\`${command}\` seems to download`);
});

test("a pinned action keeps its version's comment", async () => {
  const uses = `uses: actions/setup-node@${"a".repeat(40)} # v6.1.0`;
  const ci = `on: push\njobs:\n  test:\n    steps:\n      - ${uses}\n      - run: npm test\n`;
  expect((await fitted({ [CI]: ci })).text).toContain(uses);
});

test.each([
  [["cargo install -f --path crates/cli"], "CARGO_INSTALL_ROOT"],
  [["go install ./cmd/..."], "GOBIN"],
  [["gem build", "gem install a-*.gem"], "GEM_HOME"],
  [["npm pack", "npm install -g a-1.0.0.tgz"], "npm_config_prefix"],
  [["cmake -B build", "sudo cmake --install build"], "CMAKE_PREFIX_PATH"],
])("after %j, a check finds the copy that the proof installs", async (steps, variable) => {
  const { job, prove, setup } = await fitted({ [CI]: workflow({ test: [...steps, "a test"] }) });
  expect(job.steps.map(({ run }) => run)).not.toContain(steps.at(-1));
  expect([setup.length, prove.length]).toEqual([steps.length, 1]);
  for (const line of [...setup, ...prove]) expect(line).toContain(`${variable}="$own`);
});

test.each([
  "go install a.test/tool@latest",
  "gem install rake",
  "npm install https://a.test/a.tgz",
  "git clone https://a.test/lib && cd lib && sudo make install",
])("`%s` installs another project, before the sandbox", async (run) => {
  const { prove, setup } = await fitted({ [CI]: workflow({ test: [run, "a test"] }) });
  expect([setup, prove]).toEqual([[], ["a test"]]);
});

test("an install into a prefix is part of the build, and pipx links to the checkout", async () => {
  const steps = ["pipx install .", "./configure --prefix=$PWD/out", "make install", "a test"];
  const { job, setup } = await fitted({ [CI]: workflow({ test: steps }) });
  expect(job.steps).toContainEqual({ run: "pipx install -e ." });
  expect(setup).toEqual(steps.slice(1, 3));
});

test.each([
  [["sed -i s/1/2/ a", "make test"]],
  [["sed -i s/1/2/ a", "make build", "make test"]],
  [["sed -i s/1/12/ a", "npm --version >> $GITHUB_PATH", "make test"]],
  [["cp a b", "sed -i s/1/2/ b", "sed -i s/1/2/ a", "make test"]],
])("in %j, the check sees the edit, made once", async (steps) => {
  const Makefile = "build:\n\t@:\ntest:\n\tgrep -Ex '1?2' a\n";
  const { project, job, setup, prove } = await fitted({
    a: "1\n",
    Makefile,
    [CI]: workflow({ test: steps }),
  });
  project.git("add", "-A");
  const env = { ...process.env, GITHUB_PATH: "/dev/null" };
  const sh = (line) => execFileSync("bash", ["-ec", line], { cwd: project.path("."), env });
  project.git("commit", "-qm", "Start");
  for (const { run } of job.steps) if (run) sh(run);
  expect(project.read("a")).toBe("1\n");
  for (const line of [...setup, ...prove]) sh(line);
});

test("each Gemfile gets its bundle, unless it is for another Ruby", async () => {
  const on = (version, BUNDLE_GEMFILE, run) => ({
    env: BUNDLE_GEMFILE && { BUNDLE_GEMFILE },
    steps: [
      { uses: "ruby/setup-ruby@v1", with: { "ruby-version": version, "bundler-cache": true } },
      `bundle exec ${run}`,
    ],
  });
  const jobs = {
    test: on("3.4", "a.gemfile", "rspec"),
    b: on("2.5", "b.gemfile", "rspec"),
    lint: on("ruby", undefined, "rubocop"),
  };
  const { job, prove, told } = await fitted({ [CI]: workflow(jobs) });
  expect(prove).toEqual(["bundle exec rspec", "unset BUNDLE_GEMFILE && bundle exec rubocop"]);
  expect(job.steps).toContainEqual({ run: "bundle install", env: { BUNDLE_GEMFILE: "Gemfile" } });
  expect(told).toContain("job b: its bundle is for Ruby 2.5");
});

test.each([
  [["pull_request", "merge_group"], ["npm test"]],
  [["merge_group"], ["npm test", "npm run test:slow"]],
])("on %j, a step for the merge queue leaves %j", async (on, commands) => {
  const slow = { run: "npm run test:slow", if: "github.event_name == 'merge_group'" };
  const { prove, told } = await fitted({ [CI]: workflow({ test: ["npm test", slow] }, { on }) });
  expect(prove).toEqual(commands);
  expect(told.includes("only in the merge queue")).toBe(on.length > 1);
});

const TOX_DOCS = '[env.docs]\ncommands = [\n  [\n    "sphinx-build",\n    "-W",\n  ],\n]\n';
test.each([
  ["tox -e docs", { "tox.toml": TOX_DOCS, "docs/conf.py": "intersphinx_mapping = {}" }, true],
  ["tox -e docs", { "tox.toml": TOX_DOCS, "docs/conf.py": "project = 'a'" }, false],
  ["make test", { Makefile: "test:\n\tpip install --upgrade -r a.txt\n\tpytest\n" }, false],
  ["make test", { Makefile: "test:\n\tpip install .\n\tpytest\n" }, true],
])("`%s` with %j is said to download: %s", async (command, files, isSaid) => {
  const { told } = await fitted({ ...files, [CI]: workflow({ test: ["pytest", command] }) });
  expect(told.includes("seems to download")).toBe(isSaid);
});

test("what is said to be taken is what is written", async () => {
  const strategy = { matrix: { kind: ["a", "b"] } };
  const steps = [{ run: "mvn verify javadoc:jar", env: { KIND: "${{ matrix.kind }}" } }];
  const { told } = await fitted({ [CI]: workflow({ test: { strategy, steps } }) });
  const taken = "`mvn -Dmaven.javadoc.offline verify javadoc:jar` (in place of `mvn verify";
  expect(told.split(taken)).toHaveLength(3);
});
