/** The user's own procedure, automated: copy the start, apply the patch, run the commands. */
import { relative } from "node:path";
import type { Proof } from "../protocol/events.js";
import type { Patch } from "../protocol/workspace.js";
import type { CleanCopies } from "./clean-copy.js";
import { type TestChangesFinder, testChangesFinder } from "./source/test-files.js";
import { failedTests, faultOf, fixedTests, lostTests } from "./test-report.js";
import { type Trial, type TrialOptions, Trials } from "./trials.js";

/** What came of one patch. Paths are from the workspace. */
export interface Evidence {
  baseline: Trial;
  patched: Trial;
  /** With the test files as they were. Tried if the patch passes and touches one. */
  withOldTests?: Trial;
  /** The start with only the patch's test files. Tried if nothing else shows that something was fixed. */
  withoutFix?: Trial;
  changedTests: string[];
  /** The tracked files that the commands changed. */
  wrote: string[];
}

export interface ProverOptions extends TrialOptions {
  requireFix: boolean;
  /** The policy's `test_files`. */
  testFiles: readonly string[];
}

export class Prover {
  readonly #trials: Trials;
  readonly #testChanges: TestChangesFinder;
  readonly #options: ProverOptions;

  constructor(copies: CleanCopies, options: ProverOptions) {
    this.#options = options;
    this.#trials = new Trials(copies, options);
    this.#testChanges = testChangesFinder({
      ...options,
      prefix: options.repository.prefix,
      start: copies.start,
    });
  }

  baseline(signal: AbortSignal): Promise<Trial> {
    return this.#trials.baseline(signal);
  }

  async prove(patch: Patch, signal: AbortSignal): Promise<Evidence> {
    const { repository, requireFix } = this.#options;
    const shown = (paths: string[]) =>
      paths.map((path) => relative(repository.prefix, path)).sort();
    const { changed, withoutTests, onlyTests } = this.#testChanges(
      { paths: patch.paths, patched: repository.root },
      new Set(),
    );
    const baseline = await this.baseline(signal);
    const patched = await this.#trials.of(patch, { paths: patch.paths, texts: new Map() }, signal);
    const evidence: Evidence = {
      baseline,
      patched,
      changedTests: shown(changed),
      wrote: shown(patched.wrote),
    };
    if (patched.failure || changed.length === 0) return evidence;
    evidence.withOldTests = await this.#trials.of(patch, withoutTests, signal);
    if (requireFix && !hasFailed(baseline)) {
      evidence.withoutFix = await this.#trials.of(patch, onlyTests, signal);
    }
    return evidence;
  }
}

/** Some runners can be told to exit 0 whatever the tests do. */
export function hasFailed({ failure, report }: Trial): boolean {
  return failure !== undefined || (report !== undefined && failedTests(report).length > 0);
}

/** Where the start could not even load its tests, the try with the old tests still lists them. */
export function testsLost({ baseline, patched, withOldTests }: Evidence): string[] | null {
  const after = patched.report;
  if (!after || after.problem) return null;
  const lost = [baseline, withOldTests].flatMap((each) =>
    each?.report ? lostTests(each.report, after) : [],
  );
  return [...new Set(lost)];
}

/** The result's `proof`. Without `evidence`, the final patch was never tried. */
export function proofOf(baseline: Trial | undefined, evidence: Evidence | undefined): Proof {
  const verdict = (trial: Trial | undefined) =>
    trial ? (hasFailed(trial) ? "failed" : "passed") : null;
  const after = evidence?.patched.report;
  const fixed = [baseline, evidence?.withoutFix].flatMap((each) =>
    each?.report && after ? fixedTests(each.report, after) : [],
  );
  return {
    before: verdict(baseline),
    // Commands that exit 0 before any test has run have not passed.
    after: after && faultOf(after) ? "failed" : verdict(evidence?.patched),
    changed_tests: evidence?.changedTests ?? [],
    fixed_tests: after && !after.problem ? [...new Set(fixed)] : null,
    lost_tests: evidence ? testsLost(evidence) : null,
    commands: [],
    tests_ran: null,
    new_tests: null,
    failing_tests: null,
    known_failures: null,
    flaky_tests: null,
    updated_tests: [],
    unneeded_changes: null,
    suppressions: [],
    caveats: [],
    counts: {},
  };
}
