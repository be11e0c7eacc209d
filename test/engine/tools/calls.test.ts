import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ToolRegistry } from "../../../src/engine/tools/registry.js";
import { drain, engineOn, tool } from "../../support/engine.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { blocksOf } from "../../support/requests.js";

const never = () => new Promise(() => {});

test("reads run side by side, a write keeps its place, and results keep the model's order", async () => {
  const log = [];
  const logged = async ({ name, ms }) => {
    log.push(`+${name}`);
    await sleep(ms);
    log.push(`-${name}`);
    return name;
  };
  const api = await fakeApi([
    calls(
      ["Look", { name: "a", ms: 60 }],
      ["Look", { name: "b", ms: 1 }],
      ["Change", { name: "c", ms: 5 }],
      ["Look", { name: "d", ms: 1 }],
    ),
    say("Done."),
  ]);
  const tools = [tool("Look", logged, { readOnly: true }), tool("Change", logged)];
  await drain(await engineOn(api, { tools }));
  expect(log.slice(0, 2)).toEqual(["+a", "+b"]);
  expect(log.slice(4)).toEqual(["+c", "-c", "+d", "-d"]);
  expect(blocksOf(api.requests[1], "tool_result").map((b) => b.content)).toEqual([..."abcd"]);
});

test("many calls side by side give no warning of Node's on stderr", async () => {
  const warnings = [];
  const note = ({ name }) => warnings.push(name);
  process.on("warning", note);
  onTestFinished(() => process.off("warning", note));
  const api = await fakeApi([calls(...Array(12).fill(["Look"])), say("Done.")]);
  const tools = [tool("Look", () => sleep(5, "seen"), { readOnly: true })];
  await drain(await engineOn(api, { tools }));
  expect(blocksOf(api.requests[1], "tool_result")).toHaveLength(12);
  expect(warnings).toEqual([]);
});

test("a call is judged only after the write before it has finished", async () => {
  let written = false;
  const seen = [];
  const api = await fakeApi([calls(["Change"], ["Look"]), say("Done.")]);
  const change = async () => {
    await sleep(20);
    written = true;
    return "ok";
  };
  const canUseTool = () => {
    seen.push(written);
    return { decision: "allow" };
  };
  const tools = [tool("Change", change), tool("Look", () => "ok", { readOnly: true })];
  await drain(await engineOn(api, { tools, canUseTool }));
  expect(seen).toEqual([false, true]);
});

test.each([
  ["an invented name", "Nope", "There is no tool named Nope"],
  ["bad arguments", "Picky", "Bad arguments: x is missing"],
  ["a denial", "Banned", "Denied: not today"],
  ["a permission check that throws", "Odd", "The permission check failed: broken"],
  ["a throw", "Throws", "kaput"],
  ["a tool that ignores its timeout", "Hangs", "Timed out after 50ms"],
])("%s is an error result, and the run goes on", async (_, name, expected) => {
  const api = await fakeApi([call(name), say("Done.")]);
  const ran = () => "ran";
  const engine = await engineOn(api, {
    toolTimeout: 50,
    tools: [
      tool("Picky", ran, { validate: () => "x is missing" }),
      tool("Banned", ran),
      tool("Odd", ran),
      tool("Throws", () => Promise.reject(new Error("kaput"))),
      tool("Hangs", never),
    ],
    canUseTool(asked) {
      if (asked === "Odd") throw new Error("broken");
      return asked === "Banned" ? { decision: "deny", reason: "not today" } : { decision: "allow" };
    },
  });
  expect((await drain(engine)).ending.reason).toBe("completed");
  const [result] = blocksOf(api.requests[1], "tool_result");
  expect(result).toMatchObject({ is_error: true, content: expect.stringContaining(expected) });
});

test("an answer of canUseTool that is no allow denies", async () => {
  const api = await fakeApi([call("Do"), say("Done.")]);
  const engine = await engineOn(api, { tools: [tool("Do", () => "ran")], canUseTool: () => true });
  expect((await drain(engine)).of("permission")[0].decision).toBe("deny");
});

test("the policy judges the input that a hook leaves", async () => {
  const api = await fakeApi([call("Do", { path: "ok" }), say("Done.")]);
  const engine = await engineOn(api, {
    tools: [tool("Do", () => "ran")],
    observers: [{ before: async () => ({ input: { path: "secret" } }) }],
    canUseTool: (_, { path }) => ({ decision: path === "ok" ? "allow" : "deny" }),
  });
  expect((await drain(engine)).of("permission")[0].decision).toBe("deny");
});

test("a result is masked before it is cut, and says what was left out", async () => {
  const api = await fakeApi([call("Long"), say("Done.")]);
  const text = `${"a".repeat(14_995)}SECRET-VALUE${"b".repeat(100_000)}end`;
  const mask = (given) => given.replaceAll("SECRET-VALUE", "***");
  await drain(await engineOn(api, { tools: [tool("Long", () => text)], mask }));
  const [{ content }] = blocksOf(api.requests[1], "tool_result");
  expect(content).toMatch(/^a+\*\*\*b+\n\[… 85001 characters left out …]\nb+end$/);
});

test("an abort gives every call of the batch one result, and starts no further one", async () => {
  const stop = new AbortController();
  const ran = [];
  const first = (_, { signal }) => {
    stop.abort();
    return signal.aborted ? "partial" : never();
  };
  const api = await fakeApi([calls(["First"], ["Second"])]);
  const tools = [tool("First", first), tool("Second", () => String(ran.push("second")))];
  const run = await drain(await engineOn(api, { tools, signal: stop.signal }));
  expect(run.ending.reason).toBe("control");
  expect(run.of("tool_result").map((event) => event.content)).toEqual([
    "partial\nStopped: the run ended.",
    "Not run: the run ended first.",
  ]);
  expect(ran).toEqual([]);
});

test("a caller who stops iterating ends the task, and the next one is valid", async () => {
  const api = await fakeApi([call("Wait"), say("Second answer.")]);
  const wait = (_, { signal }) => sleep(60_000, "", { signal });
  const engine = await engineOn(api, { tools: [tool("Wait", wait)] });
  for await (const event of engine.submitMessage("First.")) if (event.type === "permission") break;
  expect((await drain(engine, "Second.")).text).toBe("Second answer.");
});

test("a stop rule ends the run before the rest of its batch", async () => {
  const api = await fakeApi([calls(["Push"], ["Do"])]);
  const engine = await engineOn(api, {
    tools: [tool("Push", () => "ran"), tool("Do", () => "ran")],
    canUseTool: (name) =>
      name === "Push" ? { decision: "deny", stop: true } : { decision: "allow" },
  });
  const run = await drain(engine);
  expect(run.ending.reason).toBe("stop_rule");
  expect(run.of("tool_result").map((event) => event.is_error)).toEqual([true, true]);
});

test("the registry refuses a name that the API would, and a second use of one", () => {
  expect(() => new ToolRegistry([tool("a b", never)])).toThrow("must match");
  expect(() => new ToolRegistry([tool("a", never), tool("a", never)])).toThrow("two tools");
});
