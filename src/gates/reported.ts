import type { Severity } from "../protocol/events.js";
import { plural } from "../util/text.js";
import { fail, type Gate, pass } from "./gate.js";
import type { ModelReport } from "./model-report.js";
import type { GateFlags } from "./options.js";
import type { OutputSchema } from "./output-schema.js";

export function reported({ requireReport, failOn }: GateFlags, report: ModelReport): Gate[] {
  return [
    reportGate(report, Boolean(requireReport || report.schema || failOn)),
    ...(report.schema ? [schemaGate(report, report.schema)] : []),
    ...(failOn ? [findingsGate(report, failOn)] : []),
    outcomeGate(report),
  ];
}

function reportGate(report: ModelReport, isRequired: boolean): Gate {
  return {
    name: "require-report",
    ...(isRequired && { demand: "you end by calling Report" }),
    check() {
      if (report.isOwed) {
        const repair = "Your last Report was not accepted. Call Report again, in full.";
        return fail("no_report", "The model's last report was not accepted", repair);
      }
      if (!isRequired) return undefined;
      if (report.current) return pass("The model reported");
      if (!report.wasGiven) {
        return fail("no_report", "The model did not call Report", "Finish by calling Report.");
      }
      const repair = "Your report is older than your latest work. Call Report again, in full.";
      return fail("no_report", "The model worked on after its report and made no new one", repair);
    },
  };
}

function schemaGate(report: ModelReport, schema: OutputSchema): Gate {
  return {
    name: "output-schema",
    demand: "the report's output satisfies its schema",
    check() {
      const given = report.current;
      // A model that could not do the task must not be pressed to invent an output.
      if (given?.outcome !== "pass") return undefined;
      const { problems } = schema.judge(given.output);
      if (problems.length === 0) return pass("The output satisfies the schema");
      const detail = ["The output does not satisfy the schema", ...problems].join("\n");
      return fail("output_schema", detail, `${detail}\n\nCall Report again, in full.`);
    },
  };
}

/** Never sent back: the easy repair would be to leave the finding out. */
function findingsGate(report: ModelReport, failOn: Severity): Gate {
  return {
    name: "fail-on",
    // The threshold is left out, so that it cannot sway the severities.
    demand: "each problem that you found is in the report's findings",
    check() {
      const given = report.current;
      if (!given) return undefined;
      const found = report.failing(given);
      const areTested = given.findings.some(({ evidence }) => evidence !== undefined);
      const detail = `${plural(found.length, areTested ? "confirmed finding" : "finding")} at or above ${failOn}`;
      return found.length === 0 ? pass(detail) : fail("findings", detail);
    },
  };
}

/** Always on. The model's word can fail a run, and never passes one. */
function outcomeGate(report: ModelReport): Gate {
  return {
    name: "outcome",
    check() {
      const given = report.current;
      if (given?.outcome !== "fail") return undefined;
      return fail("reported_failure", `The model reported failure\n${given.summary}`);
    },
  };
}
