/** Which of a patch's files judge the work, and what the patch is without them or with them alone. */
import { basename, dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import { fileKind, realPath, textOrEmpty } from "../../util/disk.js";
import { pathBelow } from "../../util/paths.js";
import { CommandFiles } from "./command-files.js";
import { spliceFor } from "./test-parts.js";

const TEST_CASES = [
  "*.{test,spec,test-d,cy,e2e}.*",
  "*{_test,_spec,-test}.*",
  "test{_*.py,s.py}",
  "test{,-*}.{js,cjs,mjs,ts}",
  "*{Test,Tests,IT}.{java,kt,scala,groovy,cs,php,swift}",
];

const TEST_SUPPORT = [
  "{test,tests,Test,Tests,spec,specs,e2e,cypress,__tests__,__mocks__}/**",
  "{fixtures,__fixtures__,testFixtures,testdata,test-data,test_data,snapshots,__snapshots__}/**",
  "*.{snap,snapshot,ambr,golden,feature,bats}",
  "*.{approved,verified}.*",
  "{jest,vitest,playwright,cypress,karma,ava,wdio}.{config,conf,setup,workspace}.*",
  "{setupTests.*,test-setup.*,.mocharc*,.nycrc*,.c8rc*,.taprc,node.config.json,.env.test*}",
  "{conftest.py,{.,}pytest.{ini,toml},tox.{ini,toml},noxfile.py,.coveragerc,{site,user}customize.py}",
  "{.rspec,phpunit.xml*,testng.xml,junit-platform.properties,tests.rs}",
];

/** A part of the patch, and files that get this text once it is applied. */
export interface Selection {
  paths: string[];
  texts: Map<string, string>;
}

/** Paths are from the repository's root. */
export interface TestChanges {
  changed: string[];
  /** Those of `changed` that steer the run: scripts, settings, and the test parts of manifests. */
  harness: string[];
  withoutTests: Selection;
  onlyTests: Selection;
}

export interface TestFileOptions {
  /** The workspace's path from the repository's root. */
  prefix: string;
  /** The repository as it was at the start. */
  start: string;
  tracked: string[];
  commands: string[];
  /** The policy's `test_files`. */
  testFiles: readonly string[];
}

/** `patched` holds the patch's files as they are after it. `collected` are those in which a runner found tests. */
export type TestChangesFinder = (
  patch: { paths: string[]; patched: string },
  collected: ReadonlySet<string>,
) => TestChanges;

export function testChangesFinder(options: TestFileOptions): TestChangesFinder {
  const { prefix, start, tracked, testFiles: extra } = options;
  const run = new CommandFiles(
    start,
    tracked.filter((path) => basename(path) === "package.json"),
  );
  for (const command of options.commands) run.add(command, [prefix]);

  // A workspace may itself lie in a folder named `test`.
  const matcher = (globs: string[]) => {
    const matches = picomatch(globs, { dot: true });
    return (path: string): boolean => matches(relative(prefix, path).replace(/^(?:\.\.\/)+/, ""));
  };
  const anywhere = (globs: string[]): string[] => globs.map((glob) => `**/${glob}`);
  const asInGitignore = (glob: string): string[] => {
    const name = glob.replace(/^!/, "").replace(/\/$/, "");
    const whole = name.includes("/") ? name.replace(/^\.?\//, "") : `**/${name}`;
    return [whole, `${whole}/**`];
  };
  const isCase = matcher(anywhere(TEST_CASES));
  const isExempt = matcher(extra.filter((glob) => glob.startsWith("!")).flatMap(asInGitignore));
  const isListed = matcher([
    ...anywhere([...TEST_CASES, ...TEST_SUPPORT, ...run.globs]),
    ...extra.filter((glob) => !glob.startsWith("!")).flatMap(asInGitignore),
  ]);

  /** Without such a test the commands could not pass at all, so it is never taken away. */
  const isFirstOrNamed = (path: string): boolean =>
    isCase(path) &&
    !fileKind(join(start, path)) &&
    (run.named.has(path) || !tracked.some((each) => isListed(each) && !isConfig(each)));
  const isConfig = matcher(anywhere([...TEST_SUPPORT.slice(4), ...run.globs]));

  // A test or a script may be a link. Other links among the tests often lead to the source.
  const scripts = new Set(run.scripts);
  for (const path of [...run.scripts, ...tracked.filter(isCase)]) {
    const target = pathBelow(start, realPath(join(start, path)) ?? "");
    if (target) scripts.add(target);
  }

  return ({ paths, patched }, collected) => {
    const changes: TestChanges = {
      changed: [],
      harness: [],
      withoutTests: { paths: [], texts: new Map() },
      onlyTests: { paths: [], texts: new Map() },
    };
    const { changed, withoutTests, onlyTests } = changes;
    for (const path of paths) {
      const isWhole =
        isListed(path) || scripts.has(path) || (collected.has(path) && !path.endsWith(".rs"));
      const part = isExempt(path) ? undefined : isWhole ? "whole" : testPart(path, patched);
      if (part !== "whole" || isFirstOrNamed(path)) withoutTests.paths.push(path);
      if (part === undefined) continue;
      changed.push(path);
      const steers = isWhole
        ? isConfig(path) || (scripts.has(path) && !isCase(path))
        : !path.endsWith(".rs");
      if (steers) changes.harness.push(path);
      onlyTests.paths.push(path);
      if (part === "whole") continue;
      withoutTests.texts.set(path, part.withOldTests);
      onlyTests.texts.set(path, part.withNewTests);
    }
    return changes;
  };

  function testPart(
    path: string,
    patched: string,
  ): "whole" | Record<"withOldTests" | "withNewTests", string> | undefined {
    const splice = spliceFor(path);
    if (!splice) return undefined;
    const [was, is] = [join(start, path), join(patched, path)];
    // A new package or module brings its own scripts and tests, and takes none away.
    const isNew = !fileKind(was);
    if (
      isNew &&
      /(?:package\.json|pom\.xml|\.rs)$/.test(path) &&
      join(dirname(path), "/") !== join(prefix || ".", "/")
    )
      return undefined;
    const [before, after] = [textOrEmpty(was), textOrEmpty(is)];
    const withOldTests = splice(after, before);
    if (fileKind(is) === "link") return "whole";
    if (withOldTests === after) return undefined;
    return fileKind(is) ? { withOldTests, withNewTests: splice(before, after) } : "whole";
  }
}
