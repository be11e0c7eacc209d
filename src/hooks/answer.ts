import * as z from "zod/mini";
import type { JsonObject } from "../protocol/messages.js";
import type { HookEvent } from "../protocol/settings.js";
import { describeIssues, IN_ENGLISH } from "../util/schema-issues.js";
import { clip, type Mask, mapStrings, oneLine } from "../util/text.js";

/** What a hook asked for, whichever of the several ways it chose to say it. All of it is masked. */
export interface Answer {
  /** Why the call, the prompt or the stop must not go ahead. */
  block?: string;
  /** Why the whole run must end. */
  stop?: string;
  context?: string;
  input?: JsonObject;
  output?: string;
  /** For people, not for the model. */
  notice?: string;
  /** How the hook broke, as the end of a sentence. */
  fault?: string;
}

type Finished = { stdout: string; stderr: string; exitCode: number };

const BLOCKING_EXIT = 2;
const MAX_TEXT_CHARS = 10_000;
const NO_REASON = "The hook gave no reason.";
const STDOUT_IS_CONTEXT: HookEvent[] = ["SessionStart", "UserPromptSubmit"];
const CANNOT_STOP: HookEvent[] = ["PreCompact", "SessionEnd"];
const CANNOT_BLOCK: HookEvent[] = ["SessionStart", ...CANNOT_STOP];

const ANSWER_KEY = /"(?:hookSpecificOutput|permissionDecision|decision|continue)"\s*:/;
/** A shell goes on after these, so `if [[ … ]]` or a missing `jq` can end in exit 0. */
const SHELL_ERROR = /^.*: (?:line )?\d+: .*: (?:(?:command )?not found|unexpected operator)$/m;

const text = z.nullish(z.string());
const PERMISSION = {
  permissionDecision: z.nullish(z.enum(["allow", "deny", "ask", "defer"])),
  permissionDecisionReason: text,
};
const Printed = z.object({
  continue: z.nullish(z.boolean()),
  stopReason: text,
  systemMessage: text,
  decision: z.nullish(z.enum(["approve", "allow", "block", "deny"])),
  reason: text,
  ...PERMISSION,
  hookSpecificOutput: z.nullish(
    z.object({
      ...PERMISSION,
      updatedInput: z.nullish(z.record(z.string(), z.unknown())),
      additionalContext: text,
      updatedToolOutput: z.optional(z.unknown()),
      updatedMCPToolOutput: z.optional(z.unknown()),
    }),
  ),
});

export function readAnswer(event: HookEvent, finished: Finished, mask: Mask): Answer {
  const { exitCode } = finished;
  const stdout = finished.stdout.trim();
  const stderr = mask(finished.stderr).trim();
  let answer: Answer = {};
  if (stdout.startsWith("{")) answer = readJson(stdout, mask);
  else {
    // A script may print a line of its own before it answers.
    if (ANSWER_KEY.test(stdout)) answer = readJson(stdout.slice(stdout.indexOf("\n{") + 1), mask);
    if (exitCode === 0 && STDOUT_IS_CONTEXT.includes(event))
      answer = { ...answer, fault: undefined, context: brief(mask(stdout)) };
  }
  const [shellError] = SHELL_ERROR.exec(stderr) ?? [];

  if (exitCode === BLOCKING_EXIT) answer.block ??= brief(stderr) ?? NO_REASON;
  else if (exitCode !== 0) {
    answer.fault = `exited with ${exitCode}${stderr && `: ${oneLine(stderr, 500)}`}`;
  } else if (shellError) {
    answer.fault = `did not run whole: ${oneLine(shellError, 200)}. Install what is missing, or use bash for bash's syntax.`;
  }
  if (answer.block !== undefined && CANNOT_BLOCK.includes(event)) {
    return { ...answer, block: undefined, fault: `cannot block, but tried to: ${answer.block}` };
  }
  if (answer.stop !== undefined && CANNOT_STOP.includes(event)) {
    const fault = `cannot end the run, but tried to: ${answer.stop}`;
    return { ...answer, stop: undefined, fault };
  }
  return answer;
}

/** Every reason and all context count. Of several rewrites, the last in the policy does. */
export function mergeAnswers(answers: Answer[]): Answer {
  const all = (key: "block" | "stop" | "context" | "fault") =>
    answers.flatMap((answer) => answer[key] ?? []).join("\n") || undefined;
  return {
    block: all("block"),
    stop: all("stop"),
    context: all("context"),
    fault: all("fault"),
    input: answers.findLast((answer) => answer.input !== undefined)?.input,
    output: answers.findLast((answer) => answer.output !== undefined)?.output,
  };
}

function readJson(stdout: string, mask: Mask): Answer {
  let json: unknown;
  try {
    json = mapStrings(JSON.parse(stdout), mask);
  } catch {
    // The parser's message quotes a few characters, which could be part of a secret.
    return { fault: `printed what is not one JSON object: ${oneLine(mask(stdout), 200)}` };
  }
  const parsed = z.safeParse(Printed, json, IN_ENGLISH);
  if (!parsed.success) return { fault: `printed a wrong answer: ${describeIssues(parsed.error)}` };
  const printed = parsed.data;
  const specific = printed.hookSpecificOutput;
  return {
    block: blockOf(printed),
    stop: printed.continue === false ? (brief(printed.stopReason) ?? NO_REASON) : undefined,
    context: brief(specific?.additionalContext),
    input: specific?.updatedInput ?? undefined,
    output: asText(specific?.updatedToolOutput ?? specific?.updatedMCPToolOutput),
    notice: brief(printed.systemMessage),
  };
}

/** An allow is no answer at all: the policy still judges the call. */
function blockOf(printed: z.infer<typeof Printed>) {
  const { decision, reason, hookSpecificOutput } = printed;
  const veto = [hookSpecificOutput, printed].find(
    (it) => (it?.permissionDecision ?? "allow") !== "allow",
  );
  const permission = veto?.permissionDecision;
  const why =
    brief((veto ?? hookSpecificOutput)?.permissionDecisionReason) ?? brief(reason) ?? NO_REASON;
  if (permission === "deny" || decision === "block" || decision === "deny") return why;
  if (permission === "ask" || permission === "defer") {
    return `A hook wants a person to approve this, and nobody can be asked. ${why}`;
  }
  return undefined;
}

/** A replaced result comes in the shape of the response: Bash's streams, or content blocks. */
function asText(output: unknown): string | undefined {
  if (output === undefined || output === null) return undefined;
  if (typeof output !== "object") return String(output);
  if (Array.isArray(output)) return output.map(asText).join("\n");
  const { stdout, stderr, content, text } = output as JsonObject;
  if (typeof stdout === "string") return [stdout, stderr].filter(Boolean).join("\n");
  return asText(content ?? text) ?? JSON.stringify(output);
}

function brief(text: string | null | undefined): string | undefined {
  return clip(text?.trim() ?? "", MAX_TEXT_CHARS) || undefined;
}
