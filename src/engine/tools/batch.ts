import { type Ending, messageOf } from "../../protocol/ending.js";
import { type ToolResultBlock, type ToolUseBlock, textBlock } from "../../protocol/messages.js";
import type { ModelReply } from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import { unlessAbandoned } from "../abort.js";
import type { Conversation } from "../conversation.js";
import { type CallOutcome, executeToolCall, NOT_RUN, prepareToolCall } from "./call.js";

export interface CallRecord {
  call: ToolUseBlock;
  outcome: CallOutcome;
  readOnly: boolean;
}

const MAX_PARALLEL_CALLS = 10;

/**
 * Gives each call of a reply exactly one result, in the model's order. Calls that only read run
 * side by side; any other waits for those before it, and those after it wait for it. A verdict
 * is moved to the end, since it speaks for the whole reply.
 */
export async function runBatch(
  calls: readonly ToolUseBlock[],
  conversation: Conversation,
  step: StepContext,
  { badInputs = {}, wasAccepted }: ModelReply,
): Promise<CallRecord[]> {
  const { settings } = conversation;
  const patience = { signal: step.signal, clock: settings.clock, graceMs: 1200 };
  const guarded = async <T>(work: Promise<T>): Promise<T | CallOutcome> =>
    (await unlessAbandoned(work, patience).catch(failed)) ?? NOT_RUN;

  const records: CallRecord[] = [];
  const running: Promise<CallRecord>[] = [];
  let ending: Ending | undefined;
  const collect = async (leave = 0): Promise<void> => {
    while (running.length > leave) {
      const record = await (running.shift() as Promise<CallRecord>);
      answer(record.call, record.outcome, conversation, step);
      records.push(record);
      ending ??= record.outcome.ending;
    }
  };

  const isLast = ({ name }: ToolUseBlock) => settings.registry.get(name)?.last === true;
  const ordered = calls
    .map((asked) => ({ ...asked, ...settings.registry.get(asked.name)?.unwrap?.(asked.input) }))
    .sort((a, b) => Number(isLast(a)) - Number(isLast(b)));
  for (const call of ordered) {
    if (isLast(call)) await collect();
    step.emit({ type: "tool_call", id: call.id, name: call.name, input: call.input });
    const over = (): boolean => ending !== undefined || step.signal.aborted;
    const unfit = Object.hasOwn(badInputs, call.id) ? notJson(badInputs[call.id]) : undefined;
    const prepared = over()
      ? NOT_RUN
      : (unfit ?? (await guarded(prepareToolCall(call, settings, step))));
    if (!("tool" in prepared)) {
      running.push(Promise.resolve({ call, outcome: prepared, readOnly: true }));
      ending ??= prepared.ending;
      continue;
    }
    const readOnly = prepared.tool.readOnly === true || prepared.decision.readOnly === true;
    await collect(readOnly ? MAX_PARALLEL_CALLS - 1 : 0);
    const followsFailure = !wasAccepted && records.some(({ outcome }) => outcome.isError);
    const work = over()
      ? Promise.resolve(NOT_RUN)
      : guarded(executeToolCall({ ...prepared, followsFailure }, settings, step));
    running.push(work.then((outcome) => ({ call, outcome, readOnly })));
    if (!readOnly) await collect();
  }
  await collect();
  return records;
}

/** For the calls of a reply that was cut or paused: the API wants a result for each. */
export function declineBatch(
  calls: readonly ToolUseBlock[],
  conversation: Conversation,
  step: StepContext,
): void {
  const outcome = { text: "Not run: your reply did not end as a tool call.", isError: true };
  for (const call of calls) {
    step.emit({ type: "tool_call", id: call.id, name: call.name, input: call.input });
    answer(call, outcome, conversation, step);
  }
}

function notJson(input = ""): CallOutcome {
  const text = `Not run: the input is not a valid JSON object. Make the call again. It began: ${input}`;
  return { text, isError: true };
}

function failed(error: unknown): CallOutcome {
  return { text: messageOf(error), isError: true };
}

function answer(
  { id, name }: ToolUseBlock,
  outcome: CallOutcome,
  { history, settings }: Conversation,
  { emit }: StepContext,
): void {
  const is_error = outcome.isError === true;
  if (is_error) settings.registry.get(name)?.onError?.();
  // The API refuses blank text, and an image in an error result.
  const text = outcome.text.trim() === "" ? "(no output)" : settings.mask(outcome.text);
  const images = is_error ? [] : (outcome.images ?? []);
  const content = images.length > 0 ? [textBlock(text), ...images] : text;
  const result: ToolResultBlock = { type: "tool_result", tool_use_id: id, content };
  history.addUser([is_error ? { ...result, is_error } : result]);
  const duration_ms = outcome.durationMs ?? 0;
  emit({ type: "tool_result", id, name, is_error, content: text, duration_ms });
}
