/** What our reviews of a pull request have found. The newest review's marker holds all that is open. */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { SEVERITY_LABELS } from "../output/findings.js";
import { type Finding, SEVERITIES } from "../protocol/events.js";
import { type Fingerprint, fingerprintOf } from "../protocol/repeats.js";
import { orUndefined } from "../util/or-undefined.js";
import { clip } from "../util/text.js";
import { type ReviewThread, reviewThreads } from "./api/conversation.js";
import { reviewsOn } from "./api/pulls.js";
import { hasWriteAccess } from "./api/repository.js";
import { type GitHub, nothingOn } from "./client.js";
import { marked, type Note, noteIn, ownPosts } from "./marker.js";

/** GitHub takes 65,536 characters, and the rest is for the summary. */
const MAX_MARKER_CHARS = 45_000;
const MAX_MESSAGE_CHARS = 2000;
const MAX_STATE_BYTES = 2 ** 22;

/** Format 1. A review of an earlier release has only `key`, and `findings` without ids. */
export interface ReviewNote extends Note {
  findings: (Fingerprint & { id?: string | undefined })[];
  isSummary?: true;
  /** The commit that was last reviewed to the end. */
  head?: string | undefined;
  /** The same findings in full, deflated. */
  state?: string;
}

/** The marker of a finding's comment. */
export interface ThreadNote extends Note {
  id: string | undefined;
  /** The thread is not on the finding's lines, which the diff does not show. */
  isAside?: true | undefined;
}

export interface KnownFinding extends Fingerprint {
  id?: string | undefined;
  finding?: Finding | undefined;
  /** None if it is in the summary alone, or someone without write access has resolved it. */
  thread?: ReviewThread | undefined;
  isDismissed?: boolean;
}

export async function reviewHistory(github: GitHub, number: number, key: string) {
  const reviews = await reviewsOn(github, number);
  const own = await ownPosts<ReviewNote, (typeof reviews)[number]>(github, reviews, key);
  const summaries = own.filter(({ note }) => note.isSummary);
  const last = summaries.at(-1)?.note;
  const ids = new Set(own.map(({ post }) => String(post.id)));
  const threads = new Map<string, Pick<KnownFinding, "thread" | "isDismissed">>();
  const known: KnownFinding[] = own.flatMap(({ note }) => (note.isSummary ? [] : note.findings));
  for (const thread of own.length > 0 ? await reviewThreads(github, number) : []) {
    const [first] = thread.comments;
    if (!first || !ids.has(String(first.pullRequestReview?.fullDatabaseId))) continue;
    const login = thread.isResolved && thread.resolvedBy?.login;
    const isDismissed = !!login && !!(await hasWriteAccess(github, login).catch(nothingOn(403)));
    const { id, isAside } = noteIn<ThreadNote>(first.body) ?? {};
    if (isAside) thread.line = null;
    if (id && (isDismissed || !thread.isResolved)) threads.set(id, { thread, isDismissed });
    if (id || !isDismissed) continue;
    const finding = findingIn(thread, first.body);
    known.push({ ...fingerprintOf(finding, undefined), finding, isDismissed });
  }
  const findings = inflated(last?.state);
  for (const [index, entry] of (last?.findings ?? []).entries()) {
    known.push({
      ...entry,
      finding: findings?.[index] ?? undefined,
      ...threads.get(entry.id ?? ""),
    });
  }
  return { known, head: findings && last?.head, summaries: summaries.map(({ post }) => post) };
}

/** If the findings do not fit in full, the next review reads the whole diff again. */
export function summaryMarker(
  key: string,
  known: KnownFinding[],
  head: string | undefined,
): string {
  const findings = known.map(({ finding, thread, isDismissed, ...entry }) => entry);
  const full = known.map(({ finding }) => {
    const message = clip(finding?.message ?? "", MAX_MESSAGE_CHARS);
    return finding && { ...finding, message, suggestion: null, observed: undefined };
  });
  const state = deflateRawSync(JSON.stringify(full)).toString("base64");
  const note = { key, findings, isSummary: true } as const;
  const marker = marked<ReviewNote>({ ...note, head, state }, "");
  return marker.length <= MAX_MARKER_CHARS ? marker : marked<ReviewNote>(note, "");
}

function inflated(state = ""): (Finding | null)[] | undefined {
  const bytes = Buffer.from(state, "base64");
  return orUndefined(() =>
    JSON.parse(String(inflateRawSync(bytes, { maxOutputLength: MAX_STATE_BYTES }))),
  );
}

/** Earlier releases noted no finding in full, so a dismissed one is read from its comment. */
function findingIn({ path, line }: ReviewThread, body: string): Finding {
  const [label = "", message = ""] = body.split("\n\n");
  const severity = SEVERITIES.find((each) => label.includes(SEVERITY_LABELS[each])) ?? "error";
  return { path, line, end_line: null, severity, message, suggestion: null };
}
