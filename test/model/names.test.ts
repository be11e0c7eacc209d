import { expect, test } from "vitest";
import { modelNames } from "../../src/model/names.js";
import { defaultIdleTimeout } from "../../src/model/options.js";

const GATEWAY = { ANTHROPIC_BASE_URL: "https://gateway.example.com" };
const ARN = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc123";
const inputPrice = (id, options = {}) => modelNames({ env: {}, ...options }).info(id).price?.input;

test.each([
  ["anthropic/claude-sonnet-4.6", {}, 3],
  ["Claude-Haiku-4-5", {}, 1],
  ["sonnet", {}, 2],
  ["opus", { provider: "bedrock" }, 4],
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 3.3],
  ["mine", { models: { mine: "claude-sonnet-4-6" } }, 3],
  [ARN, { models: { [ARN]: "claude-sonnet-4-6" } }, 3.3],
  [ARN, { models: { [ARN]: "global.anthropic.claude-sonnet-4-6" } }, 3],
  ["mine", { models: { mine: "claude-sonnet-4-6" }, prices: { mine: { input: 7 } } }, 7],
])("%s with %j costs %d", (id, options, usd) => {
  expect(inputPrice(id, options)).toBeCloseTo(usd);
});

test("an id that could be any model has no price", () => {
  expect([ARN, "constructor", "claude"].map((id) => inputPrice(id))).toEqual(
    Array(3).fill(undefined),
  );
  expect(inputPrice("sonnet", { env: GATEWAY })).toBeUndefined();
});

test("a family's name is sent as its newest model, unless the service has names of its own", () => {
  const sent = (options) => modelNames({ env: {}, ...options }).sent("sonnet");
  expect([{}, { env: GATEWAY }, { provider: "foundry" }].map(sent)).toEqual([
    "claude-sonnet-5-6",
    "sonnet",
    "sonnet",
  ]);
});

test("a service that sends no pings may be silent for longer", () => {
  const own = { ANTHROPIC_BASE_URL: "https://api.anthropic.com/" };
  const waits = [
    ["anthropic", {}],
    ["anthropic", own],
    ["anthropic", GATEWAY],
    ["bedrock", {}],
  ];
  expect(waits.map((given) => defaultIdleTimeout(...given) / 60_000)).toEqual([2, 2, 10, 10]);
});
