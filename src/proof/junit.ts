/** Reads the JUnit XML of a test run. Every test runner has its own dialect. */
import { SaxesParser } from "saxes";

const MAX_DEPTH = 100;
/** Runners copy colour codes and other bytes that XML forbids from a test's output. */
const FORBIDDEN = /[^\t\n\r -\ufffd]|&#(?:x0*1?[\da-f]|0*(?:[12]?\d|3[01]));/gi;
const FILE_NAME = /^\S.*\.[cm]?[jt]sx?$/;

export interface TestCase {
  name: string;
  status: "passed" | "failed" | "skipped";
  /** It stands for a file, a class or a package in which the runner saw no test. */
  isPlaceholder: boolean;
}

/** Throws, with the cause, for what is no whole report. */
export function parseJunit(xml: string): TestCase[] {
  const parser = new SaxesParser();
  const tests: TestCase[] = [];
  const suites: string[] = [];
  let current: TestCase | undefined;
  let depth = 0;
  parser.on("opentag", ({ name: tag, attributes }) => {
    if (depth === 0 && !/^testsuites?$/.test(tag)) throw new Error(`its root is <${tag}>`);
    if (++depth > MAX_DEPTH) throw new Error(`it nests more than ${MAX_DEPTH} levels deep`);
    if (tag === "testsuite") suites.push(attributes.name ?? "");
    else if (tag === "testcase") {
      current = testCase(suites, attributes);
      tests.push(current);
    } else if (current && tag === "skipped") current.status = "skipped";
    // A test that is marked "to do" may fail, and is listed as skipped too.
    else if (current?.status === "passed" && /^(failure|error)$/.test(tag)) {
      current.status = "failed";
    }
  });
  parser.on("closetag", ({ name: tag }) => {
    depth--;
    if (tag === "testsuite") suites.pop();
    if (tag === "testcase") current = undefined;
  });
  parser.write(xml.trimStart().replace(FORBIDDEN, " ")).close();
  return tests;
}

function testCase(suites: string[], attributes: Record<string, string>): TestCase {
  const { name = "", classname = "", status = "" } = attributes;
  // node:test calls every class "test", and escapes quotes twice.
  const isNode = classname === "test";
  const own = isNode || classname === "" ? suites : [classname];
  const path = [...new Set([...own, name])].filter(Boolean).join(" > ");
  return {
    name: isNode ? path.replaceAll("&quot;", '"') : path,
    status: /^(notrun|disabled)$/.test(status) ? "skipped" : "passed",
    isPlaceholder:
      /^(|TestMain|initializationError)$/.test(name) ||
      (classname === "" && suites.at(-1) === "pytest") ||
      (isNode
        ? suites.length === 0 && FILE_NAME.test(name)
        : name === classname && /\.\w+$/.test(name) && !name.includes(" ")),
  };
}
