/** Maven and Gradle write a JUnit report for each class. They are narrowed by class too. */

import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathsIn, textOrEmpty } from "../../../util/disk.js";
import { shellWord } from "../../../util/text.js";
import { readJunit } from "../junit.js";
import { attachProbe } from "../probes.js";
import type { Probe, ReportedTest, Site } from "../runner.js";
import { watchFiles } from "../written.js";
import { attachShim, hasProject } from "./attach.js";

const SOURCE = /\.(java|kt|groovy|scala)$/;
const LANGUAGES = { java: "java", kotlin: "kt", groovy: "groovy", scala: "scala" };
const HOOK = /^(classMethod|executionError|failed to execute tests)$/;
/** A project that a test builds lies among the sources or the output of the real one. */
const NESTED = /(^|\/)(src|target|build)\/.*\b(target|build)\/(\w+-reports|test-results)\//;

export function attachMaven(site: Site): Probe | undefined {
  if (!hasProject(site, /^pom\.xml$/)) return undefined;
  const { prelude, shim, read } = attachShim(site, "mvn", "*", SOURCE);
  const wanted = wantedClasses(site);
  const select = (property: string, isFailsafe: boolean) => {
    const names = wanted
      ?.filter(({ suite }) => (suite === "failsafe") === isFailsafe)
      .map(({ name }) => `${name}*`);
    return `-D${property}=${names?.join() || "NoTestIsWanted"}`;
  };
  const lenient = ["", "surefire.", "failsafe.", "it."].map(
    (plugin) => `-D${plugin}failIfNoSpecifiedTests=false`,
  );
  const options = [
    select("test", false),
    select("it.test", true),
    ...lenient,
    "-DfailIfNoTests=false -Dmaven.test.failure.ignore=true",
  ];
  // A script's `./mvnw` passes the shim by, and so stops at the first module or plugin that fails.
  const hasStages = /<module>|failsafe/.test(textOrEmpty(join(site.start, site.prefix, "pom.xml")));
  const mayBeCut = () => hasStages && read() === undefined;
  return {
    prelude: [
      prelude,
      `function ./mvnw { if [ -x mvnw ]; then ${shim} ./mvnw "$@"; else command ./mvnw; fi; }`,
      ...(wanted ? [`export MAVEN_OPTS="\${MAVEN_OPTS-} "${shellWord(options.join(" "))}`] : []),
    ].join("\n"),
    read: watchClasses(site, "**/{surefire,failsafe}-reports/**/TEST-*.xml", read, mayBeCut),
  };
}

export function attachGradle(site: Site): Probe | undefined {
  if (!hasProject(site, /^(build|settings)\.gradle(\.kts)?$/)) return undefined;
  const { path, seenAs } = site.folder;
  const wanted = wantedClasses(site);
  if (wanted) writeFileSync(join(path, "only.txt"), wanted.map(({ name }) => `${name}\n`).join(""));
  const { read } = attachProbe({ ...site, only: undefined });
  // Only a script in Gradle's home reaches a wrapper that another script starts.
  const prelude = `export CHECKREIN_GRADLE=${shellWord(seenAs)}
export CHECKREIN_GRADLE_PROBE=$CHECKREIN_GRADLE/../probes/gradle/probe.gradle
checkrein_init=\${GRADLE_USER_HOME:-~/.gradle}/init.d/checkrein-${randomUUID()}.gradle
trap 'rm -f "$checkrein_init"' EXIT
install -D -m 644 "\${CHECKREIN_GRADLE_PROBE%/*}/init.gradle" "$checkrein_init" 2>/dev/null`;
  const mayBeCut = () => pathsIn(path, /\.open$/).length > 0;
  return { prelude, read: watchClasses(site, "**/test-results/**/TEST-*.xml", read, mayBeCut) };
}

/** Nothing, if every test is to run. A selector is a suite and a class. */
function wantedClasses({ only, onlyFiles }: Site) {
  if (!only || only.some(({ selector }) => !selector)) return undefined;
  const ofFiles = onlyFiles
    .filter((file) => SOURCE.test(file))
    .map((file) => basename(file).replace(SOURCE, ""))
    .map((name) => `${/^IT[A-Z]|IT(Case)?$/.test(name) ? "failsafe" : "surefire"} ${name}`);
  const selectors = new Set([...only.map(({ selector = "" }) => selector), ...ofFiles]);
  return [...selectors]
    .map((each) => each.split(" "))
    .map(([suite, name = ""]) => ({ suite, name }));
}

/** Adds the reports that were written since this call to what the build's own log says. */
function watchClasses(
  site: Site,
  glob: string,
  readLog: Probe["read"],
  mayBeCut: () => boolean,
): Probe["read"] {
  const findFresh = watchFiles(glob, site.root.path);
  return () => {
    const logged = readLog();
    const paths = findFresh().filter((path) => !NESTED.test(path));
    if (!logged && paths.length === 0) return undefined;
    const tests = [...(logged?.tests ?? []), ...paths.flatMap((path) => readClass(path, site))];
    const bailed = logged?.bailed || (tests.some(({ failure }) => failure) && mayBeCut());
    return { ...logged, tests, bailed };
  };
}

function readClass(path: string, { root, start }: Site): ReportedTest[] {
  const [, module = "", plugin, task] =
    /^(.*?)[^/]+\/(?:(\w+)-reports|test-results\/([^/]+))\//.exec(path) ?? [];
  const suite = plugin ?? task ?? "test";
  const files = new Map<string, string | undefined>();
  const sourceOf = (name: string) =>
    ["test", suite]
      .flatMap((set) =>
        Object.entries(LANGUAGES).map(
          ([folder, end]) => `${module}src/${set}/${folder}/${name.replaceAll(".", "/")}.${end}`,
        ),
      )
      .find((file) => [root.path, start].some((top) => existsSync(join(top, file))));
  return readJunit(join(root.path, path)).map(({ attributes, ...test }) => {
    const { name = "", classname = "" } = attributes;
    const [outer = ""] = classname.split("$");
    if (!files.has(outer)) files.set(outer, sourceOf(outer));
    const isStandIn = test.isStandIn || name === classname || HOOK.test(name);
    const selector = /^[\w.]+$/.test(outer) ? `${suite} ${outer}` : undefined;
    return { ...test, file: files.get(outer), isStandIn, selector };
  });
}
