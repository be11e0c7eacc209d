import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isThinking, seen } from "./blocks.js";
import { promptCache, promptTokens } from "./cache.js";
import { eventsOf } from "./events.js";
import { rulesOf } from "./models.js";
import { httpError, raw, say } from "./steps.js";
import { problemWith } from "./validate.js";

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  409: "conflict_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

const sse = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

/** How the API is addressed. A cloud or a gateway replaces some of this. */
const DIRECT = {
  accepts: (path) => path === "/v1/messages",
  credential: (headers) => /^Bearer (.+)/.exec(headers.authorization ?? "")?.[1],
  version: (headers, _json) => headers["anthropic-version"],
  /** The request as the Messages API itself would get it. */
  body: (json, _path) => json,
  contentType: "text/event-stream",
  encode: sse,
};

/**
 * `script` is `(body, index) => step | Promise<step>`, or an array of steps and such functions.
 * Only a valid request takes a step, and a request past the array's end counts as rejected.
 * A count and a refresh of the cache (`max_tokens: 1`) take no step, and are not in `requests`.
 *
 * Options:
 * - `key`: the one credential that passes, or a function that judges it. By default any does.
 * - `contextWindow`: tokens, past which the answer is "prompt is too long" (`api.overflows`).
 * - `strict: false`: no checks, no cache and no record of bodies, for timing a client.
 * - `lenient: true`: no checks, but the cache and the record, for pricing another client.
 * - `now()`: the milliseconds by which the cache expires. By default it never does.
 * - `canCount: false`: there is no `count_tokens`, as on many gateways.
 * - `dialect`: see `DIRECT`. `tls`: a key and a certificate.
 * - `elsewhere(request, text)`: the step for a request to any other path.
 */
export async function startFakeApi(script, options = {}) {
  const {
    key,
    contextWindow,
    strict = true,
    lenient,
    canCount = true,
    now,
    tls,
    elsewhere,
  } = options;
  const dialect = { ...DIRECT, ...options.dialect };
  const cache = promptCache(now);
  const scriptedThinking = new Set();
  let paused = false;
  let steps = 0;

  const api = {
    url: "",
    /** The parsed body of every request for a message, refused or not. */
    requests: [],
    /** `{ method, path, headers, bytes, readAt, answeredAt }` of every request to any path. */
    received: [],
    /** The message of each 400 for an invalid request. */
    rejected: [],
    /** The model and the usage, in our events' names, of each stream that began. */
    billed: [],
    /** The part of all cache writes that was for an hour. */
    hourTokens: 0,
    refreshes: 0,
    overflows: 0,
    connections: 0,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };

  function reject(message, status = 400) {
    api.rejected.push(message);
    return httpError(status, { message });
  }

  function refusal({ headers, bytes }, json, body) {
    const credential = dialect.credential(headers);
    const passes = typeof key === "function" ? key(credential) : !key || credential === key;
    if (!credential || !passes) return httpError(401, { message: "invalid bearer token" });
    if (bytes > 32 * 2 ** 20) return reject("Request exceeds the maximum size", 413);
    if (!dialect.version(headers, json)) return reject("anthropic-version: header is required");
    const problem = problemWith(body, { scriptedThinking, paused });
    if (problem) return reject(problem);
    const tokens = promptTokens(body);
    const window = contextWindow ?? rulesOf(body.model).window;
    if (tokens <= window) return undefined;
    api.overflows += 1;
    return httpError(400, { message: `prompt is too long: ${tokens} tokens > ${window} maximum` });
  }

  function counted(body) {
    const extra = ["max_tokens", "stream"].find((field) => field in body);
    if (extra) return reject(`${extra}: Extra inputs are not permitted`);
    const headers = { "content-type": "application/json" };
    return raw(JSON.stringify({ input_tokens: promptTokens(body) }), { headers });
  }

  async function nextStep(body) {
    const index = steps++;
    const item = Array.isArray(script) ? script[index] : script;
    const step = typeof item === "function" ? await item(body, index) : item;
    return step ?? reject(`The script has no step for request ${index + 1}`);
  }

  async function handle(request, response) {
    const bytes = await buffer(request);
    const { method, url: path, headers } = request;
    const record = { method, path, headers, bytes: bytes.length, readAt: performance.now() };
    api.received.push(record);
    response.setHeader("request-id", `req_${api.received.length}`);
    if (canCount && path.startsWith("/v1/messages/count_tokens")) {
      return send(response, counted(JSON.parse(String(bytes))));
    }
    if (method !== "POST" || !dialect.accepts(path)) {
      return send(response, (await elsewhere?.(request, String(bytes))) ?? httpError(404));
    }
    const json = JSON.parse(String(bytes));
    const body = dialect.body(json, path);
    const isRefresh = body.max_tokens === 1 && body.tools !== undefined;
    if (isRefresh) api.refreshes++;
    else if (strict) api.requests.push(body);
    const step =
      (strict && !lenient && refusal(record, json, body)) ||
      (isRefresh ? say("Cut at once.") : await nextStep(body));
    if (step.delayMs) await sleep(step.delayMs);
    if (step.kind !== "reply") return send(response, step);

    for (const block of step.content.filter(isThinking)) scriptedThinking.add(seen(block));
    if (!step.fault && !isRefresh) paused = step.stop_reason === "pause_turn";
    const prompt = strict ? cache(body) : { input_tokens: 100, cache_creation: {} };
    // Signing reads the whole history, which is wasted where no signature is checked.
    const { events, usage } = eventsOf(step, strict ? body : { ...body, messages: [] }, prompt);
    api.billed.push({
      model: body.model,
      input_tokens: usage.input_tokens,
      output_tokens: usage.output_tokens,
      cache_read_tokens: usage.cache_read_input_tokens ?? 0,
      cache_write_tokens: usage.cache_creation_input_tokens ?? 0,
    });
    api.hourTokens += usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
    record.answeredAt = performance.now();
    stream(response, events, step, dialect);
  }

  const server = (tls ? createTlsServer(tls) : createServer())
    .on("connection", () => api.connections++)
    .on("request", (request, response) =>
      handle(request, response).catch((error) => {
        // A client that left in mid-request is no fault of the script's.
        if (request.complete) send(response, reject(`The fake API threw: ${error.stack}`));
      }),
    );
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  api.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return api;
}

function send(response, step) {
  if (step.kind === "reset") response.socket.resetAndDestroy();
  if (step.kind === "raw") response.writeHead(step.status, step.headers).end(step.body);
  if (step.kind !== "error") return;
  const type = step.type ?? ERROR_TYPES[step.status] ?? "api_error";
  const details = step.code && { error_code: step.code, paths: step.paths };
  const error = { type, message: step.message ?? type.replaceAll("_", " "), details };
  response
    .writeHead(step.status, { "content-type": "application/json", ...step.headers })
    .end(JSON.stringify({ type: "error", error, request_id: response.getHeader("request-id") }));
}

function stream(response, events, { fault, errorType }, { contentType, encode }) {
  const chunks = events.map(encode);
  if (fault === "garbage") chunks.push('event: content_block_delta\ndata: {"type":"con\n\n');
  if (fault === "error") {
    const error = { type: errorType, message: errorType.replaceAll("_", " ") };
    chunks.push(encode({ type: "error", error }));
  }
  const bytes = Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));
  response.writeHead(200, { "content-type": contentType });
  if (fault === "drop") response.write(bytes, () => response.destroy());
  else if (fault === "stall") response.write(bytes);
  else response.end(bytes);
}
