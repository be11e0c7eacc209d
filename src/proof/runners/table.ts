import type { TestRunner } from "./runner.js";

export const RUNNERS: readonly TestRunner[] = [];
