import { expect, test } from "vitest";
import { BEDROCK } from "../../support/fake-api/clouds.js";
import { call, fakeApi, httpError, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";

const usage = { input_tokens: 10_000, output_tokens: 1000 };
const ARN = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc123";

function run(flags, policy, options) {
  const { dir } = folder({ "ci.yaml": `version: 1\nsandbox: off\n${policy}\n` });
  return runInProcess(["--task", "Do it", "--policy", "ci.yaml", ...flags], {
    cwd: dir,
    ...options,
  });
}

test("`models` gives an id the price and the request of the model that it stands for", async () => {
  const api = await fakeApi([say("Done", { usage })], {
    dialect: { credential: (headers) => headers["x-api-key"] },
  });
  const { result } = await run(
    ["--model", "mine", "--max-cost", "1"],
    "models: { mine: claude-sonnet-4-6 }",
    { api },
  );
  expect(result.cost_by_model).toEqual({ mine: 0.045 });
  expect(api.requests[0]).toMatchObject({ model: "mine", thinking: { type: "adaptive" } });
});

test.each([
  [["--model", "sonnet", "--max-cost", "1"], "", "`models`"],
  [["--fallback-model", "mine", "--max-cost", "1"], "", "The price of mine is unknown"],
  [[], "models: { mine: claude-sonet-4-6 }", "claude-sonnet-4-6"],
])("%j with %j is refused before any call", async (flags, policy, text) => {
  const { result } = await run(flags, policy, { api: await fakeApi([]) });
  expect(result).toMatchObject({ exit_code: 2, error: { message: expect.stringContaining(text) } });
});

test("the fallback is priced and capped like any call", async () => {
  const costly = call("Glob", { pattern: "*" }, { usage: { output_tokens: 3000 } });
  const api = await fakeApi((body) => {
    if (body.model === "claude-sonnet-5-6") return httpError(404);
    return body.tools ? costly : say("Half is done.");
  });
  const { result, of } = await run(
    ["--fallback-model", "claude-opus-5-6", "--max-cost", "0.3"],
    "",
    { api },
  );
  expect(of("warning").map(({ code }) => code)).toContain("fallback");
  expect(result).toMatchObject({ reason: "max_cost", exit_code: 4, text: "Half is done." });
  expect(Object.keys(result.cost_by_model)).toEqual(["claude-opus-5-6"]);
  expect(result.cost_usd).toBeGreaterThan(0.2);
  expect(result.cost_usd).toBeLessThanOrEqual(0.3);
});

test.each([
  [ARN, `models: { "${ARN}": claude-sonnet-4-6 }`, "bedrock-2023-05-31", 0.0495],
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", "bedrock-2023-05-31", 0.0495],
  ["sonnet", "", "2026-10-21", 0.03],
])(
  "on Bedrock, %s has its API version and price, and a 424 is retried",
  async (model, policy, version, usd) => {
    const versions = [];
    const dialect = { ...BEDROCK, version: (_, json) => versions.push(json.anthropic_version) };
    const failed = httpError(424, { headers: { "retry-after-ms": "1" } });
    const api = await fakeApi([failed, say("Done", { usage })], { dialect });
    const env = {
      AWS_REGION: "us-east-1",
      AWS_BEARER_TOKEN_BEDROCK: "fake-bearer-0123",
      AWS_EC2_METADATA_DISABLED: "true",
      ANTHROPIC_BEDROCK_BASE_URL: api.url,
    };
    const { result, events } = await run(["--provider", "bedrock", "--model", model], policy, {
      env,
    });
    expect(versions).toEqual([version, version]);
    expect(result.cost_usd).toBeCloseTo(usd, 6);
    // Bedrock sends no pings: thinking is streamed, and a silence of minutes is waited for.
    expect(events[0].limits.idle_timeout_ms).toBe(600_000);
    if (model === "sonnet") expect(api.requests[0].thinking.display).toBe("summarized");
  },
);

test.each([
  ["--model", ["--model", "mine"]],
  ["--fallback-model", ["--model", "claude-opus-4-5", "--fallback-model", "mine"]],
  ["/model", ["--follow-up", "/model mine", "--follow-up", "Go on"]],
])("the default cost cap holds for a model with no price that %s names", async (_, flags) => {
  const costly = (body) => ({ usage: { output_tokens: Math.min(body.max_tokens, 10_000) } });
  const api = await fakeApi((body) => {
    if (body.model === "claude-opus-4-5") return httpError(404);
    const works = body.model === "mine" && body.tools;
    return works ? call("Glob", { pattern: "*" }, costly(body)) : say("Half is done.");
  });
  const { result, of } = await run(flags, "", { api });
  expect(result).toMatchObject({ reason: "max_cost", cost_usd: null });
  expect(result.error.message).toContain("`prices`");
  const outputUsd = (result.usage.output_tokens * 75) / 1e6;
  expect([outputUsd > 3, outputUsd <= 5]).toEqual([true, true]);
  const codes = of("warning").map(({ code }) => code);
  expect(codes.filter((code) => code === "unknown_price")).toHaveLength(1);
  expect(codes.includes("model_retiring")).toBe(flags.includes("claude-opus-4-5"));
});

test("a sub-agent's calls with no price count against the run's cap", async () => {
  const api = await fakeApi((body) => {
    if (!body.tools) return say("Half is done.");
    if (body.tools.some(({ name }) => name === "Agent")) return call("Agent", { prompt: "Look" });
    const usage = { output_tokens: Math.min(body.max_tokens, 10_000) };
    return call("Glob", { pattern: "*" }, { usage });
  });
  const policy = "extends: inspect\nallow: [{ tool: Agent }]";
  const { result, of } = await run(["--model", "mine"], policy, { api });
  expect(result).toMatchObject({ reason: "max_cost", cost_usd: null });
  expect(of("tool_result").at(-1).content).toContain("sub-agent did not finish (max_cost)");
  expect((result.usage.output_tokens * 75) / 1e6).toBeLessThanOrEqual(5);
});
