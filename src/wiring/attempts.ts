/** `--escalate`: after an attempt that failed, the loop starts over from the untouched start. */

import { resolve } from "node:path";
import type { AppState } from "../commands/app-state.js";
import { NEARLY } from "../engine/budget/limit-watch.js";
import type { Outcome } from "../engine/loop.js";
import type { EngineOptions } from "../engine/options.js";
import { needsChange } from "../gates/gate.js";
import { openSnapshot, openStart } from "../gates/proof/snapshot.js";
import {
  ConfigError,
  type Ending,
  messageOf,
  type Reason,
  refuse,
  refuseWithoutGit,
  STATUS_OF_REASON,
} from "../protocol/ending.js";
import type { RunResult } from "../protocol/events.js";
import { textBlock } from "../protocol/messages.js";
import { EFFORTS, roundCost } from "../protocol/model.js";
import { systemClock } from "../util/clock.js";
import { clip, listOf } from "../util/text.js";
import { headCommit } from "../workspace/git/git.js";
import { isPrivateFolder } from "../workspace/git/private-git.js";
import { outputFiles } from "../workspace/output-files.js";
import { restore } from "../workspace/restore.js";
import type { ConnectedRun } from "./connected-run.js";
import { gateContext } from "./gates.js";
import type { Messages } from "./input/messages.js";
import type { MeteredModel } from "./model.js";

/** A stronger model must not get the chance to get round a veto. */
const FINAL: readonly Reason[] = ["flaky", "refusal", "hook"];
const SHARE_SPENT: Ending = {
  reason: "timeout",
  message: "The attempt used up its share of the time.",
};
const NOTE_CHARS = 1500;
/** The coarsest times that a file system keeps. */
const FILE_TICK_MS = 2000;

/** `begin` gives an engine with an empty history, under these limits. */
export async function connectAttempts(
  run: ConnectedRun,
  begin: (limits: ConnectedRun["limits"], timeShare?: EngineOptions["timeShare"]) => Messages,
) {
  const { events, tally, state, limits, deadline, metered, gates, changes, shell } = run;
  const { cost, budget } = metered;
  const steps = (run.options.escalate ?? []).map((step) => stepOf(step, metered));
  const startOver = await keepStart(run);
  const initial = { ...state };
  const blocks = run.hooks?.stopCheck.repairs ?? { left: 0 };
  const allBlocks = blocks.left;
  const begun: (Omit<RunResult["attempts"][number], "reason"> & { reason?: Reason })[] = [];

  const advise = (reason: Reason, text: string) =>
    tally.advice.set(reason, `${tally.advice.get(reason) ?? ""} ${text}`.trim());
  advise("max_turns", `An attempt has only a share of the run's ${limits.turns}.`);

  // Each entry holds the run's totals at its start.
  tally.add((ending) => ({
    attempts: begun.map(({ reason = ending.reason, ...each }, index) => {
      const end = begun[index + 1] ?? { turns: events.turns, cost_usd: cost.totalUsd };
      const cost_usd = end.cost_usd && roundCost(end.cost_usd - (each.cost_usd ?? 0));
      return { ...each, reason, turns: end.turns - each.turns, cost_usd };
    }),
  }));

  /** The early attempts have half of each limit between them. What one leaves goes to the next. */
  function beginWithShare(index: number): Messages {
    const share = index === steps.length ? 1 : (index + 1) / (2 * steps.length);
    cost.limit = limits.cost_usd && limits.cost_usd * share;
    budget.limit = limits.total_tokens && Math.floor(limits.total_tokens * share);
    const endsAt = deadline.from + limits.timeout_ms * share;
    const leftMs = Math.max(0, endsAt - systemClock.now());
    const own = {
      turns: Math.floor(limits.turns * share) - events.turns,
      cost_usd: cost.limit && Number(cost.left.toPrecision(3)),
      timeout_ms: Math.round(leftMs / 1000) * 1000,
    };
    if (share === 1) return begin({ ...limits, ...own });
    const spent = new AbortController();
    const cancel = systemClock.after(leftMs, () => spent.abort(SHARE_SPENT));
    run.teardown.defer("stop", cancel);
    return begin({ ...limits, ...own }, { at: endsAt, signal: spent.signal });
  }

  /** What the next attempt is told. Nothing, if there is to be none. */
  async function noteOn({ reason }: Outcome["ending"]): Promise<string | undefined> {
    const hasFailed = ["failed", "limit"].includes(STATUS_OF_REASON[reason]);
    if (!hasFailed || FINAL.includes(reason) || gates.isReportFinal()) return undefined;
    if (state.planMode && needsChange({ reason })) return undefined;
    await shell.stopJobs();
    if (run.step.signal.aborted || tally.overruling) return undefined;
    const { changed, violations } = await changes.current();
    // An attempt that is told at once to wrap up is not worth the loss of this one's work.
    const isLate = systemClock.now() - deadline.from >= NEARLY * limits.timeout_ms;
    const why =
      violations.length > 0
        ? `no write rule allows the changes to ${listOf(violations)}`
        : isLate && "too little time was left";
    if (why) {
      advise(reason, `No further attempt followed, since ${why}.`);
      return undefined;
    }
    const failed = tally.verdicts.filter(({ passed }) => !passed);
    return [
      `An earlier attempt at this task failed (${reason}). All that it did was undone.`,
      ...(changed.length > 0 ? [`It had changed ${listOf(changed)}.`] : []),
      ...failed.map(({ name, detail }) => `${name}: ${clip(detail, NOTE_CHARS / failed.length)}`),
    ].join("\n");
  }

  const first = beginWithShare(0);
  async function runAll(): Promise<Outcome> {
    const history = first.main.engine.snapshot();
    for (let attempt = first, index = 0; ; index++) {
      const chosen = { model: state.model, effort: state.effort ?? null };
      const entry: (typeof begun)[number] = {
        ...chosen,
        turns: events.turns,
        cost_usd: cost.totalUsd,
      };
      events.emit({ type: "attempt", attempt: begun.push(entry), ...chosen });
      const outcome = await attempt.runTask();
      const note = index < steps.length && (await noteOn(outcome.ending));
      if (!note) return outcome;

      await shell.renew();
      await startOver();
      gates.restart();
      blocks.left = allBlocks;
      entry.reason = outcome.ending.reason;
      tally.verdicts.length = 0;
      const escalated = { ...state.escalated, ...steps[index] };
      Object.assign(state, initial, escalated, { escalated });
      attempt = beginWithShare(index + 1);
      attempt.main.engine.restore(history, { record: true });
      attempt.pendingData.push(textBlock(note));
    }
  }
  return { first, runAll };
}

function stepOf(step: string, metered: MeteredModel): AppState["escalated"] {
  const words = step.split(",").map((word) => word.trim());
  const effortOf = (word: string) => EFFORTS.find((level) => level === word.toLowerCase());
  const [effort, ...efforts] = words.flatMap((word) => effortOf(word) ?? []);
  const [model, ...models] = words.filter((word) => !effortOf(word));
  if (model === "" || efforts.length + models.length > 0) {
    refuse(`--escalate '${step}' is no step. Give a model, an effort or both, as in opus,high.`);
  }
  const id = model && metered.knownModel(model, "--escalate");
  return { ...(id && { model: id }), ...(effort && { effort }) };
}

/** Gives what makes the checkout as it is now again. */
async function keepStart(run: ConnectedRun) {
  const git = run.changes.git ?? refuseWithoutGit("--escalate");
  const context = gateContext(run);
  // The proof's copy may be as old as the run.
  const since = Date.now() - (systemClock.now() - run.startedAt) - FILE_TICK_MS;
  // The proof's start lacks the changes that the checkout began with.
  const { snapshot, signal } = await (git.startsChanged
    ? openSnapshot({}, context, git)
    : openStart(run.options, context, git));
  const commit = await headCommit(git.repository);
  return async (): Promise<void> => {
    await snapshot.merge(undefined, signal);
    snapshot.closed.throwIfAborted();
    const [own, takesOutput] = [new Set(run.ownFiles), outputFiles()];
    const keeps = (path: string) => own.has(path) || takesOutput(path) || isPrivateFolder(path);
    const copyOf = (path: string) => snapshot.copyOf(path);
    const changed = run.changes.known().changed.map((path) => resolve(run.workspace, path));
    // The copy closes a moment after a signal, which is time enough for most resets.
    const start = { copyOf, since, commit, keeps, changed, signal: snapshot.closed };
    await restore(git.repository, start).catch((error: unknown) => {
      const cause = snapshot.closed.aborted ? "the run ended halfway" : messageOf(error);
      const message = `The failed attempt cannot be undone: ${cause}. Check the project out again.`;
      if (run.step.signal.aborted) run.events.warn("cleanup_failed", message);
      throw new ConfigError("input", message);
    });
  };
}
