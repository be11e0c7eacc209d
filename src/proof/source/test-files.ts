/** Which of a patch's files judge the work, and what the patch is without them or with them alone. */
import { basename, dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import { fileKind, pathsIn, realPath, textOrEmpty } from "../../util/disk.js";
import { pathBelow } from "../../util/paths.js";
import { RUNNERS } from "../runners/table.js";
import { CommandFiles, type Project } from "./command-files.js";
import { declarationsIn, testOnlyItems } from "./declarations.js";
import { languageOf, normalized, Source, withBlank } from "./syntax.js";
import { type Splice, spliceFor, spliceInPage, spliceInSource } from "./test-parts.js";

const TEST_CASES = [
  "*.{test,spec,test-d,cy,e2e}.*",
  "*{_test,_unittest,_spec,-test}.*",
  "test{_*.{py,rb,c,cc,cpp},s.py}",
  "test{,-*}.{js,cjs,mjs,ts}",
  "*{Test,Tests,IT}.{java,kt,scala,groovy,cs,php,swift}",
];

const TEST_DATA = [
  "{test,tests,Test,Tests,spec,specs,e2e,cypress,__tests__,__mocks__}/**",
  "{fixtures,__fixtures__,testFixtures,testdata,test-data,test_data,snapshots,__snapshots__}/**",
  "*.{snap,snapshot,ambr,golden,feature,bats}",
  "*.{approved,verified}.*",
  "*.*Test{,s}/**",
  "tests.rs",
];

const TEST_SETTINGS = [
  ...RUNNERS.flatMap(({ configFiles = [] }) => configFiles),
  "{playwright,cypress,karma,ava,wdio}.{config,conf,setup,workspace}.*",
  "{test-setup.*,.nycrc*,.c8rc*,.taprc,.env.test*,noxfile.py,.coveragerc,{site,user}customize.py}",
  "{.rspec,phpunit.xml*,testng.xml,junit-platform.properties}",
  "{*.runsettings,xunit.runner.json,{,*.}testconfig.json}",
];

/** What only a test file has, whatever pattern the project finds it by. */
const TEST_IMPORT =
  /^(?:import|from) (?:pytest|unittest|django\.test|(?:static )?org\.(?:junit|testng))\b|["'](?:node:test|bun:test|vitest|@jest\/globals|chai)["']|^(?:describe|it|test)\(["'`]|^#include.*(?:gtest|catch2?|doctest)\b/m;

const PYTEST_SETTINGS = /(?:^|\/)(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$/;
const PYTHON_FILES = /^python_files\s*=(.*(?:\r?\n[ \t].*)*)/m;

/** A part of the patch, and files that get this text once it is applied. */
export interface Selection {
  paths: string[];
  texts: Map<string, string>;
}

export interface TestFileOptions extends Project {
  commands: string[];
  /** The policy's `test_files`. */
  testFiles: readonly string[];
}

export type TestChangesFinder = ReturnType<typeof testChangesFinder>;

/** Paths are from the repository's root. */
export function testChangesFinder(options: TestFileOptions) {
  const { prefix, start, tracked, testFiles: extra } = options;
  const run = new CommandFiles(options, options.commands);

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
  const isSetting = matcher(anywhere([...TEST_SETTINGS, ...run.globs]));
  const isExempt = matcher(extra.filter((glob) => glob.startsWith("!")).flatMap(asInGitignore));
  const isListed = matcher([
    ...anywhere([...TEST_CASES, ...TEST_DATA]),
    ...extra.filter((glob) => !glob.startsWith("!")).flatMap(asInGitignore),
  ]);
  const configured = tracked
    .filter((path) => PYTEST_SETTINGS.test(path))
    .map((path) => PYTHON_FILES.exec(textOrEmpty(join(start, path)))?.[1] ?? "")
    .flatMap((value) => value.match(/[\w*/.-]+\.py/g) ?? []);
  const usual = RUNNERS.flatMap(({ testFiles }) => testFiles);
  const patterns = [...usual, ...run.patterns, ...configured];
  // A project that collects every file keeps its tests beside its code.
  const isCollectable = matcher(anywhere(patterns.filter((glob) => glob !== "*.py")));
  const hadTests = tracked.some((path) => isListed(path) && !isSetting(path));

  // A test or a script may be a link. Other links among the tests often lead to the source.
  const scripts = new Set(run.scripts);
  for (const path of [...run.scripts, ...tracked.filter(isCase)]) {
    const target = pathBelow(start, realPath(join(start, path)) ?? "");
    if (target) scripts.add(target);
  }
  const isLooped = picomatch([...run.scripts].filter((path) => path.includes("*")));
  const isOtherPackage = (path: string): boolean =>
    /(?:(?:package|composer)\.json|pom\.xml|CMakeLists\.txt)$/.test(path) &&
    join(dirname(path), "/") !== join(prefix || ".", "/");

  let pages: string[] | undefined;
  const isRustPage = (path: string): boolean => {
    pages ??= tracked.filter((it) => it.endsWith(".rs")).flatMap((it) => pagesOf(start, it));
    return pages.includes(path);
  };

  /** `patched` holds the patch's files as they are after it. In `collected`, a runner found tests. */
  return ({ paths, patched }: { paths: string[]; patched: string }, collected: Set<string>) => {
    const changed: string[] = [];
    /** The files of `changed` that steer the run: scripts, settings, and the test parts of manifests. */
    const harness: string[] = [];
    const withoutTests: Selection = { paths: [], texts: new Map() };
    const onlyTests: Selection = { paths: [], texts: new Map() };
    const [wasTestModule, isTestModule] = [rustTestModules(start), rustTestModules(patched)];

    for (const path of paths) {
      const [was, is] = [join(start, path), join(patched, path)];
      const isNew = !fileKind(was);
      const isScript = scripts.has(path) || isLooped(path);
      const isModule = () => wasTestModule(path) || (isNew && isTestModule(path));
      const isWhole = isListed(path) || isSetting(path) || isScript || isModule();
      const manifest = spliceFor(path);
      const testPart = () => {
        if (isWhole) return "whole";
        // A new package brings its own scripts, and takes none away.
        if (isNew && isOtherPackage(path)) return undefined;
        const how = manifest ?? testsIn(path, textOrEmpty(isNew ? is : was), collected.has(path));
        return typeof how === "function" ? partOf(how, was, is) : how;
      };
      const part = isExempt(path) ? undefined : testPart();

      // Without such a test the commands could not pass at all, so it is never taken away.
      const isNeeded = isNew && isCase(path) && (run.named.has(path) || !hadTests);
      if (part !== "whole" || isNeeded) withoutTests.paths.push(path);
      if (part === undefined) continue;
      changed.push(path);
      onlyTests.paths.push(path);
      const steers = isSetting(path) ? !differsOnlyInFixtures(was, is) : manifest && !isWhole;
      if (steers || (isScript && !isCase(path) && !collected.has(path))) harness.push(path);
      if (part === "whole") continue;
      withoutTests.texts.set(path, part.withOldTests);
      onlyTests.texts.set(path, part.withNewTests);
    }
    return { changed, harness, withoutTests, onlyTests };
  };

  /** For a file that its path does not give away: whether it is all tests, or has some beside its code. */
  function testsIn(path: string, text: string, isCollected: boolean): "whole" | Splice | undefined {
    const language = languageOf(path);
    if (language === "rust" || (language === "js" && text.includes("import.meta.vitest")))
      return spliceInSource(language);
    if (!language && isRustPage(path)) return spliceInPage;
    const isNamed = isCollectable(path) || (isCollected && run.named.has(path));
    const isTestCode = TEST_IMPORT.test(text);
    if (!isCollected && !isNamed && !isTestCode) return undefined;
    const hasTests = declarationsIn(new Source(language, normalized(text))).tests.length > 0;
    if (language === "python") {
      if (hasTests && (isNamed || /^class .*TestCase\)/m.test(text))) return "whole";
      return isCollected || (hasTests && isTestCode) ? spliceInSource(language) : undefined;
    }
    if (!hasTests) return isCollected ? "whole" : undefined;
    const offersCode = /^(?:export |module\.exports)|\bdoctest\.h/m.test(text);
    return language && offersCode && !isNamed ? spliceInSource(language) : "whole";
  }
}

function partOf(splice: Splice, was: string, is: string) {
  const [before, after] = [textOrEmpty(was), textOrEmpty(is)];
  const withOldTests = splice(after, before);
  if (fileKind(is) === "link") return "whole";
  if (withOldTests === after) return undefined;
  return fileKind(is) ? { withOldTests, withNewTests: splice(before, after) } : "whole";
}

/** A fixture acts only on the tests that ask for it, while a hook can turn any failure into a pass. */
function differsOnlyInFixtures(was: string, is: string): boolean {
  const [before, after] = [was, is].map((file) => {
    const source = new Source("python", normalized(textOrEmpty(file)));
    const fixtures = declarationsIn(source).helpers.filter(({ start, end }) => {
      const text = source.code.slice(start, end);
      return /^@[\w.]*fixture/.test(text) && !/\bautouse\b|\bpytest_/.test(text);
    });
    return withBlank(source.plain, fixtures).replace(/^(?:import|from) .*|\s+/gm, "");
  });
  return basename(is) === "conftest.py" && before === after;
}

/** The files that a Rust source takes its docs from, and so its doc tests. */
function pagesOf(root: string, path: string): string[] {
  const included = /\bdoc\s*=\s*include_str!\s*\(\s*(concat!.*MANIFEST_DIR"\),\s*)?"([^"]+)"/g;
  const crate = path.replace(/(?<=^|\/)src\/.*/, "");
  return Array.from(textOrEmpty(join(root, path)).matchAll(included), ([, isInCrate, page = ""]) =>
    join(isInCrate ? crate || "." : dirname(path), page),
  );
}

/** Tells whether a file below `root` is, or lies in, a module that `#[cfg(test)] mod name;` declares. */
function rustTestModules(root: string): (path: string) => boolean {
  const [modules, read] = [new Set<string>(), new Set<string>()];
  const readFolder = (folder: string): void => {
    for (const file of read.has(folder) ? [] : pathsIn(join(root, folder), /\.rs$/)) {
      const text = normalized(textOrEmpty(file));
      if (!text.includes("cfg(")) continue;
      const stem = basename(file, ".rs");
      if (/^#!\[cfg\(test\)\]/m.test(text)) modules.add(join(folder, stem));
      for (const { name, start, end } of testOnlyItems(new Source("rust", text))) {
        const [, module] = /\bmod (\w+)$/.exec(name) ?? [];
        const [, path] = /#\[path *= *"([^"]+?)(?:\/mod)?\.rs"/.exec(text.slice(start, end)) ?? [];
        const parent = /^(?:mod|lib|main)$/.test(stem) ? "" : stem;
        if (module) modules.add(join(folder, path ?? join(parent, module)));
      }
    }
    read.add(folder);
  };
  return (path) => {
    if (!path.endsWith(".rs")) return false;
    const parts = path.slice(0, -".rs".length).split("/");
    return parts.some((_, depth) => {
      readFolder(join(...parts.slice(0, depth)));
      return modules.has(join(...parts.slice(0, depth + 1)));
    });
  };
}
