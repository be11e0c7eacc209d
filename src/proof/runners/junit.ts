/** Reads the JUnit XML of a test run. Every test runner has its own dialect. */

import { SaxesParser } from "saxes";
import { decodeText, headOf } from "../../util/text.js";
import { MAX_MESSAGE, type ReportedTest } from "./runner.js";
import { readWritten } from "./written.js";

const MAX_DEPTH = 100;
/** Runners copy colour codes and other bytes that XML forbids from a test's output. */
const FORBIDDEN = /[^\t\n\r -\ufffd]|&#(?:x0*1?[\da-f]|0*(?:[12]?\d|3[01]));/gi;
const SCRIPT = /^\S.*\.[cm]?[jt]sx?$/;
const ASSERTION = /assert|expect|comparison|^\w*fail/i;

type Attributes = Record<string, string>;

export interface JunitCase extends ReportedTest {
  /** As the report has them, for a row that names its tests in its own way. */
  attributes: Attributes;
  suites: string[];
}

/**
 * Throws, with the cause, for what is no whole report. A test that is listed again is a twin, so that
 * no failure hides behind another. Only pytest, whose names are unique, has run it again.
 */
export function readJunit(file: string): JunitCase[] {
  const xml = decodeText(readWritten(file));
  const parser = new SaxesParser();
  const tests: JunitCase[] = [];
  const latest = new Map<string, JunitCase>();
  let suites: string[] = [];
  let current: JunitCase | undefined;
  let details: string | undefined;
  let isTodo = false;
  let depth = 0;
  parser.on("opentag", ({ name: tag, attributes }) => {
    if (depth === 0 && !/^testsuites?$/.test(tag)) throw new Error(`its root is <${tag}>`);
    if (++depth > MAX_DEPTH) throw new Error(`it nests more than ${MAX_DEPTH} levels deep`);
    if (tag === "testsuite") suites = [...suites, attributes.name ?? ""];
    if (tag === "testcase") [current, isTodo] = [testCase(suites, attributes), false];
    if (!current || current.failure) return;
    if (/^flaky(Failure|Error)$/.test(tag)) current.wasRetried = true;
    if (tag === "skipped") [current.status, isTodo] = ["skipped", attributes.type === "todo"];
    // A test that is marked "to do" may fail.
    if (/^(failure|error)$/.test(tag) && !isTodo) {
      current.status = "failed";
      const { message = "" } = attributes;
      current.failure = { kind: kindOf(tag, attributes, current), message };
      details = "";
    }
  });
  const onText = (text: string): void => {
    if (details !== undefined) details += headOf(text, MAX_MESSAGE);
  };
  parser.on("text", onText);
  parser.on("cdata", onText);
  parser.on("closetag", ({ name: tag }) => {
    depth--;
    if (tag === "testsuite") suites = suites.slice(0, -1);
    if (current?.failure && details !== undefined) {
      const { message } = current.failure;
      const whole = details.includes(message) ? details : `${message}\n${details}`;
      current.failure.message = headOf(whole.trim(), MAX_MESSAGE);
      details = undefined;
    }
    if (tag !== "testcase" || !current) return;
    const key = `${current.file}\0${current.name}`;
    const earlier = latest.get(key);
    if (earlier && suites[0] === "pytest") {
      Object.assign(earlier, rerun(earlier, current));
    } else {
      latest.set(key, current);
      tests.push(current);
    }
    current = undefined;
  });
  parser.write(xml.trimStart().replace(FORBIDDEN, " ")).close();
  return tests;
}

function rerun(earlier: JunitCase, { status, failure }: JunitCase): Partial<JunitCase> {
  if (status === "passed") return { status, failure, wasRetried: true };
  return earlier.failure ? {} : { status, failure };
}

function kindOf(tag: string, { type, message = "" }: Attributes, test: JunitCase) {
  if (test.isStandIn) return "load";
  const isThrown = /^[\w.]*(Error|Exception)\b/.exec(type ?? message)?.[0];
  return tag === "error" || (isThrown && !ASSERTION.test(isThrown)) ? "error" : "assertion";
}

function testCase(suites: string[], attributes: Attributes): JunitCase {
  const { name = "", classname = "", status = "", file } = attributes;
  // node:test calls every class "test", and escapes quotes twice.
  const isNode = classname === "test";
  const own = isNode || classname === "" ? suites : [classname];
  const path = [...new Set([...own, name])].filter(Boolean).join(" > ");
  return {
    file,
    name: isNode ? path.replaceAll("&quot;", '"') : path,
    status: /^(notrun|disabled)$/.test(status) ? "skipped" : "passed",
    isStandIn:
      /^(|TestMain|initializationError)$|"(before|after) (each|all)" hook/.test(name) ||
      (classname === "" && suites.at(-1) === "pytest") ||
      ((isNode ? suites.length === 0 : name === classname) && SCRIPT.test(name)),
    attributes,
    suites,
  };
}
