/** Reads the event that started the workflow, and brings its kinds into one shape. */
import * as z from "zod/mini";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { openInput, readUpTo } from "../../util/streams.js";
import { decodeText } from "../../util/text.js";
import { type Environment, variable } from "../../util/variables.js";

/** GitHub's own limit. */
const MAX_EVENT_BYTES = 25 * 2 ** 20;

const text = z.nullish(z.string());
const sha = z.string().check(z.regex(/^[\da-f]{40,64}$/));
const user = z.object({ login: z.string(), type: text });
const repository = z.nullable(z.object({ full_name: z.string() }));
const item = {
  number: z.int(),
  title: z.string(),
  body: text,
  user: z.nullish(user),
  updated_at: text,
};
const issue = z.object({ ...item, pull_request: z.optional(z.unknown()) });
const pull = z.object({
  ...item,
  state: z.string(),
  head: z.object({ sha, ref: z.string(), repo: repository }),
  base: z.object({ sha, ref: z.string() }),
});
const comment = z.object({
  id: z.nullish(z.number()),
  body: text,
  created_at: text,
  submitted_at: text,
  path: text,
  line: z.nullish(z.int()),
  diff_hunk: text,
});
const workflowRun = z.object({
  id: z.int(),
  name: text,
  workflow_id: z.int(),
  created_at: z.string(),
  conclusion: text,
  head_sha: sha,
  head_branch: text,
  head_repository: repository,
  actor: z.nullish(user),
});

const common = { action: z.string(), sender: user };
const onItem = {
  ...common,
  label: z.nullish(z.object({ name: z.string() })),
  assignee: z.nullish(user),
};
const EVENTS = {
  issue_comment: z.object({ ...common, issue, comment }),
  pull_request_review_comment: z.object({ ...common, pull_request: pull, comment }),
  pull_request_review: z.object({ ...common, pull_request: pull, review: comment }),
  issues: z.object({ ...onItem, issue }),
  pull_request: z.object({ ...onItem, pull_request: pull }),
  pull_request_target: z.object({ ...onItem, pull_request: pull }),
  workflow_run: z.object({ ...common, workflow_run: workflowRun }),
  merge_group: z.object({ ...common, merge_group: z.object({}) }),
};

export type User = z.infer<typeof user>;
export type Item = z.infer<typeof issue>;
export type WorkflowRun = z.infer<typeof workflowRun>;

/** Only the fields that the event's kind has are set. */
export interface GitHubEvent {
  action: string;
  sender: User;
  issue?: Item;
  pull_request?: z.infer<typeof pull>;
  /** A comment, or the body of a review. */
  comment?: z.infer<typeof comment>;
  review?: z.infer<typeof comment>;
  label?: { name: string } | null | undefined;
  assignee?: User | null | undefined;
  workflow_run?: WorkflowRun;
  merge_group?: object;
}

export async function readEvent(env: Environment): Promise<GitHubEvent> {
  const name = variable(env, "GITHUB_EVENT_NAME");
  const file = variable(env, "GITHUB_EVENT_PATH");
  if (!name || !file) refuse("Set GITHUB_EVENT_NAME and GITHUB_EVENT_PATH, as a workflow does.");
  if (!Object.hasOwn(EVENTS, name)) {
    refuse(`The event ${name} holds no request. Use one of: ${Object.keys(EVENTS).join(", ")}.`);
  }
  const parsed = z.safeParse(EVENTS[name as keyof typeof EVENTS], await readJson(file), IN_ENGLISH);
  if (!parsed.success) {
    throw new ConfigError("input", `${file} is no ${name} event. ${describeIssues(parsed.error)}`);
  }
  return "review" in parsed.data ? { ...parsed.data, comment: parsed.data.review } : parsed.data;
}

async function readJson(file: string): Promise<unknown> {
  try {
    const bytes = await readUpTo(openInput(file), MAX_EVENT_BYTES);
    if (bytes.length > MAX_EVENT_BYTES) throw new Error("it is over 25 MiB");
    return JSON.parse(decodeText(bytes));
  } catch (error) {
    throw new ConfigError("input", `Cannot read the event in ${file}: ${messageOf(error)}.`);
  }
}
