import { ConfigError, type Ending } from "../protocol/ending.js";
import type { StopCheck, StopContext, StopVerdict } from "../protocol/stop-check.js";
import type { CallObserver } from "../protocol/tool.js";
import type { Changes } from "../protocol/workspace.js";
import { type Report, reportTool } from "../tools/report.js";
import { adviceGate } from "./advice.js";
import { type Gate, type GateContext, needsChange, type Opening } from "./gate.js";
import { mergeGate } from "./merge.js";
import { ModelReport } from "./model-report.js";
import type { GateFlags } from "./options.js";
import { prove } from "./proof/prove.js";
import { reported } from "./reported.js";
import { callGate } from "./require-call.js";
import { changesGate } from "./require-changes.js";
import { review } from "./review/review.js";
import { verify } from "./verify.js";

/** The gates of one run, in the forms that the engine takes. */
export type Gates = Awaited<ReturnType<typeof createGates>>;

const HONEST_STOP =
  "If a test is wrong, the bug is fixed already or the environment is broken, do not work round it: stop, and give Report that cause.";

/** `last` is asked after all others. */
export async function createGates(
  flags: GateFlags,
  context: GateContext,
  last?: () => Promise<Gate>,
) {
  const schema =
    flags.outputSchema === undefined
      ? undefined
      : await (await import("./output-schema.js")).loadOutputSchema(flags.outputSchema);
  const report = new ModelReport(schema, flags.failOn);
  const { git } = context.changes;
  const headStart = git?.startsChanged ? (await context.changes.current()).changed : [];
  /** In the order in which they are asked. Each throws if its flags ask for what cannot work. */
  const gates: Gate[] = [
    ...(git ? [adviceGate(context, git, report, headStart), mergeGate(git)] : []),
    ...verify(flags, context),
    ...(flags.requireChanges ? [changesGate(context)] : []),
    ...(flags.requireCall ?? []).map((pattern) => callGate(pattern, context)),
    ...(await review(flags, context, report)),
    ...reported(flags, report),
    ...(await prove(flags, context, report)),
    ...(last ? [await last()] : []),
  ];
  const demands = gates.flatMap(({ demand }) => demand ?? []);
  const copy = gates.find((gate) => gate.copy)?.copy;
  const wantsFix =
    flags.confirmFindings === undefined &&
    (flags.prove?.length || flags.verify?.length || flags.requireChanges);

  const repairs = { left: context.maxRepairs };
  const checks: StopCheck[] = gates.map((gate) => ({
    name: gate.name,
    repairs,
    ...(gate.advise && { advise: gate.advise }),
    async check(stop: StopContext) {
      // A background job could change the files under a gate, or answer in a server's place.
      await (copy ?? context).shell.stopJobs();
      report.markJudged();
      const verdict = await judge(gate, stop);
      if (!verdict || verdict.passed) return verdict;
      const isFinal = context.planMode() && needsChange(verdict.ending);
      return withReport(isFinal ? { ...verdict, repair: undefined } : verdict, report);
    },
  }));
  return {
    checks,
    /** The paths that `--apply` or `--include-uncommitted` had changed at the start. */
    headStart,
    /** Where the model works, if not in the checkout. */
    copy,
    observer: {
      async before({ name }, step) {
        try {
          for (const gate of gates) await gate.beforeCall?.(name, step);
          return undefined;
        } catch (error) {
          return step.signal.aborted ? undefined : { ending: endingOf(error) };
        }
      },
      async after({ name, input }, { isError }) {
        report.noteCall(name);
        if (isError) return undefined;
        const notes = await Promise.all(gates.map((gate) => gate.onCall?.(name, input)));
        const note = notes.filter(Boolean).join("\n");
        return note ? { context: note } : undefined;
      },
    } satisfies CallObserver,
    reportTool: reportTool({
      workspace: context.workspace,
      outputParameter: schema?.parameter,
      unlisted: [
        ...(flags.allowTestUpdates || flags.allowTestChanges ? [] : ["test_updates"]),
        ...(wantsFix ? [] : ["cause"]),
      ],
      takesRepro: flags.confirmFindings !== undefined,
      onReport: (given) => report.receive(given),
      onError: () => report.miss(),
    }),
    /** For the system prompt; empty without gates. */
    instructions: [
      ...(demands.length > 0 ? [["The run passes only if:", ...demands].join("\n- ")] : []),
      ...(wantsFix ? [HONEST_STOP] : []),
      ...gates.flatMap(({ instructions }) => instructions ?? []),
    ].join("\n"),
    start: (): Promise<Opening> =>
      Promise.all(gates.map((gate) => gate.start?.())).then(
        (openings) => Object.assign({}, ...openings),
        (error: unknown) => (context.signal.aborted ? {} : { ending: endingOf(error) }),
      ),
    /** The report that counts. Its `output` is null unless it satisfies the schema. */
    report(): Report | undefined {
      const given = report.current;
      const output = schema ? schema.judge(given?.output).value : given?.output;
      return given && { ...given, output: output ?? null };
    },
    /** Whether the report has a cause or a failing finding, which another attempt could leave out. */
    isReportFinal(): boolean {
      const given = report.current;
      return given !== undefined && Boolean(given.cause || report.failing(given).length > 0);
    },
    /** A follow-up began. */
    reset: () => report.reset(),
    restart() {
      report.clear();
      repairs.left = context.maxRepairs;
      for (const gate of gates) gate.restart?.();
    },
    conclude: (changes: Changes) => gates.flatMap((gate) => gate.conclude?.(changes) ?? []),
  };
}

async function judge(gate: Gate, stop: StopContext): Promise<StopVerdict | undefined> {
  try {
    return await gate.check(stop);
  } catch (error) {
    if (stop.signal.aborted) return undefined;
    const ending = endingOf(error);
    return { passed: false, detail: ending.message ?? "", ending };
  }
}

/** A gate that cannot work ends the run. Any other error is a bug, and is thrown on. */
function endingOf(error: unknown): Ending {
  if (error instanceof ConfigError) return { reason: error.reason, message: error.message };
  throw error;
}

function withReport(failure: StopVerdict & { passed: false }, report: ModelReport): StopVerdict {
  const { current } = report;
  if (!report.failsTheRun() && !current?.cause) return failure;
  const { reason, message } = failure.ending;
  const hidesCause = current?.outcome === "fail" && reason !== "reported_failure";
  const ending = hidesCause
    ? { reason, message: `${message}. The model reported failure: ${current.summary}` }
    : failure.ending;
  // Sent back, the model could pass by leaving out the bad news, or by working round its cause.
  return { ...failure, ending, repair: undefined };
}
