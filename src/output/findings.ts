/** How a finding is shown, with what its test has shown. */
import type { Finding } from "../protocol/events.js";
import { clip, oneLine } from "../util/text.js";
import { code, fenced, inline, prose } from "./markdown.js";
import { placeOf } from "./run-record.js";

const MAX_BRIEF_CHARS = 600;

export const SEVERITY_LABELS = { error: "🔴 Error", warning: "🟡 Warning", note: "🔵 Note" };

export type Hosts = readonly string[] | undefined;

/** Empty if the run tested no finding. */
export function standingOf({ evidence }: Finding): string {
  if (evidence === undefined) return "";
  return evidence === "confirmed" ? "confirmed by a test" : "unconfirmed";
}

/** What goes below a finding's message: a caption, and the text that it is about. */
export function exhibitsOf(finding: Finding): { caption: string; text: string }[] {
  const { evidence, observed = "", repro, suggestion, tried } = finding;
  if (evidence === undefined) return suggestion ? [{ caption: "", text: suggestion }] : [];
  if (evidence !== "confirmed") return [];
  const [caption = "", ...output] = observed.split("\n");
  const trial = tried
    ? "tried: the test passes with it, and no other test breaks"
    : tried === false
      ? "which breaks another test or check"
      : "not tried with the other tests";
  return [
    { caption, text: output.join("\n") },
    ...(repro?.files ?? []).map(({ path, content }) => ({ caption: `${path}:`, text: content })),
    ...(repro ? [{ caption: "To run it:", text: repro.command }] : []),
    ...(suggestion ? [{ caption: `Suggestion, ${trial}:`, text: suggestion }] : []),
  ];
}

/** For a format without Markdown. What no test confirms is a warning at most, as it fails nothing. */
export function asPlain(finding: Finding): Finding & { details: string } {
  const { evidence, severity, message } = finding;
  const standing = standingOf(finding);
  return {
    ...finding,
    severity: evidence === null && severity === "error" ? "warning" : severity,
    message: standing ? `(${standing}) ${message}` : message,
    details: exhibitsOf(finding)
      .map(({ caption, text }) => `\n\n${caption || "Suggestion:"}\n${text}`)
      .join(""),
  };
}

/** With `onItsLines`, the finding has no need of its place, and `canApply` offers its suggestion. */
export function findingBlocks(
  finding: Finding,
  hosts: Hosts,
  { maxChars = 4000, onItsLines = false, canApply = false } = {},
): string[] {
  const { message, evidence, suggestion, tried } = finding;
  const exhibits = exhibitsOf(finding).flatMap(({ caption, text }, index, all) => {
    // One click commits a suggestion, so it must be whole.
    const isOffered = canApply && suggestion && index === all.length - 1 && tried !== false;
    const limit = evidence ? Infinity : maxChars;
    const language = isOffered && text.length <= limit ? "suggestion" : "";
    return [caption && inline(caption), text && fenced(clip(text, limit), language)];
  });
  return [
    headOf(finding, !onItsLines),
    prose(clip(message, evidence === null ? MAX_BRIEF_CHARS : maxChars), hosts),
    ...exhibits.filter(Boolean),
  ];
}

export function findingBlock(finding: Finding, hosts?: Hosts): string {
  return findingBlocks(finding, hosts).join("\n\n");
}

export function findingLine(finding: Finding): string {
  const line = `- ${headOf(finding, true)}: ${inline(oneLine(finding.message, 200))}`;
  const [why, output] = finding.evidence ? (finding.observed ?? "").split("\n") : [];
  if (!why) return line;
  // A test may fail by now only because what it tests was renamed, and the reader must see that.
  return `${line}\\\n  ${inline(oneLine(why, 300))}${output ? ` ${code(oneLine(output, 200))}` : ""}`;
}

function headOf(finding: Finding, hasPlace: boolean): string {
  const [place, standing] = [hasPlace && placeOf(finding), standingOf(finding)];
  const label = SEVERITY_LABELS[finding.severity] + (standing && `, ${standing}`);
  return `**${label}**${place ? ` in ${code(oneLine(place, 500))}` : ""}`;
}
