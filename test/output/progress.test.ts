import { expect, test } from "vitest";
import { progressOf } from "../../src/output/progress.js";

test("what goes back to the model is named, since it need not be a failed gate", () => {
  const text = "No write rule allows your changes to app.\nTo have files put back, say so.";
  expect(progressOf({ type: "user_message", kind: "gate", text })).toBe(
    "agent: back to the model: No write rule allows your changes to app.\n",
  );
});
