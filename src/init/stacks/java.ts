import { type Folder, type Stack, toolVersions } from "./stack.js";

const VERSION_IN_BUILD =
  /(?:<(?:java\.version|maven\.compiler\.(?:release|source|target))>|JavaLanguageVersion\.of\(|jvmToolchain\()(?:1\.)?(\d+)/;

/** Surefire fetches its runner only if it finds a test. Each framework's own jar has a class `Test`. */
const FINDS_A_TEST =
  "-Dtest=Test -DdependenciesToScan=junit:junit,org.junit.jupiter:junit-jupiter-api,org.testng:testng";

/** The proof must not start from the classes and reports of such a run. */
const IN_A_COPY = 'copy=$(mktemp -d) && cp -a . "$copy" && cd "$copy"';

export function javaStack(folder: Folder): Stack {
  const build = ["pom.xml", "build.gradle.kts", "build.gradle"].map(folder.read).join("\n");
  const file = folder.nearest(".java-version") ?? toolVersions(folder, "java");
  const version = file
    ? { "java-version-file": file }
    : { "java-version": VERSION_IN_BUILD.exec(build)?.[1] ?? "21" };
  const setup = [{ uses: "actions/setup-java@v5", with: { distribution: "temurin", ...version } }];
  const common = { sources: [], setup, install: [] };
  // Both fetch what runs the tests only when they run them.
  if (folder.has("pom.xml")) {
    const maven = `${folder.has("mvnw") ? "./mvnw" : "mvn"} -B`;
    const test = `${maven} test`;
    // The first passes over a linter that fails early. The second reaches modules that need others.
    const goals = [
      "dependency:go-offline surefire:test",
      "test -Dmaven.compiler.failOnError=false",
    ];
    const fetch = goals.map(
      (it) => `${IN_A_COPY} && ${maven} -q --fail-never ${it} ${FINDS_A_TEST}`,
    );
    const warm = `${test} -Dmaven.test.failure.ignore`;
    return { ...common, toolchain: "maven", fetch, warm, test };
  }
  const gradle = folder.has("gradlew") ? "./gradlew" : "gradle";
  return {
    ...common,
    toolchain: "gradle",
    // To list their checksums, Gradle fetches the files of every configuration.
    fetch: [`${gradle} --no-daemon --write-verification-metadata sha256 --dry-run help`],
    warm: `${gradle} test --no-daemon --continue`,
    // A task that is up to date runs no test.
    test: `${gradle} cleanTest test --no-build-cache`,
  };
}
