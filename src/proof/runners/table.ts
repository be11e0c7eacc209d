import { jest, mocha, nodeTest, vitest } from "./javascript.js";
import { pytest, unittest } from "./python.js";
import type { TestRunner } from "./runner.js";

export const RUNNERS: readonly TestRunner[] = [nodeTest, vitest, jest, mocha, pytest, unittest];
