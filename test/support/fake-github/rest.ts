/** The routes below /repos/{owner}/{repo}. Each gives a status, data and perhaps headers. */
import { parsePatch } from "diff";

const MAX_BODY_CHARS = 65_536;
const NOT_FOUND = [404, { message: "Not Found" }];

const invalid = (message) => [422, { message: "Validation Failed", errors: [message] }];
const tooLong = (...posts) =>
  posts.some(({ body }) => body.length > MAX_BODY_CHARS) && invalid("Body is too long");
const on = (list, number) => list.filter((each) => each.number === Number(number));
const named = (names) => names.map((name) => ({ name }));

const runOf = (hub, id) => ({
  id: Number(id),
  workflow_id: 1,
  run_attempt: 1,
  head_repository: { full_name: "acme/app" },
  ...hub.runs[id],
});

function filesBetween(hub, range) {
  const statuses = { A: "added", D: "removed", M: "modified" };
  const both = hub.origin.git("diff", "--no-renames", "--raw", "--patch", "-z", range);
  const [list, patch = ""] = both.split(/(?<=\0)\0/);
  const rows = list.matchAll(/ (\w)\0([^\0]+)\0/g);
  const patches = patch.split(/^(?=diff --git )/m);
  return [...rows].map(([, status, filename], index) => ({
    filename,
    status: statuses[status],
    patch: /^@@.*/ms.exec(patches[index])?.[0].replace(/\n$/, ""),
  }));
}

function isInDiff(files, { path, line, start_line = line }) {
  const patch = files.find(({ filename }) => filename === path)?.patch ?? "";
  return parsePatch(patch)[0].hunks.some(
    ({ newStart, newLines }) => newStart <= start_line && line < newStart + newLines,
  );
}

export const ROUTES = {
  "GET /": () => [200, { default_branch: "main" }],
  "GET /collaborators/{username}/permission": (hub, { username }) =>
    hub.permissions[username] ? [200, { permission: hub.permissions[username] }] : NOT_FOUND,

  "GET /issues": (hub, { creator }) => [
    200,
    hub.items
      .filter(({ state, user }) => state === "open" && user.login === creator)
      .map((item) => ({ ...item, pull_request: item.branch && {} }))
      .reverse(),
  ],
  "POST /issues": (hub, { title, body }) =>
    tooLong({ body }) || [201, hub.open({ by: hub.viewer, title, body })],
  "PATCH /issues/{issue_number}": (hub, { issue_number, body }) =>
    tooLong({ body }) || [200, Object.assign(hub.item(issue_number), { body })],
  "GET /issues/{issue_number}": (hub, { issue_number }) => {
    const item = hub.item(issue_number);
    return item ? [200, { ...item, pull_request: item.branch && {} }] : NOT_FOUND;
  },
  "GET /issues/{issue_number}/comments": (hub, { issue_number }) =>
    hub.item(issue_number) ? [200, on(hub.comments, issue_number)] : NOT_FOUND,
  "POST /issues/{issue_number}/comments": (hub, { issue_number, body }) =>
    tooLong({ body }) || [201, hub.comment(issue_number, body, { by: hub.viewer })],
  "PATCH /issues/comments/{comment_id}": (hub, { comment_id, body }) => {
    const comment = hub.comments.find(({ id }) => id === Number(comment_id));
    if (!comment) return NOT_FOUND;
    return tooLong({ body }) || [200, Object.assign(comment, { body, editedAt: hub.now() })];
  },
  "DELETE /issues/comments/{comment_id}": (hub, { comment_id }) => {
    hub.comments = hub.comments.filter(({ id }) => id !== Number(comment_id));
    return [204];
  },

  "GET /labels": (hub) => [200, named(hub.labels)],
  "GET /issues/{issue_number}/labels": (hub, { issue_number }) => [
    200,
    named(hub.item(issue_number).labels),
  ],
  "POST /issues/{issue_number}/labels": (hub, { issue_number, labels }) => {
    const item = hub.item(issue_number);
    item.labels = [...new Set([...item.labels, ...labels])];
    hub.labels = [...new Set([...hub.labels, ...labels])];
    return [200, named(item.labels)];
  },

  "GET /pulls": (hub, { head, base, state }) => [
    200,
    hub
      .pulls()
      .filter((pull) => (head ? `acme:${pull.branch}` === head : pull.base === base))
      .filter((pull) => state === "all" || pull.state === state)
      .map(hub.pull)
      .reverse(),
  ],
  "POST /pulls": (hub, { head: branch, base, title, body, draft }) => {
    if (!hub.tip(branch) || !hub.tip(base)) return invalid("head or base is invalid");
    if (hub.pulls().some((pull) => pull.branch === branch && pull.state === "open"))
      return invalid("A pull request already exists");
    return (
      tooLong({ body }) || [
        201,
        hub.pull(hub.open({ by: hub.viewer, branch, base, title, body, draft })),
      ]
    );
  },
  "GET /pulls/{pull_number}": (hub, { pull_number }) =>
    hub.item(pull_number)?.branch ? [200, hub.pull(hub.item(pull_number))] : NOT_FOUND,
  "GET /pulls/{pull_number}/files": (hub, { pull_number }) => {
    const { base, branch } = hub.item(pull_number) ?? {};
    return branch ? [200, filesBetween(hub, `${base}...${branch}`)] : NOT_FOUND;
  },
  "GET /compare/{basehead}": (hub, { basehead }) => {
    const counts = hub.origin.git("rev-list", "--count", "--left-right", basehead);
    const [behind_by, ahead_by] = counts.split("\t").map(Number);
    return [200, { ahead_by, behind_by, files: filesBetween(hub, basehead).slice(0, 300) }];
  },
  "GET /branches/{branch}": (hub, { branch }) =>
    hub.tip(branch) ? [200, { name: branch }] : NOT_FOUND,
  "GET /commits": (hub) => {
    const rows = hub.origin
      .git("log", "--format=%P|%B%x00", "main")
      .matchAll(/([\w ]*)\|([^\0]*)/g);
    const commitOf = ([, parents, message]) => ({
      parents: parents.split(" "),
      commit: { message },
    });
    return [200, Array.from(rows, commitOf)];
  },
  "POST /git/commits": (hub, { message, tree, parents, author, committer }) => {
    const args = [tree, ...parents.flatMap((id) => ["-p", id]), "-m", message];
    const sha = hub.origin.git("-c", "user.name=GitHub", "commit-tree", ...args).trim();
    const verified = hub.viewer.endsWith("[bot]") && !author && !committer;
    return [201, { sha, verification: { verified } }];
  },
  "POST /git/refs": (hub, { ref, sha }) => {
    if (hub.tip(ref.replace("refs/heads/", ""))) return invalid("Reference already exists");
    hub.origin.git("update-ref", ref, sha);
    return [201, { ref }];
  },

  "GET /pulls/{pull_number}/reviews": (hub, { pull_number }) => [200, on(hub.reviews, pull_number)],
  "POST /pulls/{pull_number}/reviews": (hub, { pull_number, commit_id, event, body, comments }) => {
    const files = filesBetween(hub, `${hub.item(pull_number).base}...${commit_id}`);
    if (!comments.every((each) => isInDiff(files, each)))
      return invalid("line must be part of the diff");
    return (
      tooLong({ body }, ...comments) || [
        200,
        hub.review(pull_number, { commit_id, event, body, comments }),
      ]
    );
  },
  "PUT /pulls/{pull_number}/reviews/{review_id}": (hub, { review_id, body }) => {
    const review = hub.reviews.find(({ id }) => id === Number(review_id));
    if (review?.user.login !== hub.viewer) return NOT_FOUND;
    return tooLong({ body }) || [200, Object.assign(review, { body, editedAt: hub.now() })];
  },
  "POST /pulls/{pull_number}/comments/{comment_id}/replies": (
    hub,
    { pull_number, comment_id, body },
  ) => {
    const thread = hub.threads(pull_number).find(({ id }) => id === Number(comment_id));
    return thread ? tooLong({ body }) || [201, hub.reply(thread, body)] : NOT_FOUND;
  },

  "GET /actions/runs/{run_id}": (hub, { run_id }) => [200, runOf(hub, run_id)],
  "POST /actions/runs/{run_id}/rerun-failed-jobs": (hub, { run_id }) => {
    hub.runs[run_id] = { ...hub.runs[run_id], run_attempt: runOf(hub, run_id).run_attempt + 1 };
    return [201, {}];
  },
  "GET /actions/workflows/{workflow_id}/runs": (hub, { workflow_id, branch, created, status }) => {
    const workflow_runs = Object.keys(hub.runs)
      .map((id) => runOf(hub, id))
      .filter((run) => run.workflow_id === Number(workflow_id))
      .filter((run) => !branch || run.head_branch === branch)
      .filter((run) => !status || run.conclusion === status)
      .filter((run) => !created || run.created_at >= /^>=(.*)/.exec(created)[1])
      .reverse();
    return [200, { total_count: workflow_runs.length, workflow_runs: workflow_runs.slice(0, 100) }];
  },
  "GET /actions/runs/{run_id}/artifacts": (hub, { run_id }) => {
    const artifacts = hub.artifacts
      .map(({ files, ...artifact }, id) => ({ id, expired: false, size_in_bytes: 1, ...artifact }))
      .filter((artifact) => artifact.run_id === Number(run_id));
    return [200, { total_count: artifacts.length, artifacts }];
  },
  "GET /actions/artifacts/{artifact_id}/{archive_format}": (hub, { artifact_id }) => [
    302,
    {},
    { location: `${hub.logsUrl}/zip/${artifact_id}` },
  ],
  "GET /actions/runs": (hub, { head_sha }) => {
    const ids = new Set(
      hub.jobs.filter((job) => job.head_sha === head_sha).map((job) => job.run_id),
    );
    return [200, { total_count: ids.size, workflow_runs: [...ids].map((id) => ({ id })) }];
  },
  "GET /actions/runs/{run_id}/jobs": (hub, { run_id }) => {
    const jobs = hub.jobs.filter((job) => job.run_id === Number(run_id));
    return [200, { total_count: jobs.length, jobs: jobs.map(({ log, ...job }) => job) }];
  },
  "GET /actions/runs/{run_id}/attempts/{attempt_number}/jobs": (
    hub,
    { run_id, attempt_number },
  ) => {
    const jobs = hub.jobs.filter(
      (job) => job.run_id === Number(run_id) && (job.run_attempt ?? 1) === Number(attempt_number),
    );
    return [200, { total_count: jobs.length, jobs }];
  },
  "GET /actions/jobs/{job_id}/logs": (hub, { job_id }) =>
    hub.jobs.find(({ id }) => id === Number(job_id)).log === undefined
      ? [410, { message: "Gone" }]
      : [302, {}, { location: `${hub.logsUrl}/${job_id}` }],
};
