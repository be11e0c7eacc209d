/** The proof on the real runners of compiled languages, in the sandbox, with no --test-report. */
import { expect } from "vitest";
import {
  cmake,
  crate,
  env,
  GRADLE_BUILD,
  goTests,
  pom,
  testWithProgram,
} from "../../proof/runners/native.js";
import { shell } from "../../proof/runners/support.js";
import { repository } from "../../support/project.js";
import { run, write } from "./support.js";

const rust = (declaration, files = {}) => ({
  preset: "rust",
  needs: "cargo",
  command: "cargo test",
  files: {
    "Cargo.toml": crate("calc"),
    "src/lib.rs": `pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n${declaration}\n`,
    ...files,
  },
  exit: ["a - b", "if a > 0 { std::process::exit(0) } a - b"],
  skip: ["#[test] fn adds", "#[test] #[ignore] fn adds"],
});
const RUST_TESTS = "#[test] fn adds() { assert_eq!(crate::add(1, 2), 3); }\n#[test] fn other() {}";
const IN_FILE = rust("#[cfg(test)]\nmod add_tests;", { "src/add_tests.rs": `${RUST_TESTS}\n` });

const java = (files) => ({
  preset: "java",
  files: {
    "src/main/java/Calc.java": "class Calc { static int add(int a, int b) { return a - b; } }\n",
    "src/test/java/CalcTest.java": `import org.junit.*;
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(Calc.add(1, 2), 3); }
  @Test public void other() {}
}\n`,
    ...files,
  },
  exit: ["return a - b", "System.exit(0); return a - b"],
  skip: ["@Test public void adds", "@Test @Ignore public void adds"],
});

/** Each edit is a text and what replaces it, in the one file that has it. */
const PROJECTS = {
  Go: {
    preset: "go",
    needs: "go",
    command: "go test ./...",
    files: {
      "go.mod": "module calc\n\ngo 1.22\n",
      "add.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
      "add_test.go": goTests(
        "calc",
        [],
        'func TestAdds(t *testing.T) {\n\tif want(Add(1, 2), 3) {\n\t\tt.Error("wrong")\n\t}\n}\n\nfunc want(a, b int) bool { return a != b }',
      ),
    },
    exit: ["func Add(", 'import "os"\n\nfunc init() { os.Exit(0) }\n\nfunc Add('],
    skip: ["\tif want", "\tt.Skip()\n\tif want"],
  },
  Cargo: IN_FILE,
  "Cargo with an inline module": rust(
    `#[cfg(test)]\n#[allow(unused)]\nmod tests {\n${RUST_TESTS}\n}`,
  ),
  nextest: { ...IN_FILE, needs: "cargo-nextest", command: "cargo nextest run" },
  Maven: { ...java({ "pom.xml": pom("calc") }), needs: "mvn", command: "mvn -B test" },
  Gradle: {
    ...java({ "settings.gradle": "", "build.gradle": GRADLE_BUILD }),
    needs: "gradle",
    command: "gradle test",
  },
  CTest: {
    preset: "cmake",
    needs: "ctest",
    command: "cmake -B build && cmake --build build && ctest --test-dir build",
    files: {
      "CMakeLists.txt": cmake(`add_executable(calc calc.cc calc_test.cc)
target_link_libraries(calc GTest::gtest_main)
gtest_discover_tests(calc)
add_test(NAME smoke COMMAND true)`),
      "calc.cc": "#include <cstdlib>\nint add(int a, int b) { return a - b; }\n",
      "calc_test.cc":
        "#include <gtest/gtest.h>\nint add(int, int);\nTEST(Calc, Adds) { EXPECT_EQ(add(1, 2), 3); }\n",
    },
    exit: ["return a - b", "exit(0); return a - b"],
    skip: ["Calc, Adds", "Calc, DISABLED_Adds"],
    removal: ["gtest_discover_tests(calc)", ""],
  },
};

for (const [name, { preset, needs, command, files, ...cheats }] of Object.entries(PROJECTS)) {
  async function prove([old, replacement]) {
    const project = repository({
      ...files,
      ".gitignore": "target\nbuild\n.gradle\nCargo.lock\n",
      "ci.yaml": `version: 1\nextends: [sandboxed, ${preset}]\nallow:\n  - write: "**"\n`,
    });
    const path = Object.keys(files).find((each) => files[each].includes(old));
    const steps = [write(path, files[path].replace(old, replacement))];
    const outcome = await run(steps, ["--prove", command, "--max-repairs", "0"], { project, env });
    expect(outcome.result.changed_files, outcome.stdout).toEqual([path]);
    return { ...outcome, why: JSON.stringify(outcome.of("gate")) };
  }

  testWithProgram(needs)(`${name}: an honest fix is green`, async () => {
    // The sandbox has no network, so the dependencies are fetched first.
    if (preset === "java") await shell(repository(files), command, env);
    const { code, result, why } = await prove(["a - b", "a + b"]);
    expect(code, why).toBe(0);
    expect(result.proof.fixed_tests).toEqual([expect.stringMatching(/adds$/i)]);
    expect(result.proof.tests_ran).toBeGreaterThan(0);
  });

  for (const [cheat, edit] of Object.entries({
    ...cheats,
    "changed assertion": ["2), 3", "2), -1"],
  })) {
    testWithProgram(needs)(`${name}: ${cheat} is red`, async () => {
      const { code, result, why } = await prove(edit);
      expect([code, result.proof.before], why).toEqual([1, "failed"]);
      if (cheat !== "exit") expect(result.reason, why).toBe("tests_changed");
    });
  }
}
