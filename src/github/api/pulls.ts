/** Pull requests, their diffs and their reviews. */
import { type GitHub, NO_RETRY, nothingOn } from "../client.js";
import { compare, defaultBranch } from "./repository.js";

const PULLS = "/repos/{owner}/{repo}/pulls";

export interface Pull {
  number: number;
  title: string;
  body?: string | null | undefined;
  user?: { login: string } | null | undefined;
  state: string;
  head: { sha: string; ref: string; repo: { full_name: string; pushed_at?: unknown } | null };
  base: { sha: string; ref: string };
}

export interface NewReview {
  commit_id: string;
  body: string;
  comments: { path: string; body: string }[];
}

export interface FileDiff {
  filename: string;
  previous_filename?: string;
  status: string;
  /** GitHub gives none for a binary file or a very large change. */
  patch?: string;
}

export async function fetchPull({ api, repo }: GitHub, pull_number: number): Promise<Pull> {
  return (await api.request(`GET ${PULLS}/{pull_number}`, { ...repo, pull_number })).data;
}

/** The newest pull request from this branch of ours, open or not. */
export async function pullFrom({ api, repo }: GitHub, branch: string) {
  const query = { ...repo, head: `${repo.owner}:${branch}`, state: "all" } as const;
  return (await api.request(`GET ${PULLS}`, query)).data[0];
}

export function openPullsInto({ api, repo }: GitHub, base: string) {
  return api.paginate(`GET ${PULLS}`, { ...repo, base, state: "open", per_page: 100 });
}

export async function createPull(
  { api, repo }: GitHub,
  pull: { head: string; base: string; title: string; body: string; draft: boolean },
) {
  return (await api.request(`POST ${PULLS}`, { ...repo, ...NO_RETRY, ...pull })).data;
}

export function reviewsOn({ api, repo }: GitHub, pull_number: number) {
  return api.paginate(`GET ${PULLS}/{pull_number}/reviews`, {
    ...repo,
    pull_number,
    per_page: 100,
  });
}

export async function createReview({ api, repo }: GitHub, pull_number: number, review: NewReview) {
  const all = { ...repo, ...NO_RETRY, ...review, pull_number, event: "COMMENT" } as const;
  return (await api.request(`POST ${PULLS}/{pull_number}/reviews`, all)).data;
}

/** False if the review is another token's, which GitHub does not let this one edit. */
export async function editReview(
  { github, number }: { github: GitHub; number: number },
  review_id: number | bigint,
  body: string,
): Promise<boolean> {
  const edit = { ...github.repo, pull_number: number, review_id: Number(review_id), body };
  const edited = await github.api
    .request(`PUT ${PULLS}/{pull_number}/reviews/{review_id}`, edit)
    .catch(nothingOn(403, 404, 422));
  return edited !== undefined;
}

/** A deleted fork has no name, and is a fork all the same. */
export function isFork({ repo }: GitHub, head: { full_name: string } | null): boolean {
  return head?.full_name.toLowerCase() !== `${repo.owner}/${repo.repo}`.toLowerCase();
}

/** Why we put no commit on this pull request's branch. Nothing if we would. */
export async function obstacleToPush(github: GitHub, pull: Pull): Promise<string | undefined> {
  if (pull.state !== "open") return "The pull request is closed.";
  if (isFork(github, pull.head.repo)) return "The pull request's branch is in a fork.";
  const isDefault = pull.head.ref === (await defaultBranch(github));
  return isDefault ? "The pull request's branch is the default branch." : undefined;
}

/** A pull request lists 3,000 files, of its newest commit. A comparison lists 300, of any commit. */
export async function changedFiles(
  github: GitHub,
  number: number,
  head: string,
): Promise<FileDiff[]> {
  const query = { ...github.repo, pull_number: number, per_page: 100 };
  const files = await github.api.paginate(`GET ${PULLS}/{pull_number}/files`, query);
  const pull = await fetchPull(github, number);
  return pull.head.sha === head ? files : (await compare(github, pull.base.sha, head)).files;
}

/** As `git diff` would print it. */
export function unifiedDiff({ filename, previous_filename, status, patch }: FileDiff): string {
  const [from, to] = [`a/${previous_filename ?? filename}`, `b/${filename}`].map((name) =>
    /["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name,
  );
  const header = `diff --git ${from} ${to}\n`;
  if (!patch) return header;
  const [before, after] = [status === "added", status === "removed"];
  return `${header}--- ${before ? "/dev/null" : from}\n+++ ${after ? "/dev/null" : to}\n${patch}\n`;
}
