/** What was said on an issue or pull request. REST tells neither of edits nor of resolved threads. */
import { type GitHub, NO_RETRY } from "../client.js";

const POST = `fragment post on Comment {
  author { login }
  body
  bodyHTML
  publishedAt
  lastEditedAt
  viewerDidAuthor
  ... on Minimizable { isMinimized }
}`;

const CONVERSATION = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issueOrPullRequest(number: $number) {
      ...post
      ... on Issue { comments(last: 100) { totalCount nodes { ...post } } }
      ... on PullRequest {
        comments(last: 100) { totalCount nodes { ...post } }
        reviews(last: 50) { nodes { ...post } }
      }
    }
  }
}
${POST}`;

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id path line isResolved resolvedBy { login }
          comments(first: 100) {
            nodes { fullDatabaseId pullRequestReview { fullDatabaseId } ...post }
          }
        }
      }
    }
  }
}
${POST}`;

const RESOLVE = `mutation ($threadId: ID!) {
  resolveReviewThread(input: { threadId: $threadId }) { thread { id } }
}`;

export interface Post {
  author: { login: string } | null;
  body: string;
  /** As the page shows it. Here the images of a private repository have addresses that need no token. */
  bodyHTML: string;
  publishedAt: string | null;
  lastEditedAt: string | null;
  viewerDidAuthor: boolean;
  isMinimized?: boolean;
}

/** The description, and the newest comments and reviews. Only a pull request has `reviews`. */
export interface Conversation extends Post {
  comments: { totalCount: number; nodes: Post[] };
  reviews?: { nodes: Post[] };
}

export interface ThreadComment extends Post {
  fullDatabaseId: string;
  pullRequestReview: { fullDatabaseId: string } | null;
}

export interface ReviewThread {
  /** The node's id, for GraphQL. */
  id: string;
  /** The id of its first comment, by which REST and our prompts know the thread. */
  number: number;
  path: string;
  /** Null once the line has changed. */
  line: number | null;
  isResolved: boolean;
  resolvedBy: { login: string } | null;
  comments: ThreadComment[];
}

interface ThreadPage {
  pageInfo: { hasNextPage: boolean; endCursor: string };
  nodes: (Omit<ReviewThread, "number" | "comments"> & { comments: { nodes: ThreadComment[] } })[];
}

export async function conversationOn({ api, repo }: GitHub, number: number): Promise<Conversation> {
  type Answer = { repository: { issueOrPullRequest: Conversation } };
  const { repository } = await api.graphql<Answer>(CONVERSATION, { ...repo, number });
  return repository.issueOrPullRequest;
}

/** The oldest first. */
export async function reviewThreads(
  github: GitHub,
  number: number,
  after?: string,
): Promise<ReviewThread[]> {
  type Answer = { repository: { pullRequest: { reviewThreads: ThreadPage } } };
  const { repository } = await github.api.graphql<Answer>(THREADS, {
    ...github.repo,
    number,
    after,
  });
  const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
  const threads = nodes.map(({ comments: { nodes: comments }, ...thread }) => ({
    ...thread,
    number: Number(comments[0]?.fullDatabaseId),
    comments,
  }));
  if (!pageInfo.hasNextPage) return threads;
  return [...threads, ...(await reviewThreads(github, number, pageInfo.endCursor))];
}

/** False if GitHub does not let the token do it. */
export function resolveThread({ api }: GitHub, { id }: ReviewThread): Promise<boolean> {
  return api.graphql(RESOLVE, { threadId: id }).then(
    () => true,
    (error: { errors?: { type?: string }[] }) =>
      error.errors?.[0]?.type === "FORBIDDEN" ? false : Promise.reject(error),
  );
}

export async function replyInThread(
  { api, repo }: GitHub,
  pull_number: number,
  thread: ReviewThread,
  body: string,
): Promise<void> {
  const reply = { ...repo, ...NO_RETRY, pull_number, comment_id: thread.number, body };
  await api.request(
    "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies",
    reply,
  );
}
