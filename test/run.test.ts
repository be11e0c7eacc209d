import { expect, test } from "vitest";
import { run } from "../src/run.js";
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
