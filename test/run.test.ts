import { expect, test } from "vitest";
import { prove, run } from "../src/run.js";
import { OPTION_ROWS } from "../src/wiring/options/table.js";
import { API_KEY } from "./support/agent.js";
import { fakeApi, say } from "./support/fake-api.js";
import { repository } from "./support/project.js";

async function runWith(options) {
  const api = await fakeApi([say("Done.")]);
  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
  return run({ task: "Work.", cwd: repository().dir, env, ...options });
}

test("a listener that always throws ends the run, and run() still gives a result", async () => {
  const onEvent = () => JSON.parse("{");
  expect(await runWith({ onEvent })).toMatchObject({ reason: "crash", turns: 0 });
});

test("an async listener that rejects ends the run too", async () => {
  const onEvent = async () => JSON.parse("{");
  expect(await runWith({ onEvent })).toMatchObject({ reason: "crash", turns: 0 });
});

test.each([
  { timeout: Infinity },
  { toolTimeout: 2 ** 31 },
  { maxCost: Number.NaN },
  { failOn: "warn" },
  { provider: "bedrok" },
  { verify: "true" },
  { requireChanges: "yes" },
  { requireChange: true },
  { celing: "most.yaml" },
  { signal: new AbortController() },
  { maxTurns: 1n },
  { onEvent: "log" },
  { env: { PORT: 3000 } },
  { env: "A=b" },
  { stdin: "text" },
  { client: {} },
  { policy: "" },
  { trustedRef: " " },
  { lastGood: "" },
  { fallbackModel: "" },
])("%o, which no flag can give, is refused", async (options) => {
  expect(await runWith(options)).toMatchObject({ reason: "usage", turns: 0 });
});

test("an unknown option is named in a warning", async () => {
  const events = [];
  await runWith({ colourScheme: true, onEvent: (event) => events.push(event) });
  expect(events.find(({ code }) => code === "unknown_option").message).toMatch(
    "no option colourScheme",
  );
});

test("a set-up that fails still gives its warnings", async () => {
  const events = [];
  await runWith({
    colourScheme: true,
    maxTurns: 1,
    attach: ["absent.txt"],
    onEvent: (event) => events.push(event),
  });
  expect(events).toMatchObject([{ code: "unknown_option" }, { type: "result", exit_code: 2 }]);
});

test("null leaves any option unset, so the policy's caps hold", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nlimits: {cost_usd: 1, total_tokens: 150000}",
  });
  const keys = [...OPTION_ROWS.map(([key]) => key), "signal", "stdin", "client"];
  const events = [];
  const result = await runWith({
    ...Object.fromEntries(keys.map((key) => [key, null])),
    task: "Work.",
    cwd: project.dir,
    policy: project.path("ci.yaml"),
    onEvent: (event) => events.push(event),
  });
  expect(result.status).toBe("success");
  expect(events[0].limits).toMatchObject({ cost_usd: 1, total_tokens: 150_000, turns: 100 });
});

test.each([undefined, null, "Work."])("%o in place of the options is refused", async (given) => {
  expect([await run(given), await prove(given)]).toMatchObject([
    { exit_code: 2 },
    { exit_code: 2 },
  ]);
});
