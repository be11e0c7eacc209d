import { bun, jest, mocha, nodeTest, vitest } from "./javascript.js";
import { ctest } from "./native/ctest.js";
import { cargo, go } from "./native/go-cargo.js";
import { gradle, maven } from "./native/jvm.js";
import { pytest, unittest } from "./python.js";
import type { TestRunner } from "./runner.js";

export const RUNNERS: readonly TestRunner[] = [
  nodeTest,
  vitest,
  jest,
  mocha,
  bun,
  pytest,
  unittest,
  go,
  cargo,
  maven,
  gradle,
  ctest,
];
