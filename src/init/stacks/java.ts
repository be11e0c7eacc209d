import { type Folder, type Stack, toolVersions } from "./stack.js";

const VERSION_IN_BUILD =
  /(?:<(?:java\.version|maven\.compiler\.(?:release|source|target))>|JavaLanguageVersion\.of\(|jvmToolchain\()(?:1\.)?(\d+)/;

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
    const test = `${folder.has("mvnw") ? "./mvnw" : "mvn"} -B test`;
    const warm = `${test} -Dmaven.test.failure.ignore`;
    return { ...common, toolchain: "maven", warm, test };
  }
  const test = `${folder.has("gradlew") ? "./gradlew" : "gradle"} test`;
  return {
    ...common,
    toolchain: "gradle",
    warm: `${test} --no-daemon --continue`,
    // A task that is up to date runs no test.
    test: test.replace(" ", " cleanTest ").concat(" --no-build-cache"),
  };
}
