/** The one comment for each key, which shows that work has begun and later holds the answer. */
import { inline } from "../output/markdown.js";
import {
  type Comment,
  commentsOn,
  createComment,
  deleteComment,
  editComment,
} from "./api/issues.js";
import { type GitHub, onceMoreIfLost } from "./client.js";
import { marked, type Note, ownPosts } from "./marker.js";

export interface CommentPlace {
  number: number;
  key: string;
  dryRun?: boolean | undefined;
}

export interface Posted {
  action: "created" | "updated" | "unchanged";
  /** Null for what a dry run would create. */
  url: string | null;
}

/** Format 1. A comment of an earlier release has only `key` and `working`. */
export interface CommentNote extends Note {
  working: boolean;
  /** The phrase with which the reader can ask again. */
  trigger?: string | undefined;
  /** What the reader should know of the run's start, such as a screenshot that it lacked. */
  notices?: string[] | undefined;
  run?: RunNote | undefined;
}

/** What the next request needs to know of a run. */
export interface RunNote {
  workflow: string | undefined;
  workflowRun: number | undefined;
  /** The `run_id` of its event log, if its work is unpublished and the next run should go on from it. */
  unfinished: string | undefined;
  /** The run passed and changed no file, as for a question. */
  onlyAnswered?: boolean | undefined;
  /** The pull request that holds its change. */
  pull: number | undefined;
}

export function postProgress(
  github: GitHub,
  place: CommentPlace,
  note: Pick<CommentNote, "trigger" | "notices"> = {},
): Promise<Posted> {
  const link = github.runUrl ? ` [Follow the run](${github.runUrl}).` : "";
  const text = [`⏳ Working on it.${link}`, ...(note.notices ?? []).map(inline)].join("\n\n");
  return postComment(github, place, text, { ...note, working: true });
}

export function postComment(
  github: GitHub,
  place: CommentPlace,
  text: string,
  note: Omit<CommentNote, "key"> = { working: false },
): Promise<Posted> {
  const body = marked({ key: place.key, ...note }, text.trimEnd());
  return onceMoreIfLost(async () => {
    // The newest counts: an older one may be one that we could not edit.
    const earlier = (await ownComments(github, place)).at(-1)?.post;
    if (earlier?.body === body) return { action: "unchanged", url: earlier.html_url };
    if (place.dryRun)
      return { action: earlier ? "updated" : "created", url: earlier?.html_url ?? null };
    if (earlier && (await editComment(github, earlier, body))) {
      return { action: "updated", url: earlier.html_url };
    }
    const made = await createComment(github, place.number, body);
    // GitHub has no lock, so another publish may have made one just now. The older comment stays.
    const first = (await ownComments(github, place)).find(
      ({ post }) => post.user?.login === made.user?.login,
    )?.post;
    if (!first || first.id === made.id) return { action: "created", url: made.html_url };
    await editComment(github, first, body);
    await deleteComment(github, made);
    return { action: "updated", url: first.html_url };
  });
}

/** The oldest first. Without a key, all of ours. */
export async function ownComments(
  github: GitHub,
  { number, key }: { number: number; key?: string },
): Promise<{ post: Comment; note: CommentNote }[]> {
  return ownPosts<CommentNote, Comment>(github, await commentsOn(github, number), key);
}
