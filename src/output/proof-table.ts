/** What a proof showed, as the data from which every report makes its table. */
import { posix } from "node:path";
import type { GateResult, Proof } from "../protocol/events.js";
import { formatCount, oneLine, plural } from "../util/text.js";
import { passed, placeOf, type RunRecord } from "./run-record.js";

type ProvedRun = Pick<
  RunRecord,
  "proof" | "gates" | "status" | "reason" | "exit_code" | "sandbox"
> &
  Partial<Pick<RunRecord, "repo_prefix" | "changed_files" | "merged">>;

/** Only a run that passed has a `good`, and only one that did not has a `bad`. */
export type Tone = "good" | "bad" | "warn" | "plain";

/** The label is in our words. The items are foreign text, and may be fewer than `count`. */
export interface Row {
  tone: Tone;
  label: string;
  items: string[];
  count: number;
}

export type ProofTable = NonNullable<ReturnType<typeof proofTable>>;

type ListName = { [Name in keyof Proof]: Proof[Name] extends unknown[] | null ? Name : never };

const REFUSALS = new Map([
  ["unproven", "the patch did not pass on a clean copy"],
  ["tests_changed", "the patch changes the checks that judge it"],
  ["no_fix", "nothing shows that the patch fixes a fault"],
]);
const EFFECTS = new Map([
  ["behaviour", "Its new form fails, or does not load, on the old code."],
  ["refactored", "Its new form does not fail on the old code."],
  ["unpinned", "Its old form fails on the new code, and its new form passes on both."],
]);
const NO_SANDBOX = "The proof had no sandbox, so the code under test could have tampered with it.";

export function proofTable(run: ProvedRun) {
  const { proof } = run;
  if (!proof) return undefined;
  const ok = passed(run);
  const [good, bad]: [Tone, Tone] = ok ? ["good", "warn"] : ["plain", "bad"];
  const fromRoot = (path: string) => posix.join(run.repo_prefix ?? "", path);
  const list = (name: ListName[keyof Proof], tone: Tone, label: string, items?: string[]): Row => {
    const count = Math.max(proof.counts[name] ?? 0, proof[name]?.length ?? 0);
    const counted = `${formatCount(count)} ${label.replace("(s)", count === 1 ? "" : "s")}`;
    return { tone, label: counted, items: items ?? (proof[name] as string[] | null) ?? [], count };
  };
  const updated = proof.updated_tests.map(({ name }) => name);
  const unneeded = proof.unneeded_changes?.map((it) => placeOf({ ...it, path: fromRoot(it.path) }));
  const suppressions = proof.suppressions.map((it) => `${fromRoot(it.path)}:${it.line} ${it.text}`);
  const lists = [
    list("failing_tests", bad, "test(s) failing only with the patch"),
    list("lost_tests", bad, "test(s) removed, skipped or not reached"),
    list("fixed_tests", good, ok ? "test(s) fixed" : "test(s) fixed, but not accepted"),
    list("new_tests", good, "new test(s)"),
    list("updated_tests", "warn", "test(s) updated", updated),
    list("known_failures", "warn", "test(s) still failing"),
    list("flaky_tests", "warn", "flaky test(s)"),
    list("changed_tests", "plain", "test file(s) changed", proof.changed_tests.map(fromRoot)),
    list("unneeded_changes", "warn", "change(s) that no fixed or new test needs", unneeded),
    list("suppressions", "warn", "check(s) switched off by a comment", suppressions),
  ];
  const verdict: Tone = ok ? (proof.after === null ? "plain" : "good") : "bad";
  return {
    tone: verdict,
    headline: headlineOf(run, proof),
    rows: [...commandRows(proof, good, bad), ...lists.filter(({ count }) => count > 0)],
    /** Sentences on what the proof does not cover. */
    notes: [...(run.sandbox === "none" ? [NO_SANDBOX] : []), ...proof.caveats],
    updates: proof.updated_tests.map((test) => ({
      ...test,
      path: fromRoot(test.path),
      why: whyUpdated(test),
    })),
  };
}

/** The status decides: `after` is also "failed" for known failures, and "passed" for a skip. */
function headlineOf(run: ProvedRun, { after, tests_ran, fixed_tests }: Proof): string {
  if (!passed(run)) {
    const refusal = REFUSALS.get(run.reason);
    if (refusal && run.changed_files?.length === 0 && !run.merged) {
      return "Not proved: the run changed no file.";
    }
    return refusal ? `Not proved: ${refusal}.` : "Not accepted: the run did not pass.";
  }
  if (after === null) return "Nothing was proved: no patch was tried on a clean copy.";
  const claim = after === "passed" ? "the commands exited 0" : "nothing new fails";
  if (tests_ran === 0) return `On a clean copy, ${claim}. No test ran.`;
  if (tests_ran !== null) {
    return `Proved on a clean copy: ${plural(tests_ran, "test")} ran, and ${claim}.`;
  }
  // An earlier release named the tests without counting them.
  return `On a clean copy, ${claim}.${fixed_tests ? "" : " No tests could be counted."}`;
}

/** Commands that ended alike share a row. An earlier release did not tell them apart. */
function commandRows(proof: Proof, good: Tone, bad: Tone): Row[] {
  const rows = new Map<string, Row>();
  const commands = proof.commands.length > 0 ? proof.commands : [{ ...proof, command: "" }];
  // A side with no result at all may have been stopped midway.
  const noBefore = proof.before === null ? "No result" : "Not run";
  const noAfter = proof.after === null ? "no result" : "not run";
  for (const { command, before, after } of commands) {
    const was = before === null ? noBefore : before === "passed" ? "Exited 0" : "Failed";
    const is = after === null ? noAfter : after === "passed" ? "exits 0" : "fails";
    const excuse = after === "failed" && bad === "warn" ? ", with no new failure" : "";
    const label = `${was} before, ${is} after${excuse}`;
    const tone = after === null ? "plain" : after === "passed" ? good : bad;
    const items = [...(rows.get(label)?.items ?? []), command].filter(Boolean);
    rows.set(label, { tone, label, items, count: items.length });
  }
  return [...rows.values()];
}

function whyUpdated({ kind, reason }: Proof["updated_tests"][number]): string {
  const effect = EFFECTS.get(kind) ?? "It is not known whether its new form fails on the old code.";
  return reason ? `${effect} The model's reason: ${oneLine(reason, 500)}` : effect;
}

/** A row's first items, of about `maxChars` in all, with how many are left out. */
export function itemsOf(row: Row, maxChars: number, show = (item: string) => item): string {
  let room = maxChars;
  const shown = row.items
    .map((item) => oneLine(item, 120))
    .filter((item, index) => {
      room -= item.length + 10;
      return index === 0 || room > 0;
    });
  const more = row.count - shown.length;
  return shown.map(show).join(", ") + (more > 0 ? ` and ${formatCount(more)} more` : "");
}

/** The table in plain text. Without `names`, it holds no foreign text. */
export function proofLines(run: ProvedRun, { names = true } = {}): string[] {
  const table = proofTable(run);
  if (!table) return [];
  const rows = table.rows
    .map((row) => (names && row.count > 0 ? `${row.label}: ${itemsOf(row, 160)}` : row.label))
    .map((row) => row.replace(/\.?$/, "."));
  const notes = table.notes.filter((note) => names || note === NO_SANDBOX);
  return [table.headline, ...rows, ...notes.map((note) => oneLine(note, 500))];
}

export function proofLine(run: ProvedRun, options?: { names: boolean }): string {
  return proofLines(run, options).join(" ");
}

/** Where no tests were counted, a tick beside the name `tests-intact` would claim too much. */
export function overclaims(gate: GateResult, proof?: Proof | null): boolean {
  return gate.name === "tests-intact" && gate.passed && !proof?.tests_ran;
}

export function gatesOf({ gates, proof }: ProvedRun): GateResult[] {
  return gates.filter((gate) => !overclaims(gate, proof));
}
