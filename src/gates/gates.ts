import { ConfigError } from "../protocol/ending.js";
import type { Severity, Warn } from "../protocol/events.js";
import type { JsonObject } from "../protocol/messages.js";
import type { StopCheck } from "../protocol/stop-check.js";
import type { CallObserver, Tool } from "../protocol/tool.js";
import { type Report, reportTool } from "../tools/report.js";
import type { Gate } from "./gate.js";
import { failingFindings, findingsGate, outcomeGate, reportGate, schemaGate } from "./reported.js";
import { callGate, changesGate, verifyGate, type WorkOptions } from "./work.js";

export interface GateOptions extends WorkOptions {
  verify: string[];
  requireChanges: boolean;
  requireCalls: string[];
  requireReport: boolean;
  /** The schema's file. */
  outputSchema?: string | undefined;
  failOn?: Severity | undefined;
  maxRepairs: number;
  inGit: boolean;
  /** The run is in plan mode, and no message can come that would end it. */
  staysInPlan?: boolean;
  /** Findings' paths are made relative to it. By default the current folder. */
  workspace?: string;
  provesCall(pattern: string, name: string, input: JsonObject): boolean;
  offersCall(pattern: string): boolean;
  warn: Warn;
}

export interface Gates {
  checks: StopCheck[];
  observer: CallObserver;
  reportTool: Tool;
  /** For the system prompt; empty without gates. */
  instructions: string;
  /** The report that counts. Its `output` is null unless it satisfies the schema. */
  report(): Report | undefined;
  /** A follow-up began: an earlier pass no longer counts, and bad news stands until replaced. */
  reset(): void;
}

const CHANGE_NOTHING = new Set(["Read", "Grep", "Glob", "Skill", "Remember", "Report"]);

export async function createGates(options: GateOptions): Promise<Gates> {
  refuseUnworkable(options);
  // Not refused: that the one call was denied is the very verdict that this gate is asked for.
  for (const pattern of options.requireCalls.filter((call) => !options.offersCall(call))) {
    const message = `--require-call '${pattern}' will fail: the policy never allows it. Add an allow rule for it.`;
    options.warn("call_not_allowed", message);
  }
  const { outputSchema, failOn, workspace = process.cwd() } = options;
  const schema =
    outputSchema === undefined
      ? undefined
      : await (await import("./output-schema.js")).loadOutputSchema(outputSchema);

  const awaitedCalls = new Set(options.requireCalls);
  let latest: { report: Report; judged: boolean; outdated: boolean } | undefined;
  // A pass speaks only for the work before it. A failure stands until another report replaces it.
  const report = () =>
    latest?.outdated && latest.report.outcome === "pass" ? undefined : latest?.report;
  // No gate sends such a report back, or the next one could pass by leaving the bad news out.
  const failsTheRun = (given: Report | undefined) =>
    given !== undefined && (given.outcome === "fail" || failingFindings(given, failOn).length > 0);

  const gates = [
    ...options.verify.map((command) => verifyGate(command, options)),
    options.requireChanges && changesGate(options),
    ...options.requireCalls.map((pattern) => callGate(pattern, () => !awaitedCalls.has(pattern))),
    needsReport(options) && reportGate(report, () => latest !== undefined),
    schema && schemaGate(report, schema),
    failOn && findingsGate(report, failOn),
    outcomeGate(report),
  ].filter((gate): gate is Gate => Boolean(gate));

  const repairs = { left: options.maxRepairs };
  return {
    checks: gates.map(({ name, check }) => ({
      name,
      repairs,
      async check(context) {
        if (latest) latest.judged = true;
        const verdict = await check(context);
        const lost = verdict?.passed === false && failsTheRun(report());
        return lost ? { ...verdict, repair: undefined } : verdict;
      },
    })),
    observer: {
      after({ name, input }, { isError }) {
        if (latest?.judged && !CHANGE_NOTHING.has(name)) latest.outdated = true;
        for (const pattern of isError ? [] : awaitedCalls) {
          if (options.provesCall(pattern, name, input)) awaitedCalls.delete(pattern);
        }
        return undefined;
      },
    },
    reportTool: reportTool({
      workspace,
      outputParameter: schema?.parameter,
      onReport(given) {
        const whole = latest && !latest.judged ? joined(latest.report, given) : given;
        latest = { report: whole, judged: false, outdated: false };
      },
    }),
    instructions: instructionsFor(options),
    report() {
      const given = report();
      const output = schema ? schema.judge(given?.output).value : given?.output;
      return given && { ...given, output: output ?? null };
    },
    reset() {
      latest = latest && failsTheRun(latest.report) ? { ...latest, judged: true } : undefined;
    },
  };
}

/** Calls in one reply are parts of one report, so the last must not hide the others. */
function joined(first: Report, second: Report): Report {
  const findings = [...first.findings, ...second.findings];
  return {
    outcome: first.outcome === "fail" ? "fail" : second.outcome,
    summary: [...new Set([first.summary, second.summary])].join("\n\n").trim(),
    findings: [...new Map(findings.map((it) => [JSON.stringify(it), it])).values()],
    output: second.output === undefined ? first.output : second.output,
  };
}

function needsReport({ requireReport, outputSchema, failOn }: GateOptions): boolean {
  return requireReport || outputSchema !== undefined || failOn !== undefined;
}

function refuseUnworkable({ verify, requireChanges, requireCalls, ...options }: GateOptions): void {
  const refuse = (message: string) => {
    throw new ConfigError("usage", message);
  };
  if (verify.some((command) => /^\s*(#.*(\n\s*|$))*$/.test(command))) {
    refuse("--verify is empty, so it could never fail. Give it a command, such as 'npm test'.");
  }
  if (requireChanges && !options.inGit) {
    refuse("--require-changes needs a git repository. Check the project out with git.");
  }
  if (requireChanges && options.staysInPlan) {
    refuse("--require-changes cannot pass under --plan. Add --follow-up '/plan off' and a task.");
  }
  for (const pattern of requireCalls) {
    if (pattern.trim() === "") refuse("--require-call is empty. Name a command or a tool.");
  }
}

/** The threshold of `--fail-on` is left out, so that it cannot sway the severities. */
function instructionsFor(options: GateOptions): string {
  const demands = [
    ...options.verify.map((command) => `\`${command}\` exits 0 (it is run for you when you stop)`),
    options.requireChanges && "a file has changed",
    ...options.requireCalls.map((pattern) => `a call of \`${pattern}\` has succeeded`),
    needsReport(options) && "you end by calling Report",
    options.outputSchema !== undefined && "the report's output satisfies its schema",
    options.failOn && "each problem that you found is in the report's findings",
  ].filter(Boolean);
  return demands.length === 0 ? "" : ["The run passes only if:", ...demands].join("\n- ");
}
