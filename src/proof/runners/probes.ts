/** Our side of the files in `probes/`, which run inside a test runner and log what it reports. */
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { installedFile } from "../../process/install.js";
import { pathsIn } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { formatCount, shellWord } from "../../util/text.js";
import { hasSteadyName } from "./identity.js";
import type { Probe, ReportedTest, RunnerReport, Site } from "./runner.js";
import { readWritten } from "./written.js";

const MAX_TESTS = 500_000;
/** The limit on one process's failure texts. Nobody reads more, and they would fill the memory. */
const MAX_MESSAGES = 100;
/** A script may set NODE_OPTIONS or PYTHONPATH anew, so a shim puts the probes back. */
const SHIMMED = ["bun", "node", "python", "python3", "pytest", "coverage", "uv", "poetry"];
const SEVERITY = ["skipped", "passed", "failed"] as const;

/** A process opens its log as its runner starts, adds a line for each test, and then an end mark. */
const LOG_LINE = z.lazy(() =>
  z.union([
    z.object({
      file: z.optional(z.string()),
      name: z.string(),
      status: z.enum(SEVERITY),
      isStandIn: z.optional(z.boolean()),
      failure: z.optional(
        z.object({ kind: z.enum(["assertion", "error", "load"]), message: z.string() }),
      ),
      failedParts: z.optional(z.array(z.string())),
      isOnlyCompiled: z.optional(z.boolean()),
      wasRetried: z.optional(z.boolean()),
      selector: z.optional(z.string()),
    }),
    z.object({ mark: z.enum(["end", "bailed", "blocked", "wroteSnapshots"]) }),
    z.object({ subject: z.string() }),
  ]),
);

/** The rows share one copy of the probes, beside their own folders. Gives the prelude. */
export function installProbes({ folder }: Site): string {
  const copy = join(dirname(folder.path), "probes");
  if (!existsSync(copy)) {
    copyFolder(installedFile("probes"), copy);
    const shim = readFileSync(join(copy, "shim.sh"));
    for (const program of SHIMMED) {
      mkdirSync(join(copy, "bin", program), { recursive: true });
      writeFileSync(join(copy, "bin", program, program), shim, { mode: 0o755 });
    }
  }
  const seenAs = shellWord(join(dirname(folder.seenAs), "probes"));
  return `checkrein_probes=${seenAs}; . "$checkrein_probes/prelude.sh"`;
}

/** `cpSync` would look at every folder above the copy, and at each file several times. */
function copyFolder(from: string, to: string): void {
  mkdirSync(to);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const copy = entry.isDirectory() ? copyFolder : copyFileSync;
    copy(join(from, entry.name), join(to, entry.name));
  }
}

/** For each wanted file, as the commands see it, the wanted tests' selectors, or null for all. */
export function wantedFiles({ only = [], onlyFiles, root }: Site): Map<string, string[] | null> {
  const files = new Map<string, string[] | null>(
    onlyFiles.map((it) => [join(root.seenAs, it), null]),
  );
  for (const test of only) {
    const file = join(root.seenAs, test.file ?? "");
    const selectors = files.has(file) ? files.get(file) : [];
    const isSelectable = !test.isStandIn && test.selector !== "" && hasSteadyName(test);
    selectors?.push(test.selector ?? test.name);
    files.set(file, selectors && isSelectable ? selectors : null);
  }
  return files;
}

export function attachProbe(site: Site): Probe {
  const { runner, folder, only } = site;
  // A root hook or an error between tests has no file, and so only a whole run shows it again.
  const needsAll = only?.some(({ file }) => file === undefined);
  if (only && !needsAll) {
    const wanted = JSON.stringify(Object.fromEntries(wantedFiles(site)));
    writeFileSync(join(folder.path, "only.json"), wanted);
  }
  return {
    prelude: installProbes(site),
    read: () => joinReports(pathsIn(folder.path, /\.ndjson$/), (log) => readLog(log, runner)),
  };
}

/** A test that several processes ran, as under tox, is one test with the worst of its outcomes. */
export function joinReports(logs: string[], read: (log: string) => RunnerReport) {
  if (logs.length === 0) return undefined;
  const all: Omit<RunnerReport, "tests"> = {};
  const tests = new Map<string, ReportedTest>();
  const rank = (test?: ReportedTest): number => (test ? SEVERITY.indexOf(test.status) : -1);
  for (const log of logs.sort()) {
    const report = read(log);
    const twins = new Map<string, number>();
    for (const test of report.tests) {
      const name = `${test.file}\0${test.name}`;
      twins.set(name, (twins.get(name) ?? 0) + 1);
      const key = `${name}\0${twins.get(name)}`;
      if (rank(test) > rank(tests.get(key))) tests.set(key, test);
    }
    if (tests.size > MAX_TESTS) throw new Error(`there are over ${formatCount(MAX_TESTS)}`);
    all.problem ??= report.problem;
    all.bailed ||= report.bailed;
    all.blocked ||= report.blocked;
    all.wroteSnapshots ||= report.wroteSnapshots;
  }
  return { ...all, tests: [...tests.values()] };
}

function readLog(log: string, runner: string): RunnerReport {
  const bytes = readWritten(log);
  const report: RunnerReport = { tests: [] };
  let [hasEnded, subject, failures] = [false, "its tests", 0];
  // A process that was killed may leave half a line.
  for (let at = 0, end = bytes.indexOf(10); end >= 0; at = end + 1, end = bytes.indexOf(10, at)) {
    const json: unknown = orUndefined(() => JSON.parse(bytes.toString("utf8", at, end)));
    const line = LOG_LINE.safeParse(json).data;
    if (!line) throw new Error("a line is no test result");
    if ("subject" in line) subject = line.subject;
    else if ("mark" in line) {
      if (line.mark !== "end") report[line.mark] = true;
      hasEnded = true;
    } else {
      if (line.failure && ++failures > MAX_MESSAGES) line.failure.message = "";
      report.tests.push(line);
    }
  }
  if (hasEnded) return report;
  // Some probes log only at the end. Their draft has the tests that ran before a crash or a hang.
  const draft = `${log}.draft`;
  if (report.tests.length === 0 && existsSync(draft)) return readLog(draft, runner);
  return { ...report, problem: `${runner} exited before the end of ${subject}` };
}
