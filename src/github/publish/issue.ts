/** Keeps one open issue for each key, for a diagnosis that has no pull request to go on. */
import { createIssue, editIssue, openIssuesBy } from "../api/issues.js";
import { onceMoreIfLost } from "../client.js";
import { marked, ownPosts } from "../marker.js";
import { commentBody } from "./body.js";
import type { Job, Outcome } from "./job.js";

export function postIssue(job: Job): Promise<Outcome> {
  const kind = "issue";
  const { github, key, run, dryRun, landed } = job;
  const where = /^[\da-f]{40}$/.test(run.commit ?? "") ? `On commit ${run.commit}:\n\n` : "";
  const body = marked({ key }, where + commentBody(job, { threads: [] }));
  return onceMoreIfLost(async () => {
    const issues = await openIssuesBy(github, (await github.viewer()).login);
    const earlier = (await ownPosts(github, issues, key)).at(0)?.post;
    if (earlier) {
      const action = earlier.body === body ? "unchanged" : "updated";
      if (action === "updated" && !dryRun) await editIssue(github, earlier.number, body);
      return { kind, action, number: earlier.number, url: earlier.html_url };
    }
    if (landed?.branch)
      return { kind, action: "skipped", message: "The change speaks for itself." };
    const title = `${github.workflow ?? "checkrein"}: the latest diagnosis`;
    const made = dryRun ? undefined : await createIssue(github, title, body);
    return { kind, action: "created", number: made?.number ?? null, url: made?.html_url ?? null };
  });
}
