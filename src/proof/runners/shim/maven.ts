/** Learns from Maven's log what its reports do not say: a module that did not compile, or was left out. */

import { stripVTControlCharacters } from "node:util";
import type { Call, Plan } from "./run.js";
import { standIn } from "./run.js";

const NOT_COMPILED =
  /Failed to execute goal \S+:(?:test-?)?compile .*? on project (\S+):.*(?:\n\[ERROR\] \S.*)*/gi;

export function planMaven({ args }: Call): Plan {
  let log = "";
  return {
    args,
    onLine(line) {
      if (/ERROR|SKIPPED/.test(line)) log += `${stripVTControlCharacters(line)}\n`;
      return `${line}\n`;
    },
    report() {
      const errors = [...log.matchAll(NOT_COMPILED)];
      const tests = errors.map(([message, name = ""]) => standIn(name, "load", message));
      const bailed = /\. SKIPPED$|VM terminated/m.test(log);
      return tests.length > 0 || bailed ? { tests, bailed } : undefined;
    },
  };
}
