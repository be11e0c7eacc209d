/** Settles which findings stand: the model's, and those of the last review. It gives no verdict. */

import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import * as z from "zod/mini";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { finding as findingSchema } from "../../protocol/event-schema.js";
import type { Finding } from "../../protocol/events.js";
import { fingerprintOf, repeatsAmong, undismissed } from "../../protocol/repeats.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { decodeText, oneLine } from "../../util/text.js";
import type { Gate, GateContext } from "../gate.js";
import type { ModelReport } from "../model-report.js";
import type { GateFlags } from "../options.js";
import { openExaminer } from "./examiner.js";
import { faultOfPlace, linesOf } from "./places.js";

const EARLIER = z.object({ open: z.array(findingSchema), dismissed: z.array(findingSchema) });
const ONLY_READS = "This review only read the code, so no finding of it is confirmed.";
const HOW_TO_CONFIRM = `You work in a copy that is thrown away, where you may write and run tests. Give each bug that you report a \`repro\`: new test files for the project's test runner, and the command that runs just those. It is run for you on clean copies, and confirms the finding if it fails on this commit, by an assertion or by an error in the project's code, and passes on the base or tests code that the base lacks. A finding whose test passes is dropped, and one with no test is shown as unconfirmed. A \`suggestion\` is tried with the test. If the test fails on the base too, it takes a suggestion that alters only lines which this change added, mends the test and breaks no other. Use outcome fail only if you could not review.`;

export async function findingsGate(flags: GateFlags, context: GateContext, report: ModelReport) {
  const { confirmFindings: ref, failOn } = flags;
  const { open, dismissed } = readEarlier(flags.earlierFindings, context);
  const examiner =
    ref === undefined || context.planMode() ? undefined : await openExaminer(ref, flags, context);
  if (ref !== undefined && !examiner) context.warn("review_only_reads", ONLY_READS);

  const codeAt = ({ path, line }: Finding) =>
    path && line ? linesOf(join(context.workspace, path))[line - 1] : undefined;
  const printed = (findings: Finding[]) =>
    findings.map((finding) => ({ ...fingerprintOf(finding, codeAt(finding)), finding }));
  const isConfirmed = ({ evidence }: Finding): boolean => evidence === "confirmed";
  const isBug = ({ severity }: Finding): boolean => severity !== "note" || failOn === "note";
  /** What a test has shown stands, whatever the model says next. */
  let proved: Finding[] | undefined;
  let doubts: string[] = [];
  let hasAdvised = false;

  return {
    name: "findings",
    copy: examiner?.copy,
    instructions:
      examiner &&
      `${HOW_TO_CONFIRM}${failOn ? ` Only a confirmed finding fails the check, if its severity is ${failOn} or graver.` : ""}`,
    async check() {
      const given = report.current;
      if (!given) return undefined;
      const wanted = undismissed(printed(given.findings), printed(open), printed(dismissed));
      if (ref === undefined)
        return void report.revise({ findings: wanted.map((it) => it.finding) });
      proved ??= await Promise.all(open.filter(isConfirmed).map((it) => examiner?.again(it) ?? it));
      const repeats = repeatsAmong(wanted, printed(proved.filter(isConfirmed)));
      const fresh = wanted
        .filter((each) => !repeats.has(each) && !proved?.includes(each.finding))
        .sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0))
        .map(({ finding }) => finding);
      const examined = await Promise.all(
        fresh.map((finding) => examiner?.examine(finding) ?? { ...finding, evidence: null }),
      );
      const rest = examined.filter((finding) => !isConfirmed(finding));
      proved.push(...examined.filter(isConfirmed));
      doubts = rest.flatMap(({ message, observed }) =>
        observed ? `"${oneLine(message, 100)}": ${observed}` : [],
      );
      // A model says "fail" of code in which it found bugs. That is for their tests to decide.
      const hasFound = given.findings.some(isBug) || proved.some(isConfirmed);
      const outcome = failOn && hasFound ? "pass" : given.outcome;
      report.revise({ outcome, findings: [...proved, ...rest] });
      return undefined;
    },
    async advise() {
      if (hasAdvised || doubts.length === 0) return undefined;
      hasAdvised = true;
      const next =
        "Mend each test, or withdraw its finding, and call Report again. Confirmed findings are kept, so leave them out.";
      return ["These findings are not confirmed.", ...doubts, next].join("\n\n");
    },
  } satisfies Gate;
}

/** The file's paths are from the repository's root. */
function readEarlier(file: string | undefined, context: GateContext) {
  const refuse = (cause: string) =>
    new ConfigError("input", `--earlier-findings ${file}: ${cause}. Use agent context's file.`);
  let json: unknown = { open: [], dismissed: [] };
  try {
    if (file !== undefined) json = JSON.parse(decodeText(readFileSync(file)));
  } catch (error) {
    throw refuse(oneLine(messageOf(error), 200));
  }
  const { data, error } = z.safeParse(EARLIER, json, IN_ENGLISH);
  if (!data) throw refuse(describeIssues(error));
  const prefix = context.changes.git?.repository.prefix ?? "";
  const here = (given: Finding): Finding => {
    const path = given.path && posix.relative(`/${prefix}`, `/${given.path}`);
    const finding = { ...given, path, suggestion: null, tried: null };
    return faultOfPlace(finding, context) ? { ...finding, line: null, end_line: null } : finding;
  };
  return { open: data.open.map(here), dismissed: data.dismissed.map(here) };
}
