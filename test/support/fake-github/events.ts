/** GitHub's own example events, with the fake's facts put in. */
import { createRequire } from "node:module";

export const EXAMPLES = createRequire(import.meta.url)("@octokit/webhooks-examples");

function eventOf(name, action, fields) {
  const { examples } = EXAMPLES.find((each) => each.name === name);
  const example = examples.find((each) => each.action === action) ?? examples[0];
  const all = { action, repository: { full_name: "acme/app", default_branch: "main" }, ...fields };
  const merged = Object.entries(all).map(([key, value]) => [
    key,
    typeof value === "object" ? { ...example[key], ...value } : value,
  ]);
  return { event: name, payload: { ...example, ...Object.fromEntries(merged) } };
}

/** Posts a comment on an issue or a pull request. */
export function commented(hub, number, body, { action = "created", ...fields } = {}) {
  const comment = hub.comment(number, body, fields);
  const item = hub.item(number);
  const issue = { ...item, pull_request: item.branch && { url: item.html_url } };
  return eventOf("issue_comment", action, { issue, comment, sender: comment.user });
}

export function commentedOnLine(hub, number, fields) {
  const [comment] = hub.review(number, { body: "", comments: [fields] }, "maintainer").comments;
  const sender = comment.user;
  const pull_request = hub.pull(hub.item(number));
  return eventOf("pull_request_review_comment", "created", { pull_request, comment, sender });
}

/** Submits a review with this summary. Each of `comments` begins a thread. */
export function reviewed(hub, number, body, comments = []) {
  const { id, user, created_at } = hub.review(number, { body, comments }, "maintainer");
  const review = { id, body, submitted_at: created_at };
  const pull_request = hub.pull(hub.item(number));
  return eventOf("pull_request_review", "submitted", { pull_request, review, sender: user });
}

/** An event of the issue or pull request itself, such as `opened`. */
export function happened(hub, number, action, fields = {}) {
  const item = { ...hub.item(number), updated_at: hub.now() };
  const [name, subject] = item.branch
    ? ["pull_request", { pull_request: hub.pull(item) }]
    : ["issues", { issue: item }];
  return eventOf(name, action, { ...subject, sender: item.user, ...fields });
}

/** A run of the workflow that builds the project. The fake remembers it. */
export const queuedForMerge = () => eventOf("merge_group", "checks_requested", {});

export function workflowEnded(hub, fields = {}) {
  const actor = { login: "maintainer", type: "User" };
  const workflow_run = {
    id: 7,
    name: "CI",
    workflow_id: 2,
    created_at: hub.now(),
    conclusion: "failure",
    head_sha: hub.tip("main"),
    head_branch: "main",
    head_repository: { full_name: "acme/app" },
    pull_requests: [],
    actor,
    ...fields,
  };
  hub.runs[workflow_run.id] = { ...hub.runs[workflow_run.id], ...workflow_run };
  return eventOf("workflow_run", "completed", { workflow_run, sender: actor });
}
