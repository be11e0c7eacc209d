import { takesFilePath } from "../protocol/built-in-tools.js";
import type { Ending } from "../protocol/ending.js";
import type { CompactionTrigger } from "../protocol/events.js";
import type { JsonObject, ToolUseBlock } from "../protocol/messages.js";
import type { HookConfig } from "../protocol/settings.js";
import type { StopCheck } from "../protocol/stop-check.js";
import type { CallObserver, StepContext } from "../protocol/tool.js";
import { resolvePath } from "../util/paths.js";
import type { Answer } from "./answer.js";
import { withEnvFile } from "./env-file.js";
import { createFire, type Fire, type HookOptions } from "./fire.js";

export interface PromptEffect {
  /** For the model, beside the prompt. */
  context?: string;
  ending?: Ending;
  /** For all later commands. */
  variables?: Record<string, string>;
}

type SubAgent = { agent_id: string; agent_type: string };

export type Hooks = ReturnType<typeof createHooks>;

const MAX_STOP_BLOCKS = 8;

export function createHooks(configs: HookConfig[], options: HookOptions) {
  const fire = createFire(configs, options);
  return {
    /** For the main loop's calls, or for those of this sub-agent. */
    observer: (subAgent?: SubAgent) => observeCalls(fire, options.workspace, subAgent),
    stopCheck: checkStop(fire),
    async sessionStart(source: string, model: string, step: StepContext): Promise<PromptEffect> {
      if (!configs.some(({ event }) => event === "SessionStart")) return {};
      const start = (CLAUDE_ENV_FILE: string, step: StepContext) => {
        const about = { subject: source, env: { CLAUDE_ENV_FILE } };
        return fire("SessionStart", { source, model }, step, about);
      };
      const [answer, variables] = await withEnvFile(start, options, step);
      return { context: answer?.context, ending: endingOf(answer), variables };
    },
    /** `expanded` is what a command made of the typed prompt. */
    async userPrompt(prompt: string, step: StepContext, expanded = prompt): Promise<PromptEffect> {
      const answer = await fire("UserPromptSubmit", { prompt, expanded_prompt: expanded }, step);
      if (answer?.block === undefined)
        return { context: answer?.context, ending: endingOf(answer) };
      return { ending: { reason: "hook", message: `A hook refused the prompt: ${answer.block}` } };
    },
    async preCompact(cause: CompactionTrigger, focus: string | undefined, step: StepContext) {
      const trigger = cause === "manual" ? "manual" : "auto";
      const input = { trigger, custom_instructions: focus ?? "" };
      await fire("PreCompact", input, step, { subject: trigger });
    },
    /** Runs also after an abort, for a second and a half at most. */
    async sessionEnd(reason: string, { emit }: StepContext) {
      const step = { emit, signal: new AbortController().signal };
      await fire("SessionEnd", { reason }, step, { subject: reason });
    },
  };
}

function observeCalls(fire: Fire, workspace: string, subAgent?: SubAgent): CallObserver {
  const describe = (call: ToolUseBlock) => ({
    ...subAgent,
    tool_name: call.name,
    tool_input: withAbsolutePath(call, workspace),
    tool_use_id: call.id,
  });
  return {
    async before(call, step) {
      const answer = await fire("PreToolUse", describe(call), step, { subject: call.name, call });
      if (!answer) return undefined;
      const { input, block, stop, context } = answer;
      return { input, deny: block ?? stop, context, ending: endingOf(answer) };
    },
    async after(call, output, step) {
      const event = output.isError ? "PostToolUseFailure" : "PostToolUse";
      const outcome = output.isError
        ? { error: output.text, is_interrupt: step.signal.aborted }
        : { tool_response: output.response ?? usualResponse(call, output.text, workspace) };
      const input = { ...describe(call), ...outcome, duration_ms: output.durationMs };
      const answer = await fire(event, input, step, { subject: call.name, call });
      if (!answer) return undefined;
      const objection = answer.block && `A hook objects: ${answer.block}`;
      const context = [objection, answer.context].filter(Boolean).join("\n") || undefined;
      return { text: answer.output, context, ending: endingOf(answer) };
    },
  };
}

function checkStop(fire: Fire): StopCheck {
  const repairs = { left: MAX_STOP_BLOCKS };
  return {
    name: "hook",
    repairs,
    async check(context) {
      const stop_hook_active = repairs.left < MAX_STOP_BLOCKS;
      const input = { stop_hook_active, last_assistant_message: context.text ?? "" };
      const answer = await fire("Stop", input, context);
      if (!answer) return undefined;
      const ending = endingOf(answer);
      if (ending) return { passed: false, detail: answer.stop ?? "", ending, fatal: true };
      if (answer.block === undefined) {
        repairs.left = MAX_STOP_BLOCKS;
        // A hook that broke has judged nothing. Its warning is all that can be said.
        return answer.fault ? undefined : { passed: true, detail: "No Stop hook blocked." };
      }
      return {
        passed: false,
        detail: answer.block,
        ending: { reason: "hook", message: `A Stop hook still blocks: ${answer.block}` },
        repair:
          `A Stop hook says that you are not done: ${answer.block}\n${answer.context ?? ""}`.trim(),
      };
    },
  };
}

function endingOf(answer: Answer | undefined): Ending | undefined {
  if (answer?.stop === undefined) return undefined;
  return { reason: "hook", message: `A hook ended the run: ${answer.stop}` };
}

function withAbsolutePath({ name, input }: ToolUseBlock, workspace: string): JsonObject {
  if (!takesFilePath(name) || typeof input.file_path !== "string") return input;
  return { ...input, file_path: resolvePath(workspace, input.file_path) };
}

/** Scripts index `tool_response` with `jq`, which fails on a string. */
function usualResponse(call: ToolUseBlock, text: string, workspace: string): JsonObject {
  if (!takesFilePath(call.name)) return { content: text };
  return { filePath: withAbsolutePath(call, workspace).file_path, success: true, content: text };
}
