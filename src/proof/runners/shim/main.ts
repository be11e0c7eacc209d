/** `shim.cjs RUNNER NODE_OPTIONS PROGRAM ARGS...` runs a test runner, and leaves a log beside itself. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { pathsIn } from "../../../util/disk.js";
import type { ReportedTest } from "../runner.js";
import { planCargo } from "./cargo.js";
import { planGo } from "./go.js";
import { planMaven } from "./maven.js";
import { type Call, type Order, type Plan, type Report, run } from "./run.js";

/** No plan: the call runs no tests, or they cannot be counted. "skip": it has no wanted test. */
type Planner = (call: Call) => Plan | "skip" | undefined;
const PLANNERS: Record<string, Planner> = { go: planGo, cargo: planCargo, mvn: planMaven };

async function main(self = "", runner = "", nodeOptions = "", program = "", ...args: string[]) {
  if (nodeOptions) process.env.NODE_OPTIONS = nodeOptions;
  const folder = dirname(self);
  const order: Order = JSON.parse(readFileSync(join(folder, "order.json"), "utf8"));
  const plan = PLANNERS[runner]?.({ ...order, program, args, folder });
  if (plan === "skip") return;
  const log = join(folder, `${Date.now()}-${process.pid}.ndjson`);
  if (plan) writeFileSync(log, "");
  const asItIs = { args, onLine: (line: string) => `${line}\n` };
  const planned = await run(program, plan ?? asItIs);
  const isInDoubt = planned.code === 0 && plan?.mayHideFailure?.();
  const { code, signal, stderr } = isInDoubt ? await run(program, asItIs) : planned;
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  const report = plan?.report(stderr);
  if (report?.hasFailed) process.exitCode ||= 1;
  if (report && plan?.isRerun) forgetFailures(folder, report.tests);
  if (report) writeFileSync(log, logOf(report));
  else rmSync(log, { force: true });
}

/** In the format of the probes' logs. */
function logOf({ tests, bailed, cutShort }: Report): string {
  const end = cutShort ? { subject: cutShort } : { mark: bailed ? "bailed" : "end" };
  return [...tests, end].map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Takes the failures of the tests that have now passed out of the earlier logs. */
function forgetFailures(folder: string, tests: ReportedTest[]): void {
  const passed = new Map(
    tests.flatMap((test) => (test.status === "passed" ? [[test.name, test]] : [])),
  );
  for (const log of pathsIn(folder, /\.ndjson$/)) {
    const kept = readFileSync(log, "utf8").replace(/.*"status":"failed".*\n/g, (line) => {
      const test = passed.get(JSON.parse(line).name);
      if (test) test.wasRetried = true;
      return test ? "" : line;
    });
    writeFileSync(log, kept);
  }
}

void main(...process.argv.slice(1));
