/** Harbor's Agent Trajectory Interchange Format. It refuses unknown keys: ours go under `extra`. */

import type { JsonObject } from "../../protocol/messages.js";
import { promptTokensOf } from "../../protocol/model.js";
import { mapStrings } from "../../util/text.js";
import { inertJson } from "../inert.js";
import { proofLine } from "../proof-table.js";
import { figuresOf, type LoggedRun } from "./read-log.js";
import { type Call, type Spend, type Step, spendOf, type Turn } from "./timeline.js";

const FROM_A_PERSON = ["steer", "follow_up"];

/** A line for each run, so the report of one run is one JSON document. */
export async function* atifReport(runs: AsyncIterable<LoggedRun>): AsyncGenerator<string> {
  // Harbor's parser refuses half a surrogate pair.
  for await (const run of runs)
    yield `${inertJson(mapStrings(runOf(run), (it) => it.toWellFormed()))}\n`;
}

function runOf(run: LoggedRun): JsonObject {
  const { status, reason, exit_code, proof, gates, changed_files, repository, commit, actor } = run;
  const { steps = [], start = 0 } = run.timeline ?? {};
  const figures = figuresOf(run);
  const subAgents = steps
    .flatMap((step) => (step.kind === "turn" ? step.calls : []))
    .filter((call) => call.steps.length > 0)
    .map((call) => ({
      trajectory_id: subAgentId(call),
      ...trajectory(run, opening(call.input.prompt, call.start), call.steps, spendOf(call.steps)),
    }));
  const notes = [
    run.exit_code === null && `The log is incomplete. ${run.error?.message}`,
    !figures.isWhole && "The totals count only the model calls that the log holds.",
    proofLine(run),
  ];
  return {
    ...trajectory(run, opening(run.task, start), steps, figures),
    subagent_trajectories: subAgents.length > 0 ? subAgents : undefined,
    notes: notes.filter(Boolean).join(" ") || undefined,
    extra: { status, reason, exit_code, proof, gates, changed_files, repository, commit, actor },
  };
}

function trajectory(
  run: LoggedRun,
  first: JsonObject,
  steps: readonly Step[],
  total: Omit<Spend, "model">,
): JsonObject {
  const all = [first, ...steps.flatMap(stepOf)];
  return {
    schema_version: "ATIF-v1.8",
    session_id: run.run_id,
    agent: { name: "checkrein", version: run.version ?? "unknown", model_name: run.model },
    steps: all.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: {
      total_prompt_tokens: promptTokensOf(total.usage),
      total_completion_tokens: total.usage.output_tokens,
      total_cached_tokens: total.usage.cache_read_tokens,
      total_cost_usd: total.cost_usd,
      total_steps: all.length,
    },
  };
}

function opening(task: unknown, at: number): JsonObject {
  if (typeof task === "string") return { timestamp: timeOf(at), source: "user", message: task };
  return { source: "system", message: "The task is not in the log.", extra: { missing: "task" } };
}

/** Only what the model said or was told is a step. */
function stepOf(step: Step): JsonObject[] {
  const timestamp = timeOf(step.end);
  if (step.kind === "turn") return [{ timestamp, source: "agent", ...turnOf(step) }];
  if (step.kind === "upkeep") {
    return [{ timestamp, source: "system", message: step.text, extra: step.spend }];
  }
  if (step.kind !== "message") return [];
  const source = FROM_A_PERSON.includes(step.label) ? "user" : "system";
  return [{ timestamp, source, message: step.text, extra: { kind: step.label } }];
}

function turnOf({ reply, calls }: Turn): JsonObject {
  return {
    message: reply?.text ?? "",
    model_name: reply?.model,
    metrics: reply && {
      prompt_tokens: promptTokensOf(reply.usage),
      completion_tokens: reply.usage.output_tokens,
      cached_tokens: reply.usage.cache_read_tokens,
      cost_usd: reply.cost_usd,
      extra: { cache_write_tokens: reply.usage.cache_write_tokens },
    },
    ...(calls.length > 0 && {
      tool_calls: calls.map(({ id, name, input }) => ({
        tool_call_id: id,
        function_name: name,
        arguments: input,
      })),
      observation: { results: calls.map(resultOf) },
    }),
    extra: reply ? { stop_reason: reply.stop_reason } : { missing: "reply" },
  };
}

function resultOf(call: Call): JsonObject {
  const { id, result, denial, steps } = call;
  return {
    source_call_id: id,
    content: result?.content,
    subagent_trajectory_ref: steps.length > 0 ? [{ trajectory_id: subAgentId(call) }] : undefined,
    extra: result ? { is_error: result.is_error, denied: Boolean(denial) } : { missing: "result" },
  };
}

/** With the time, since some gateways number calls from 0 in each reply. */
function subAgentId({ id, start }: Call): string {
  return `${id}-${start}`;
}

function timeOf(at: number): string | undefined {
  return at === 0 ? undefined : new Date(at).toISOString();
}
