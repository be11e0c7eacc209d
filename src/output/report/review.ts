/** The body of GitHub's create-a-review call. One comment off the diff would reject all of it. */
import { parsePatch } from "diff";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Finding } from "../../protocol/events.js";
import { clip, oneLine } from "../../util/text.js";
import { findingBlock, findingBlocks, findingLine, type Hosts } from "../findings.js";
import { inertJson } from "../inert.js";
import { code, fit, inline, prose } from "../markdown.js";
import { findingsOf, passed, statusLine } from "../run-record.js";
import { errorBlocks, hasVerdict, mark, proofBlocks, section } from "../summary.js";
import { headline } from "./overview.js";
import type { LoggedRun } from "./read-log.js";

const MAX_BODY_BYTES = 65_000;
const MAX_TEXT_CHARS = 8000;
const MAX_COMMENTS = 50;

/** For each file, the lines of the new version that each hunk shows. */
export type Hunks = Map<string, { first: number; last: number; lines: string[] }[]>;

interface ReviewOptions {
  hosts?: Hosts;
  maxBytes?: number;
  /** Open findings that have their thread already. */
  postedBefore?: Finding[];
  /** Gives a comment its marker, by which a later review knows the thread. */
  marked?(finding: Finding, body: string, isAside?: true): string;
}

export function reviewReport(runs: readonly LoggedRun[], hunks: Hunks): string {
  return `${inertJson({ event: "COMMENT", ...reviewOf(runs, findingsOf(runs), hunks) }, 2)}\n`;
}

/** A finding goes on its lines if the diff shows them, and else into the body. */
export function reviewOf(
  runs: readonly LoggedRun[],
  findings: readonly Finding[],
  hunks: Hunks,
  { hosts, maxBytes = MAX_BODY_BYTES, postedBefore = [], marked }: ReviewOptions = {},
) {
  const comments: { path: string; body: string }[] = [];
  const others: Finding[] = [];
  for (const finding of findings) {
    const hasRoom = comments.length < MAX_COMMENTS;
    const comment = hasRoom && commentFor(finding, hunks, hosts);
    const aside = hasRoom && !comment && marked && asideFor(finding, hunks, hosts);
    if (comment)
      comments.push({ ...comment, body: marked?.(finding, comment.body) ?? comment.body });
    else if (aside) comments.push({ ...aside, body: marked(finding, aside.body, true) });
    else others.push(finding);
  }
  // Lazily, since Markdown is slow to make and few of many findings fit.
  function* blocks() {
    if (runs.length > 1) yield `## ${headline(runs)}`;
    for (const run of runs) yield* verdictBlocks(run, runs.length === 1, hosts);
    yield* section("Posted before, and still open", postedBefore, findingLine);
    if (others.length > 0) yield "### Other findings";
    for (const finding of others) yield findingBlock(finding, hosts);
  }
  return { body: fit(blocks(), maxBytes), comments };
}

/** The text of a finding's first line, if the diff shows it. */
export function lineAt(hunks: Hunks, { path, line }: Finding): string | undefined {
  if (path === null || line === null) return undefined;
  const hunk = hunks.get(path)?.find(({ first, last }) => first <= line && line <= last);
  return hunk?.lines[line - hunk.first];
}

/** Among many runs, only those that failed are named: the room is kept for findings. */
function verdictBlocks(run: LoggedRun, alone: boolean, hosts: Hosts): string[] {
  const ending = inline(statusLine(run));
  if (!alone) return passed(run) ? [] : [`${mark(false)} ${code(run.file)}: ${ending}`];
  const heading = `## ${mark(passed(run))} ${run.model === "" ? "Proof" : "Agent review"}: ${ending}`;
  if (!hasVerdict(run)) return [heading, "The review did not finish. The job's log says why."];
  const answer = run.text ? [prose(clip(run.text, MAX_TEXT_CHARS), hosts)] : [];
  const limits = run.warnings.filter(({ code }) =>
    /^(?:review_only_reads|repro_denied)$/.test(code),
  );
  const notes = limits.map(({ message }) => `ℹ️ ${inline(message)}`);
  return [heading, ...errorBlocks(run), ...notes, ...proofBlocks(run), ...answer];
}

function commentFor(finding: Finding, hunks: Hunks, hosts: Hosts) {
  const { path, line: from } = finding;
  if (path === null || from === null) return undefined;
  const to = Math.max(from, finding.end_line ?? from);
  const hunk = hunks.get(path)?.find(({ first, last }) => first <= to && from <= last);
  if (!hunk) return undefined;

  const start = Math.max(from, hunk.first);
  const line = Math.min(to, hunk.last);
  const canApply = start === from && line === to;
  const blocks = findingBlocks(finding, hosts, {
    maxChars: MAX_TEXT_CHARS,
    onItsLines: true,
    canApply,
  });
  const range = start < line && { start_line: start, start_side: "RIGHT" };
  return { path, ...range, line, side: "RIGHT", body: fit(blocks, MAX_BODY_BYTES) };
}

/** A confirmed finding stands until it is fixed or dismissed, and only a thread can be dismissed. */
function asideFor(finding: Finding, hunks: Hunks, hosts: Hosts) {
  if (finding.evidence !== "confirmed") return undefined;
  const path = [finding.path ?? "", ...hunks.keys()].find((each) => hunks.get(each)?.length);
  if (!path) return undefined;
  const body = fit(findingBlocks(finding, hosts), MAX_BODY_BYTES);
  return { path, line: hunks.get(path)?.[0]?.first, side: "RIGHT", body };
}

export function hunksOf(diff: string, name: string): Hunks {
  const refuse = (cause: string) =>
    new ConfigError("input", `--diff ${name}: ${cause}. Make it with git diff or gh pr diff.`);
  let files: ReturnType<typeof parsePatch>;
  try {
    files = parsePatch(diff);
  } catch (error) {
    throw refuse(oneLine(messageOf(error), 200));
  }
  const hunks: Hunks = new Map();
  for (const { oldFileName, newFileName, hunks: parts } of files) {
    if (newFileName === undefined) continue;
    // Equal names mean `--no-prefix`, where `b/` is a real folder.
    const path = oldFileName === newFileName ? newFileName : newFileName.replace(/^b\//, "");
    const shown = parts.filter((part) => part.newLines > 0);
    hunks.set(
      path,
      shown.map((part) => ({
        first: part.newStart,
        last: part.newStart + part.newLines - 1,
        lines: part.lines.filter((line) => !/^[-\\]/.test(line)).map((line) => line.slice(1)),
      })),
    );
  }
  if (hunks.size === 0 && diff.trim() !== "") throw refuse("it is not a unified diff");
  return hunks;
}
