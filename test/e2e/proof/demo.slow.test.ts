import { expect, test } from "vitest";
import { ROOT, start } from "../../support/agent.js";

test("the demo's skipped test is sent back, and its fix is proved", async () => {
  const { code, stdout, stderr } = await start([], { bin: `${ROOT}/scripts/demo.js` }).done;
  expect([code, stderr]).toEqual([0, expect.stringContaining("gate tests-intact failed")]);
  expect(stdout).toContain('"fixed_tests":["the title is 你好"]');
  expect(stdout).toContain("+    <h1>你好</h1>");
});
