import { type Folder, type Stack, toolVersions } from "./stack.js";

const VERSION_IN_BUILD =
  /(?:<(?:java\.version|maven\.compiler\.(?:release|source|target))>|JavaLanguageVersion\.of\(|jvmToolchain\()(?:1\.)?(\d+)/;

/** Surefire fetches its runner only if it finds a test. Each framework's own jar has a class `Test`. */
const FINDS_A_TEST =
  "-Dtest=Test -DdependenciesToScan=junit:junit,org.junit.jupiter:junit-jupiter-api,org.testng:testng";

/** Maven would later take what it left of a failed compilation for up to date. */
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
    const fetch = [
      `${maven} -q --fail-never dependency:go-offline`,
      `${IN_A_COPY} && ${test} -q --fail-never -Dmaven.compiler.failOnError=false ${FINDS_A_TEST}`,
    ];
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
