/** GitLab's Code Quality report, which a merge request shows with no token. */
import { createHash } from "node:crypto";
import { clip } from "../../util/text.js";
import { asPlain } from "../findings.js";
import { inertJson, printable } from "../inert.js";
import { findingsOf, passed, statusLine } from "../run-record.js";
import type { LoggedRun } from "./read-log.js";

const MAX_TEXT_CHARS = 4000;
const SEVERITIES = { error: "critical", warning: "minor", note: "info" } as const;

export function codeQualityReport(runs: readonly LoggedRun[]): string {
  // An empty report would tell GitLab that all earlier findings are fixed.
  const failures = runs
    .filter((run) => !passed(run) && run.reason !== "findings")
    .map((run) => {
      const message = `The run did not pass, so findings may be missing: ${statusLine(run)}.`;
      return { path: null, line: null, severity: "error", message } as const;
    });
  const seen = new Map<string, number>();
  const issues = [...failures, ...findingsOf(runs).map(asPlain)].map(
    ({ path, line, severity, message }) => {
      // Without the line, so that a finding which only moved is not new. GitLab shows equal ones once.
      const identity = JSON.stringify([path, message]);
      seen.set(identity, (seen.get(identity) ?? 0) + 1);
      return {
        description: printable(clip(message, MAX_TEXT_CHARS)),
        check_name: `checkrein/${severity}`,
        fingerprint: createHash("sha256")
          .update(`${identity} ${seen.get(identity)}`)
          .digest("hex"),
        severity: SEVERITIES[severity],
        location: { path: path ?? ".", lines: { begin: line ?? 1 } },
      };
    },
  );
  return `${inertJson(issues, 2)}\n`;
}
