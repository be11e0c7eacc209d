import { normalize } from "node:path";
import { refuse } from "../../protocol/ending.js";
import type { OptionsOf } from "../../util/option.js";
import { flagOf, list, name, toggle } from "../../util/option.js";
import { refuseEmpty } from "../command.js";

/** What `agent run` and `agent prove` share. */
export type ProofFlags = OptionsOf<typeof PROOF_OPTIONS>;

export const PROOF_OPTIONS = {
  prove: {
    value: list("command"),
    help: "a command that must pass on a clean copy with the patch applied, and the tests intact",
  },
  setup: { value: list("command"), help: "builds the project in each copy, before --prove" },
  testReport: { value: name("glob"), help: "the JUnit XML of a test runner that we do not know" },
  requireFix: { value: toggle, help: "something must fail without the change and pass with it" },
  allowKnownFailures: { value: toggle, help: "tests that failed before the patch may still fail" },
  allowTestUpdates: {
    value: toggle,
    help: "tests that the patch breaks may be rewritten, if they check no less",
  },
  allowTestChanges: { value: toggle, help: "only warn if the proof needs a change to the tests" },
};

export function checkProofFlags(flags: ProofFlags): void {
  const { prove = [], setup = [], testReport = "" } = flags;
  for (const [key, row] of prove.length === 0 ? Object.entries(PROOF_OPTIONS) : []) {
    const value = flags[key as keyof ProofFlags];
    if (Array.isArray(value) ? value.length > 0 : value) {
      refuse(`--${flagOf(key, row)} needs --prove. Add a command, as in --prove 'npm test'.`);
    }
  }
  refuseEmpty("--prove", prove);
  refuseEmpty("--setup", setup);
  if (/^(?:\.\.(?:\/|$)|~?\/)/.test(normalize(testReport))) {
    refuse(
      `--test-report ${testReport} is not a path from the workspace. Have the commands write the report there, as in --test-report junit.xml.`,
    );
  }
}
