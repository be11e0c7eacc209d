import { expect, test } from "vitest";
import { progressOf } from "../../src/output/progress.js";
import { result } from "./support.js";

test("what goes back to the model is named, since it need not be a failed gate", () => {
  const text = "No write rule allows your changes to app.\nTo have files put back, say so.";
  expect(progressOf({ type: "user_message", kind: "gate", text })).toBe(
    "agent: back to the model: No write rule allows your changes to app.\n",
  );
});

test.each([
  ["the last gate", [], 1],
  ["a gate before another", [{ name: "prove", passed: true, detail: "Fine" }], 2],
])("the failure of %s is named again only where other lines came between", (_, later, times) => {
  const gates = [{ name: "verify", passed: false, detail: "It broke\nIts output" }, ...later];
  const last = result({ gates, error: { message: "It broke" } });
  const text = [...gates.map((gate) => ({ type: "gate", ...gate })), last].map(progressOf).join("");
  expect(text).toContain("It broke\nagent: Its output\n");
  expect(text.match(/It broke/g)).toHaveLength(times);
});

test("the log gives a red build's diagnosis", () => {
  const green = { cause: "not_reproduced", text: "It passed here.", turns: 0, cost_usd: 0 };
  expect(progressOf(result(green))).toContain("agent: It passed here.\n");
  expect(progressOf(result({ culprit: "abc123" }))).toContain("begins with commit abc123.");
});
