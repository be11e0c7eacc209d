/** Bun takes no probe, so `probes/bun.sh` has it write a JUnit report. */

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathsIn } from "../../util/disk.js";
import { escapeRegExp } from "../../util/text.js";
import { readJunit } from "./junit.js";
import { installProbes, joinReports, wantedFiles } from "./probes.js";
import type { Probe, ReportedTest, RunnerReport, Site } from "./runner.js";
import { readWritten } from "./written.js";

export function attachBun(site: Site): Probe {
  const { folder, only } = site;
  const wanted = only && wantedFiles(site);
  if (wanted) {
    writeFileSync(join(folder.path, "files"), [...wanted.keys(), ""].join("\n"));
    const lists = [...wanted.values()];
    const names = lists.flatMap((list) => list ?? []).map((name) => name.split(" > ").at(-1) ?? "");
    const pattern = `(${names.map(escapeRegExp).join("|")})$`;
    if (!lists.includes(null)) writeFileSync(join(folder.path, "pattern"), pattern);
  }
  const isShown = ({ file = "", name, status }: ReportedTest): boolean => {
    const names = wanted?.get(file);
    return !wanted || status !== "skipped" || names === null || names?.includes(name) === true;
  };
  return {
    prelude: installProbes(site),
    read: () => joinReports(pathsIn(folder.path, /\.run$/), (run) => readRun(run, isShown)),
  };
}

function readRun(run: string, isShown: (test: ReportedTest) => boolean): RunnerReport {
  const [folder = "", ...marks] = String(readWritten(run)).split("\n");
  const xml = run.replace(/run$/, "xml");
  if (!existsSync(xml)) {
    const problem = "Bun exited before the end of its tests";
    return marks.includes("none") ? { tests: [] } : { tests: [], problem };
  }
  const cases = readJunit(xml);
  const tests = cases.map(
    ({ suites: [file = "", ...suites], attributes, ...test }): ReportedTest => {
      const { name = "" } = attributes;
      const isLoad = name === "(unhandled error)";
      return {
        ...test,
        file: join(folder, file),
        name: isLoad ? file : [...suites, name].join(" > "),
        isStandIn: isLoad || name === "(unnamed)",
        failure: test.failure && { ...test.failure, ...(isLoad && { kind: "load" }) },
      };
    },
  );
  return { tests: tests.filter(isShown) };
}
