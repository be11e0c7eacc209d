/** The connection to GitHub, and what its failures mean. The calls are in `api/`. */
import { randomUUID } from "node:crypto";
import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { retry } from "@octokit/plugin-retry";
import { throttling } from "@octokit/plugin-throttling";
import { EnvHttpProxyAgent, fetch, type RequestInit, type Response } from "undici";
import { ConfigError } from "../protocol/ending.js";
import { readProxies } from "../util/proxy.js";
import { oneLine } from "../util/text.js";
import { address, type Environment, variable } from "../util/variables.js";

const SILENCE_MS = 60_000;
const LONGEST_WAIT_SECONDS = 120;
const RETRIES = 2;

const Api = Octokit.plugin(paginateRest, retry, throttling);

/** For a request that creates something. GitHub may have done it though its answer was lost. */
export const NO_RETRY = { request: { retries: 0 } } as const;

/** GitHub wants pauses between writes. A stand-in on this machine needs none. */
const NO_PAUSE = { key: () => ({ schedule: async () => {} }) } as never;

export type GitHub = ReturnType<typeof connect>;

type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** We could publish this, and will not: exit 3. */
export class Refusal extends Error {}

/** GitHub, or the way to it, failed: exit 5. A status of 500 also stands for no answer at all. */
export class GitHubError extends Error {
  constructor(
    message: string,
    readonly status?: number,
    /** The way out, in our own words, which may be posted. */
    readonly fix = "",
  ) {
    super(message);
  }
}

export function connect(env: Environment) {
  const token = variable(env, "GITHUB_TOKEN") ?? variable(env, "GH_TOKEN");
  if (!token || /[^!-~]/.test(token)) {
    throw new ConfigError("credentials", "Set GITHUB_TOKEN or GH_TOKEN to a token of GitHub's.");
  }
  const name = variable(env, "GITHUB_REPOSITORY") ?? "";
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(name) ?? [];
  if (!owner || !repo) throw new ConfigError("usage", "Set GITHUB_REPOSITORY to OWNER/NAME.");

  const url = (name: string): string | undefined => address(env, name)?.replace(/\/+$/, "");
  const timeouts = { headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
  const dispatcher = new EnvHttpProxyAgent({ ...readProxies(env), ...timeouts });
  const send: Fetch = (to, init) => fetch(to, { ...init, dispatcher });
  const api = apiAt(url("GITHUB_API_URL"), url("GITHUB_GRAPHQL_URL"), token, send);
  const serverUrl = url("GITHUB_SERVER_URL") ?? "https://github.com";
  const runId = variable(env, "GITHUB_RUN_ID");
  let viewer: Promise<{ viewer: { login: string; databaseId: number } }> | undefined;
  return {
    api,
    repo: { owner, repo },
    token,
    serverUrl,
    /** Through the same proxies as the API, but without the token. */
    fetch: send,
    /** The workflow run that we are part of, the name of its workflow, and its page. */
    runId: Number(runId) || undefined,
    workflow: variable(env, "GITHUB_WORKFLOW"),
    runUrl: runId && `${serverUrl}/${name}/actions/runs/${runId}`,
    /** The account that the token stands for. */
    async viewer() {
      // REST's /user refuses the token of a workflow or an App.
      viewer ??= api.graphql("{ viewer { login databaseId } }");
      return (await viewer).viewer;
    },
  };
}

function apiAt(
  baseUrl: string | undefined,
  graphqlUrl: string | undefined,
  auth: string,
  fetch: Fetch,
) {
  const isLocal = baseUrl?.startsWith("http://127.0.0.1:");
  const pace = isLocal ? { write: NO_PAUSE, notifications: NO_PAUSE, retryAfterBaseValue: 1 } : {};
  const waits = (seconds: number, _: unknown, __: unknown, tries: number): boolean =>
    seconds <= LONGEST_WAIT_SECONDS && tries < RETRIES;
  const api = new Api({
    auth,
    baseUrl,
    userAgent: "checkrein",
    request: { fetch },
    retry: {
      ...pace,
      retries: RETRIES,
      doNotRetry: Array.from({ length: 100 }, (_, n) => 400 + n),
    },
    // Without an id of its own, a client would share its pace with every other in the process.
    throttle: { ...pace, id: randomUUID(), onRateLimit: waits, onSecondaryRateLimit: waits },
  });
  api.hook.wrap("request", async (request, options) => {
    if (graphqlUrl && options.url.endsWith("/graphql")) options.url = graphqlUrl;
    try {
      return await request(options);
    } catch (error) {
      throw explained(error as HttpError);
    }
  });
  return api;
}

interface HttpError extends Error {
  status?: number;
  request?: { method: string; url: string };
}

function explained({ message, status, request }: HttpError): GitHubError {
  const call = request ? `${request.method} ${new URL(request.url).pathname}` : "A request";
  const fix = fixFor(status, message);
  const text = `${call} to GitHub failed: ${oneLine(message, 500).replace(/\.$/, "")}. ${fix}`;
  return new GitHubError(text.trim(), status, fix);
}

function fixFor(status: number | undefined, message: string): string {
  if (/rate limit/i.test(message)) return "Run the job again later.";
  if (/not permitted to create/.test(message)) {
    return 'Turn on "Allow GitHub Actions to create and approve pull requests" in the repository\'s settings.';
  }
  if (/to view collaborator permission/.test(message)) {
    return "Use the workflow's own token, or name who may ask with --allow-actor.";
  }
  if (status === 401) return "Check the token.";
  if (status === 403) return "Check the job's permissions.";
  if (status === 404) return "Check that it exists, and that the token may see it.";
  return "";
}

export function failedWith(error: unknown, ...statuses: number[]): error is GitHubError {
  return error instanceof GitHubError && statuses.includes(error.status ?? 0);
}

/** For a `catch`: these statuses are an answer, not a failure. */
export function nothingOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!failedWith(error, ...statuses)) throw error;
  };
}

/** Repeats a step whose answer was lost. The step must look for its own work before it creates. */
export function onceMoreIfLost<T>(step: () => Promise<T>): Promise<T> {
  return step().catch((error: unknown) => {
    if (!failedWith(error, 500, 502, 503, 504)) throw error;
    return step();
  });
}
