/** What the parts of the shim share. They run among the commands, in their sandbox. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { clip, headOf } from "../../../util/text.js";
import { MAX_MESSAGE, type ReportedTest, type RunnerReport } from "../runner.js";

const LAST_OUTPUT_MS = 500;

/** What the row tells its shim. */
export interface Order {
  /** The repository's root. */
  root: string;
  /** The selectors of the tests to run, and the files to run whole. */
  only?: { selectors: string[]; files: string[] };
}

export interface Call extends Order {
  program: string;
  args: string[];
  folder: string;
}

/** How to run one call, so that its tests can be counted. */
export interface Plan {
  args: string[];
  env?: Record<string, string>;
  /** Takes a line of stdout, and gives what to print in its place. */
  onLine(line: string): string;
  report(stderr: string): Report | undefined;
  /** Only the call as it was written can tell whether an exit 0 is true. */
  mayHideFailure?(): boolean;
  /** The call gives tests that failed in an earlier one another try. */
  isRerun?: boolean;
}

export interface Report extends Omit<RunnerReport, "problem"> {
  /** The package, binary or test that exited with 0 before its end. */
  cutShort?: string;
  /** The call would have exited 1, had the plan not let it go on. */
  hasFailed?: boolean;
}

export function ask(program: string, args: string[]): string {
  return spawnSync(program, args, { encoding: "utf8", maxBuffer: 2 ** 28 }).stdout ?? "";
}

type FailureKind = NonNullable<ReportedTest["failure"]>["kind"];

export function failed(
  kind: FailureKind,
  message: string,
): Pick<ReportedTest, "status" | "failure"> {
  return { status: "failed", failure: { kind, message: headOf(message.trim(), MAX_MESSAGE) } };
}

/** Stands for a crate, package or module whose tests did not run to their end. */
export function standIn(name: string, kind: FailureKind, message: string): ReportedTest {
  return { name, isStandIn: true, ...failed(kind, message) };
}

export async function run(program: string, { args, env, onLine }: Omit<Plan, "report">) {
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ["inherit", "pipe", "pipe"],
  });
  for (const name of ["SIGINT", "SIGTERM", "SIGQUIT"] as const)
    process.on(name, () => child.kill(name));
  let stderr = "";
  const lines = createInterface({ input: child.stdout, crlfDelay: Infinity });
  lines.on("line", (line) => process.stdout.write(onLine(line)));
  // As in `go test | head`: the runner meets the closed pipe itself.
  process.stdout.on("error", () => child.stdout.destroy());
  child.stderr.on("data", (chunk: Buffer) => {
    process.stderr.write(chunk);
    stderr = clip(stderr + chunk, 2 ** 20);
  });
  const closed = once(child, "close");
  await once(child, "exit");
  // A server that a test left behind holds the pipes open.
  await Promise.race([closed, setTimeout(LAST_OUTPUT_MS, undefined, { ref: false })]);
  for (const stream of child.stdio) stream?.destroy();
  return { code: child.exitCode, signal: child.signalCode, stderr };
}
