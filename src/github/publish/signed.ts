/** A commit that GitHub makes, and so signs. */
import { type GitHub, NO_RETRY, Refusal } from "../client.js";
import type { Staging } from "./staging.js";

const MAX_BYTES = 25 * 2 ** 20;

const MUTATION = `mutation ($input: CreateCommitOnBranchInput!) {
  createCommitOnBranch(input: $input) { commit { oid } }
}`;

export interface FileChanges {
  additions: { path: string; contents: string }[];
  deletions: { path: string }[];
}

/** Refuses what the API would store differently from the patch. */
export async function fileChanges(staging: Staging): Promise<FileChanges> {
  const changes: FileChanges = { additions: [], deletions: [] };
  let size = 0;
  for (const { path, mode, read } of await staging.files()) {
    if (mode === "000000") {
      changes.deletions.push({ path });
      continue;
    }
    if (mode !== "100644") {
      throw new Refusal(
        `GitHub cannot sign ${path}: it is executable or a link. Leave --sign out.`,
      );
    }
    const bytes = await read();
    size += bytes.length;
    if (size > MAX_BYTES) throw new Refusal("GitHub cannot sign over 25 MiB. Leave --sign out.");
    changes.additions.push({ path, contents: bytes.toString("base64") });
  }
  return changes;
}

/** Gives the new commit, or nothing if the branch is no longer at `parent`. */
export async function commitSigned(
  { api, repo }: GitHub,
  commit: { branch: string; isNew: boolean; parent: string; message: string },
  fileChanges: FileChanges,
): Promise<string | undefined> {
  const { branch, parent } = commit;
  if (commit.isNew) {
    const ref = { ...repo, ...NO_RETRY, ref: `refs/heads/${branch}`, sha: parent };
    await api.request("POST /repos/{owner}/{repo}/git/refs", ref);
  }
  const [headline, body] = commit.message.split("\n\n");
  const input = {
    branch: { repositoryNameWithOwner: `${repo.owner}/${repo.repo}`, branchName: branch },
    expectedHeadOid: parent,
    message: { headline, body },
    fileChanges,
  };
  return api
    .graphql<{ createCommitOnBranch: { commit: { oid: string } } }>(MUTATION, {
      input,
      ...NO_RETRY,
    })
    .then(
      (answer) => answer.createCommitOnBranch.commit.oid,
      (error: { errors?: { type: string }[] }) => {
        if (error.errors?.[0]?.type !== "STALE_DATA") throw error;
        return undefined;
      },
    );
}
