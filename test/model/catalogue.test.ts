import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HIGHEST_PRICE } from "../../src/engine/budget/cost-tracker.js";
import {
  bedrockId,
  isKnownModel,
  KNOWN_MODELS,
  modelInfo,
  retirementNotice,
  vertexId,
} from "../../src/model/catalogue.js";

const figures = ({ input, output, cacheWrite, cacheWrite1h, cacheRead }) =>
  [input, output, cacheWrite, cacheWrite1h, cacheRead].map((usd) => Number(usd.toFixed(6)));

test.each([
  ["claude-sonnet-5-6", [2, 10, 2.5, 4, 0.1]],
  ["claude-sonnet-5", [2, 10, 2.5, 4, 0.2]],
  ["claude-opus-5-6", [4, 20, 5, 8, 0.2]],
  ["claude-fable-5-2", [8, 40, 10, 16, 0.2]],
  ["claude-fable-5", [10, 50, 12.5, 20, 1]],
  ["claude-haiku-5-5", [0.1, 0.5, 0.125, 0.2, 0.01]],
  ["claude-haiku-4-5-20251001", [1, 5, 1.25, 2, 0.1]],
  ["claude-opus-4-5@20251101", [5, 25, 6.25, 10, 0.5]],
  ["claude-mythos-5-1", [10, 50, 12.5, 20, 0.25]],
  ["anthropic/claude-4.6-sonnet-20260217", [3, 15, 3.75, 6, 0.3]],
  ["anthropic/claude-sonnet-4-6", [3, 15, 3.75, 6, 0.3]],
  ["global.anthropic.claude-opus-4-6-v1", [5, 25, 6.25, 10, 0.5]],
  ["eu.anthropic.claude-sonnet-5-6", [2.2, 11, 2.75, 4.4, 0.11]],
  ["anthropic.claude-haiku-4-5-20251001-v1:0", [1.1, 5.5, 1.375, 2.2, 0.11]],
  [
    "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5",
    [5.5, 27.5, 6.875, 11, 0.55],
  ],
])("%s has its price", (id, expected) => {
  expect(figures(modelInfo(id).price)).toEqual(expected);
});

test("a long prompt has its own rates, with the regional premium too", () => {
  const { above } = modelInfo("us.anthropic.claude-haiku-5-5").price;
  expect([above.promptTokens, ...figures(above.rates)]).toEqual([
    100_000, 0.55, 2.75, 0.6875, 1.1, 0.055,
  ]);
});

test.each(["claude-sonnet-5-7", "claude-mythos-5-2", "my-model", "constructor", ""])(
  "%j has no price, not that of a model like it",
  (id) => expect(modelInfo(id).price).toBeNull(),
);

test("the user's price wins, and takes no premium", () => {
  const price = { input: 1, output: 1, cacheRead: 1, cacheWrite: 1, cacheWrite1h: 1 };
  expect(modelInfo("my-model", { "my-model": price }).price).toBe(price);
  expect(modelInfo("eu.anthropic.claude-opus-5", { "claude-opus-5": price }).price).toBe(price);
});

test("a plain name gets each cloud's id, and any other is left alone", () => {
  const ids = (id) => [bedrockId(id), vertexId(id)];
  expect(ids("claude-sonnet-5-6")).toEqual([
    "global.anthropic.claude-sonnet-5-6",
    "claude-sonnet-5-6",
  ]);
  for (const id of ["claude-haiku-4-5", "claude-haiku-4-5-20251001"]) {
    expect(ids(id)).toEqual([
      "global.anthropic.claude-haiku-4-5-20251001-v1:0",
      "claude-haiku-4-5@20251001",
    ]);
  }
  expect(bedrockId("eu.anthropic.claude-opus-5")).toBe("eu.anthropic.claude-opus-5");
  for (const id of KNOWN_MODELS) {
    for (const cloudId of ids(id)) expect(modelInfo(cloudId)).toEqual(modelInfo(id));
  }
});

test("the table has each model of the installed SDK, and says which end or have ended", () => {
  const source = (file) => readFileSync(`node_modules/@anthropic-ai/sdk/src/${file}`, "utf8");
  const [union] = /export type Model =[^;]+/.exec(source("resources/messages/messages.ts"));
  const served = union.match(/claude-[\w-]+/g);
  const ends = source("internal/data/deprecated-models.ts");
  expect(served.filter((id) => !isKnownModel(id))).toEqual([]);
  for (const id of KNOWN_MODELS) {
    const date = new RegExp(`'${id}': '(.+)'`).exec(ends)?.[1];
    const words = served.includes(id) ? date : "is retired";
    expect(retirementNotice(id), id).toEqual(words && expect.stringContaining(words));
  }
});

test("a model with no price counts at the highest of each rate", () => {
  const prices = KNOWN_MODELS.flatMap((id) => modelInfo(id).price ?? []);
  for (const [rate, usd] of Object.entries(HIGHEST_PRICE)) {
    expect(Math.max(...prices.map((price) => (price.above?.rates ?? price)[rate]))).toBe(usd);
  }
});
