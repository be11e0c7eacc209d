import { chmodSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { folder } from "../../support/project.js";
import { cmake, env, GRADLE_BUILD, pom, testWithProgram } from "./native.js";
import { shell, watched } from "./support.js";

const run = (project, command, options = {}) => watched(project, command, { env, ...options });

const java = (name, body) =>
  `package shop;\nimport org.junit.*;\npublic class ${name} {\n${body}\n}\n`;
const CART = "a/src/test/java/shop/CartTest.java";
const JAVA = {
  [CART]: java(
    "CartTest",
    `@Test public void adds() { if (System.getenv("EXIT") != null) System.exit(0); }
    @Test public void totals() { Assert.assertEquals(1, 2); }
    @Test public void crashes() { Integer.parseInt("x"); }
    @Test @Ignore public void later() {}`,
  ),
  "a/src/test/java/shop/DbTest.java": java(
    "DbTest",
    `@BeforeClass public static void up() { throw new IllegalStateException(); }
    @Test public void reads() {}`,
  ),
  "b/src/test/java/shop/OtherTest.java": java("OtherTest", "@Test public void adds() {}"),
};
const OF_A = [
  `${CART}: shop.CartTest > adds: passed`,
  `${CART}: shop.CartTest > crashes: error`,
  `${CART}: shop.CartTest > later: skipped`,
  `${CART}: shop.CartTest > totals: assertion`,
  expect.stringMatching(/DbTest.java: \(stand-in\): (load|error)$/),
];
const OF_B = "b/src/test/java/shop/OtherTest.java: shop.OtherTest > adds: passed";

/** As the real wrappers do, it starts the program by its whole path. */
async function wrap(project, wrapper, program) {
  const { output } = await shell(project, `command -v ${program}`, env);
  project.write(wrapper, `#!/bin/sh\nexec ${output} "$@"\n`);
  chmodSync(project.path(wrapper), 0o755);
}

testWithProgram("mvn")("Surefire and Failsafe are counted in a reactor, and narrowed", async () => {
  const failsafe = `<build><plugins><plugin>
    <artifactId>maven-failsafe-plugin</artifactId><version>3.5.2</version>
    <executions><execution><goals><goal>integration-test</goal></goals></execution></executions>
  </plugin></plugins></build>`;
  const project = folder({
    ...JAVA,
    "pom.xml": pom(
      "top",
      "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>",
    ),
    "a/pom.xml": pom("a"),
    "b/pom.xml": pom("b", failsafe),
    "b/src/test/java/shop/ShopIT.java": java("ShopIT", "@Test public void sells() {}"),
    Makefile: "test:\n\t./mvnw -B verify\n",
  });
  await wrap(project, "mvnw", "mvn");
  const ofFailsafe = "b/src/test/java/shop/ShopIT.java: shop.ShopIT > sells: passed";
  const whole = await run(project, "mvn -B verify");
  expect(whole, whole.output).toMatchObject({ exitCode: 1, outcomes: [...OF_A, OF_B, ofFailsafe] });
  expect(whole.bailed).toBeUndefined();

  const some = await run(project, "make test", { only: whole.named("sells") });
  expect(some.outcomes, some.output).toEqual([ofFailsafe]);
  expect((await run(project, "make test")).bailed).toBe(true);
  const exited = await run(project, "EXIT=1 mvn -B test");
  expect([exited.named("CartTest > adds"), exited.bailed, exited.exitCode]).toEqual([[], true, 1]);
  project.write(CART, java("CartTest", "Missing missing;"));
  const broken = await run(project, "./mvnw -B test");
  expect(broken).toMatchObject({ outcomes: ["undefined: (stand-in): load"], bailed: true });
  expect(broken.tests[0].failure.message).toContain("cannot find symbol");
});

test.each([
  ["[ERROR] There are test failures.", "exit 1", 1],
  ["*** 1 TEST FAILED ***", "exit 1", 1],
  ["[WARNING] Ignoring that 1 build failed.", "exit 0", 0],
])("a plugin that obeys Surefire's switch keeps its verdict: %s", async (said, end, exitCode) => {
  const mvnw = `#!/bin/sh\necho '${said}'\ncase "$*" in *failure.ignore*) ;; *) ${end} ;; esac\n`;
  const project = folder({ "pom.xml": pom("top"), mvnw });
  chmodSync(project.path("mvnw"), 0o755);
  expect((await run(project, "./mvnw verify")).exitCode).toBe(exitCode);
});

testWithProgram("gradle")("Gradle is counted and narrowed, also when up to date", async () => {
  const project = folder({
    ...JAVA,
    "settings.gradle": "include 'a', 'b'\n",
    "gradle.properties": "org.gradle.caching=true\n",
    "a/build.gradle": GRADLE_BUILD,
    "b/build.gradle": GRADLE_BUILD,
    Makefile: "test:\n\t./gradlew test\n",
  });
  await wrap(project, "gradlew", "gradle");
  const whole = await run(project, "gradle test --fail-fast");
  expect(whole, whole.output).toMatchObject({ exitCode: 1, outcomes: [...OF_A, OF_B] });
  expect(whole.bailed).toBeUndefined();
  expect(whole.output).not.toMatch(/deprecated/i);
  const again = await run(project, "EXIT=1 gradle test --continue --configuration-cache");
  expect(again.outcomes, again.output).toContain(OF_B);
  expect(again.outcomes).not.toContain(OF_A[0]);

  project.write("b/build.gradle", `${GRADLE_BUILD}test.dependsOn ':a:test'\n`);
  expect((await run(project, "gradle test")).bailed).toBe(true);
  project.write("b/build.gradle", GRADLE_BUILD);

  const some = await run(project, "make test", { only: whole.named("OtherTest > adds") });
  expect(some.outcomes, some.output).toEqual([OF_B]);
  project.write(CART, java("CartTest", "Missing missing;"));
  const broken = await run(project, "./gradlew :a:test");
  expect(broken.outcomes).toEqual(["undefined: (stand-in): load"]);
  expect(broken.tests[0].name).toBe(":a:compileTestJava");
  expect(readdirSync(`${env.GRADLE_USER_HOME}/init.d`)).toEqual([]);
});

testWithProgram("ctest")("CTest is counted behind make, down to GoogleTest's cases", async () => {
  const project = folder({
    "CMakeLists.txt": cmake(`add_executable(calc calc_test.cc)
target_link_libraries(calc GTest::gtest_main)
gtest_discover_tests(calc)
add_test(NAME whole COMMAND calc)
add_test(NAME smoke COMMAND true)
add_test(NAME "no program" COMMAND nowhere)
add_test(NAME skips COMMAND sh -c "exit 7")
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 7)`),
    "calc_test.cc": `#include <gtest/gtest.h>
int early = getenv("EXIT_EARLY") ? (exit(0), 0) : 0;
TEST(Calc, Adds) { if (getenv("EXIT")) exit(0); }
TEST(Calc, Totals) { EXPECT_EQ(1, 2); }
TEST(Calc, Later) { GTEST_SKIP(); }
TEST(Calc, DISABLED_Old) {}\n`,
  });
  const whole = await run(project, "cmake -B build && make -C build all test");
  expect(
    whole.outcomes.map((it) => it.replace("undefined: ", "")),
    whole.output,
  ).toEqual([
    "Calc.Adds: passed",
    "Calc.Later: skipped",
    "Calc.Old: skipped",
    "Calc.Totals: assertion",
    "no program: load",
    "skips: skipped",
    "smoke: passed",
    "whole > Calc.Adds: passed",
    "whole > Calc.Later: skipped",
    "whole > Calc.Totals: assertion",
  ]);
  expect(whole.problem ?? whole.bailed).toBeUndefined();
  const past = await run(project, "ctest --test-dir build --stop-on-failure");
  expect([past.exitCode, past.outcomes]).toEqual([8, whole.outcomes]);
  expect((await run(project, "make -C build test ARGS=--stop-on-failure")).bailed).toBe(true);
  expect((await run(project, "ctest --test-dir build -R Calc")).bailed).toBeUndefined();
  expect((await run(project, "true")).runners).toEqual([]);
  project.write("late/CTestTestfile.cmake", 'add_test(late sh -c "test -e m || ! touch m")');
  const retried = await run(project, "ctest --test-dir late --repeat until-pass:2");
  expect(retried.outcomes).toEqual(["undefined: late: passed on a retry"]);

  const only = whole.tests.filter(({ name }) => name === "Calc.Adds");
  const command = "ctest --test-dir build -j2";
  const some = await run(project, command, { only });
  expect(some.outcomes).toEqual(["undefined: Calc.Adds: passed"]);
  expect((await run(project, command, { only: [] })).tests).toEqual([]);
  expect((await run(project, "make -C build test", { only })).outcomes).toEqual(whole.outcomes);
  for (const variable of ["EXIT", "EXIT_EARLY"]) {
    const exited = await run(project, `${variable}=1 ${command}`, { only });
    expect([exited.exitCode, exited.tests]).toEqual([0, []]);
    expect(exited.problem).toContain("Calc.Adds");
  }
});
