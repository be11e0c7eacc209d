/** Keeps one open issue for each key and failed build, for a diagnosis that has no pull request to go on. */
import { oneLine } from "../../util/text.js";
import { createIssue, editIssue, openIssuesBy } from "../api/issues.js";
import { isFork } from "../api/pulls.js";
import { onceMoreIfLost } from "../client.js";
import { marked, type Note, ownPosts } from "../marker.js";
import { commentBody, failedBuild } from "./body.js";
import type { Job, Outcome } from "./job.js";

interface IssueNote extends Note {
  /** The workflow that failed and its branch. */
  build?: string | undefined;
  /** The id of the run that failed. */
  failedRun?: number | undefined;
}

export function postIssue(job: Job): Promise<Outcome> {
  const kind = "issue";
  const { github, run, dryRun, landed, build } = job;
  const commit = /^[\da-f]{40}$/.test(run.commit ?? "") ? [`On commit ${run.commit}:`] : [];
  const text = [...(build ? failedBuild(job) : commit), commentBody(job, { threads: [] })];
  const body = marked(noteOf(job), text.join("\n\n"));
  return onceMoreIfLost(async () => {
    const { post: earlier, note } = (await openDiagnosis(job)) ?? {};
    if (build && build.id < (note?.failedRun ?? 0))
      return { kind, action: "skipped", message: "The issue holds a later run's diagnosis." };
    if (earlier) {
      const action = earlier.body === body ? "unchanged" : "updated";
      if (action === "updated" && !dryRun) await editIssue(github, earlier.number, body);
      return { kind, action, number: earlier.number, url: earlier.html_url };
    }
    if (landed?.branch)
      return { kind, action: "skipped", message: "The change speaks for itself." };
    const subject = build ? `${build.name} on ${build.head_branch}` : github.workflow;
    const title = `${oneLine(subject ?? "checkrein", 200)}: the latest diagnosis`;
    const made = dryRun ? undefined : await createIssue(github, title, body);
    return { kind, action: "created", number: made?.number ?? null, url: made?.html_url ?? null };
  });
}

export async function openDiagnosis(job: Job) {
  const { github, key } = job;
  const issues = await openIssuesBy(github, (await github.viewer()).login);
  const own = await ownPosts<IssueNote, (typeof issues)[number]>(github, issues, key);
  return own.find(({ note }) => note.build === noteOf(job).build);
}

function noteOf({ github, key, build }: Job): IssueNote {
  if (!build) return { key };
  const fork = isFork(github, build.head_repository) ? ` ${build.head_repository?.full_name}` : "";
  return { key, build: `${build.workflow_id} ${build.head_branch}${fork}`, failedRun: build.id };
}
