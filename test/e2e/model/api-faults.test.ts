import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  call,
  closeEarly,
  drop,
  errorEvent,
  fakeApi,
  garbage,
  hang,
  htmlPage,
  httpError,
  raw,
  reply,
  reset,
  say,
  stall,
} from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { SHARED_DATA, testWithData } from "../../support/needs.js";
import { repository } from "../../support/project.js";

const POLICY = "version: 1\nsandbox: off\nallow:\n  - write: '**'\n";
const AT_ONCE = { headers: { "retry-after-ms": "1" } };
const write = (fields = {}) =>
  call("Write", { file_path: "new.txt", content: "x".repeat(400) }, fields);

async function run(script, flags = [], env = {}) {
  const api = await fakeApi(script);
  const project = repository({ "ci.yaml": POLICY, "a.txt": "text\n" });
  const args = ["--task", "Do it", "--policy", "ci.yaml", ...flags];
  const ran = await runInProcess(args, { api, cwd: project.dir, env });
  return { ...ran, api, wrote: existsSync(project.path("new.txt")) };
}

describe("an error status", () => {
  test("429 for ever is retried a bounded number of times", async () => {
    const { api, result, of } = await run(() => httpError(429, AT_ONCE), ["--max-retries", "3"]);
    expect(api.requests).toHaveLength(4);
    expect(of("retry").map((event) => event.attempt)).toEqual([1, 2, 3]);
    expect(result).toMatchObject({
      exit_code: 5,
      reason: "rate_limit",
      text: null,
      error: { retryable: true, http_status: 429, request_id: "req_4" },
    });
  });

  test.each([
    ["auth", httpError(401), "ANTHROPIC_API_KEY"],
    ["billing", httpError(400, { message: "Your credit balance is too low" }), "Add credit"],
    ["billing", httpError(429, { code: "enforced_spend_limit_reached" }), "spend limit"],
    ["bad_request", httpError(404), "Check the model claude-"],
  ])("%s ends the run after one request", async (reason, step, fix) => {
    const { api, result } = await run(() => step);
    expect(api.requests).toHaveLength(1);
    expect(result).toMatchObject({ exit_code: 5, reason, error: { retryable: false } });
    expect(result.error.message).toContain(fix);
  });

  test("a retry-after past the deadline ends the run now", async () => {
    const step = httpError(429, { headers: { "retry-after": "3600" } });
    const { result, of } = await run([step], ["--timeout", "10m"]);
    expect(of("retry")).toEqual([]);
    expect(result).toMatchObject({ reason: "rate_limit", error: { retryable: true } });
  });

  test("rejected thinking is dropped, and the call repeated", async () => {
    const rejection = httpError(400, { message: "The block is bound to a different conversation" });
    const { api, result } = await run([write(), rejection, say("Done")]);
    const thinks = (body) => JSON.stringify(body.messages).includes('"thinking"');
    expect(api.requests.map(thinks)).toEqual([false, true, false]);
    expect(result.status).toBe("success");
  });
});

describe("a broken stream", () => {
  test.each([
    ["closes early", closeEarly(), "bad_response"],
    ["is a web page", htmlPage(), "bad_response"],
    ["is garbage", garbage(), "bad_response"],
    ["drops", drop(), "network"],
    ["is reset", reset(), "network"],
    ["stalls", stall(), "network"],
    ["never begins", hang(), "network"],
  ])("that always %s is retried, and is no success", async (_, step, reason) => {
    const flags = ["--max-retries", "1", "--idle-timeout", "1s"];
    const { result, of } = await run(() => step, flags, { ANTHROPIC_LOG: "debug" });
    expect(of("retry")).toHaveLength(1);
    expect(result).toMatchObject({ exit_code: 5, reason, text: null, error: { retryable: true } });
  });

  test("loses its half of a tool call, is billed, and the tool runs once", async () => {
    const usage = { input_tokens: 1000 };
    const script = [errorEvent(write({ usage })), write({ usage }), say("Done", { usage })];
    const { api, result, of, wrote } = await run(script);
    expect([of("retry").length, of("tool_call").length, wrote]).toEqual([1, 1, true]);
    expect(api.requests[1]).toEqual(api.requests[0]);
    expect(result).toMatchObject({ status: "success", turns: 2, usage: { input_tokens: 3000 } });
  });

  test("that is silent does not outlast --timeout", async () => {
    const { result } = await run([stall()], ["--timeout", "3s"]);
    expect(result).toMatchObject({ reason: "timeout", exit_code: 4 });
  });
});

describe("a stop reason", () => {
  test.each(["end_turn", "stop_sequence"])("%s finishes", async (stop_reason) => {
    const { result } = await run([say("Done", { stop_reason })]);
    expect(result).toMatchObject({ status: "success", text: "Done", turns: 1 });
  });

  const THOUGHT = { type: "thinking", thinking: "Hm." };

  test.each([
    ["end_turn with nothing", reply({ thinking: false })],
    ["end_turn with only thinking", reply({})],
    ["end_turn with blank text", say(" \n")],
    ["max_tokens in a call", write({ usage: { output_tokens: 200_000 } })],
    ["max_tokens after a call", write({ stop_reason: "max_tokens" })],
    ["max_tokens in thinking", reply({ stop_reason: "max_tokens" })],
    [
      "max_tokens in later thinking",
      reply({
        content: [THOUGHT, { type: "text", text: "So" }, THOUGHT],
        stop_reason: "max_tokens",
      }),
    ],
    ["pause_turn", say("Wait", { stop_reason: "pause_turn" })],
    ["pause_turn in thinking", reply({ stop_reason: "pause_turn" })],
    ["schema_enforcement_failed", write({ stop_reason: "schema_enforcement_failed" })],
  ])("%s runs no tool, and the model is asked again", async (_, step) => {
    const { result, wrote } = await run([step, call("Read", { file_path: "a.txt" }), say("Done")]);
    expect(wrote).toBe(false);
    expect(result.status).toBe("success");
    expect(result.text).toMatch(/Done$/);
  });

  test("end_turn after a whole call runs it", async () => {
    const { result } = await run([write({ stop_reason: "end_turn" }), say("Done")]);
    expect(result).toMatchObject({ status: "success", changed_files: ["new.txt"] });
  });

  test("tool_use with thinking after the call gives a valid request", async () => {
    const { result } = await run([
      reply({ content: [THOUGHT, ...write().content, THOUGHT] }),
      say("Done"),
    ]);
    expect(result).toMatchObject({ status: "success", changed_files: ["new.txt"] });
  });

  test("max_tokens in a call asks for smaller pieces", async () => {
    const { api } = await run([write({ usage: { output_tokens: 200_000 } }), say("Done")]);
    expect(JSON.stringify(api.requests[1].messages.at(-1))).toContain("smaller pieces");
  });

  test.each([
    ["end_turn", "bad_response"],
    ["schema_enforcement_failed", "bad_response"],
    ["pause_turn", "bad_response"],
    ["max_tokens", "stuck"],
    ["model_context_window_exceeded", "context"],
  ])("%s with no content, again and again, ends as %s", async (stop_reason, reason) => {
    const { api, result } = await run(() => reply({ stop_reason }));
    expect(result).toMatchObject({ reason, text: null });
    expect(api.requests.length).toBeLessThan(15);
  });

  test("model_context_window_exceeded compacts and asks again", async () => {
    const read = call("Read", { file_path: "a.txt" });
    const full = write({ stop_reason: "model_context_window_exceeded" });
    const { result, of, wrote } = await run((_, index) => [read, read, full][index] ?? say("Done"));
    expect(of("compaction")).toMatchObject([{ trigger: "overflow" }]);
    expect([result.status, wrote]).toEqual(["success", false]);
  });

  test("refusal fails, and names its category", async () => {
    const { result, wrote } = await run([
      write({ stop_reason: "refusal", stop_details: { category: "cyber" } }),
    ]);
    expect([result.exit_code, result.reason, wrote]).toEqual([1, "refusal", false]);
    expect(result.error.message).toContain("cyber");
  });

  test.each(["compaction", "server_timeout", "novelty"])(
    "%s fails by name",
    async (stop_reason) => {
      const { result } = await run([say("Done", { stop_reason })]);
      expect(result).toMatchObject({ exit_code: 5, reason: "bad_response", text: null });
      expect(result.error.message).toContain(stop_reason);
    },
  );
});

testWithData()("a recorded stream is billed for every pass of the server", async () => {
  const step = raw(readFileSync(join(SHARED_DATA, "recorded-streams/usage-iterations.sse")));
  const { result } = await run([step], ["--model", "claude-sonnet-4-6"]);
  expect(result.cost_usd).toBeCloseTo((281 * 3 + 91 * 15 + 55_096 * 0.3) / 1e6, 6);
});
