import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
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
    pytest.ini .mocharc.cjs web/vitest.config.mts sitecustomize.py`);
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
};
const CANDIDATES = touching(
  "src/a.js tools/prepare.js tools/hook.js tools/release.js ci/all.sh ci/unit.sh web/check.py Makefile .npmrc web/eslint.config.js pytest.py gradlew",
);

test.each([
  ["npm t", "tools/prepare.js tools/hook.js .npmrc web/eslint.config.js"],
  ["CI=1 timeout 60 bash -e ./ci/all.sh", "ci/all.sh ci/unit.sh web/check.py"],
  ["make check", "ci/unit.sh web/check.py Makefile"],
  ["uv run python -m pytest src/a.js", "pytest.py"],
  ["sh -c './gradlew test'", "gradlew"],
  ["node --import=./tools/hook.js tools/release.js src/a.js", "tools/hook.js tools/release.js"],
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
