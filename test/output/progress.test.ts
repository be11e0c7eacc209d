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
