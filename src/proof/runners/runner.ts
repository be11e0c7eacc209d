/** What a row of the table of test runners must know, and what it tells of each test. */

/** How much of a failure's text is kept. */
export const MAX_MESSAGE = 1500;

/** One test as its runner reported it, with all its reruns and phases merged. */
export interface ReportedTest {
  /** From the repository's root, where the runner tells it. */
  file?: string | undefined;
  /** With its suites, as people should read it. */
  name: string;
  status: "passed" | "failed" | "skipped";
  /** Not a test: it stands for a hook, or for a file or package that did not load or has no test. */
  isStandIn?: boolean;
  /** `load`: it never began, as its code did not compile or could not be imported. */
  failure?: { kind: "assertion" | "error" | "load"; message: string };
  /** The subtests that failed and are not listed as tests, and "" if its own body did. By default, that alone. */
  failedParts?: string[];
  /** Its code was built and not run, as that of a doc test under `no_run`. */
  isOnlyCompiled?: boolean;
  /** The test failed, and passed when the runner itself ran it again. */
  wasRetried?: boolean;
  /** What the row needs beside `file` and `name` to run this test alone. Empty if it cannot. */
  selector?: string;
}

export interface TestCase extends ReportedTest {
  /** The same in every trial, and unlike that of any other test of the command. */
  id: string;
  runner: string;
}

/** What one command showed of its tests. */
export interface TestRun {
  tests: TestCase[];
  /** The runners that started. With none, the tests cannot be counted. */
  runners: string[];
  /** Why the list cannot be taken as whole, as when a test process exited before its end. */
  problem?: string;
  /** A runner stopped at a failure or a crash, so later tests may be absent. */
  bailed?: boolean;
  /** A hook failed, and the tests that it serves are absent. */
  blocked?: boolean;
  /** A runner found no snapshot to compare with, and wrote one. */
  wroteSnapshots?: boolean;
  /** The coverage thresholds that it missed, each in its tool's words without the numbers. */
  missedThresholds?: string[];
  /** The command wrote a file that `testReport` matches. */
  hasReport?: boolean;
}

/** A path for us, and the same place as the commands see it. */
export interface SharedPath {
  path: string;
  seenAs: string;
}

/** Where one command runs. */
export interface Site {
  /** The runner's name. */
  runner: string;
  /** An empty folder outside the repository, for probes and what they write. */
  folder: SharedPath;
  /** The copy's root. Under an overlay, `path` holds only the files that were written. */
  root: SharedPath;
  /** The repository as it was at the start. */
  start: string;
  /** The workspace's path from the root. */
  prefix: string;
  /** If given, the tests of this runner to run. It may be empty: then none is wanted. */
  only: readonly TestCase[] | undefined;
  /** Beside `only`, every test in these files is wanted. They may be another runner's. */
  onlyFiles: readonly string[];
}

export interface RunnerReport
  extends Pick<TestRun, "problem" | "bailed" | "blocked" | "wroteSnapshots"> {
  tests: ReportedTest[];
}

export interface Probe {
  /** Shell code that goes before the command, to set variables. */
  prelude?: string;
  /** Called once the command has ended. Nothing, if this runner never started. It may throw. */
  read(): RunnerReport | undefined;
}
