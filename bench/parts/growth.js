import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { say } from "../../test/support/fake-api/steps.js";
import { AGENT, meanRound, measured, OURS, runJob } from "../agents.js";
import { interleaved, median, shown, withSpread } from "../figures.js";
import { echoCalls, editJob, readJob, times } from "../jobs.js";
import { fewRuns, MEMORY_LIMIT_MB, settings } from "../settings.js";
import { emptyFolder, POLICY } from "../workspace.js";

const MOST_GROWTH = 1.5;

export const turns = () =>
  growth("turns", 100, prepareTurns, [
    { name: "A turn, ms", of: (run) => run.roundMs, free: true },
    { name: "Only sending its request, ms", of: (run) => run.sendingMs, free: true },
    { name: "A turn without that, ms", of: (run) => run.roundMs - run.sendingMs },
  ]);

export const files = () =>
  growth("files", 5000, prepareFiles, [
    { name: "Start to exit, ms", of: (run) => run.ms, free: true },
    { name: "For each file, µs", of: (run, count) => (run.ms * 1000) / count },
    { name: "A round with `echo`, ms", of: lastRounds },
  ]);

export const rules = () =>
  growth("rules", 50, prepareRules, [
    { name: "Start to exit, ms", of: (run) => run.ms, free: true },
    { name: "For each rule, ms", of: (run, count) => run.ms / count },
    { name: "A round with `echo`, ms", of: lastRounds, free: true },
  ]);

export const logs = () =>
  growth("logs for `agent report`", 20, prepareLogs, [
    { name: "Start to exit, ms", of: (run) => run.ms, free: true },
    { name: "For each log, ms", of: (run, count) => run.ms / count },
  ]);

/** `prepare(count)` gives the function that measures one run. A `free` figure has no limit. */
async function growth(units, usual, prepare, figures) {
  const counts = [usual, usual * 10];
  const measures = [await prepare(counts[0]), await prepare(counts[1])];
  const runs = await interleaved(fewRuns, ...measures);
  const row = (name, of, limit, holds) => {
    const [small, large] = runs.map((each, size) => each.map((run) => of(run, counts[size])));
    const ratio = median(large) / median(small);
    const cells = [name, withSpread(small), withSpread(large), ratio.toFixed(2), limit];
    return { cells, holds: holds?.(ratio, Math.max(...small, ...large)) };
  };
  const grewLittle = (ratio) => ratio <= MOST_GROWTH;
  return {
    title: `Growth with ${units}, ${fewRuns} runs each`,
    columns: ["", ...counts.map(shown), "Ratio", "At most"],
    rows: [
      ...figures.map(({ name, of, free }) =>
        free ? row(name, of, "") : row(name, of, MOST_GROWTH, grewLittle),
      ),
      row(
        "Peak memory, MB",
        (run) => run.mb,
        `${MEMORY_LIMIT_MB} MB`,
        (_, mb) => mb < MEMORY_LIMIT_MB,
      ),
    ],
  };
}

function prepareTurns(count) {
  const job = readJob(count - 1);
  return async () => {
    const run = await runJob(OURS, job, { flags: ["--max-turns", String(count * 2)] });
    const api = await startFakeApi(() => say("Yes"), { strict: false });
    const sizes = run.requests.map((request) => request.bytes);
    await measured([process.execPath, join(settings.root, "bench/sender.js"), api.url, ...sizes]);
    await api.close();
    return { ...run, sendingMs: meanRound(api.received) };
  };
}

function prepareFiles(count) {
  const file = (i) => [`src/${i % 50}/${i % 500}/${i}.js`, `export const value = ${i};\n`];
  const job = editJob(Object.fromEntries(times(count, file)));
  job.calls.push(["Grep", { pattern: "value = 4321;" }, "4321.js"], ...echoCalls(10));
  return () => runJob(OURS, job);
}

function prepareRules(count) {
  const each = (make) => times(count / 5, (i) => `  - ${make(i)}\n`).join("");
  const allows = [
    each((i) => `write: packages/p${i}/src/**`),
    each((i) => `run: npm run task-${i}`),
    each((i) => `run: make target-${i}`),
  ];
  const denies = [
    each((i) => `read: config/key-${i}.pem`),
    each((i) => `run: deploy-${i} --force`),
  ];
  const job = editJob({ "ci.yaml": `${POLICY}${allows.join("")}deny:\n${denies.join("")}` });
  job.calls.push(...echoCalls(10));
  return () => runJob(OURS, job);
}

async function prepareLogs(count) {
  const { stdout } = await runJob(OURS, readJob(60));
  const cwd = emptyFolder();
  const names = times(count, (i) => `job-${i}.ndjson`);
  for (const name of names) writeFileSync(join(cwd, name), stdout);
  return async () => {
    const run = await measured([...AGENT, "report", ...names, "--format", "junit"], { cwd });
    for (const name of names) assert(run.stdout.includes(name), `${name} is not in the report`);
    return run;
  };
}

/** The first `echo` is left out: it may wait for the sandbox to be set up. */
function lastRounds(run) {
  return meanRound(run.requests.slice(-10));
}
