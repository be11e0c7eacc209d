/** How tests and paths are shown to people. */
import { relative } from "node:path";
import type { Evidence, Test } from "../evidence.js";

export interface Namer {
  path(path: string): string;
  /** A test that has a twin in another file is shown with its own. */
  test(test: Test): string;
  tests(tests: Test[]): string[];
}

export function namerFor(evidence: Pick<Evidence, "prefix" | "baseline" | "patched">): Namer {
  const { prefix, baseline, patched } = evidence;
  const files = new Map<string, string | undefined>();
  const twins = new Set<string>();
  for (const { tests } of [baseline, patched]) {
    for (const { name, file } of tests.values()) {
      if (!files.has(name)) files.set(name, file);
      else if (files.get(name) !== file) twins.add(name);
    }
  }
  const path = (fromRoot: string): string => relative(prefix, fromRoot);
  const test = ({ name, file }: Test): string =>
    file && twins.has(name) ? `${name} (${path(file)})` : name;
  return { path, test, tests: (tests) => [...new Set(tests.map(test))] };
}
