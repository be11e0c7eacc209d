/** `--test-report`: JUnit XML that a command writes, for a runner that is not in the table. */

import { join, normalize, resolve } from "node:path";
import { messageOf } from "../../protocol/ending.js";
import { isFile } from "../../util/disk.js";
import { isCode } from "../source/syntax.js";
import type { JunitCase } from "./junit.js";
import { readJunit } from "./junit.js";
import type { ReportedTest } from "./runner.js";
import { watchFiles } from "./written.js";

export const NAMED_REPORT = "test report";

/** Call it before the command. Its result reads the reports that were written since. */
export function watchReports(glob: string, folder: string) {
  const written = watchFiles(glob, folder);
  return (): { tests: JunitCase[]; problem?: string } | undefined => {
    const tests: JunitCase[][] = [];
    for (const path of written()) {
      try {
        tests.push(readJunit(resolve(folder, path)));
      } catch (error) {
        const problem = `The test report ${path} cannot be read: ${messageOf(error)}`;
        return { tests: [], problem };
      }
    }
    return tests.length > 0 ? { tests: tests.flat() } : undefined;
  };
}

/** A case with no `file` may be named by its path. A suite is often named by the source that it tests. */
export function fileNamedBy({ name }: JunitCase, folder: string): string | undefined {
  const isSource = (path: string) => isCode(path) && /^(?:src|lib|app|bin)\/|^[^/]*$/.test(path);
  return name
    .split(" > ")
    .map((part) => normalize(part.replace(/[\s:].*/s, "")))
    .findLast((path) => /[./]/.test(path) && !isSource(path) && isFile(join(folder, path)));
}

/** The cases that tell more than the known runners did. A report spells names in its own way. */
export function notAmong(known: readonly ReportedTest[], cases: JunitCase[]): JunitCase[] {
  if (known.length === 0) return cases;
  const letters = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, "");
  const namesOf = (tests: readonly ReportedTest[]) =>
    new Set(tests.flatMap(({ name }) => [name, name.split(" > ").at(-1) ?? ""].map(letters)));
  const failed = known.filter(({ failure }) => failure);
  const [names, failedNames] = [namesOf(known), namesOf(failed)];
  const count = (tests: readonly ReportedTest[]) => tests.filter((it) => !it.isStandIn).length;
  const isSameRun = count(known) === count(cases);
  return cases.filter(({ attributes, failure, isStandIn }) => {
    const name = letters(attributes.name ?? "");
    if (!failure) return !(isSameRun || isStandIn || names.has(name));
    const isOwnTest = !isStandIn && !isSameRun && !failed.some((test) => test.isStandIn);
    return failed.length === 0 || (isOwnTest && !failedNames.has(name));
  });
}
