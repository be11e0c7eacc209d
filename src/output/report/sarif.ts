import { gzipSync } from "node:zlib";
import type { Finding } from "../../protocol/events.js";
import { clip } from "../../util/text.js";
import { asPlain } from "../findings.js";
import { inertJson } from "../inert.js";
import { proofLine } from "../proof-table.js";
import { findingsOf, passed, statusLine } from "../run-record.js";
import type { LoggedRun } from "./read-log.js";

/** Code scanning refuses a file past either, and one with more than 20 runs: so there is one. */
const MAX_RESULTS = 25_000;
const MAX_GZIPPED_BYTES = 9_500_000;
const MAX_MESSAGE_CHARS = 4000;

export function sarifReport(runs: readonly LoggedRun[], version: string): string {
  const findings = findingsOf(runs);
  for (let count = Math.min(findings.length, MAX_RESULTS); ; count = Math.floor(count / 2)) {
    const log = sarifLog(runs, findings.slice(0, count), findings.length - count, version);
    const text = `${inertJson(log)}\n`;
    if (count === 0 || gzipSync(text).length <= MAX_GZIPPED_BYTES) return text;
  }
}

function sarifLog(runs: readonly LoggedRun[], kept: Finding[], dropped: number, version: string) {
  const notifications = runs
    .filter((run) => !passed(run))
    .map((run) => ({
      level: "error",
      message: message(`${run.file}: ${statusLine(run)}. ${run.error?.message ?? ""}`),
    }));
  for (const run of runs.filter(({ proof }) => proof)) {
    notifications.push({ level: "note", message: message(`${run.file}: ${proofLine(run)}`) });
  }
  if (dropped > 0) {
    const text = `The ${dropped} least severe findings are left out, to keep within size limits.`;
    notifications.push({ level: "warning", message: message(text) });
  }
  const rule = { id: "finding", shortDescription: { text: "Finding of a coding agent" } };
  // Failing on findings is a finished analysis. Any other failure leaves the findings in doubt.
  const executionSuccessful = runs.every((run) => passed(run) || run.reason === "findings");
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "checkrein", version, rules: [rule] } },
        invocations: [{ executionSuccessful, toolExecutionNotifications: notifications }],
        results: kept.map(result),
      },
    ],
  };
}

function result(given: Finding) {
  const { path, line, end_line, severity, details, ...finding } = asPlain(given);
  // Code scanning wants a location for every result, so one with no file gets the root.
  const uri = (path ?? ".").toWellFormed().split("/").map(encodeURIComponent).join("/");
  const region = line === null ? undefined : { startLine: line, endLine: end_line ?? line };
  return {
    ruleId: "finding",
    level: severity,
    message: message(finding.message + details),
    locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
  };
}

/** In SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder. */
function message(given: string): { text: string } {
  const text = clip(given, MAX_MESSAGE_CHARS).replace(/\{\d+\}/g, "{$&}");
  return { text: text.includes("](") ? text.replace(/[\\[\]]/g, "\\$&") : text };
}
