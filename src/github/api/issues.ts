/** Issues, their comments and their labels. To these routes a pull request is an issue too. */
import { type GitHub, NO_RETRY, nothingOn } from "../client.js";

const ISSUES = "/repos/{owner}/{repo}/issues";
const ISSUE = `${ISSUES}/{issue_number}` as const;
const COMMENT = "/repos/{owner}/{repo}/issues/comments/{comment_id}";

export interface Comment {
  id: number | bigint;
  html_url: string;
  body?: string | undefined;
  user: { login: string } | null;
}

/** False for a pull request, and for what the token may not read. */
export async function isIssue({ api, repo }: GitHub, issue_number: number): Promise<boolean> {
  const answer = await api
    .request(`GET ${ISSUE}`, { ...repo, issue_number })
    .catch(nothingOn(403, 404));
  return answer !== undefined && !answer.data.pull_request;
}

/** The newest first, without pull requests. */
export async function openIssuesBy({ api, repo }: GitHub, creator: string) {
  const all = await api.paginate(`GET ${ISSUES}`, { ...repo, creator, per_page: 100 });
  return all.flatMap((it) => (it.pull_request ? [] : { ...it, body: it.body ?? "" }));
}

export async function createIssue({ api, repo }: GitHub, title: string, body: string) {
  return (await api.request(`POST ${ISSUES}`, { ...repo, ...NO_RETRY, title, body })).data;
}

export async function editIssue({ api, repo }: GitHub, issue_number: number, body: string) {
  await api.request(`PATCH ${ISSUE}`, { ...repo, issue_number, body });
}

/** The oldest first. */
export function commentsOn({ api, repo }: GitHub, issue_number: number): Promise<Comment[]> {
  return api.paginate(`GET ${ISSUE}/comments`, { ...repo, issue_number, per_page: 100 });
}

export async function createComment(
  { api, repo }: GitHub,
  issue_number: number,
  body: string,
): Promise<Comment> {
  const comment = { ...repo, ...NO_RETRY, issue_number, body };
  return (await api.request(`POST ${ISSUE}/comments`, comment)).data;
}

/** False if someone has just deleted the comment, or if it is another token's and GitHub refuses. */
export async function editComment(github: GitHub, comment: Comment, body: string) {
  const isOwn = comment.user?.login === (await github.viewer()).login;
  const edited = await github.api
    .request(`PATCH ${COMMENT}`, { ...github.repo, comment_id: comment.id, body })
    .catch(isOwn ? nothingOn(404) : nothingOn(403, 404));
  return edited !== undefined;
}

export async function deleteComment({ api, repo }: GitHub, { id }: Comment): Promise<void> {
  await api.request(`DELETE ${COMMENT}`, { ...repo, comment_id: id }).catch(nothingOn(404));
}

export async function labelsOn({ api, repo }: GitHub, issue_number: number): Promise<string[]> {
  const labels = await api.paginate(`GET ${ISSUE}/labels`, {
    ...repo,
    issue_number,
    per_page: 100,
  });
  return labels.map(({ name }) => name);
}

export async function addLabelsTo({ api, repo }: GitHub, issue_number: number, labels: string[]) {
  await api.request(`POST ${ISSUE}/labels`, { ...repo, issue_number, labels });
}
