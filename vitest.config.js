import { defineConfig } from "vitest/config";

/** These drive heavy real components, and so stay out of `npm test`. */
const SLOW = "test/**/*.slow.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "slow" ? [SLOW] : ["test/**/*.test.ts"],
    exclude: mode === "slow" ? [] : [SLOW],
    globalSetup: ["test/support/build-first.ts"],
    testTimeout: mode === "slow" ? 300_000 : 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
  },
}));
