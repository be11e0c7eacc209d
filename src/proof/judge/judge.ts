/** The verdicts on a patch. This is a pure function of the evidence and the user's rules. */
import { listOf, plural } from "../../util/text.js";
import { runsOf } from "../chance.js";
import type { Evidence, Rules } from "../evidence.js";
import { blockedIn, trialPassed } from "../outcomes.js";
import { assess } from "./assess.js";
import { commandsVerdict } from "./commands.js";
import { testsVerdict } from "./tests-intact.js";
import type { Case, Verdict } from "./verdict.js";
import { namerFor } from "./verdict.js";

export function caseOf(evidence: Evidence, rules: Rules): Case {
  const name = namerFor(evidence.prefix, evidence.baseline, evidence.patched);
  return { ...assess(evidence), evidence, rules, name };
}

/** The first is on the commands. The others are given only if that one passes. */
export function judge(evidence: Evidence, rules: Rules): Verdict[] {
  const facts = caseOf(evidence, rules);
  const first = commandsVerdict(facts);
  if (!first.passed) return [first];
  return [first, testsVerdict(facts), ...(rules.requireFix ? [fixVerdict(facts)] : [])];
}

function fixVerdict(facts: Case): Verdict {
  const { evidence, rules, name, fixed, following, fixedChecks, unconfirmed, editedToPass } = facts;
  const gate = "require-fix";
  const tests = [...fixed, ...following, ...(rules.allowTestChanges ? editedToPass : [])];
  const shown = name.tests(tests);
  if (shown.length > 0) {
    const failed = tests.some(blockedIn(evidence.baseline)) ? "failed or could not run" : "failed";
    const detail = `Without the change, ${plural(shown.length, "test")} ${failed}: ${listOf(shown)}`;
    return { gate, passed: true, detail };
  }
  const refused = { gate, passed: false, reason: "no_fix" } as const;
  const { gitFault } = evidence.baseline;
  if (fixedChecks.length > 0 && gitFault) {
    const detail = `The baseline's git could not be updated (${gitFault}), so its failure shows no fix`;
    return { ...refused, detail, repair: [] };
  }
  if (fixedChecks.length > 0) {
    const commands = fixedChecks.map(({ command }) => `\`${evidence.commands[command]}\``);
    const failed = evidence.baseline.setupFailure ? "--setup" : listOf(commands);
    return { gate, passed: true, detail: `Without the change, ${failed} failed` };
  }
  if (unconfirmed.length > 0) {
    const detail = `There was no time to repeat ${name.listOfTests(unconfirmed)}, so chance could explain the pass. Raise --timeout`;
    return { ...refused, detail, repair: [] };
  }
  const detail = whyNoFix(facts);
  const repair = `${detail}. Fix what fails, or add a test that fails without your fix and passes with it. If the tests that matter are skipped here, or there is nothing to fix, report failure and say why.`;
  return { ...refused, detail, repair: [repair] };
}

function whyNoFix({ evidence: { baseline, written }, name, flaky }: Case): string {
  const untried = written.flatMap(({ test, before }) => (runsOf(before) > 0 ? [] : test));
  if (untried.length > 0) {
    return `Nothing shows a fix: without the change, no run of ${name.listOfTests(untried)} came to an end. If time ran out, raise --timeout`;
  }
  if (flaky.length > 0) {
    return `Nothing shows a fix: chance explains what happened to ${name.listOfTests(flaky)}`;
  }
  return trialPassed(baseline)
    ? "The commands pass without the change, so nothing shows that it fixes anything"
    : "Nothing that failed at the start is fixed";
}
