import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { laterSteps } from "../../../src/proof/source/command-files.js";
import { testChangesFinder } from "../../../src/proof/source/test-files.js";
import { folder } from "../../support/project.js";

function changesOf(
  before,
  after,
  { commands = ["true"], prefix = "", testFiles = [], links = {}, collected = [] } = {},
) {
  const [start, now] = [folder(before), folder(after)];
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(start.path(path)), { recursive: true });
    symlinkSync(target, start.path(path));
  }
  const options = {
    prefix,
    start: start.dir,
    tracked: Object.keys({ ...before, ...links }),
    commands,
    testFiles,
  };
  return testChangesFinder(options)(
    { paths: Object.keys(after), patched: now.dir },
    new Set(collected),
  );
}

const touching = (paths) => Object.fromEntries(paths.split(/\s+/).map((path) => [path, "new"]));
const manifest = (scripts, rest = {}) => JSON.stringify({ scripts, ...rest });

test("the usual paths of tests, snapshots, fixtures and their settings count, and sources do not", () => {
  const tests = touching(`test/a.js pkg/tests/a.py src/a.test.tsx src/__snapshots__/a.snap a_test.go
    pkg/testdata/in.txt src/test/java/A.java spec/a_spec.rb test_a.py app/tests.py conftest.py
    pytest.ini .mocharc.cjs web/vitest.config.mts sitecustomize.py A.UnitTests/B.cs ci.runsettings`);
  const sources = touching(
    "src/a.js src/Latest.java contest.py src/attest/a.go numpy/testing/a.py Makefile tsconfig.json",
  );
  expect(changesOf({}, { ...tests, ...sources }).changed).toEqual(Object.keys(tests));
});

test("test_files adds paths and takes them out, and a workspace may lie in a folder named test", () => {
  const after = touching(
    "test/app/src/a.js test/app/qa/a.js test/app/x/a.want test/app/lib/test/client.js",
  );
  const { changed } = changesOf({}, after, {
    prefix: "test/app/",
    testFiles: ["qa/", "*.want", "!lib/test"],
  });
  expect(changed).toEqual(["test/app/qa/a.js", "test/app/x/a.want"]);
});

test("a test or a script that is a link counts where it leads, and a link to the source does not", () => {
  const links = { "a.test.js": "shared/a.js", "run.sh": "shared/b", "test/app.js": "../app.js" };
  const files = touching("shared/a.js shared/b app.js");
  const { changed } = changesOf(files, files, { commands: ["sh run.sh"], links });
  expect(changed).toEqual(["shared/a.js", "shared/b"]);
});

const PROJECT = {
  "package.json": manifest({
    pretest: "node tools/prepare.js",
    test: "run-s test:*",
    "test:unit": "mocha -r ./tools/hook.js",
    release: "node tools/release.js",
  }),
  "web/package.json": manifest({ "test:lint": "eslint src/a.js" }),
  "ci/all.sh":
    '#!/bin/sh\n"$(dirname "$0")/unit.sh" # not tools/release.js\nnode src/a.js | diff - want',
  "ci/unit.sh": "cd web && python3 check.py",
  Makefile: "check:\n\t@./ci/unit.sh\n",
  "deno.jsonc": '{ "tasks": { "test": { "command": "deno run -A tools/hook.js" }, } } // Note',
  "composer.json": manifest({ test: ["phpunit", "sh ci/unit.sh"] }),
};
const CANDIDATES = touching(
  "src/a.js tools/prepare.js tools/hook.js tools/release.js ci/all.sh ci/unit.sh web/check.py Makefile .npmrc web/eslint.config.js pytest.py gradlew",
);

test.each([
  ["npm t", "tools/prepare.js tools/hook.js .npmrc web/eslint.config.js"],
  ["CI=1 timeout 60 bash -e ./ci/all.sh", "ci/all.sh ci/unit.sh web/check.py"],
  ["make check", "ci/unit.sh web/check.py Makefile"],
  ["deno task test", "tools/hook.js"],
  ["composer test", "ci/unit.sh web/check.py"],
  ["uv run python -m pytest src/a.js", "pytest.py"],
  ["sh -c './gradlew test'", "gradlew"],
  ["node --import=./tools/hook.js tools/release.js src/a.js", "tools/hook.js tools/release.js"],
  ["bash -euo pipefail ci/all.sh", "ci/all.sh ci/unit.sh web/check.py"],
  ["bash -O extglob +x -- ci/unit.sh src/a.js", "ci/unit.sh web/check.py"],
  ["python -W error -X dev web/check.py src/a.js", "web/check.py"],
  ["uv run --with rich python web/check.py", "web/check.py"],
  ["timeout -s KILL 5 sh < ci/unit.sh", "ci/unit.sh web/check.py"],
  ['S=tools/hook.js; f() { "$NODE" "$S"; }; f', "tools/hook.js"],
  ['for t in ci/*.sh; do sh "$t"; done', "ci/all.sh ci/unit.sh"],
  ["echo 'a; sh ci/all.sh'; cat <<E\nsh ci/all.sh\nE", ""],
  ["npx -y prettier src/a.js", ""],
  ["test -f src/a.js && grep -c x src/a.js > Makefile && node --check src/a.js", ""],
])("%s runs: %s", (command, expected) => {
  expect(changesOf(PROJECT, CANDIDATES, { commands: [command] }).changed.join(" ")).toBe(expected);
});

const surefire = (inner, version) =>
  `<dependency>${version}</dependency><plugin><artifactId>maven-surefire-plugin</artifactId><version>${version}</version>${inner}</plugin>`;
const rust = (code, check) =>
  `fn a() { ${code} }\n\n#[cfg(test)]\nmod tests {\n    fn t() { ${check} }\n}\n`;

test.each([
  ["package.json", (n, t) => manifest({ test: t }, { dependencies: { a: n } }), true],
  [
    "pyproject.toml",
    (n, t) => `[project]\nx = "${n}"\n\n[tool.pytest.ini_options]\naddopts = "${t}"\n`,
    true,
  ],
  ["setup.cfg", (n, t) => `[tool:pytest]\r\naddopts = ${t}\r\n[options]\r\nx = ${n}\r\n`, true],
  ["src/lib.rs", rust, true],
  ["deno.json", (n, t) => JSON.stringify({ imports: { a: n }, test: { exclude: [t] } }), true],
  ["deno.json", (n, t) => JSON.stringify({ version: n, exclude: [t] }), true],
  ["deno.jsonc", (n, t) => `// Note\n{ "version": "//${n}", "tasks": { "test": "${t}", }, }`, true],
  ["composer.json", (n, t) => manifest({ test: t }, { require: { a: n } }), true],
  ["hatch.toml", (n, t) => `[build]\nx = "${n}"\n[envs.default.scripts]\ntest = "${t}"\n`, true],
  ["pyproject.toml", (n, t) => `[project]\nx = "${n}"\n[tool.pdm]\nscripts.test = "${t}"\n`, true],
  ["Pipfile", (n, t) => `[packages]\na = "${n}"\n[scripts]\ntest = "${t}"\n`, true],
  ["a.csproj", (n, t) => `<Version>${n}</Version><IsTestProject>${t}</IsTestProject>`, false],
  ["a.slnx", (n, t) => `<Project Path="${n}.csproj"/><Project Path="${t}Tests.csproj"/>`, false],
  ["Cargo.toml", (n, t) => `[a]\nb = "${n}"\n[profile.dev]\ndebug-assertions = ${t}\n`, true],
  ["pom.xml", (n, t) => `<a>${n}</a><enableAssertions>${t}</enableAssertions>`, false],
  ["CMakeLists.txt", (n, t) => `project(${n})\nset(CMAKE_BUILD_TYPE ${t})\n`, false],
  ["CMakeLists.txt", (n, t) => `project(${n})\nadd_compile_options(${t} -DNDEBUG)\n`, false],
  ["CMakePresets.json", (n, t) => `{ "name": "${n}", "CMAKE_BUILD_TYPE": "${t}" }`, false],
  [".env", (n, t) => `A=${n}\nPYTHONOPTIMIZE=${t}\n`, false],
  ["Cargo.toml", (n, t) => `[dependencies]\na = "${n}"\n[lib]\ntest = ${t}\n`, false],
  ["Cargo.toml", (n, t) => `[workspace]\nmembers = [\n  "${t}",\n]\nresolver = "${n}"\n`, false],
  ["package.json", (n, t) => manifest({}, { workspaces: [t], version: n }), true],
  ["pnpm-workspace.yaml", (n, t) => `packages:\n  - a\n\n  - ${t}\ncatalog:\n  b: ${n}\n`, false],
  ["pom.xml", (n, t) => surefire(`<skip>${t}</skip>`, n), false],
  [
    "build.gradle",
    (n, t) => `dependencies {\n  testImplementation '${n}'\n}\ntest {\n  enabled = ${t}\n}\n`,
    false,
  ],
])("of %s only the part on tests counts", (path, text, keepsTheRest) => {
  const before = { [path]: text("v1", "strict") };
  expect(changesOf(before, { [path]: text("v2", "strict") }).changed).toEqual([]);
  const { changed, withoutTests } = changesOf(before, { [path]: text("v2", "lax") });
  const restored = withoutTests.texts.get(path);
  expect([
    changed,
    restored.includes("strict"),
    restored.includes("lax"),
    restored.includes("v2"),
  ]).toEqual([[path], true, false, keepsTheRest]);
});

test("a new test is taken away, unless the commands name it or the project had none", () => {
  const after = touching("test/new.test.js conftest.py");
  const kept = (before, command) =>
    changesOf(before, after, { commands: [command] }).withoutTests.paths;
  expect(kept({ "test/old.test.js": "" }, "node --test")).toEqual([]);
  expect(kept({ "test/old.test.js": "" }, "node --test test/new.test.js")).toEqual([
    "test/new.test.js",
  ]);
  expect(kept({ "src/a.js": "", "pytest.ini": "" }, "node --test")).toEqual(["test/new.test.js"]);
});

const edited = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, text.replaceAll("3", "-1")]),
  );
const PYTHON_TEST = "def test_add():\n    assert add(1, 2) == 3\n";
const JS_TEST = 'it("adds", () => {\n  expect(add(1, 2)).toBe(3);\n});\n';
const RUST_TEST = "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n";

test("what a runner would collect counts whole, and a source file of a like name does not", () => {
  const tests = {
    "shop/tests_views.py": PYTHON_TEST,
    "src/A/spec.js": JS_TEST,
    "qa/check_add.py": PYTHON_TEST,
    "qa/add_case.py": PYTHON_TEST,
    "qa/add.check.js": JS_TEST,
    "qa/cases.yaml": "want: 3",
    "src/add_tests.rs": RUST_TEST,
    "src/a/checks/deep.rs": RUST_TEST,
    "src/elsewhere.rs": RUST_TEST,
  };
  const sources = {
    "shop/testing.py": "LIMIT = 3\n",
    "shop/db.py": "def test_connection():\n    return 3\n",
    "src/api/spec.js": "export const version = 3;\n",
    "src/checks.rs": "const N: u8 = 3;\n",
  };
  const settings = {
    "pytest.ini": "[pytest]\npython_files =\n  check_*.py\n",
    "src/lib.rs":
      '#[cfg(test)] mod add_tests;\n#[cfg(test)]\n#[path = "elsewhere.rs"]\nmod t;\nmod checks;\n',
    "src/a.rs": "#[cfg(all(unix, test))]\npub(crate) mod checks;\n",
  };
  const files = { ...tests, ...sources };
  const { changed, harness, withoutTests } = changesOf({ ...files, ...settings }, edited(files), {
    commands: ["python -m unittest discover -p '*_case.py'"],
    collected: ["qa/cases.yaml"],
  });
  expect([changed, harness, withoutTests.paths]).toEqual([
    Object.keys(tests),
    [],
    Object.keys(sources),
  ]);
});

test.each([
  [
    "a.rs",
    "fn a() { CODE }\n#[cfg(test)]\n#[allow(unused)]\nmod t {\n    const N: u8 = WANT;\n}\nfn b() {}\n",
  ],
  [
    "a.rs",
    'mod m {\n    #[cfg(all(test, feature = "x"))]\n    mod t { fn t() { "}"; WANT } }\n    fn a() { CODE }\n}\n',
  ],
  ["a.rs", "#[tokio::test]\nasync fn t() {\n    WANT\n}\n#[cfg(not(test))]\nfn a() { CODE }\n"],
  ["a.rs", "/// CODE\n/// ```\n/// assert_eq!(a(), WANT);\n/// ```\nfn a() { CODE }\n"],
  ["a.rs", "/** CODE\n```\nassert_eq!(a(), WANT);\n```\n*/\nfn a() { CODE }\n"],
  ["a.rs", "/*!\n * CODE\n * ~~~edition2021\n * WANT\n * ~~~\n */\nfn a() { CODE }\n"],
  [
    "a.rs",
    "/// ```text\n/// CODE\n/// ```\n/// CODE\n/// ````no_run\n/// WANT\n/// ````\nfn a() {}\n",
  ],
  ["a.rs", "/// CODE\n///\n///     assert_eq!(a(), WANT);\nfn a() { CODE }\n"],
  ["a.rs", '#[doc = "CODE\\n```\\nWANT\\n```"]\nfn a() { "\n/// ```\n/// CODE\n/// ```\n" }\n'],
  ["a.py", 'def a():\n    """CODE\n\n    >>> a()\n    WANT\n    """\n    return CODE\n'],
  ["a.py", "def a():\n    return CODE\n\ndef test_a():\n    assert a() == WANT\n"],
  [
    "a.ts",
    'export const a = CODE;\nif (import.meta.vitest) {\n  it("a", () => expect(a).toBe(WANT));\n}\n',
  ],
  [
    "CMakeLists.txt",
    "add_library(a CODE.c)\nif(BUILD_TESTING)\n  ADD_TEST(NAME a\n    COMMAND WANT)\nendif()\n",
  ],
  ["CMakeLists.txt", "gtest_discover_tests(a TEST_FILTER WANT)\nadd_executable(app CODE.c)\n"],
  ...[
    "foreach(n a WANT)\n  add_test(NAME $n COMMAND t)\nendforeach()\n",
    "list(APPEND all WANT)\nforeach(n IN LISTS all)\n  add_test(NAME $n COMMAND t)\nendforeach()\n",
    "function(check n)\n  add_test(NAME $n COMMAND t)\nendfunction()\ncheck(a WANT)\n",
    "foreach(n CODE)\n  add_library($n a.c)\n  add_test(NAME $n COMMAND WANT)\nendforeach()\n",
  ].map((tests) => ["CMakeLists.txt", `add_library(a CODE.c)\n${tests}`]),
])("a fix in %s is kept while its tests are put back: %j", (path, template) => {
  const text = (code, want) => template.replaceAll("CODE", code).replace("WANT", want);
  const changes = (after) =>
    changesOf({ [path]: text("bug", "right") }, { [path]: after }, { collected: [path] });
  expect(changes(text("fix", "right")).changed).toEqual([]);
  expect(changes(`\ufeff${text("fix", "right").replaceAll("\n", "\r\n")}`).changed).toEqual([]);
  const { withoutTests, onlyTests, harness } = changes(text("fix", "wrong"));
  expect(withoutTests.texts.get(path)).toBe(text("fix", "right"));
  expect(onlyTests.texts.get(path)).toBe(text("bug", "wrong"));
  expect(harness).toEqual(path.endsWith(".txt") ? [path] : []);
});

test("of a page that rustdoc includes, only the code counts", () => {
  const page = (prose, code) => `${prose}\n\n\`\`\`\n${code}\n\`\`\`\n`;
  const pages = (text) => ({ "a/README.md": text, "a/more.md": text, "other.md": text });
  const source = `#![doc = include_str!("../README.md")]
#[cfg_attr(doctest, doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/more.md")))]`;
  const before = { "a/src/lib.rs": source, ...pages(page("old", "old")) };
  expect(changesOf(before, pages(page("new", "old"))).changed).toEqual([]);
  expect(changesOf(before, pages(page("old", "new"))).changed).toEqual([
    "a/README.md",
    "a/more.md",
  ]);
});

test("nothing that is kept refers to a new test file that is taken away", () => {
  const { withoutTests } = changesOf(
    { "CMakeLists.txt": "project(a)\n", "tests/old.c": "" },
    {
      "CMakeLists.txt": "project(a)\nadd_executable(b tests/b.c)\ntarget_link_libraries(b m)\n",
      "tests/b.c": "",
      "src/new.rs": "fn a() {}\n#[cfg(test)]\nmod cases;\n",
      "src/new/cases.rs": RUST_TEST,
    },
  );
  expect(withoutTests.paths).toEqual(["CMakeLists.txt", "src/new.rs"]);
  expect([...withoutTests.texts.values()].map((text) => text.trim())).toEqual([
    "project(a)",
    "fn a() {}",
  ]);
});

test("scripts, settings and hooks steer the run, while tests, data and fixtures do not", () => {
  const fixture = "import pytest\n\n@pytest.fixture\ndef n():\n    return 3\n";
  const steering = {
    "ci.sh": "exit 3",
    "package.json": manifest({ test: "exit 3" }),
    "jest.config.js": "3",
    "a/conftest.py": `${fixture}\ndef pytest_runtest_makereport(item):\n    return 3\n`,
    "b/conftest.py": fixture.replace("fixture", "fixture(autouse=True)"),
  };
  const files = {
    ...steering,
    "c/conftest.py": fixture,
    "a.test.js": JS_TEST,
    "test/want.txt": "3",
  };
  const { changed, harness } = changesOf(files, edited(files), {
    commands: ["sh ci.sh && node a.test.js"],
  });
  expect([changed, harness]).toEqual([Object.keys(files), Object.keys(steering)]);
});

test("the tracked files are gone through as often for 200 new tests as for one", () => {
  const readsFor = (count) => {
    let reads = 0;
    const tracked = new Proxy(["src/a.js"], { get: (list, key) => ++reads && list[key] });
    const [start, paths] = [
      folder({}).dir,
      Array.from({ length: count }, (_, at) => `${at}.test.js`),
    ];
    const find = testChangesFinder({
      prefix: "",
      start,
      tracked,
      commands: ["npm test"],
      testFiles: [],
    });
    expect(find({ paths, patched: start }, new Set()).changed).toEqual(paths);
    return reads;
  };
  expect(readsFor(200)).toBe(readsFor(1));
});

test.each([
  ["Jest", "jest && eslint .", ["eslint ."]],
  ["Jest", "tsc && npx jest | tee log && echo ok && eslint .", ["eslint ."]],
  ["Jest", "jest; eslint .", ["eslint ."]],
  ["Jest", "jest || true", []],
  ["Jest", "jest && pytest", ["pytest"]],
  ["pytest", "jest && pytest", []],
  ["another", "tsc && eslint . && rspec", []],
  ["another", "rspec && jest", ["jest"]],
  ["Mocha", "npm test && node e2e.js", ["eslint .", "tsc", "node e2e.js"]],
  ["pytest", "make check", ["mypy src", "ruff check"]],
  ["pytest", "sh strict.sh", ["mypy ."]],
  ["pytest", "sh lax.sh", []],
  ["pytest", "sh lax.sh && tsc", ["tsc"]],
  ["pytest", "bash -e lax.sh", ["mypy ."]],
  ["pytest", "if a; then pytest -v; else export A=1; pytest; fi", []],
  ["pytest", "if a; then pytest -v; else pytest; pytest b; fi; tsc", ["pytest b", "tsc"]],
  ["pytest", "case $1 in a) pytest a;; b) pytest b;; esac", []],
  ["pytest", "pytest; if [[ $A ]]; then :; else tsc; fi", ["tsc"]],
  ["pytest", "make either", []],
  ["pytest", "coverage run -m pytest && coverage report", []],
  ["pytest", "pytest && coverage report --fail-under 9", ["coverage report --fail-under 9"]],
  ["pytest", "python -m tox", ["flake8 src"]],
])("a failing test of %s in `%s` keeps %j from running", (runner, command, expected) => {
  const files = {
    "package.json": manifest({ test: "mocha && npm run lint", lint: "eslint .", posttest: "tsc" }),
    Makefile:
      "PY = python\nother:\n\tblack .\ncheck: unit\n\t@ruff check\nunit:\n\t$(PY) -m pytest\n\tmypy src\neither:\nifdef V\n\tpytest -v\nelse\n\t@pytest\nendif\n",
    "tox.ini":
      "[testenv]\ncommands =\n  pytest {posargs}\n  - pip list\n  old: pytest a\n  flake8 src\n[testenv:a]\ncommands = mypy\n",
    "strict.sh": "set -eu\npytest\nmypy .\n",
    "lax.sh": "pytest\r\nmypy .\r\n",
  };
  const project = { prefix: "", start: folder(files).dir, tracked: Object.keys(files) };
  expect(laterSteps(project, command, [runner])).toEqual(expected);
});
