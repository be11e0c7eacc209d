/** A small project for each toolchain, with a real dependency and one bug: `a - b` for `a + b`. */
import { userInfo } from "node:os";
import { TOOLS } from "./job.js";

const NODE_TEST = `const assert = require("node:assert");
require("node:test")("adds", () => assert.equal(require("../src/add.js")(1, 2), 3));\n`;

const node = (manifest = {}, files = {}) => ({
  bug: "src/add.js",
  files: {
    ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
    "package.json": JSON.stringify({
      name: "sum",
      scripts: { test: "node --test" },
      dependencies: { "is-number": "7.0.0" },
      ...manifest,
    }),
    "src/add.js": 'module.exports = (a, b) => require("is-number")(a) && a - b;\n',
    "test/add.test.js": NODE_TEST,
    ...files,
  },
});

const python = () => ({
  bug: "src/calc/__init__.py",
  files: {
    ".gitignore": ".venv\n",
    "pyproject.toml": `[project]
name = "calc"
version = "1.0"
description = "Adds"
requires-python = ">=3.10"
dependencies = ["six"]

[project.optional-dependencies]
test = ["pytest"]

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
`,
    "src/calc/__init__.py": "import six\n\ndef add(a, b):\n    return a - b\n",
    "tests/test_add.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
  },
});

const java = (files) => ({
  bug: "src/main/java/Sum.java",
  files: {
    "src/main/java/Sum.java": "class Sum { static int add(int a, int b) { return a - b; } }\n",
    "src/test/java/SumTest.java": `public class SumTest {
  @org.junit.Test public void adds() throws Exception {
    java.io.File.createTempFile("sum", null).delete();
    org.junit.Assert.assertEquals(3, Sum.add(1, 2));
  }
}\n`,
    ...files,
  },
});

export const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>sum</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
  </dependency></dependencies>
</project>\n`;

const NPM = {
  needs: "npm --version",
  lock: "npm install --package-lock-only",
  cache: "~/.npm/_cacache",
  secret: "~/.npmrc",
};

/** A gem of Debian's rack, at a version that the system lacks, so that Bundler must install it. */
const PACK_RACK = `mkdir -p vendor/cache && out=$PWD/vendor/cache/rack-2.99.gem &&
cd "$(dirname "$(gem which rack)")" && ruby -r rubygems/package -e '
Gem::Package.build(Gem::Specification.new("rack", "2.99") { |spec|
  spec.files, spec.require_paths = ["rack.rb", *Dir["rack/**/*.rb"]], ["."]
}, true, false, ARGV[0])' "$out" && cd -`;

/**
 * `needs` shows that the toolchain is there, `lock` writes its lockfile, `cache` is a folder that
 * the set-up fills, `secret` is a file of credentials, and `variables` move its homes.
 * `fresh` shows that no dependency is built again, `also` must pass under bubblewrap, and
 * `underLandlock` is the policy's `network` line there.
 */
export const PROJECTS = {
  npm: {
    ...node(),
    ...NPM,
    // With no network, so from the cache.
    also: "npm ci --offline",
  },
  "npm and Jest": {
    ...node(
      { scripts: { test: "jest" }, devDependencies: { jest: "29" } },
      { "test/add.test.js": NODE_TEST.replace('require("node:test")', "it") },
    ),
    ...NPM,
  },
  "pnpm and Mocha": {
    ...node(
      { scripts: { test: "mocha --reporter dot" }, devDependencies: { mocha: "11" } },
      { "test/add.test.js": NODE_TEST.replace('require("node:test")', "it") },
    ),
    needs: "pnpm --version",
    lock: "pnpm install --lockfile-only",
    cache: "~/.local/share/pnpm/store",
    secret: "~/.config/pnpm/rc",
  },
  "Yarn 4 by Corepack": {
    // A package with a peer lies at a virtual path.
    ...node(
      { packageManager: "yarn@4.9.2", devDependencies: { "ajv-errors": "1", ajv: "6" } },
      { "test/add.test.js": `require("ajv-errors");\n${NODE_TEST}` },
    ),
    needs: "corepack --version",
    variables: (elsewhere) => ({ COREPACK_HOME: elsewhere.path("corepack") }),
    lock: "YARN_ENABLE_IMMUTABLE_INSTALLS=0 corepack yarn install",
    cache: "~/.yarn/berry/cache",
    secret: "~/.yarnrc.yml",
  },
  Bun: {
    ...node(
      { scripts: {} },
      { "test/add.test.js": 'test("adds", () => expect(require("../src/add")(1, 2)).toBe(3));\n' },
    ),
    needs: "bun --version",
    lock: "bun install",
    cache: "~/.bun/install/cache",
    secret: "~/.bunfig.toml",
  },
  Playwright: {
    ...node(
      { dependencies: { "is-number": "7.0.0", "playwright-core": "1.64.1" } },
      {
        "test/add.test.js": `const { chromium } = require("playwright-core");
require("node:test")("adds", async (t) => {
  const browser = await chromium.launch({ executablePath: chromium.executablePath() });
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.setContent("<p>" + require("../src/add.js")(1, 2));
  require("node:assert").equal(await page.textContent("p"), "3");
});\n`,
      },
    ),
    ...NPM,
    needs: "command -v chromium",
    variables: (elsewhere) => ({ PLAYWRIGHT_BROWSERS_PATH: elsewhere.path("browsers") }),
    // Debian's Chromium stands where Playwright would put its own.
    lock: `npm install && at=$(node -p 'require("playwright-core").chromium.executablePath()')
mkdir -p "$(dirname "$at")" && ln -s "$(command -v chromium)" "$at"`,
  },
  pip: {
    ...python(),
    needs: "python -c 'import ensurepip'",
    cache: "~/.cache/pip",
    secret: "~/.pypirc",
  },
  uv: {
    ...python(),
    needs: "uv --version",
    variables: () => ({ UV_NATIVE_TLS: "1" }),
    lock: "uv lock",
    cache: "~/.cache/uv",
    secret: "~/.local/share/uv/credentials/credentials.toml",
    also: "uv run --extra test python -c 'import calc'",
  },
  Poetry: {
    ...python(),
    needs: "poetry --version",
    lock: "poetry lock",
    cache: "~/.cache/pypoetry/virtualenvs",
    secret: "~/.config/pypoetry/auth.toml",
  },
  Go: {
    bug: "add.go",
    files: {
      "go.mod": "module example.com/sum\n\ngo 1.22\n\nrequire github.com/google/uuid v1.6.0\n",
      "add.go": `package sum\n\nimport _ "github.com/google/uuid"\n\nfunc Add(a, b int) int { return a - b }\n`,
      "add_test.go": `package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n`,
    },
    needs: "go version",
    // Kept from test to test, since the standard library takes a minute to compile.
    variables: () => ({ GOCACHE: `${TOOLS}/go/build`, GOPATH: `${TOOLS}/go/path` }),
    path: `${TOOLS}/go/path/bin`,
    lock: "go mod tidy",
    cache: "$GOCACHE",
    secret: "~/.netrc",
    fresh: `test "$(go list -f '{{.Stale}}' testing github.com/google/uuid | sort -u)" = false`,
  },
  Cargo: {
    bug: "src/lib.rs",
    files: {
      "Cargo.toml": `[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\nitoa = "1"\n`,
      ".gitignore": "target\n",
      "src/lib.rs":
        "pub fn add(a: i32, b: i32) -> String { itoa::Buffer::new().format(a - b).into() }\n",
      "tests/add.rs": '#[test]\nfn adds() { assert_eq!(sum::add(1, 2), "3"); }\n',
    },
    needs: "cargo --version",
    variables: (elsewhere) => ({ CARGO_HOME: elsewhere.path("cargo") }),
    lock: "cargo generate-lockfile",
    cache: "$CARGO_HOME/registry",
    secret: "$CARGO_HOME/credentials.toml",
    fresh: "cargo test --no-run -v 2>&1 | grep 'Fresh itoa'",
  },
  // HOME is not the account's home here, and Maven goes by the latter.
  Maven: {
    ...java({ "pom.xml": POM, ".gitignore": "target\n" }),
    needs: "mvn --version",
    cache: `${userInfo().homedir}/.m2/repository`,
    secret: "~/.m2/settings.xml",
  },
  Gradle: {
    ...java({
      ".gitignore": "build\n.gradle\n",
      "settings.gradle": "rootProject.name = 'sum'\n",
      "build.gradle": `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }\n`,
    }),
    needs: "command -v gradle",
    underLandlock: "network: [all]",
    variables: (elsewhere) => ({ GRADLE_USER_HOME: elsewhere.path("gradle") }),
    cache: "$GRADLE_USER_HOME/caches",
    secret: "$GRADLE_USER_HOME/gradle.properties",
  },
  Bundler: {
    bug: "lib/sum.rb",
    files: {
      Gemfile: 'gem "rack", "2.99"\ngem "rake"\ngem "minitest"\n',
      Rakefile: 'require "rake/testtask"\nRake::TestTask.new\n',
      "lib/sum.rb": 'require "rack"\n\ndef add(a, b) = a - b\n',
      "test/test_sum.rb": `require "minitest/autorun"\nrequire "sum"
class SumTest < Minitest::Test\n  def test_adds = assert_equal(3, add(1, 2))\nend\n`,
    },
    needs: "bundle --version && gem which rack",
    variables: (elsewhere) => ({ GEM_HOME: elsewhere.path("gems") }),
    lock: `${PACK_RACK} && gem install --local vendor/cache/*.gem && rm -r vendor && bundle lock --local`,
    cache: "$GEM_HOME",
    secret: "~/.gem/credentials",
  },
};
