import { defineConfig } from "vitest/config";

/** These drive heavy real components, and so stay out of `npm test`. */
const SLOW = "test/**/*.slow.test.ts";

/** The sandbox's tests again, as on GitHub's runners: with no overlays, and an older Landlock. */
const OLDER_RUNNER = {
  test: {
    name: "older runner",
    include: ["test/{sandbox,toolchains}/**/*.test.ts"],
    testTimeout: 60_000,
    env: {
      PATH: `${import.meta.dirname}/test/sandbox/older-runner:${process.env.PATH}`,
      CHECKREIN_LANDLOCK_ABI: "6",
    },
  },
};

/** The files whose properties try only a share of their cases in `npm test`. */
const ALL_CASES = {
  test: {
    name: "all cases",
    include: [
      "test/engine/property.test.ts",
      "test/output/{markdown,proof-table,report/timeline}.test.ts",
      "test/policy/{properties,ceiling/ceiling,import/import}.test.ts",
    ],
    testTimeout: 300_000,
    env: { MORE_RUNS: process.env.MORE_RUNS ?? "1" },
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [SLOW],
    globalSetup: ["test/support/build-first.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // A worker loads the source and GitHub's schemas once. So a test undoes what it does to the process.
    isolate: false,
    ...(mode === "slow" && {
      projects: [
        { test: { name: "slow", include: [SLOW], testTimeout: 900_000, hookTimeout: 120_000 } },
        OLDER_RUNNER,
        ALL_CASES,
      ],
    }),
  },
}));
