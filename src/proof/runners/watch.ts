/** Learns each test's outcome from whichever runner a command starts. */
import { mkdirSync, mkdtempSync } from "node:fs";
import { basename, join } from "node:path";
import type { SharedPath, Site, TestCase, TestRun } from "./runner.js";
import { RUNNERS } from "./table.js";

export interface WatchOptions extends Omit<Site, "folder"> {
  /** The commands' temporary folder. */
  tmp: SharedPath;
}

export interface TestWatch {
  /** Shell code that goes before the command. */
  prelude: string;
  read(): Promise<TestRun>;
}

/** One watch serves one command. */
export function watchTests({ tmp, only, ...place }: WatchOptions): TestWatch {
  mkdirSync(tmp.path, { recursive: true });
  const own = basename(mkdtempSync(join(tmp.path, "probes-")));
  const probes = RUNNERS.map(({ name, attach }, index) => {
    const below = join(own, String(index));
    const folder = { path: join(tmp.path, below), seenAs: join(tmp.seenAs, below) };
    mkdirSync(folder.path);
    const wanted = only?.filter(({ runner }) => runner === name);
    return { name, probe: attach({ ...place, folder, only: wanted }) };
  });
  return {
    prelude: probes.flatMap(({ probe }) => probe.prelude ?? []).join("\n"),
    async read() {
      const run: TestRun = { tests: [], runners: [] };
      for (const { name: runner, probe } of probes) {
        const report = await probe.read();
        if (!report) continue;
        const tests = report.tests.map(
          (test): TestCase => ({ ...test, runner, id: [runner, test.file, test.name].join("\0") }),
        );
        run.tests = run.tests.concat(tests);
        run.runners.push(runner);
        if (report.problem) run.problem ??= report.problem;
        if (report.ranAll) run.ranAll = true;
      }
      return run;
    },
  };
}
