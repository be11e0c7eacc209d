import { execFile } from "node:child_process";
import { expect } from "vitest";
import { testWithSandbox } from "./support/needs.js";

const soak = (...args) =>
  new Promise((resolve) => {
    execFile(process.execPath, ["soak/main.js", ...args], (error, stdout) =>
      resolve({ code: error?.code ?? 0, stdout }),
    );
  });

testWithSandbox()("a short stretch of the soak keeps every promise", async () => {
  const { code, stdout } = await soak("1", "100");
  expect([code, stdout]).toEqual([0, expect.stringContaining("soak: 100 passed, 0 failed")]);
  expect(stdout).not.toMatch(/^Reached: .* 0\b/m);
});

testWithSandbox().each(["verdict", "policy", "outside", "caps", "attempts", "result"])(
  "the oracle catches a sabotage of the %s",
  async (promise) => {
    const { code, stdout } = await soak("1", "100", "--sabotage", promise);
    expect([code, stdout]).toEqual([1, expect.stringContaining(`, ${promise}: `)]);
  },
);
