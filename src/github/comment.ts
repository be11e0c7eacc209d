/** The one comment for each key, which shows that work has begun and later holds the answer. */
import { type GitHub, NO_RETRY, nothingOn, onceMoreIfLost } from "./client.js";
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

interface CommentNote extends Note {
  working: boolean;
}

export function postProgress(github: GitHub, place: CommentPlace): Promise<Posted> {
  const link = github.runUrl ? ` [Follow the run](${github.runUrl}).` : "";
  return postComment(github, place, `⏳ Working on it.${link}\n`, true);
}

/** Puts a text in the place of "Working on it", and nowhere else. */
export async function endProgress(
  github: GitHub,
  place: CommentPlace,
  text: string,
): Promise<Posted | undefined> {
  const earlier = await findComment(github, place);
  return earlier?.note.working ? postComment(github, place, text) : undefined;
}

export function postComment(
  github: GitHub,
  place: CommentPlace,
  text: string,
  working = false,
): Promise<Posted> {
  const { api, repo } = github;
  const body = marked<CommentNote>({ key: place.key, working }, text.trimEnd());
  return onceMoreIfLost(async () => {
    const earlier = (await findComment(github, place))?.post;
    if (earlier?.body === body) return { action: "unchanged", url: earlier.html_url };
    if (place.dryRun)
      return { action: earlier ? "updated" : "created", url: earlier?.html_url ?? null };
    if (earlier) {
      const edit = { ...repo, comment_id: earlier.id, body };
      // Someone may have deleted it just now, and GitHub may refuse to edit another token's.
      const isOwn = earlier.user?.login === (await github.viewer()).login;
      const edited = await api
        .request("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", edit)
        .catch(isOwn ? nothingOn(404) : nothingOn(403, 404));
      if (edited) return { action: "updated", url: earlier.html_url };
    }
    const { data } = await api.request(
      "POST /repos/{owner}/{repo}/issues/{issue_number}/comments",
      {
        ...repo,
        ...NO_RETRY,
        issue_number: place.number,
        body,
      },
    );
    return { action: "created", url: data.html_url };
  });
}

interface Comment {
  id: number;
  html_url: string;
  body?: string | undefined;
  user: { login: string } | null;
}

/** The newest: an older one may be one that we could not edit. */
async function findComment(
  github: GitHub,
  { number, key }: CommentPlace,
): Promise<{ post: Comment; note: CommentNote } | undefined> {
  const comments = await github.api.paginate(
    "GET /repos/{owner}/{repo}/issues/{issue_number}/comments",
    { ...github.repo, issue_number: number, per_page: 100 },
  );
  return (await ownPosts<CommentNote, Comment>(github, comments as Comment[], key)).at(-1);
}
