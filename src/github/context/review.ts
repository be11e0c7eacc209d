/** What a review of a later push is given: the changes since the last review, and its findings. */
import { fenced } from "../../output/markdown.js";
import { placeOf } from "../../output/run-record.js";
import type { Finding } from "../../protocol/events.js";
import { oneLine } from "../../util/text.js";
import type { FileDiff, Pull } from "../api/pulls.js";
import { changesSince } from "../api/repository.js";
import type { GitHub } from "../client.js";
import { type KnownFinding, reviewHistory } from "../findings.js";
import { withoutInvisible } from "./visible.js";

const ON_OPEN_FINDINGS =
  "The last review's findings are attached. One with a test is checked again for you. Report again each other open one that still holds, or it counts as fixed. Report none that is dismissed.";

/** `whole` is the pull request's diff. Nothing for its first review. */
export async function rereviewOf(
  github: GitHub,
  pull: Pull,
  key: string,
  whole: FileDiff[] | undefined,
) {
  const { known, head } = await reviewHistory(github, pull.number, key);
  const findings = known.filter(({ finding }) => finding);
  if (!head && findings.length === 0) return undefined;
  const pushed = head && (await changesSince(github, head, pull.head.sha));
  // After a merge of the base, the comparison has all of the base's changes too.
  const isUsable = pushed && (!whole || sizeOf(pushed) <= sizeOf(whole));
  const open = findings.filter(({ isDismissed }) => !isDismissed);
  const dismissed = findings.filter(({ isDismissed }) => isDismissed);
  return {
    /** Nothing if the whole diff must be read, as after a force-push. */
    since: isUsable ? pushed : undefined,
    sentences: [
      ...(isUsable ? [`The diff has only what changed since ${head}, which was reviewed.`] : []),
      ...(findings.length > 0 ? [ON_OPEN_FINDINGS] : []),
    ],
    blocks: [...listed("Open findings", open), ...listed("Dismissed findings", dismissed)],
    /** For `--earlier-findings`. */
    json: JSON.stringify({ open: open.map(asOfNow), dismissed: dismissed.map(asOfNow) }),
  };
}

const sizeOf = (files: FileDiff[]): number =>
  files.reduce((sum, { patch = "" }) => sum + patch.length, 0);

/** GitHub moves a thread along with its line. */
function asOfNow({ finding, thread }: KnownFinding): Finding {
  return { ...(finding as Finding), ...(thread?.line && { line: thread.line, end_line: null }) };
}

function listed(title: string, known: KnownFinding[]): string[] {
  const lines = known.map((each) => {
    const { severity, evidence, message, ...place } = asOfNow(each);
    const facts = [placeOf(place), severity, evidence === "confirmed" && "with a test"];
    const thread = each.thread && `thread ${each.thread.number}`;
    return oneLine(`${[...facts, thread].filter(Boolean).join(", ")}: ${message}`, 600);
  });
  return lines.length > 0 ? [`# ${title}`, fenced(withoutInvisible(lines.join("\n")))] : [];
}
