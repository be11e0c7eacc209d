/** The one route of a tool call: validate, pre-hook, policy, run, mask, truncate, post-hook. */

import { type Ending, messageOf } from "../../protocol/ending.js";
import type { Denial } from "../../protocol/events.js";
import type { ToolUseBlock } from "../../protocol/messages.js";
import type { Decision } from "../../protocol/permission.js";
import {
  MAX_RESULT_CHARS,
  type StepContext,
  type Tool,
  type ToolOutput,
} from "../../protocol/tool.js";
import { formatDuration } from "../../util/duration.js";
import { clip } from "../../util/text.js";
import { onAbort, unlessAbandoned } from "../abort.js";
import type { Settings } from "../options.js";

export interface PreparedToolCall {
  call: ToolUseBlock;
  tool: Tool;
  decision: Decision;
  notes: string[];
  followsFailure?: boolean;
}

export interface CallOutcome extends ToolOutput {
  denied?: boolean;
  durationMs?: number;
}

export const NOT_RUN: CallOutcome = { text: "Not run: the run ended first.", isError: true };

/** Whether the call may run, and with which input. If not, its result. */
export async function prepareToolCall(
  asked: ToolUseBlock,
  settings: Settings,
  step: StepContext,
): Promise<PreparedToolCall | CallOutcome> {
  const { registry, observers } = settings;
  const tool = registry.get(asked.name);
  if (!tool) return refuseAbsentTool(asked, settings, step);

  let call = asked;
  let problem = tool.validate?.(call.input);
  const notes: string[] = [];
  for (const observer of observers) {
    if (problem !== undefined) break;
    const said = await observer.before?.(call, step);
    if (said?.context) notes.push(said.context);
    if (said?.deny !== undefined) {
      const denial = deny(call, { decision: "deny", reason: said.deny }, settings, step);
      return { ...denial, ending: said.ending ?? denial.ending };
    }
    if (said?.ending) return { ...NOT_RUN, ending: said.ending };
    if (said?.input) {
      call = { ...call, input: said.input };
      problem = tool.validate?.(call.input);
    }
  }
  if (problem !== undefined) return { text: `Bad arguments: ${problem}`, isError: true };

  const decision = await judge(call, settings);
  if (decision.decision !== "allow") return deny(call, decision, settings, step);
  announce(call, decision, settings, step);
  return { call, tool, decision, notes: decision.note ? [...notes, decision.note] : notes };
}

export async function executeToolCall(
  prepared: PreparedToolCall,
  settings: Settings,
  step: StepContext,
): Promise<CallOutcome> {
  const { clock, mask, observers } = settings;
  if (step.signal.aborted || settings.timeShare?.signal.aborted) return NOT_RUN;
  const started = clock.now();
  const raw = await runInTime(prepared, settings, step);
  const durationMs = Math.round(clock.now() - started);
  const output = { ...raw, text: clip(mask(raw.text), MAX_RESULT_CHARS), durationMs };

  const notes = [...prepared.notes];
  for (const observer of step.signal.aborted ? [] : observers) {
    const said = await observer.after?.(prepared.call, output, step);
    if (said?.text !== undefined) output.text = clip(mask(said.text), MAX_RESULT_CHARS);
    if (said?.context) notes.push(said.context);
    output.ending ??= said?.ending;
  }
  return { ...output, text: [output.text, ...notes].filter(Boolean).join("\n\n") };
}

async function runInTime(
  { call, tool, decision, followsFailure }: PreparedToolCall,
  { clock, mask, toolTimeout, timeShare }: Settings,
  { signal: runSignal, emit }: StepContext,
): Promise<ToolOutput> {
  const stop = new AbortController();
  const { signal } = stop;
  const unlisten = onAbort(runSignal, () => stop.abort(runSignal.reason));
  const leaveShare = onAbort(tool.untimed ? undefined : timeShare?.signal, () => stop.abort());
  const cancel = tool.untimed ? undefined : clock.after(toolTimeout, () => stop.abort());
  let output: ToolOutput;
  try {
    const context = { id: call.id, signal, decision, mask, emit, followsFailure };
    const running = tool.run(call.input, context);
    const value = (await unlessAbandoned(running, { signal, clock })) ?? "";
    output = typeof value === "string" ? { text: value } : value;
  } catch (error) {
    output = { text: signal.aborted ? "" : messageOf(error), isError: true };
  } finally {
    unlisten();
    leaveShare();
    cancel?.();
  }
  if (!signal.aborted) return output;
  const why =
    runSignal.aborted || timeShare?.signal.aborted
      ? "Stopped: the run ended."
      : `Timed out after ${formatDuration(toolTimeout)}.`;
  return { text: `${output.text}\n${why}`.trim(), isError: true, ending: output.ending };
}

async function refuseAbsentTool(
  call: ToolUseBlock,
  settings: Settings,
  step: StepContext,
): Promise<CallOutcome> {
  const { registry } = settings;
  if (!registry.withholds(call.name)) {
    const names = registry.list().flatMap((tool) => (tool.deferred ? [] : [tool.name]));
    const text = `There is no tool named ${call.name}. The tools are: ${names.join(", ")}.`;
    return { text, isError: true };
  }
  // The policy's own denial tells more: it has the rule, and the rule that would allow the call.
  const decision = await judge(call, settings);
  const unoffered: Decision = { decision: "deny", reason: `${call.name} is not on offer here.` };
  return deny(call, decision.decision === "deny" ? decision : unoffered, settings, step);
}

async function judge(call: ToolUseBlock, { canUseTool }: Settings): Promise<Decision> {
  try {
    const decision = await canUseTool(call.name, call.input);
    return decision.decision === "allow" ? decision : { ...decision, decision: "deny" };
  } catch (error) {
    return { decision: "deny", reason: `The permission check failed: ${messageOf(error)}` };
  }
}

function deny(
  call: ToolUseBlock,
  decision: Decision,
  settings: Settings,
  step: StepContext,
): CallOutcome {
  const { denials, maxDenials } = settings;
  const { reason, rule, suggestion } = announce(call, decision, settings, step);
  denials.push({ id: call.id, name: call.name, input: call.input, reason, rule, suggestion });
  let ending: Ending | undefined;
  if (decision.stop) {
    ending = { reason: "stop_rule", message: `A stop rule ended the run. ${reason}` };
  } else if (denials.length > maxDenials) {
    const message = `More than ${maxDenials} calls were denied. Each denial suggests the rule that would allow it; or raise --max-denials.`;
    ending = { reason: "max_denials", message };
  }
  return { text: `Denied: ${reason}`, isError: true, denied: true, ending };
}

function announce(
  { id }: ToolUseBlock,
  { decision, reason, rule = null, suggestion = null }: Decision,
  { record }: Settings,
  { emit }: StepContext,
): Pick<Denial, "reason" | "rule" | "suggestion"> {
  reason ??= decision === "allow" ? "Allowed." : "Not allowed.";
  const told = { reason, rule, suggestion };
  record({ type: "permission", id, decision });
  emit({ type: "permission", id, decision, ...told });
  return told;
}
