import type { StopCheck } from "../protocol/stop-check.js";
import type { CallObserver, Tool } from "../protocol/tool.js";
import { type Report, reportTool } from "../tools/report.js";
import type { GateContext } from "./gate.js";
import { ModelReport } from "./model-report.js";
import { GATES, type GateFlags } from "./table.js";

/** The gates of one run, in the forms that the engine takes. */
export interface Gates {
  checks: StopCheck[];
  observer: CallObserver;
  reportTool: Tool;
  /** For the system prompt; empty without gates. */
  instructions: string;
  /** The report that counts. Its `output` is null unless it satisfies the schema. */
  report(): Report | undefined;
  /** A follow-up began. */
  reset(): void;
}

export async function createGates(flags: GateFlags, context: GateContext): Promise<Gates> {
  const schema =
    flags.outputSchema === undefined
      ? undefined
      : await (await import("./output-schema.js")).loadOutputSchema(flags.outputSchema);
  const report = new ModelReport(schema, flags.failOn);
  const gates = GATES.flatMap((gate) => gate.create(flags, context, report));
  const demands = gates.flatMap(({ demand }) => demand ?? []);

  const repairs = { left: context.maxRepairs };
  return {
    checks: gates.map(({ name, check }) => ({
      name,
      repairs,
      async check(stop) {
        report.markJudged();
        const verdict = await check(stop);
        // Sent back, the model could pass by leaving the bad news out of its next report.
        const lost = verdict?.passed === false && report.failsTheRun();
        return lost ? { ...verdict, repair: undefined } : verdict;
      },
    })),
    observer: {
      after({ name, input }, { isError }) {
        report.noteCall(name);
        for (const gate of isError ? [] : gates) gate.onCall?.(name, input);
        return undefined;
      },
    },
    reportTool: reportTool({
      workspace: context.workspace,
      outputParameter: schema?.parameter,
      onReport: (given) => report.receive(given),
    }),
    instructions: demands.length === 0 ? "" : ["The run passes only if:", ...demands].join("\n- "),
    report() {
      const given = report.current;
      const output = schema ? schema.judge(given?.output).value : given?.output;
      return given && { ...given, output: output ?? null };
    },
    reset: () => report.reset(),
  };
}
