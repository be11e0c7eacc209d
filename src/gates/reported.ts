/** Gates on the model's report. */
import { type Finding, SEVERITIES, type Severity } from "../protocol/events.js";
import type { Report } from "../tools/report.js";
import { plural } from "../util/text.js";
import { fail, type Gate, pass } from "./gate.js";
import type { OutputSchema } from "./output-schema.js";

type Current = () => Report | undefined;

export function reportGate(report: Current, outdated: () => boolean): Gate {
  return {
    name: "require-report",
    check() {
      if (report()) return pass("The model reported");
      if (!outdated()) {
        return fail("no_report", "The model did not call Report", "Finish by calling Report.");
      }
      const repair = "Your report is older than your latest work. Call Report again, in full.";
      return fail("no_report", "The model worked on after its report and made no new one", repair);
    },
  };
}

export function schemaGate(report: Current, schema: OutputSchema): Gate {
  return {
    name: "output-schema",
    check() {
      const given = report();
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
export function findingsGate(report: Current, failOn: Severity): Gate {
  return {
    name: "fail-on",
    check() {
      const given = report();
      if (!given) return undefined;
      const found = failingFindings(given, failOn);
      const detail = `${plural(found.length, "finding")} at or above ${failOn}`;
      return found.length === 0 ? pass(detail) : fail("findings", detail);
    },
  };
}

export function failingFindings({ findings }: Report, failOn: Severity | undefined): Finding[] {
  const failing = SEVERITIES.slice(0, failOn ? SEVERITIES.indexOf(failOn) + 1 : 0);
  return findings.filter(({ severity }) => failing.includes(severity));
}

/** Always on. The model's word can fail a run, and never passes one. */
export function outcomeGate(report: Current): Gate {
  return {
    name: "outcome",
    check() {
      const given = report();
      if (given?.outcome !== "fail") return undefined;
      return fail("reported_failure", `The model reported failure\n${given.summary}`);
    },
  };
}
