/** A hidden first line by which we know our own posts again, and what we noted in them. */

import { orUndefined } from "../util/or-undefined.js";
import type { Comment } from "./api/issues.js";
import type { GitHub } from "./client.js";

/** Only at the very start: further down, a model's code block could hold one. */
const MARKER = /^<!-- checkrein ([\w-]+) -->/;

/** This account's posts count under any token: a workflow may show progress with its own, and publish with an App's. */
const WORKFLOW_LOGIN = "github-actions[bot]";

export interface Note {
  key: string;
}

export function marked<T extends Note>(note: T, body: string): string {
  return `<!-- checkrein ${Buffer.from(JSON.stringify(note)).toString("base64url")} -->\n${body}`;
}

export function isMarked(body: string): boolean {
  return MARKER.test(body);
}

/** Anyone can type a marker, so the caller must know the text's author. */
export function noteIn<N extends Note>(body: string | null | undefined): N | undefined {
  const json = Buffer.from(MARKER.exec(body ?? "")?.[1] ?? "", "base64url").toString();
  return orUndefined<N | null>(() => JSON.parse(json)) ?? undefined;
}

/** Our posts with this key, or with any key if none is given. */
export async function ownPosts<N extends Note, P extends Pick<Comment, "body" | "user">>(
  github: GitHub,
  posts: readonly P[],
  key?: string,
): Promise<{ post: P; note: N }[]> {
  const found = posts.flatMap((post) => {
    const note = noteIn<N>(post.body);
    return note && (key === undefined || note.key === key) ? [{ post, note }] : [];
  });
  if (found.length === 0) return [];
  const { login } = await github.viewer();
  return found.filter(({ post }) => [login, WORKFLOW_LOGIN].includes(post.user?.login ?? ""));
}
