/** Learns each test's outcome from whichever runner a command starts. */

import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../../protocol/ending.js";
import { realPath } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { escapeRegExp, headOf } from "../../util/text.js";
import { identify } from "./identity.js";
import { fileNamedBy, NAMED_REPORT, notAmong, watchReports } from "./named-report.js";
import { attachProbe } from "./probes.js";
import {
  MAX_MESSAGE,
  type ReportedTest,
  type RunnerReport,
  type SharedPath,
  type Site,
  type TestRun,
} from "./runner.js";
import { RUNNERS } from "./table.js";
import { readWritten } from "./written.js";

export interface WatchOptions extends Pick<Site, "root" | "start" | "prefix"> {
  /** The commands' temporary folder. */
  tmp: SharedPath;
  /** With either of these two, no other tests are wanted. */
  only?: Site["only"];
  onlyFiles?: Site["onlyFiles"];
  /** A glob, from the workspace, of the JUnit XML that the command may write. */
  testReport?: string;
}

/** One watch serves one command. Its `prelude` is shell code that goes before the command. */
export function watchTests({ tmp, testReport, ...options }: WatchOptions) {
  const { start, prefix, onlyFiles = [] } = options;
  const only = options.only ?? (options.onlyFiles && []);
  const root = { ...options.root, path: realPath(options.root.path) ?? options.root.path };
  mkdirSync(tmp.path, { recursive: true });
  // With a dot, it outlives a script's `rm -rf "$TMPDIR"/*`.
  const own = realpathSync(mkdtempSync(join(tmp.path, ".probes-")));
  const probes = RUNNERS.map(({ name: runner, attach = attachProbe }) => {
    const below = runner.toLowerCase().replace(/\W/g, "-");
    const folder = { path: join(own, below), seenAs: join(tmp.seenAs, basename(own), below) };
    mkdirSync(folder.path);
    const wanted = only?.filter((test) => test.runner === runner);
    return { runner, ...attach({ runner, root, start, prefix, folder, only: wanted, onlyFiles }) };
  });
  const readNamed = testReport ? watchReports(testReport, resolve(root.path, prefix)) : undefined;

  const portable = portablePaths(root, tmp);

  return {
    prelude: [...new Set(probes.flatMap(({ prelude }) => prelude ?? []))].join("\n"),
    read(): TestRun {
      const run: TestRun = { tests: [], runners: [] };
      const add = (
        runner: string,
        { tests, problem, bailed, blocked, wroteSnapshots }: RunnerReport,
      ): void => {
        const tidied = tests.map((test) => tidy(test, portable));
        run.tests = run.tests.concat(identify(runner, tidied, start, root.path));
        run.runners.push(runner);
        if (problem) run.problem ??= portable(problem);
        if (bailed) run.bailed = true;
        if (blocked) run.blocked = true;
        if (wroteSnapshots) run.wroteSnapshots = true;
      };
      for (const { runner, read } of probes) {
        try {
          const report = read?.();
          if (report) add(runner, report);
        } catch (error) {
          const problem = `The results of ${runner} cannot be read: ${messageOf(error)}`;
          add(runner, { tests: [], problem });
        }
      }
      const missed = orUndefined(() => String(readWritten(join(own, "thresholds"))).match(/.+/g));
      if (missed) run.missedThresholds = missed.map(portable);
      const named = readNamed?.();
      if (named) {
        run.hasReport = true;
        const tests = notAmong(run.tests, named.tests).map((test) => {
          const file = test.file ?? fileNamedBy(test, join(start, prefix));
          return { ...test, file: file && resolve(root.seenAs, prefix, file) };
        });
        if (tests.length > 0 || named.problem || run.runners.length === 0) {
          add(NAMED_REPORT, { ...named, tests });
        }
      }
      return run;
    },
  };
}

/** The copy and its temporary folder may lie elsewhere in each trial. */
function portablePaths(root: SharedPath, tmp: SharedPath): (text: string) => string {
  const path = ({ seenAs }: SharedPath) =>
    new RegExp(`(?:file://|(?<![\\w.]))${escapeRegExp(seenAs)}(/|(?![\\w.-]))`, "g");
  const [inRoot, inTmp] = [path(root), path(tmp)];
  return (text) => text.replace(inRoot, (_, slash) => (slash ? "" : ".")).replace(inTmp, "/tmp$1");
}

/** Leaves out each field that says nothing, since there may be very many tests. */
function tidy(test: ReportedTest, portable: (text: string) => string): ReportedTest {
  const { file, name, status, isStandIn, failure, wasRetried, selector = name } = test;
  const tidied: ReportedTest = { file: file && portable(file), name: portable(name), status };
  if (isStandIn) tidied.isStandIn = true;
  if (test.failedParts) tidied.failedParts = test.failedParts.map(portable);
  if (test.isOnlyCompiled) tidied.isOnlyCompiled = true;
  if (wasRetried) tidied.wasRetried = true;
  if (portable(selector) !== selector) tidied.selector = "";
  else if (test.selector !== undefined) tidied.selector = selector;
  if (failure) {
    const message = portable(stripVTControlCharacters(failure.message));
    tidied.failure = { kind: failure.kind, message: headOf(message, MAX_MESSAGE) };
  }
  return tidied;
}
