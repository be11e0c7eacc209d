/** CTest keeps a log of its last run, also under `make test`, which starts it by its whole path. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { groupBy } from "../../../util/group-by.js";
import { escapeRegExp, shellWord, tailOf } from "../../../util/text.js";
import type { Probe } from "../runner.js";
import { MAX_MESSAGE, type ReportedTest, type RunnerReport, type Site } from "../runner.js";
import { readWritten, watchFiles } from "../written.js";
import { hasProject, shimProgram } from "./attach.js";

const SOURCE = /\.(c|cc|cpp|cxx|h|hpp|cmake)$|CMakeLists\.txt$/;
const ENTRY =
  /^(\d+)\/(\d+) Test: (.*)\nCommand: (.*)\n([\s\S]*?)<end of output>\nTest time =.*\n-+\n(Test Fail)?/gm;
const GOOGLE_TEST = /\[ RUN {6}\] (\S+)\n([\s\S]*?)(?:\[ +(OK|FAILED|SKIPPED) +\] \1|(?![\s\S]))/g;
/** The shim's mark that CTest does not stop at a failure. A preset or `make test` can still make it. */
const GOES_ON = "goes-on";
const ONE_CASE = "--gtest_filter=";
const MAX_PATTERN = 20_000;

export function attachCtest(site: Site): Probe | undefined {
  if (!hasProject(site, /^CMakeLists\.txt$/)) return undefined;
  const findFresh = watchFiles("**/Testing/Temporary/LastTest*.log", site.root.path);
  const wanted = wantedNames(site);
  const pattern = `^(${wanted?.map(escapeRegExp).join("|")})$`;
  const filter = wanted && pattern.length < MAX_PATTERN ? `-R ${shellWord(pattern)}` : "";
  const script = `for word; do shift; [ "$word" = --stop-on-failure ] || set -- "$@" "$word"; done
grep -qs 'stopOnFailure" *: *true' CMake*Presets.json || : >${shellWord(join(site.folder.seenAs, GOES_ON))}
exec "$real" "$@" ${filter}`;
  const mayStop = () => !existsSync(join(site.folder.path, GOES_ON));
  return {
    prelude: shimProgram(site.folder, "ctest", wanted?.length === 0 ? "exit 0" : script),
    read: () => readBuilds(findFresh(), site.root.path, mayStop()),
  };
}

/** CTest knows no test's file, so only a whole run holds all the tests of one. */
function wantedNames({ only, onlyFiles }: Site): string[] | undefined {
  if (!only || onlyFiles.some((file) => SOURCE.test(file))) return undefined;
  return [...new Set(only.map(({ selector = "" }) => selector))];
}

function readBuilds(fresh: string[], root: string, mayStop: boolean): RunnerReport | undefined {
  const read = (path: string) =>
    fresh.includes(path) ? String(readWritten(join(root, path))) : "";
  const logs = fresh.filter((path) => path.endsWith("/LastTest.log"));
  const buildOf = (log: string) => log.slice(0, log.lastIndexOf("Testing/Temporary/"));
  const report: RunnerReport = { tests: [] };
  for (const log of logs) {
    // A test may run CTest on a project of its own, in a folder of the build.
    if (logs.some((other) => other !== log && log.startsWith(buildOf(other)))) continue;
    // The log says "Passed" of a test that was skipped or not found too.
    const listed = (name: string) =>
      new Set(read(join(dirname(log), name)).match(/(?<=^\d+:).*/gm));
    const [failed, skipped] = [listed("LastTestsFailed.log"), listed("LastTestsDisabled.log")];
    // With --repeat, a test has an entry for each try.
    const entries = groupBy([...read(log).matchAll(ENTRY)], ([, index]) => index);
    for (const tries of entries.values()) {
      const [, , total, name = "", command = "", rest = ""] = tries.at(-1) ?? [];
      if (mayStop && failed.size > 0 && entries.size < Number(total)) report.bailed = true;
      const output = stripVTControlCharacters(rest.slice(rest.indexOf("-\n") + 2));
      const status = failed.has(name) ? "failed" : skipped.has(name) ? "skipped" : "passed";
      const isGoogleTest = command.includes(ONE_CASE) || output.includes("[==========] Running");
      const whole = testOf(name, status, output, command === '""');
      if (status === "passed" && tries.length > 1 && tries[0]?.[6]) whole.wasRetried = true;
      if (!isGoogleTest || status === "skipped") report.tests.push(whole);
      else if (status === "passed" && !/^\[=+\] \d+ tests? from .* ran\./m.test(output)) {
        report.problem = `GoogleTest exited before the end of ${name}`;
      } else report.tests.push(...googleTests(whole, output, command.includes(ONE_CASE)));
    }
  }
  return report.tests.length > 0 || report.problem ? report : undefined;
}

function testOf(name: string, status: ReportedTest["status"], output: string, isMissing = false) {
  const kind = isMissing ? "load" : /: Failure$|assert/im.test(output) ? "assertion" : "error";
  const message = isMissing ? "Its program was not found" : tailOf(output, MAX_MESSAGE);
  const test: ReportedTest = { name, selector: name, status };
  if (status === "failed") test.failure = { kind, message };
  return test;
}

/** CTest goes by the exit code alone. GoogleTest's output says how each of its cases ended. */
function googleTests(whole: ReportedTest, output: string, isFiltered: boolean): ReportedTest[] {
  const { selector, wasRetried } = whole;
  const cases = Array.from(output.matchAll(GOOGLE_TEST), ([, name, text = "", verdict]) => {
    // A failure that CTest lets pass, as with WILL_FAIL, proves nothing either way.
    const isExcused = verdict === "SKIPPED" || whole.status === "passed";
    const status = verdict === "OK" ? "passed" : isExcused ? "skipped" : "failed";
    return { ...testOf(`${whole.name} > ${name}`, status, text), selector, wasRetried };
  });
  // With --gtest_brief, a case that passes prints nothing.
  if (cases.length === 0 && !whole.failure) return output.includes("] 0 tests from") ? [] : [whole];
  if (isFiltered && cases.length <= 1)
    return whole.failure ? [whole] : cases.map((test) => ({ ...test, name: whole.name }));
  const isUnexplained = whole.failure && !cases.some(({ failure }) => failure);
  return isUnexplained ? [...cases, { ...whole, isStandIn: true }] : cases;
}
