/** Runs a query against GitHub's own GraphQL schema. */
import { execFileSync } from "node:child_process";
import { schema as published } from "@octokit/graphql-schema";
import { buildClientSchema, execute, parse, validate } from "graphql";
import MarkdownIt from "markdown-it";
import { folder } from "../project.js";

let schema;

/** Throws for a query or a variable that the schema does not allow. */
export async function answerGraphql(hub, { query, variables }) {
  schema ??= buildClientSchema(published.json, { assumeValid: true });
  const document = parse(query);
  const [invalid] = validate(schema, document);
  if (invalid) throw invalid;
  const rootValue = {
    viewer: { login: hub.viewer, databaseId: 41898282 },
    repository: {
      issueOrPullRequest: ({ number }) => itemOf(hub, number),
      pullRequest: ({ number }) => itemOf(hub, number),
      pullRequestTemplates: () =>
        hub.origin
          .git("ls-tree", "-r", "--name-only", "main")
          .split("\n")
          .filter((path) => /pull_request_template/i.test(path))
          .map((path) => ({ body: hub.origin.git("show", `main:${path}`) })),
    },
    resolveReviewThread({ input }) {
      if (hub.mayNotResolve) throw failure("FORBIDDEN", "Resource not accessible by integration");
      const threads = hub.reviews.flatMap(({ comments }) => comments);
      const thread = threads.find(({ id }) => `thread-${id}` === input.threadId);
      Object.assign(thread, { isResolved: true, resolvedBy: { login: hub.viewer } });
      return { thread: { id: input.threadId } };
    },
    createCommitOnBranch: ({ input }) => commitOnBranch(hub, input),
  };
  const { data, errors } = await execute({
    schema,
    document,
    rootValue,
    variableValues: variables,
  });
  const stray = errors?.find(({ originalError }) => !originalError?.type);
  if (stray) throw stray;
  return {
    data,
    errors: errors?.map(({ message, originalError }) => ({ message, type: originalError.type })),
  };
}

const failure = (type, message) => Object.assign(new Error(message), { type });

const markdown = new MarkdownIt({ html: true });

const connection =
  (nodes) =>
  ({ last, first, after = 0 }) => {
    const end = Number(after) + first;
    return {
      totalCount: nodes.length,
      nodes: last ? nodes.slice(-last) : nodes.slice(Number(after), end),
      pageInfo: { hasNextPage: end < nodes.length, endCursor: String(end) },
    };
  };

function itemOf(hub, number) {
  const item = hub.item(number);
  if (!item)
    throw failure("NOT_FOUND", `Could not resolve to an issue with the number of ${number}.`);
  const postOf = ({
    id,
    review,
    user,
    body,
    created_at,
    editedAt = null,
    isMinimized = false,
  }) => ({
    fullDatabaseId: id,
    pullRequestReview: review && { fullDatabaseId: review },
    author: { __typename: "User", login: user.login },
    viewerDidAuthor: user.login === hub.viewer,
    body,
    bodyHTML: markdown.render(body).replace(/<!--.*?-->/gs, ""),
    publishedAt: created_at,
    lastEditedAt: editedAt,
    isMinimized,
  });
  const postsOn = (posts) => connection(posts.filter((post) => post.number === number).map(postOf));
  const threads = hub.threads(number).map((thread) => ({
    ...thread,
    id: `thread-${thread.id}`,
    comments: connection([thread, ...thread.replies].map(postOf)),
  }));
  return {
    __typename: item.branch ? "PullRequest" : "Issue",
    ...postOf(item),
    comments: postsOn(hub.comments),
    reviews: postsOn(hub.reviews),
    reviewThreads: connection(threads),
  };
}

function commitOnBranch(hub, { branch, expectedHeadOid, message, fileChanges }) {
  if (hub.tip(branch.branchName) !== expectedHeadOid)
    throw failure("STALE_DATA", "Expected branch to point elsewhere");
  const work = folder();
  execFileSync("git", ["clone", "-q", "-b", branch.branchName, hub.origin.dir, work.dir]);
  for (const { path } of fileChanges.deletions) work.git("rm", "-q", path);
  for (const { path, contents } of fileChanges.additions)
    work.write(path, Buffer.from(contents, "base64"));
  work.git("add", "-A");
  work.git(
    "commit",
    "-qm",
    message.headline,
    "-m",
    message.body,
    "--author",
    "GitHub <noreply@github.com>",
  );
  work.git("push", "-q");
  return { commit: { oid: hub.tip(branch.branchName) } };
}
