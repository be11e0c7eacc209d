/** Has Maven go on after a failed test, and learns from its log what its reports do not say. */

import { stripVTControlCharacters } from "node:util";
import { textOrEmpty } from "../../../util/disk.js";
import type { Call, Plan } from "./run.js";
import { standIn } from "./run.js";

const NOT_COMPILED =
  /Failed to execute goal \S+:(?:test-?)?compile .*? on project (\S+):.*(?:\n\[ERROR\] \S.*)*/gi;
const TESTS_FAILED = /^(\[ERROR\] )?(Please refer to|See) .* for the individual test results/m;
const STOPPED =
  /\. SKIPPED$|VM terminated|timeout .*in the fork|Failed to execute goal (?!\S+:(test-?)?compile )/im;
/** Other plugins, such as those for npm and Scala, obey Surefire's switch and word a failure their own way. */
const MAY_HAVE_FAILED =
  /^\[(ERROR|WARNING)\] .*(failures\b(?!:)|builds? failed|timeout|terminated)|TESTS? FAILED|ABORTED/m;
const IGNORES_FAILURES = /(testFailureIgnore|failure\.ignore)(>true|=true|\s)/;
/** With these, the exit code ignores failures already, or the log cannot be read. */
const LEAVE_ALONE = /^(-fn|--fail-never|-l|--log-file)(=|$)|failure\.ignore/;

export function planMaven({ args, only }: Call): Plan {
  const settings = ["pom.xml", ".mvn/maven.config"].map((file) => textOrEmpty(file)).join("\n");
  const stops =
    !only && !IGNORES_FAILURES.test(settings) && !args.some((it) => LEAVE_ALONE.test(it));
  const isQuiet = args.includes("-q") || args.includes("--quiet");
  let log = "";
  return {
    args: stops ? ["-Dmaven.test.failure.ignore=true", ...args] : args,
    onLine(line) {
      if (/ERROR|WARNING|FAILED|ABORTED|SKIPPED|test results/.test(line))
        log += `${stripVTControlCharacters(line)}\n`;
      return `${line}\n`;
    },
    mayHideFailure: () => stops && !TESTS_FAILED.test(log) && MAY_HAVE_FAILED.test(log),
    report() {
      const errors = [...log.matchAll(NOT_COMPILED)];
      const tests = errors.map(([message, name = ""]) => standIn(name, "load", message));
      // A quiet log does not say which modules were left out.
      const bailed = STOPPED.test(log) || (isQuiet && tests.length > 0);
      const hasFailed = TESTS_FAILED.test(log);
      const isTold = tests.length > 0 || hasFailed || /\. SKIPPED$/m.test(log);
      return isTold ? { tests, bailed, hasFailed: hasFailed && stops } : undefined;
    },
  };
}
