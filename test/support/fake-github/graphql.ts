/** Runs a query against GitHub's own GraphQL schema. */
import { execFileSync } from "node:child_process";
import { schema as published } from "@octokit/graphql-schema";
import { buildClientSchema, execute, parse, validate } from "graphql";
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
    repository: { issueOrPullRequest: ({ number }) => itemOf(hub, number) },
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

const postOf = ({ user, body, created_at, editedAt = null, isMinimized = false }) => ({
  author: { __typename: "User", login: user.login },
  body,
  publishedAt: created_at,
  lastEditedAt: editedAt,
  isMinimized,
});

const connection =
  (nodes) =>
  ({ last }) => ({ totalCount: nodes.length, nodes: nodes.slice(-last) });

function itemOf(hub, number) {
  const item = hub.item(number);
  if (!item)
    throw failure("NOT_FOUND", `Could not resolve to an issue with the number of ${number}.`);
  const reviews = hub.reviews.filter((review) => review.number === number);
  const threads = reviews.flatMap((review) =>
    review.comments.map(({ path, line, body }) => {
      return { path, line, isResolved: false, comments: connection([postOf({ ...review, body })]) };
    }),
  );
  return {
    __typename: item.branch ? "PullRequest" : "Issue",
    ...postOf(item),
    comments: connection(hub.comments.filter((comment) => comment.number === number).map(postOf)),
    reviews: connection(reviews.map(postOf)),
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
