/** Publishes a run's patch: as a new pull request, or as a commit on one. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { passed, statusLine } from "../../output/run-record.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { variable } from "../../util/variables.js";
import { BRANCH_PREFIX, NO_RETRY, onceMoreIfLost, Refusal } from "../client.js";
import { fetchPull, isFork } from "../pull.js";
import { commitMessage, pullRequestBody, titleOf } from "./body.js";
import type { Job, Outcome } from "./job.js";
import { commitSigned, fileChanges } from "./signed.js";
import { Staging } from "./staging.js";

const EMPTY_SHA256 = createHash("sha256").digest("hex");

/** Refuses a patch that is not the one which a successful run wrote. It asks nothing of GitHub. */
export async function checkPatch({ run, patch }: Job): Promise<void> {
  if (!passed(run)) return;
  if (run.patch_sha256 === null) {
    throw new Refusal("The log vouches for no patch. Give agent run the flag --patch.");
  }
  const hash = createHash("sha256");
  await pipeline(createReadStream(patch), hash).catch((error) => {
    throw new ConfigError("input", `--patch ${patch}: ${messageOf(error)}. Check the path.`);
  });
  if (hash.digest("hex") !== run.patch_sha256) {
    throw new Refusal("The patch is not the one that the run wrote: its SHA-256 differs.");
  }
}

export async function openPullRequest(job: Job): Promise<Outcome> {
  const kind = "pull-request";
  const parent = startOf(job);
  if (!parent) return { kind, action: "skipped", message: "The run changed nothing." };
  const { api, repo } = job.github;
  const base = job.base ?? (await usualBase(job));
  // Named after its content, so that a second attempt finds the first.
  const id = createHash("sha256").update(`${base} ${parent} ${job.run.patch_sha256}`).digest("hex");
  const branch = BRANCH_PREFIX + id.slice(0, 12);

  return onceMoreIfLost<Outcome>(async () => {
    const query = { ...repo, head: `${repo.owner}:${branch}`, state: "all" } as const;
    const [earlier] = (await api.request("GET /repos/{owner}/{repo}/pulls", query)).data;
    if (earlier) {
      const { number, html_url: url, head } = earlier;
      return { kind, action: "unchanged", branch, commit: head.sha, number, url };
    }
    const { commit } = await Staging.with(
      job.github,
      job.env,
      { ...job, parent },
      async (staging) => {
        await checkIsOn(job, staging, base);
        return land(job, staging, branch, true);
      },
    );
    if (job.dryRun) return { kind, action: "created", branch, commit, number: null, url: null };
    const { data } = await api.request("POST /repos/{owner}/{repo}/pulls", {
      ...repo,
      ...NO_RETRY,
      head: branch,
      base,
      draft: true,
      title: titleOf(job),
      body: pullRequestBody(job),
    });
    return { kind, action: "created", branch, commit, number: data.number, url: data.html_url };
  });
}

export async function pushToPullRequest(job: Job): Promise<Outcome> {
  const { github, number, head } = job;
  const parent = startOf(job);
  if (!parent) return { kind: "push", action: "skipped", message: "The run changed nothing." };
  if (parent !== head) {
    throw new Refusal(`The run began on ${parent}, not on ${head}. Check that commit out for it.`);
  }
  const pull = await fetchPull(github, number);
  const branch = pull.head.ref;
  if (pull.state !== "open") throw new Refusal("The pull request is closed.");
  if (isFork(github, pull.head.repo)) throw new Refusal("The pull request's branch is in a fork.");
  if (branch === (await defaultBranch(job))) {
    throw new Refusal("The pull request's branch is the default branch. Use --as pull-request.");
  }
  const landed = await Staging.with(github, job.env, { ...job, parent }, (staging) =>
    onceMoreIfLost(() => land(job, staging, branch, false)),
  );
  const { owner, repo } = github.repo;
  const url = landed.commit && `${github.serverUrl}/${owner}/${repo}/commit/${landed.commit}`;
  return { kind: "push", action: landed.action, branch, commit: landed.commit, number, url };
}

/** The commit that the patch was made on; nothing if the patch is empty. */
function startOf({ run }: Job): string | undefined {
  if (!passed(run)) throw new Refusal(`The run did not pass: ${statusLine(run)}.`);
  if (run.patch_sha256 === EMPTY_SHA256) return undefined;
  const dirty = run.warnings.find(({ code }) => code === "dirty_start");
  if (dirty) throw new Refusal(`The patch may rest on uncommitted changes. ${dirty.message}`);
  if (!/^[\da-f]{40}$/.test(run.commit ?? "")) {
    throw new Refusal("The log does not say on which commit the run began.");
  }
  return run.commit ?? undefined;
}

async function usualBase(job: Job): Promise<string> {
  return (
    /^refs\/heads\/(.+)/.exec(variable(job.env, "GITHUB_REF") ?? "")?.[1] ?? defaultBranch(job)
  );
}

async function defaultBranch({ github: { api, repo } }: Job): Promise<string> {
  return (await api.request("GET /repos/{owner}/{repo}", repo)).data.default_branch;
}

/** Else the pull request would bring in more than the patch, such as the commits of a fork. */
async function checkIsOn({ github }: Job, staging: Staging, base: string): Promise<void> {
  const tip = await staging.tipOf(base);
  if (!tip) throw new Refusal(`There is no branch ${base}. Name another with --base.`);
  if (tip === staging.parent) return;
  const { data } = await github.api.request("GET /repos/{owner}/{repo}/compare/{basehead}", {
    ...github.repo,
    basehead: `${tip}...${staging.parent}`,
  });
  if (data.ahead_by === 0) return;
  throw new Refusal(
    `The run began on a commit that is not on ${base}. Name its branch with --base.`,
  );
}

async function land(
  job: Job,
  staging: Staging,
  branch: string,
  mayCreate: boolean,
): Promise<{ action: "created" | "unchanged"; commit: string | null }> {
  const { parent } = staging;
  const moved = new Refusal(`The branch ${branch} has moved since the run began. Run it again.`);
  const tip = await staging.tipOf(branch);
  if (tip !== parent && (tip || !mayCreate)) {
    const commit = tip && (await staging.findBelow(tip));
    if (!commit) throw moved;
    return { action: "unchanged", commit };
  }
  const changes = job.sign && (await fileChanges(staging));
  if (job.dryRun) return { action: "created", commit: null };

  const message = commitMessage(job);
  const { login: name, databaseId } = await job.github.viewer();
  const email = `${databaseId}+${name}@users.noreply.${new URL(job.github.serverUrl).hostname}`;
  const commit = changes
    ? await commitSigned(job.github, { branch, isNew: !tip, parent, message }, changes)
    : await staging.push(branch, tip, { message, name, email });
  if (!commit) throw moved;
  return { action: "created", commit };
}
