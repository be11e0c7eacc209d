import { expect, test } from "vitest";
import { createModel } from "../../src/model/anthropic.js";
import { startFakeApi } from "../support/fake-api/server.js";
import {
  call,
  closeEarly,
  drop,
  errorEvent,
  garbage,
  hang,
  htmlPage,
  httpError,
  raw,
  reset,
  say,
  stall,
} from "../support/fake-api.js";
import { modelOn } from "./harness.js";

const saying = (text) => expect.stringContaining(text);

test.each([
  [400, {}, "bad_request", false],
  [400, { message: "Your credit balance is too low" }, "billing", false],
  [400, { message: "You have reached your specified API usage limits" }, "billing", false],
  [400, { message: "prompt is too long: 9 tokens > 8 maximum" }, "overflow", false],
  [400, { message: "Input is too long for requested model." }, "overflow", false],
  [400, { message: "The block is bound to a different conversation" }, "thinking_rejected", false],
  [400, { message: "`thinking` blocks cannot be modified" }, "thinking_rejected", false],
  [400, { message: "This model's maximum context length is 8192 tokens" }, "overflow", false],
  [400, { message: "request (9 tokens) exceeds the available context size" }, "overflow", false],
  [400, { message: "Your input exceeds the context window of this model" }, "overflow", false],
  [400, { message: "The input token count (9) exceeds the maximum" }, "overflow", false],
  [400, { message: "prompt too long; exceeded max context length by 9" }, "overflow", false],
  [
    500,
    { message: "litellm.ContextWindowExceededError: context_length_exceeded" },
    "overflow",
    false,
  ],
  [429, { message: "Rate limit for the input token count" }, "rate_limit", true],
  [400, { message: "Budget has been exceeded! Current cost: 9" }, "billing", false],
  [429, { type: "insufficient_quota" }, "billing", false],
  [424, {}, "overloaded", true],
  [401, {}, "auth", false],
  [402, {}, "billing", false],
  [403, {}, "auth", false],
  [404, {}, "bad_request", false],
  [408, {}, "overloaded", true],
  [409, {}, "overloaded", true],
  [413, {}, "overflow", false],
  [429, {}, "rate_limit", true],
  [429, { code: "enforced_spend_limit_reached" }, "billing", false],
  [429, { code: "contract_spend_limit_reached" }, "billing", false],
  [500, {}, "overloaded", true],
  [500, { headers: { "x-should-retry": "false" } }, "overloaded", false],
  [529, {}, "overloaded", true],
])("%i %j is %s, after one request", async (status, fields, kind, retryable) => {
  const { api, fault } = await modelOn([httpError(status, fields)]);
  const message = saying(fields.message?.replace(/\.$/, "") ?? String(status));
  expect(await fault()).toEqual({
    kind,
    retryable,
    httpStatus: status,
    requestId: "req_1",
    message,
    remedy: status === 404 ? "another_model" : undefined,
  });
  expect(api.requests).toHaveLength(1);
});

test.each([
  [{ "retry-after": "7" }, 7000],
  [{ "retry-after": "7", "retry-after-ms": "20.5" }, 21],
  [{ "retry-after": "Mon, 01 Jan 2001 00:00:00 GMT" }, 0],
  [{ "retry-after": "soon" }, undefined],
])("%j asks for a wait of %s ms", async (headers, ms) => {
  const { fault } = await modelOn([httpError(429, { headers })]);
  expect((await fault()).retryAfterMs).toBe(ms);
});

const HALF_A_CALL = call("Write", { content: "x".repeat(600) }, { usage: { input_tokens: 70 } });

test.each([
  ["a drop", drop, "network", "broke in the middle"],
  ["a stall", stall, "network", "nothing for 500ms"],
  ["an early close", closeEarly, "bad_response", "before the reply was complete"],
  ["garbage", garbage, "bad_response", "not JSON"],
  ["an error event", errorEvent, "overloaded", "overloaded_error"],
])("%s after half a call can be retried, and is charged", async (_, broken, kind, text) => {
  const { fault } = await modelOn([broken(HALF_A_CALL)], { idleTimeoutMs: 500 });
  expect(await fault()).toMatchObject({
    kind,
    retryable: true,
    requestId: "req_1",
    message: saying(text),
    partial: { usage: { input_tokens: 70, output_tokens: 103 } },
  });
});

test.each([
  [hang(), "network", true, "--idle-timeout"],
  [reset(), "network", true, "ECONNRESET"],
  [htmlPage(), "bad_response", true, "text/html"],
  [htmlPage(502), "overloaded", true, "answered 502: Please sign in to the network."],
  [raw("", { status: 307, headers: { location: "/new" } }), "bad_response", false, "/new"],
])("no stream, no charge: %j", async (step, kind, retryable, text) => {
  const { fault } = await modelOn([step], { idleTimeoutMs: 500 });
  expect(await fault()).toMatchObject({
    kind,
    retryable,
    message: saying(text),
    partial: undefined,
  });
});

test("an error event has the meaning of its type", async () => {
  const { fault } = await modelOn([errorEvent(say("Hi"), "billing_error")]);
  expect(await fault()).toMatchObject({ kind: "billing", retryable: false });
});

test("a kept socket that the server has closed is no failed call", async () => {
  const { api, ask } = await modelOn([say("One"), reset(), say("Two")]);
  await ask();
  expect((await ask()).content.at(-1).text).toBe("Two");
  expect(api.connections).toBe(2);
});

test("a closed port is named", async () => {
  const gone = await startFakeApi([]);
  await gone.close();
  const { fault } = await modelOn([], { env: { ANTHROPIC_BASE_URL: gone.url } });
  expect((await fault()).message).toMatch(
    /^Could not reach 127\.0\.0\.1:\d+: connect ECONNREFUSED/,
  );
});

test("a 404 names the likely mistake", async () => {
  const { api, fault } = await modelOn([httpError(404, { message: "model: claude-sonet-5-6" })]);
  expect((await fault({ model: "claude-sonet-5-6" })).message).toContain(
    "Did you mean claude-sonnet-5-6?",
  );
  const doubled = await modelOn([], { env: { ANTHROPIC_BASE_URL: `${api.url}/v1` } });
  expect((await doubled.fault()).message).toContain("ends in /v1");
});

test("an abort ends a call at any stage, and what had begun is charged", async () => {
  const [waiting, streaming] = [new AbortController(), new AbortController()];
  const abortThenHang = () => waiting.abort() ?? hang();
  const { api, fault } = await modelOn([abortThenHang, stall()]);
  expect(await fault({}, { signal: AbortSignal.abort() })).toMatchObject({ retryable: false });
  expect(api.requests).toEqual([]);
  expect(await fault({}, waiting)).toMatchObject({ retryable: false, partial: undefined });
  const { partial } = await fault(
    {},
    { signal: streaming.signal, onText: () => streaming.abort() },
  );
  expect(partial.usage.input_tokens).toBe(api.billed[0].input_tokens);
});

test("the debug log gets requests, replies and errors, and no key", async () => {
  const entries = [];
  const debug = () => (entry) => entries.push(entry);
  const { api, ask, fault } = await modelOn([say("Hi"), httpError(500)], { debug });
  await ask();
  await fault();
  expect(entries.map((entry) => entry.type)).toEqual(["request", "reply", "request", "error"]);
  expect(entries[0].body).toEqual(api.requests[0]);
  expect(JSON.stringify(entries)).not.toContain("fake-key");
});

const KEYLESS = { ANTHROPIC_FEDERATION_RULE_ID: "r", ANTHROPIC_ORGANIZATION_ID: "o" };

test.each([
  ["anthropic", {}, "credentials", "Set ANTHROPIC_API_KEY"],
  ["anthropic", { ANTHROPIC_API_KEY: " " }, "credentials", "is empty"],
  ["anthropic", { ANTHROPIC_API_KEY: "a\nb" }, "credentials", "line break"],
  [
    "anthropic",
    { ANTHROPIC_API_KEY: "k", ANTHROPIC_BASE_URL: "localhost:1" },
    "usage",
    "not a URL",
  ],
  ["anthropic", { ANTHROPIC_API_KEY: "k", HTTPS_PROXY: "ftp://localhost" }, "usage", "HTTPS_PROXY"],
  ["anthropic", KEYLESS, "credentials", "id-token: write"],
  [
    "anthropic",
    { ...KEYLESS, ANTHROPIC_IDENTITY_TOKEN_FILE: "/no/file" },
    "credentials",
    "/no/file",
  ],
  [
    "anthropic",
    { ANTHROPIC_FEDERATION_RULE_ID: "r", ANTHROPIC_IDENTITY_TOKEN: "t" },
    "credentials",
    "ORGANIZATION_ID",
  ],
  ["bedrock", {}, "credentials", "AWS_REGION"],
  ["vertex", {}, "credentials", "CLOUD_ML_REGION"],
  ["vertex", { CLOUD_ML_REGION: "global" }, "credentials", "ANTHROPIC_VERTEX_PROJECT_ID"],
  ["foundry", {}, "credentials", "ANTHROPIC_FOUNDRY_API_KEY"],
  ["foundry", { ANTHROPIC_FOUNDRY_API_KEY: "k" }, "credentials", "ANTHROPIC_FOUNDRY_RESOURCE"],
])("%s with %j is refused at once", async (provider, env, reason, text) => {
  await expect(createModel({ provider, env })).rejects.toMatchObject({
    reason,
    message: saying(text),
  });
});
