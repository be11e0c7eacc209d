/** What `--test-report` says of one try, and of two side by side. */
import { lstatSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { messageOf } from "../protocol/ending.js";
import { realPath, textOrEmpty } from "../util/disk.js";
import { decodeText, listOf } from "../util/text.js";
import { parseJunit, type TestCase } from "./junit.js";

const MAX_MIB = 64;

export interface TestReport {
  tests: TestCase[];
  /** Why the report cannot be believed, if it cannot. */
  problem?: string;
}

/** Each file that the glob finds by no link, with what tells whether it is written again. */
export function findReports(glob: string, workspace: string): Map<string, string> {
  const ignore = ["**/.git/**", ...(glob.includes("node_modules") ? [] : ["**/node_modules/**"])];
  const found = globSync(glob, { cwd: workspace, dot: true, followSymbolicLinks: false, ignore });
  return new Map(
    found
      .filter((path) => realPath(join(workspace, path)) === join(workspace, path))
      .sort()
      .map((path) => {
        const { ino, ctimeMs } = lstatSync(join(workspace, path));
        return [path, `${ino} ${ctimeMs}`];
      }),
  );
}

/** Reads the files that are not `stale`. `shownAs` is the workspace's path as the commands saw it. */
export function readReports(
  glob: string,
  { workspace, stale, shownAs, start }: ReportPlaces,
): TestReport {
  const fresh = [...findReports(glob, workspace)].filter(
    ([path, mark]) => stale.get(path) !== mark,
  );
  if (fresh.length === 0) {
    return { tests: [], problem: `The commands wrote no test report that matches ${glob}` };
  }
  let tests: TestCase[] = [];
  for (const [path] of fresh) {
    try {
      tests = tests.concat(readReport(join(workspace, path)));
    } catch (error) {
      return { tests: [], problem: `The test report ${path} cannot be read: ${messageOf(error)}` };
    }
  }
  return {
    tests: tests.map((test) => {
      const name = test.name.replaceAll(`${shownAs}/`, "");
      return { ...test, name, isPlaceholder: test.isPlaceholder && !isPlainScript(start, name) };
    }),
  };
}

interface ReportPlaces {
  workspace: string;
  stale: Map<string, string>;
  shownAs: string;
  /** The workspace as it was at the start. */
  start: string;
}

function readReport(file: string): TestCase[] {
  const stats = lstatSync(file);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > MAX_MIB * 2 ** 20) {
    throw new Error(`it is over ${MAX_MIB} MiB. Have the runner leave the tests' output out`);
  }
  return parseJunit(decodeText(readFileSync(file)));
}

/** To `node --test`, a script of bare assertions is one test. A file that declares tests is not. */
function isPlainScript(start: string, name: string): boolean {
  const source = textOrEmpty(resolve(start, name));
  return source !== "" && !/node:test|\b(?:test|it|describe)\b[.(]/.test(source);
}

export function testsThatRan({ tests }: TestReport): string[] {
  return tests
    .filter(({ status, isPlaceholder }) => status !== "skipped" && !isPlaceholder)
    .map(({ name }) => name);
}

export function failedTests({ tests }: TestReport): string[] {
  return [...new Set(tests.filter(({ status }) => status === "failed").map(({ name }) => name))];
}

/** Why this is not a report in which a test ran and none failed. */
export function faultOf(report: TestReport): string | undefined {
  if (report.problem) return report.problem;
  const failed = failedTests(report);
  if (failed.length > 0) return `The test report has failures: ${listOf(failed)}`;
  return testsThatRan(report).length === 0 ? "No test ran, says the test report" : undefined;
}

/** Names are counted, since two tests may share one. */
export function lostTests(before: TestReport, after: TestReport): string[] {
  const left = new Map<string, number>();
  const count = (names: string[], step: number): void => {
    for (const name of names) left.set(name, (left.get(name) ?? 0) + step);
  };
  count(testsThatRan(before), 1);
  count(testsThatRan(after), -1);
  return [...left].filter(([, missing]) => missing > 0).map(([name]) => name);
}

export function fixedTests(before: TestReport, after: TestReport): string[] {
  const [ran, failing] = [new Set(testsThatRan(after)), new Set(failedTests(after))];
  return failedTests(before).filter((name) => ran.has(name) && !failing.has(name));
}
