/** The repository: who may write, its branches and commits, and its house rules. */
import { type GitHub, NO_RETRY, nothingOn, Refusal } from "../client.js";

const REPO = "/repos/{owner}/{repo}";
const MAX_COMPARED_FILES = 300;

const TEMPLATES = `query ($owner: String!, $repo: String!) {
  repository(owner: $owner, name: $repo) { pullRequestTemplates { body } }
}`;

const COMMIT = `mutation ($input: CreateCommitOnBranchInput!) {
  createCommitOnBranch(input: $input) { commit { oid } }
}`;

export interface FileChanges {
  additions: { path: string; contents: string }[];
  deletions: { path: string }[];
}

export async function defaultBranch({ api, repo }: GitHub): Promise<string> {
  return (await api.request(`GET ${REPO}`, repo)).data.default_branch;
}

export async function hasWriteAccess({ api, repo }: GitHub, username: string): Promise<boolean> {
  const answer = await api
    .request(`GET ${REPO}/collaborators/{username}/permission`, { ...repo, username })
    .catch(nothingOn(404));
  return ["admin", "write"].includes(answer?.data.permission ?? "");
}

export async function knownLabels({ api, repo }: GitHub): Promise<string[]> {
  const labels = await api.paginate(`GET ${REPO}/labels`, { ...repo, per_page: 100 });
  return labels.map(({ name }) => name);
}

/** What `head` has that `base` lacks. It lists at most 300 files. */
export async function compare({ api, repo }: GitHub, base: string, head: string) {
  const range = { ...repo, basehead: `${base}...${head}` };
  const { data } = await api.request(`GET ${REPO}/compare/{basehead}`, range);
  return { ahead: data.ahead_by, behind: data.behind_by, files: data.files ?? [] };
}

/** Whether the history of `tip` holds this commit. */
export async function isIn(github: GitHub, commit: string, tip: string): Promise<boolean> {
  return (await compare(github, tip, commit).catch(nothingOn(404)))?.ahead === 0;
}

/** The files that changed on top of `base`. Nothing after a force-push, or if the list may be cut. */
export async function changesSince(github: GitHub, base: string, head: string) {
  const since = await compare(github, base, head).catch(nothingOn(404, 422));
  return since?.behind === 0 && since.files.length < MAX_COMPARED_FILES ? since.files : undefined;
}

/** The default branch's latest commit titles, without merges. */
export async function recentTitles({ api, repo }: GitHub): Promise<string[]> {
  const { data } = await api.request(`GET ${REPO}/commits`, { ...repo, per_page: 15 });
  const plain = data.filter(({ parents }) => parents.length < 2);
  return plain.map(({ commit }) => commit.message.replace(/\n.*/s, ""));
}

/** Among several templates a person chooses, so only a single one counts. */
export async function pullTemplate({ api, repo }: GitHub): Promise<string | undefined> {
  type Answer = { repository: { pullRequestTemplates: { body: string | null }[] | null } };
  const [template, second] =
    (await api.graphql<Answer>(TEMPLATES, repo)).repository.pullRequestTemplates ?? [];
  return second ? undefined : template?.body?.replaceAll("\r\n", "\n").trim();
}

export async function hasBranch({ api, repo }: GitHub, branch: string): Promise<boolean> {
  const asked = api.request(`GET ${REPO}/branches/{branch}`, { ...repo, branch });
  return (await asked.catch(nothingOn(404))) !== undefined;
}

export async function createBranch({ api, repo }: GitHub, branch: string, sha: string) {
  await api.request(`POST ${REPO}/git/refs`, {
    ...repo,
    ...NO_RETRY,
    ref: `refs/heads/${branch}`,
    sha,
  });
}

/** A signed commit, on no branch, of a tree that GitHub has. It signs these for a bot only. */
export async function signTree(
  { api, repo }: GitHub,
  commit: { message: string; tree: string; parents: string[] },
): Promise<string> {
  const { data } = await api.request(`POST ${REPO}/git/commits`, { ...repo, ...commit });
  if (data.verification.verified) return data.sha;
  throw new Refusal(
    "With this token, GitHub signs no merge, executable file, link or change over 25 MiB. Use the workflow's own token or an App's, or leave --sign out.",
  );
}

/** A commit that GitHub makes, and so signs. Nothing if the branch is no longer at `parent`. */
export function commitSigned(
  { api, repo }: GitHub,
  { branch, parent, message }: { branch: string; parent: string; message: string },
  fileChanges: FileChanges,
): Promise<string | undefined> {
  const [headline, body] = message.split(/\n\n(.*)/s);
  const input = {
    branch: { repositoryNameWithOwner: `${repo.owner}/${repo.repo}`, branchName: branch },
    expectedHeadOid: parent,
    message: { headline, body },
    fileChanges,
  };
  type Answer = { createCommitOnBranch: { commit: { oid: string } } };
  return api.graphql<Answer>(COMMIT, { input, ...NO_RETRY }).then(
    (answer) => answer.createCommitOnBranch.commit.oid,
    (error: { errors?: { type: string }[] }) => {
      if (error.errors?.[0]?.type !== "STALE_DATA") throw error;
      return undefined;
    },
  );
}
