/** Checks that each finding's file and lines exist. It gives no verdict. */
import { resolve } from "node:path";
import type { Finding } from "../../protocol/events.js";
import { fileKind, textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { plural } from "../../util/text.js";
import type { Gate, GateContext } from "../gate.js";
import type { ModelReport } from "../model-report.js";

const MAX_LISTED = 30;
const NO_PLACE = { path: null, line: null, end_line: null, suggestion: null };

export function placesGate(context: GateContext, report: ModelReport): Gate {
  let faults: string[] = [];
  let hasAdvised = false;
  return {
    name: "places",
    check() {
      faults = [];
      const findings = report.current?.findings.map((finding) => {
        // One with evidence has been checked, or is an earlier review's.
        const fault = !finding.evidence && faultOfPlace(finding, context);
        if (fault) faults.push(fault);
        return fault ? { ...finding, ...NO_PLACE } : finding;
      });
      report.revise({ findings });
      return undefined;
    },
    async advise() {
      if (hasAdvised || faults.length === 0) return undefined;
      hasAdvised = true;
      report.askAgain();
      const list = [...new Set(faults)].slice(0, MAX_LISTED).join("\n");
      return `Some findings name a place that does not exist:\n${list}\nLook at the code, and call Report again, in full.`;
    },
  };
}

export function faultOfPlace({ path, line, end_line }: Finding, context: GateContext) {
  if (path === null) return undefined;
  const file = resolve(context.workspace, path);
  const root = context.changes.git?.repository.root ?? context.workspace;
  if (!isInside(root, file) || !fileKind(file)) return `${path} is not in the checkout.`;
  const last = end_line ?? line;
  if (last === null || !context.paths.canRead(file)) return undefined;
  const count = linesOf(file).length;
  return last > count ? `${path} has ${plural(count, "line")}, so no line ${last}.` : undefined;
}

/** With their line ends. */
export function linesOf(file: string): string[] {
  return textOrEmpty(file).match(/[^\n]*\n|[^\n]+/g) ?? [];
}
