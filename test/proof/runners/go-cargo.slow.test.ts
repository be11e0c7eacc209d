import { existsSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { folder } from "../../support/project.js";
import { crate, env, goTests, testWithProgram } from "./native.js";
import { shell, watched } from "./support.js";

const run = (project, command, options = {}) => watched(project, command, { env, ...options });
const steady = ({ output, exitCode }) => [
  exitCode,
  output
    .replace(/\d+\.\d+s|\(cached\)|\(\d+\) panicked/g, "")
    .split("\n")
    .filter((line) => line !== "FAIL")
    .sort(),
];

const GO = {
  "go.mod": "module x\n\ngo 1.22\n",
  Makefile: "test:\n\tgo vet $(GOFLAGS) ./a\n\tgo test $(GOFLAGS) -timeout 1m ./...\n",
  "a/a.go": `package a
import "os"
func init() { if os.Getenv("EXIT") != "" { os.Exit(0) } }\n`,
  "a/a_test.go": goTests(
    "a",
    ["os", "os/exec"],
    `func TestAdds(t *testing.T) { t.Log("unseen") }
func TestTable(t *testing.T) {
  t.Run("one", func(t *testing.T) { t.Parallel() })
  t.Run("two", func(t *testing.T) { t.Error("want 3") })
}
func TestLater(t *testing.T) { t.Skip() }
func TestChild(t *testing.T) { os.WriteFile("../child.mark", nil, 0o644); exec.Command("go", "test", "./testdata/c").Run() }`,
  ),
  "a/testdata/c/c_test.go": goTests("c", [], "func TestInner(t *testing.T) { t.Fail() }"),
  "b/b_test.go": goTests(
    "b",
    ["os"],
    `func TestAdds(t *testing.T) { f, _ := os.OpenFile("../runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); f.WriteString(".") }`,
  ),
  "none/none.go": "package none\n",
};
const GO_OUTCOMES = [
  "a/a_test.go: x/a > TestAdds: passed",
  "a/a_test.go: x/a > TestChild: passed",
  "a/a_test.go: x/a > TestLater: skipped",
  "a/a_test.go: x/a > TestTable/one: passed",
  "a/a_test.go: x/a > TestTable/two: assertion",
  "a/a_test.go: x/a > TestTable: assertion",
  "b/b_test.go: x/b > TestAdds: passed",
];

testWithProgram("gotestsum")("Go is counted behind make and gotestsum, and narrowed", async () => {
  const project = folder(GO);
  const plain = await shell(project, "make test", env);
  const whole = await run(project, "make test");
  expect(whole).toMatchObject({ runners: ["Go"], outcomes: GO_OUTCOMES });
  expect(whole.problem ?? whole.bailed).toBeUndefined();
  expect(steady(whole)).toEqual(steady(plain));
  expect(whole.named("two")[0].failure.message).toContain("want 3");
  expect((await run(project, "gotestsum -- -v ./...")).outcomes).toEqual(GO_OUTCOMES);
  expect(project.read("runs")).toBe("...");

  rmSync(project.path("child.mark"));
  const some = await run(project, "make test", { only: whole.named("x/a > TestAdds") });
  expect(some.outcomes).toEqual([GO_OUTCOMES[0]]);
  expect((await run(project, "make test", { only: [] })).tests).toEqual([]);
  expect([project.read("runs"), existsSync(project.path("child.mark"))]).toEqual(["...", false]);
  const file = await run(project, "go test -v ./...", { onlyFiles: ["b/b_test.go"] });
  expect(file.outcomes).toEqual([GO_OUTCOMES.at(-1)]);
  expect(file.output).toContain("=== RUN   TestAdds");

  const exited = await run(project, "EXIT=1 go test ./a");
  expect(exited).toMatchObject({ exitCode: 0, tests: [], problem: expect.stringContaining("x/a") });
});

testWithProgram("gotestsum")(
  "Go: a broken package, a panic, an early TestMain and a retry",
  async () => {
    const project = folder({
      "go.mod": GO["go.mod"],
      "broken/a_test.go": goTests("broken", [], "func TestA(t *testing.T) { missing() }"),
      "panics/a_test.go": goTests(
        "panics",
        [],
        'func TestA(t *testing.T) { panic("boom") }\nfunc TestB(t *testing.T) {}',
      ),
      "away/a_test.go": goTests(
        "away",
        [],
        "func TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}",
      ),
      "flaky/a_test.go": goTests(
        "flaky",
        ["os"],
        'func TestA(t *testing.T) { if os.Mkdir("tried", 0o755) == nil { t.Fail() } }',
      ),
    });
    const whole = await run(project, "go test ./broken ./panics ./away");
    expect(whole.outcomes).toEqual([
      "panics/a_test.go: x/panics > TestA: error",
      "undefined: (stand-in): load",
    ]);
    expect([whole.exitCode, whole.bailed, whole.problem]).toEqual([1, true, undefined]);
    expect(whole.named("x/broken")[0].failure.message).toContain("undefined: missing");
    expect(whole.output).toMatch(/undefined: missing[\s\S]*panic: boom/);

    const retried = await run(project, "gotestsum --rerun-fails --packages ./flaky");
    expect(retried.outcomes).toEqual(["flaky/a_test.go: x/flaky > TestA: passed on a retry"]);
  },
);

const RUST = {
  "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
  "a/Cargo.toml": crate("a", '[[test]]\nname = "own"\nharness = false\n'),
  "a/src/lib.rs": `/// \`\`\`
/// assert_eq!(a::add(1, 2), 3);
/// \`\`\`
pub fn add(a: i32, b: i32) -> i32 {
    if std::env::var("EXIT").is_ok() { std::process::exit(0) }
    if std::env::var("ABORT").is_ok() { std::process::abort() }
    a + b
}
#[cfg(test)]
mod add_tests;\n`,
  "a/src/add_tests.rs": `#[test] fn adds() { assert_eq!(crate::add(1, 2), 3) }
#[test] fn adds_more() { assert_eq!(1, 2) }
#[test] fn crashes() { "x".parse::<u8>().unwrap(); }
#[test] #[ignore] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }\n`,
  "b/tests/it.rs": `#[test] fn twin() {
    assert!(std::env::vars().all(|(name, text)| !name.starts_with("CHECKREIN") && !text.contains("probes-")));
    std::process::Command::new("echo").arg("test inner ... FAILED").status().unwrap();
}\n`,
  "b/Cargo.toml": crate("b"),
  "b/src/lib.rs": "//! ```\n//! assert!(false);\n//! ```\n",
  "a/tests/it.rs": "#[test] fn twin() {}\n",
  "a/tests/own.rs": "fn main() {}\n",
};
const RUST_OUTCOMES = [
  "a/src/add_tests.rs: a > add_tests::adds: passed",
  "a/src/add_tests.rs: a > add_tests::adds_more: assertion",
  "a/src/add_tests.rs: a > add_tests::crashes: error",
  "a/src/add_tests.rs: a > add_tests::later: skipped",
  "a/src/add_tests.rs: a > add_tests::panics: passed",
  "a/tests/it.rs: a > it > twin: passed",
  "b/tests/it.rs: b > it > twin: passed",
];
const DOC_TEST = "a/src/lib.rs: add (doc test 1): passed";

testWithProgram("cargo")("Cargo is counted in a workspace, and narrowed", async () => {
  const project = folder(RUST);
  const command = "cargo test";
  const outcomes = [
    ...RUST_OUTCOMES,
    DOC_TEST,
    "a/tests/own.rs: a > own: passed",
    "b/src/lib.rs: b/src/lib.rs (doc test 1): assertion",
  ].sort();
  expect((await run(project, `${command} -q`)).outcomes).toEqual(outcomes);
  const whole = await run(project, command);
  expect(whole).toMatchObject({ runners: ["Cargo"], outcomes });
  expect(whole.problem ?? whole.bailed).toBeUndefined();
  const withoutChild = "cargo test --lib --no-fail-fast -- --test-threads 1";
  const first = await run(project, withoutChild);
  expect(steady(first)).toEqual(steady(await shell(project, withoutChild, env)));

  const narrowed = async (name) =>
    (await run(project, "cargo test", { only: whole.named(name) })).outcomes.filter(
      (it) => !it.includes("own"),
    );
  expect(await narrowed("::adds")).toEqual([RUST_OUTCOMES[0]]);
  expect(await narrowed("add (doc test 1)")).toContain(DOC_TEST);
  expect(await narrowed("no such test")).toEqual([]);

  const exited = await run(project, "EXIT=1 cargo test --lib -- --exact add_tests::adds");
  expect(exited).toMatchObject({ exitCode: 0, tests: [], problem: expect.stringMatching(/ a$/) });
  const aborted = await run(project, "ABORT=1 cargo test --lib -- --exact add_tests::adds");
  expect(aborted.outcomes).toEqual(["a/src/lib.rs: (stand-in): error"]);
  expect(aborted.output).toContain("SIGABRT");

  const own = await run(project, "CARGO_TARGET_X_RUNNER=env cargo test -p b --test it");
  expect([own.exitCode, own.runners]).toEqual([0, []]);
  project.write("b/tests/it.rs", "#[test] fn twin() { missing() }\n");
  const broken = await run(project, command);
  expect(broken.outcomes).toEqual(["undefined: (stand-in): load"]);
  expect(broken.tests[0].failure.message).toContain("`missing`");
});

testWithProgram("cargo-nextest")("nextest is counted, and an exit with 0 is no pass", async () => {
  const project = folder(RUST);
  const command = "cargo nextest run";
  const whole = await run(project, command);
  expect(whole).toMatchObject({ exitCode: 100, outcomes: RUST_OUTCOMES });
  expect(whole.problem).toBeUndefined();
  const only = whole.named("::adds");
  const some = await run(project, command, { only });
  expect(some.outcomes.filter((it) => !it.endsWith("skipped"))).toEqual([RUST_OUTCOMES[0]]);
  const exited = await run(project, `EXIT=1 ${command}`, { only });
  expect([exited.exitCode, exited.named("::adds")]).toEqual([0, []]);
  expect(exited.problem).toContain("add_tests::adds");

  project.write(
    "b/tests/it.rs",
    '#[test] fn twin() { std::fs::create_dir("tried").unwrap_err(); }',
  );
  const retried = await run(project, "cargo nextest run -p b --retries 1");
  expect(retried.outcomes).toEqual(["b/tests/it.rs: b > it > twin: passed on a retry"]);
});
