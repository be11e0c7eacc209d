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
      "test/e2e/wiring/session.test.ts",
      "test/engine/property.test.ts",
      "test/output/{markdown,proof-table,report/timeline}.test.ts",
      "test/policy/{properties,ceiling/ceiling,import/import}.test.ts",
      "test/proof/chance.test.ts",
      "test/tools/files/habits.test.ts",
    ],
    testTimeout: 300_000,
    env: { MORE_RUNS: process.env.MORE_RUNS ?? "1" },
  },
};

/**
 * Tests start thousands of processes, and each start costs by the size of the worker that forks.
 * So a worker keeps its heap small, and in few pages.
 */
const SMALL_WORKER = {
  execArgv: [
    "--heap-growing-percent=50",
    "--single-threaded-gc",
    "--no-flush-bytecode",
    // Optimising all that is merely warm costs more than it saves. Later Nodes lack the flag.
    ...(process.version.startsWith("v20.") ? ["--interrupt-budget=500000"] : []),
  ],
  env: {
    MALLOC_ARENA_MAX: "1",
    MALLOC_MMAP_THRESHOLD_: String(2 ** 22),
    GLIBC_TUNABLES: "glibc.malloc.hugetlb=1",
    // Each Node would parse these as it starts, and only slow tests reach a registry.
    NODE_EXTRA_CA_CERTS: "",
    SPARE_THE_DISK: "1",
  },
};

/**
 * Node itself loads the source, compiled file by file. Vite would transform it for longer, and make
 * each use of an import a getter's call.
 */
const COMPILED_SOURCE = {
  alias: [{ find: /^(\.\.\/)+src\//, replacement: `${import.meta.dirname}/.compiled/` }],
  server: { deps: { external: [/\/\.compiled\//] } },
};

/** Vitest adds the condition "development", under which Markdown's parser is a slower build than ours. */
const AS_BUNDLED = {
  name: "as-bundled",
  configResolved({ ssr }) {
    ssr.resolve.conditions = ["node"];
  },
};

export default defineConfig(({ mode }) => ({
  plugins: [AS_BUNDLED],
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [SLOW],
    globalSetup: ["test/support/build-first.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // A worker loads the source and GitHub's schemas once. So a test undoes what it does to the process.
    isolate: false,
    ...(mode !== "slow" && {
      ...SMALL_WORKER,
      ...COMPILED_SOURCE,
      setupFiles: ["test/support/temp-folder.ts"],
    }),
    ...(mode === "slow" && {
      projects: [
        { test: { name: "slow", include: [SLOW], testTimeout: 900_000, hookTimeout: 120_000 } },
        OLDER_RUNNER,
        ALL_CASES,
      ],
    }),
  },
}));
