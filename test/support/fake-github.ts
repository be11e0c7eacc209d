/** A GitHub on loopback, with one repository. It remembers what it is told, and is strict. */
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { zipSync } from "fflate";
import { expect, onTestFinished } from "vitest";
import { serveGit } from "./fake-github/git.js";
import { answerGraphql } from "./fake-github/graphql.js";
import { operationOf } from "./fake-github/openapi.js";
import { ROUTES } from "./fake-github/rest.js";
import { newState, TOKEN } from "./fake-github/state.js";

export { BOT, TOKEN } from "./fake-github/state.js";

/** `files` are the first commit of `main`. The test fails if a request breaks GitHub's schemas. */
export async function fakeGitHub(files = { "a.txt": "old\n" }) {
  const hub = newState(files);
  const faults = [];
  const problems = [];
  onTestFinished(() => expect(problems).toEqual([]));

  async function answer(request, bytes) {
    const url = new URL(request.url, hub.url);
    const body = bytes.length > 0 ? JSON.parse(bytes) : undefined;
    const operation =
      url.pathname === "/graphql" ? undefined : operationOf(request.method, url, body);
    const name = operation?.name ?? (body.query.startsWith("mutation") ? "mutation" : "query");
    hub.requests.push(name);
    if (request.headers.authorization !== `token ${TOKEN}`)
      return [401, { message: "Bad credentials" }];

    const fault = faults.find((each) => each.pattern.test(name) && each.times-- > 0);
    await fault?.before?.();
    if (fault?.status && !fault.lost)
      return [fault.status, { message: fault.message ?? "Failed" }, fault.headers];
    const [status, data, headers] = operation
      ? ROUTES[name](hub, { ...operation.parameters, ...body })
      : [200, await answerGraphql(hub, body)];
    if (fault?.lost) return [fault.status, { message: "Bad gateway" }];
    return status === 200 && request.method === "GET" ? paged(url, data) : [status, data, headers];
  }

  hub.url = await listen(async (request, response) => {
    const bytes = await buffer(request);
    if (request.url.startsWith("/acme/app.git/")) return serveGit(hub, request, bytes, response);
    if (request.url.startsWith("/user-attachments/")) return serveUpload(request, response);
    const [status, data, headers] = await answer(request, bytes).catch((error) => {
      problems.push(`${request.method} ${request.url}: ${error.message}`);
      return [400, { message: error.message }];
    });
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify(data));
  });
  hub.logsUrl = await listen((request, response) => {
    hub.downloads.push(request.url);
    if (request.headers.authorization) problems.push("The token was sent to the host of the logs.");
    const artifact = hub.artifacts[/^\/zip\/(\d+)/.exec(request.url)?.[1]];
    if (artifact) return response.end(zipSync(artifact.files));
    response.end(hub.jobs.find(({ id }) => request.url === `/${id}`)?.log);
  });

  function serveUpload(request, response) {
    if (request.headers.authorization) problems.push("The token was sent for an upload.");
    const upload = hub.uploads[request.url];
    if (typeof upload === "string") return response.writeHead(302, { location: upload }).end();
    response.writeHead(upload ? 200 : 404).end(upload);
  }

  return Object.assign(hub, {
    env: {
      GITHUB_TOKEN: TOKEN,
      GITHUB_REPOSITORY: "acme/app",
      GITHUB_SERVER_URL: hub.url,
      GITHUB_API_URL: hub.url,
      GITHUB_GRAPHQL_URL: `${hub.url}/graphql`,
      GITHUB_RUN_ID: "42",
      GITHUB_WORKFLOW: "Bot",
    },
    /**
     * The next request whose name matches fails with `status`; if `lost`, after it had its effect.
     * `before` runs first, for a race.
     */
    fail: (pattern, fault) => faults.push({ pattern, times: 1, ...fault }),
    writes: () => hub.requests.filter((name) => !/^(?:GET|query)/.test(name)),
  });
}

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

function paged(url, data) {
  if (!Array.isArray(data)) return [200, data];
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const page = Number(url.searchParams.get("page") ?? 1);
  url.searchParams.set("page", page + 1);
  const headers = data.length > page * size ? { link: `<${url}>; rel="next"` } : {};
  return [200, data.slice((page - 1) * size, page * size), headers];
}
