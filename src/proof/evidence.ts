/** All that a proof has run and seen. It is plain data. Paths are from the repository's root. */

import type { TestCase, TestRun } from "./runners/runner.js";
import type { Suppression } from "./source/suppressions.js";
import type { TestEdit } from "./source/test-edits.js";

export interface CommandRun {
  command: string;
  passed: boolean;
  /** The command was stopped, as by its time limit, so its tests do not explain its failure. */
  wasStopped: boolean;
  timedOut?: boolean;
  /** Such as "`npm test` exited 1". */
  what: string;
  output: string;
  notes: string[];
}

/** A command of a trial. */
export interface Step extends CommandRun, Omit<TestRun, "tests"> {
  /** The command's place among the `--prove` commands. */
  index: number;
  testCount: number;
  hasFailedTests: boolean;
  /** The steps of the command that its failed tests can keep from running, by its text. */
  laterSteps?: string[];
}

export interface Test extends TestCase {
  /** The index of the command that ran it. */
  command: number;
  /** It stands for the first try of the test with this id, so a pass on a retry is a failure. */
  firstTryOf?: string;
}

/** One run of the commands on a clean copy. */
export interface Trial {
  /** The patch did not apply, or a `--setup` command failed. Then no command ran. */
  setupFailure?: CommandRun;
  /** Why git in the copy does not agree with the copy's files. */
  gitFault?: string | undefined;
  /** What the copy lacks of its commit, as the end of a sentence. */
  lacks?: string | undefined;
  /** In order. With a patch, they end at the first failure that no test explains. */
  steps: Step[];
  tests: Map<string, Test>;
  durationMs: number;
}

export interface Tally {
  passed: number;
  failed: number;
}

/** How often one test passed on each of two trees. */
export interface Comparison {
  test: Test;
  before: Tally;
  after: Tally;
}

/** Whole runs with the patch, of which too few passed. */
export interface RedRuns {
  tally: Tally;
  tests: Test[];
  /** The `tests` that never failed without the patch. */
  fresh: Test[];
}

/** An edit in a test's text, with what the runners reported under its old and its new name. */
export interface Edit extends TestEdit {
  oldTests: Test[];
  newTests: Test[];
  /** Without the change, each of its new tests fails by an assertion. */
  rejectsOldCode?: boolean;
}

export interface Hunk {
  path: string;
  line: number;
  end_line: number;
}

export interface Evidence {
  /** The workspace's path from the root. */
  prefix: string;
  commands: string[];
  isEmpty: boolean;
  /** The patch has more than test files. */
  changesCode: boolean;
  baseline: Trial;
  patched: Trial;
  /** The tracked files that the commands changed. */
  wrote: string[];
  /** Sentences on what the copies do not show. */
  gaps?: string[];
  changedTests: string[];
  /** The `changedTests` that hold no counted test, such as a script or a snapshot. */
  support: string[];
  /** The `support` files that steer the run. */
  harness: string[];
  edits: Edit[];
  suppressions: Suppression[];
  /** Changed sources in whose place the commands may have run output from before the patch. */
  stale: string[];
  /** Changed sources that the commands did not read, and of which an older copy is installed. */
  shadowed: string[];
  /** Changed manifests and lockfiles, although both sides use the same installed packages. */
  dependencies: string[];
  /** The start against the patch, for each test that failed on either. */
  failures: Comparison[];
  /** As `failures`, for the first try of each test that passed on its runner's retry with the patch. */
  firstTries?: Comparison[];
  redRuns?: RedRuns | undefined;
  /** The patch's tests alone against the whole patch, for each new or rewritten test. */
  written: Comparison[];
  /** Under `--require-fix`, where no test shows a fix: each command that fails without the change. */
  checks: Comparison[];
  /** The patch without that output. */
  withoutOutput?: Trial;
  /** The patch with the test files as they were, and the start against that. */
  oldTests?: { trial: Trial; failures: Comparison[]; redRuns?: RedRuns | undefined };
  /** The patch with its harness as it was. */
  oldHarness?: Trial;
  /** The patch without its suppressions. */
  unsuppressed?: Trial;
  hunks?: { unneeded: Hunk[]; untried: number };
}

/** What the user allows and demands. */
export interface Rules {
  allowKnownFailures?: boolean | undefined;
  /** The tests and commands that broke after `--last-good`. No failure of theirs is a known one. */
  regressions?: Test[];
  allowTestUpdates?: boolean | undefined;
  allowTestChanges?: boolean | undefined;
  requireFix?: boolean | undefined;
  /** The JUnit XML that the commands must write. */
  testReport?: string | undefined;
}
