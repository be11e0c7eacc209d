/** A pull request, and its diff at one commit. */
import type { GitHub } from "./client.js";

export interface Pull {
  number: number;
  state: string;
  head: { sha: string; ref: string; repo: { full_name: string; pushed_at?: unknown } | null };
  base: { sha: string };
}

export interface FileDiff {
  filename: string;
  previous_filename?: string;
  status: string;
  /** GitHub gives none for a binary file or a very large change. */
  patch?: string;
}

export async function fetchPull(github: GitHub, number: number): Promise<Pull> {
  const { data } = await github.api.request("GET /repos/{owner}/{repo}/pulls/{pull_number}", {
    ...github.repo,
    pull_number: number,
  });
  return data;
}

/** A deleted fork has no name, and is a fork all the same. */
export function isFork({ repo }: GitHub, head: { full_name: string } | null): boolean {
  return head?.full_name.toLowerCase() !== `${repo.owner}/${repo.repo}`.toLowerCase();
}

/** A pull request lists 3,000 files, of its newest commit. A comparison lists 300, of any commit. */
export async function changedFiles(
  github: GitHub,
  number: number,
  head: string,
): Promise<FileDiff[]> {
  const { api, repo } = github;
  const files = await api.paginate("GET /repos/{owner}/{repo}/pulls/{pull_number}/files", {
    ...repo,
    pull_number: number,
    per_page: 100,
  });
  const pull = await fetchPull(github, number);
  if (pull.head.sha === head) return files;
  const { data } = await api.request("GET /repos/{owner}/{repo}/compare/{basehead}", {
    ...repo,
    basehead: `${pull.base.sha}...${head}`,
  });
  return data.files ?? [];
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
