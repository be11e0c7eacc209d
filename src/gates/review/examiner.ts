/** Runs the findings' tests, and tries their suggestions, on clean copies in the run's sandbox. */

import { join, relative, resolve } from "node:path";
import { untilTimeIsUp } from "../../proof/gather/repeats.js";
import { baseOf } from "../../proof/review/base.js";
import * as repros from "../../proof/review/repro.js";
import { refuse, refuseWithoutGit } from "../../protocol/ending.js";
import type { Finding } from "../../protocol/events.js";
import { fileKind } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { isInside } from "../../util/paths.js";
import { formatCount } from "../../util/text.js";
import { refuseEmpty } from "../command.js";
import type { GateContext } from "../gate.js";
import type { ProofFlags } from "../proof/flags.js";
import { openSnapshot, trialsIn } from "../proof/snapshot.js";
import { linesOf } from "./places.js";

const MAX_REPROS = 20;
/** A repro is posted, and kept on the pull request for the next push. */
const MAX_REPRO_CHARS = 10_000;

type Repro = NonNullable<Finding["repro"]>;

const notRun = (why: string, isNew: boolean) =>
  isNew ? repros.unconfirmed(why) : repros.standing(repros.unconfirmed(why));

export async function openExaminer(ref: string, flags: ProofFlags, context: GateContext) {
  const { workspace, paths, judge, timeLeftMs } = context;
  const { prove = [], setup = [], testReport } = flags;
  const { git } = context.changes;
  if (!git) refuseWithoutGit("--confirm-findings");
  if (!context.offersCall("Write") || !context.offersCall("Bash")) {
    refuse(
      '--confirm-findings needs a policy that lets the model write and run tests, such as `extends: [sandboxed]` with `allow: [write: "**"]`. It writes only to a copy.',
    );
  }
  refuseEmpty("--prove", prove);
  const { root } = git.repository;
  const { snapshot, signal } = await openSnapshot(flags, context, git);
  const base = await baseOf(snapshot, ref, paths, signal);
  const copy = await snapshot.workingCopy(signal);
  const common = { setup, testReport, tracked: git.startingFiles() };
  const trialsOf = (commands: string[], whole: boolean, toolTimeoutMs: number) =>
    trialsIn({ ...context, toolTimeoutMs }, snapshot, { ...common, commands, whole });
  // No text of its whole copies is shown: only whether a suggestion breaks something.
  const suite = trialsOf(prove, true, context.toolTimeoutMs);
  const fromRoot = (path: string): string => relative(root, resolve(workspace, path));
  const seen = new Map<string, Promise<repros.Observation>>();
  const warned = new Set<string>();

  function warnNotRun(why = ""): void {
    if (!warned.has(why)) context.warn("repro_denied", `A finding's test was not run. ${why}`);
    warned.add(why);
  }

  /** The repro is the model's own call, so the policy judges it. */
  async function refusalOf({ files, command }: Repro, isNew: boolean) {
    for (const { path } of files) {
      const file = resolve(workspace, path);
      if (path.includes("\0") || !isInside(root, file) || resolveLinks(file) !== file) {
        return `${path} lies outside the copy, or behind a link.`;
      }
      if (isNew && fileKind(file)) return `${path} exists. A repro may only add files.`;
    }
    const writes = files.map(({ path }) => judge("Write", { file_path: resolve(workspace, path) }));
    const decisions = await Promise.all([...writes, judge("Bash", { command })]);
    const denial = decisions.find(({ decision }) => decision === "deny");
    if (denial) warnNotRun(denial.reason);
    return denial?.reason;
  }

  /** Gives up after half of the run's remaining time: a result is worth more than a test. */
  function inTime<T>(finding: Finding, given: Repro, work: (repro: repros.Repro) => Promise<T>) {
    const time = Math.max(0, Math.floor(timeLeftMs() / 2));
    const trials = trialsOf([given.command], false, Math.min(context.toolTimeoutMs, time >> 1));
    const texts = new Map(given.files.map(({ path, content }) => [fromRoot(path), content]));
    const path = finding.path === null ? undefined : fromRoot(finding.path);
    return untilTimeIsUp(signal, AbortSignal.timeout(time), (stop) =>
      work({ trials, texts, path, signal: stop, warnNotRun }),
    );
  }

  async function observe(finding: Finding, repro: Repro, isNew: boolean) {
    const refusal = await refusalOf(repro, isNew);
    if (refusal) return notRun(refusal, isNew);
    const confirm = (it: repros.Repro) =>
      isNew ? repros.confirm(it, base) : repros.confirmAgain(it);
    const observation = await inTime(finding, repro, confirm);
    return observation ?? notRun("The time for the test ran out.", isNew);
  }

  async function withEvidence(finding: Finding, isNew: boolean): Promise<Finding> {
    const { repro, ...rest } = finding;
    if (!repro) return isNew ? { ...finding, evidence: null } : finding;
    const key = JSON.stringify([finding.path, repro]);
    if (key.length > MAX_REPRO_CHARS) {
      const why = `The repro is over the limit of ${formatCount(MAX_REPRO_CHARS)} characters.`;
      return { ...rest, ...repros.unconfirmed(why) };
    }
    if (!seen.has(key) && seen.size < MAX_REPROS) seen.set(key, observe(finding, repro, isNew));
    const tooMany = notRun(`At most ${MAX_REPROS} repros are run in a review.`, isNew);
    return { ...finding, ...((await seen.get(key)) ?? tooMany) };
  }

  /**
   * A suggestion that does not mend the finding is dropped. A test of an old function's new case
   * fails on the base too: there, only a tried suggestion for the new lines shows whose fault it is.
   */
  async function withTriedSuggestion(finding: Finding): Promise<Finding> {
    const { path, line, end_line, suggestion, repro, evidence, observed } = finding;
    const failsOnBase = observed?.startsWith(repros.FAILS_ON_BASE) && prove.length > 0;
    if ((evidence !== "confirmed" && !failsOnBase) || !repro || !suggestion || !path || !line)
      return finding;
    const file = resolve(workspace, path);
    if (paths.isSealed(file, false) || !paths.canRead(file)) return finding;
    const lines = linesOf(join(snapshot.start, fromRoot(path)));
    const end = lines[line - 1]?.endsWith("\r\n") ? "\r\n" : "\n";
    const code = suggestion.replace(/\r?\n$/, "").replace(/\r?\n/g, end) + end;
    const replaced = lines.splice(line - 1, (end_line ?? line) - line + 1, code);
    if (failsOnBase && !(await base.altersOnlyNewLines(fromRoot(path), replaced, code)))
      return finding;
    const texts = new Map([[fromRoot(path), lines.join("")]]);
    const outcome = await inTime(finding, repro, async (each) => {
      if (!(await repros.passesWith(each, texts))) return { suggestion: null };
      if (prove.length === 0) return {};
      const { tried, broken } = await repros.trySuite(suite, texts, each.signal);
      if (await repros.demandsChange(suite, broken, base, each.signal))
        return { tried, ...repros.unconfirmed(repros.IS_MEANT) };
      return { tried, ...(failsOnBase && tried && (await repros.confirm(each, base, true))) };
    });
    return { ...finding, ...outcome };
  }

  return {
    copy,
    examine: async (finding: Finding) => withTriedSuggestion(await withEvidence(finding, true)),
    /** For a finding that an earlier review confirmed. */
    again: (finding: Finding) => withEvidence(finding, false),
  };
}
