import { expect, test } from "vitest";
import { drain, engineOn, quickClock, tool } from "../support/engine.js";
import { call, calls, fakeApi, httpError, reply, say } from "../support/fake-api.js";
import { blocksOf, lastText, textsOf } from "../support/requests.js";

const look = tool("Look", () => "seen", { readOnly: true });
const failing = tool("Test", () => ({ text: "1 failed", isError: true }));

test("each request extends the one before, thinking included", async () => {
  const content = [
    { type: "thinking", thinking: "Let me look." },
    { type: "thinking", thinking: "" },
    { type: "redacted_thinking", data: "c2VhbGVk" },
    { type: "tool_use", name: "Look", input: {} },
  ];
  const api = await fakeApi([reply({ content }), call("Look"), say("Done.")]);
  const run = await drain(await engineOn(api, { tools: [look] }));
  expect(run).toMatchObject({ ending: { reason: "completed" }, text: "Done.", turns: 3 });
  const [, second, third] = api.requests;
  expect(second.messages[1].content.map((block) => block.type)).toEqual(content.map((b) => b.type));
  expect(third.messages.slice(0, 3)).toEqual(second.messages);
});

test("a getter is read each round, and a changed prompt drops the thinking bound to it", async () => {
  let system = "First.";
  const change = tool("Change", () => {
    system = "Second.";
    return "ok";
  });
  const api = await fakeApi([call("Change"), call("Change"), say("Done.")]);
  await drain(await engineOn(api, { tools: [change], getSystemPrompt: () => system }));
  expect(JSON.stringify(api.requests[1].system)).toContain("Second.");
  expect(api.requests.map((body) => blocksOf(body, "thinking").length)).toEqual([0, 0, 1]);
});

test("a rejected signature drops all thinking, and is tried once more", async () => {
  const rejected = httpError(400, { message: "The block is bound to a different conversation" });
  const api = await fakeApi([call("Look"), rejected, rejected]);
  const run = await drain(await engineOn(api, { tools: [look] }));
  expect(run.ending.reason).toBe("bad_request");
  expect(api.requests.map((body) => blocksOf(body, "thinking").length)).toEqual([0, 1, 0]);
});

test("five turns of three calls each are five model calls, with one word to wrap up", async () => {
  const api = await fakeApi(() => calls(["Look"], ["Look"], ["Look"]));
  const run = await drain(await engineOn(api, { tools: [look], maxRounds: 5 }));
  expect(run).toMatchObject({ ending: { reason: "max_turns" }, turns: 5, text: null });
  expect(api.requests).toHaveLength(5);
  expect(run.of("warning")).toMatchObject([{ code: "limit_near" }]);
  expect(textsOf(api.requests[4]).filter((text) => text.includes("Wrap up"))).toHaveLength(1);
});

test("the same failing call gets a nudge, and then ends the run as stuck", async () => {
  const api = await fakeApi(() => calls(["Test"], ["Look"]));
  const run = await drain(await engineOn(api, { tools: [failing, look] }));
  expect(run).toMatchObject({ ending: { reason: "stuck" }, turns: 5 });
  expect(lastText(api.requests[3])).toContain("Try another way");
});

test("running the tests again after each edit is not stuck", async () => {
  const api = await fakeApi((_, n) => (n < 16 ? call(n % 2 ? "Test" : "Edit", {}) : say("Done.")));
  const run = await drain(await engineOn(api, { tools: [failing, tool("Edit", () => "ok")] }));
  expect(run.ending.reason).toBe("completed");
  expect(run.of("user_message")).toEqual([]);
});

test("an answer that the output limit cut is joined with its rest", async () => {
  const api = await fakeApi([say("The first ha", { stop_reason: "max_tokens" }), say("lf.")]);
  expect((await drain(await engineOn(api))).text).toBe("The first half.");
  expect(api.requests[1].max_tokens).toBeGreaterThan(api.requests[0].max_tokens);
});

test("a whole call in a reply that was cut is answered, and not run", async () => {
  const api = await fakeApi([call("Look", { at: 1 }, { stop_reason: "max_tokens" }), say("Done.")]);
  const run = await drain(await engineOn(api, { tools: [look] }));
  expect(run.of("tool_result")).toMatchObject([{ is_error: true }]);
  expect(lastText(api.requests[1])).toContain("smaller pieces");
});

test("empty replies never pass for an answer", async () => {
  const api = await fakeApi(() => reply({ content: [] }));
  expect((await drain(await engineOn(api))).ending.reason).toBe("bad_response");
});

test("steering enters after the batch, and a follow-up when the model would stop", async () => {
  const api = await fakeApi([calls(["Act"], ["Look"]), say("One."), say("Two.")]);
  const act = tool("Act", () => {
    engine.followUp("Later.");
    engine.steer("Now.");
    return "ok";
  });
  const engine = await engineOn(api, { tools: [act, look] });
  expect((await drain(engine)).text).toBe("Two.");
  const types = api.requests[1].messages.at(-1).content.map((block) => block.type);
  expect(types).toEqual(["tool_result", "tool_result", "text"]);
  expect(api.requests.map(lastText)).toEqual(["Do the task.", "Now.", "Later."]);
});

test("steering that comes during the last reply, or during a stop check, is not lost", async () => {
  const steerAndSay = () => {
    engine.steer("During the reply.");
    return say("One.");
  };
  const api = await fakeApi([steerAndSay, say("Two."), say("Three.")]);
  let checks = 0;
  const check = () => {
    if (checks++ === 0) engine.steer("During the check.");
    return { passed: true, detail: "" };
  };
  const engine = await engineOn(api, { stopChecks: [{ name: "c", repairs: { left: 0 }, check }] });
  expect((await drain(engine)).text).toBe("Three.");
  expect(checks).toBe(2);
});

test("failed checks go back together, share their count, and end in the order of their reasons", async () => {
  const repairs = { left: 2 };
  const fails = (reason) => ({
    name: reason,
    repairs,
    check: () => ({ passed: false, detail: "", ending: { reason }, repair: `Fix ${reason}.` }),
  });
  const api = await fakeApi(() => say("Done."));
  const run = await drain(
    await engineOn(api, { stopChecks: [fails("no_report"), fails("verify")] }),
  );
  expect(run).toMatchObject({ ending: { reason: "verify" }, turns: 3 });
  expect(lastText(api.requests[1])).toBe("Fix no_report.\n\nFix verify.");
});

test("retries back off, heed retry-after, and never wait past the deadline", async () => {
  const after = (seconds) => httpError(429, { headers: { "retry-after": String(seconds) } });
  const api = await fakeApi([httpError(529), httpError(500), after(3), after(100_000)]);
  const deadline = { from: quickClock.now(), at: quickClock.now() + 50_000_000 };
  const run = await drain(await engineOn(api, { clock: quickClock, deadline }));
  expect(run.ending).toMatchObject({ reason: "rate_limit", retryable: true, httpStatus: 429 });
  const [first, second, third] = run.of("retry").map((event) => event.delay_ms);
  expect([first <= 500, second > first, third]).toEqual([true, true, 3000]);
  expect(api.requests).toHaveLength(4);
});

test("a secret that the model itself writes does not go back out", async () => {
  const api = await fakeApi([call("Look", { token: "SECRET-VALUE" }), call("Look"), say("Done.")]);
  const mask = (text) => text.replaceAll("SECRET-VALUE", "***");
  await drain(await engineOn(api, { tools: [look], mask }), "Use SECRET-VALUE.");
  expect(JSON.stringify(api.requests)).not.toContain("SECRET-VALUE");
});

test("the host can read and replace the messages", async () => {
  const api = await fakeApi([say("One."), say("Two.")]);
  const engine = await engineOn(api);
  await drain(engine, "First.");
  const [, answer] = engine.getMessages();
  engine.setMessages([{ role: "user", content: [{ type: "text", text: "Other." }] }, answer]);
  await drain(engine, "Second.");
  expect(textsOf(api.requests[1])).toEqual(["Other.", "One.", "Second."]);
});

test("a pause after text and thinking is not resent as a prefill", async () => {
  const content = [
    { type: "text", text: "So far." },
    { type: "thinking", thinking: "And now" },
  ];
  const api = await fakeApi([reply({ content, stop_reason: "pause_turn" }), say("Done.")]);
  expect((await drain(await engineOn(api))).ending.reason).toBe("completed");
  expect(lastText(api.requests[1])).toBe("Go on.");
});

test.each(["at once", "when it is over"])(
  "what is added to a task that is left %s does not reach the next",
  async (when) => {
    const api = await fakeApi(() => say("Done."));
    const engine = await engineOn(api);
    for await (const _ of engine.submitMessage("First.")) {
      if (when !== "at once") await expect.poll(() => engine.isRunning).toBe(false);
      engine.steer("Stale.");
      engine.followUp("Stale.");
      break;
    }
    await drain(engine, "Second.");
    expect(api.requests.flatMap(textsOf)).not.toContain("Stale.");
  },
);

test("a task that a limit ends takes its follow-ups with it", async () => {
  const engine = await engineOn(await fakeApi([call("Look")]), { tools: [look], maxRounds: 1 });
  engine.followUp("Stale.");
  await engine.run("First.", () => {});
  expect(engine.waiting.followUps).toBe(0);
});
