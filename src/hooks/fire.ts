import { childEnvironment } from "../process/environment.js";
import { runProcess } from "../process/supervised.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { Emit } from "../protocol/events.js";
import type { JsonObject, ToolUseBlock } from "../protocol/messages.js";
import { where } from "../protocol/permission.js";
import type { HookConfig, HookEvent } from "../protocol/settings.js";
import type { StepContext } from "../protocol/tool.js";
import { formatDuration } from "../util/duration.js";
import { type Mask, mapStrings } from "../util/text.js";
import { type Environment, fillValues } from "../util/variables.js";
import { type Answer, mergeAnswers, readAnswer } from "./answer.js";

export interface HookOptions {
  workspace: string;
  sessionId: string;
  transcriptPath: string | undefined;
  env: Environment;
  policyEnv: string[];
  planMode: () => boolean;
  /** Notes the hooks' scripts. Once one has changed, the function ends the run and gives false. */
  watchScripts(): () => boolean;
  mask: Mask;
  /** From now on, `mask` hides the secrets among these too. */
  maskSecretsIn(variables: Environment): void;
}

/** What a hook's `matcher` and `if` are tried on, and the variables that the event adds. */
interface Occasion {
  subject: string;
  call?: ToolUseBlock;
  env?: Record<string, string>;
}

export type Fire = ReturnType<typeof createFire>;

const USUAL_TIMEOUT_MS = 600_000;
const PROMPT_TIMEOUT_MS = 30_000;

/** A cancelled job is killed within seconds, and the result is still to be written. */
const SESSION_END_MS = 1500;

/** `fire` runs an event's matching hooks side by side. It has no answer if none matches. */
export function createFire(configs: HookConfig[], options: HookOptions) {
  const hooks = configs.map((config) => prepare(config, options));
  let scriptsAreIntact = options.watchScripts();
  return async (event: HookEvent, input: JsonObject, step: StepContext, about?: Occasion) => {
    const matching = hooks.filter((hook) => hook.event === event && applies(hook, about));
    if (matching.length === 0 || !scriptsAreIntact()) return undefined;
    const common = {
      session_id: options.sessionId,
      transcript_path: options.transcriptPath ?? "",
      cwd: options.workspace,
      permission_mode: options.planMode() ? "plan" : "dontAsk",
      hook_event_name: event,
    };
    const stdin = `${JSON.stringify(mapStrings({ ...common, ...input }, options.mask))}\n`;
    const answers = withoutDuplicates(matching).map(async (hook) => {
      const env = { ...hook.env, ...about?.env };
      return reportAnswer(
        hook,
        await run({ ...hook, env }, stdin, step.signal, options),
        step.emit,
      );
    });
    const answer = mergeAnswers(await Promise.all(answers));
    // Before the model's first call, a hook may install or build the scripts of the others.
    if (input.source === "startup" || input.source === "resume") {
      scriptsAreIntact = options.watchScripts();
    }
    return answer;
  };
}

/** The hook with its whole environment, ready to start. */
function prepare(hook: HookConfig, options: HookOptions): HookConfig {
  const { env, policyEnv, workspace } = options;
  const project = { CLAUDE_PROJECT_DIR: workspace };
  try {
    const own = fillValues(hook.env, { ...env, ...project });
    options.maskSecretsIn(own);
    return { ...hook, env: { ...childEnvironment(env, policyEnv), ...project, ...own } };
  } catch (error) {
    throw new ConfigError("policy", `${where(hook.at)}: in this hook's env, ${messageOf(error)}`);
  }
}

function applies(hook: HookConfig, about: Occasion | undefined): boolean {
  if (!about) return true;
  if (!hook.matches(about.subject)) return false;
  return about.call && hook.appliesTo ? hook.appliesTo(about.call.name, about.call.input) : true;
}

function withoutDuplicates(hooks: HookConfig[]): HookConfig[] {
  const keys = hooks.map(({ command, args, env }) => JSON.stringify([command, args, env]));
  return hooks.filter((_, index) => keys.indexOf(keys[index] ?? "") === index);
}

async function run(hook: HookConfig, input: string, signal: AbortSignal, options: HookOptions) {
  const { workspace: cwd, mask } = options;
  // A shell expands the variable itself, and so keeps the path one word of text.
  const locate = (word: string) => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => cwd);
  const [file, args] = hook.args
    ? [locate(hook.command), hook.args.map(locate)]
    : ["/bin/sh", ["-c", hook.command]];
  const timeoutMs = timeoutOf(hook);
  const ran = await runProcess(file, args, { cwd, env: hook.env, input, timeoutMs, signal, mask });
  if (ran.startError !== undefined) return { fault: `could not start: ${mask(ran.startError)}` };
  if (ran.timedOut) return { fault: `timed out after ${formatDuration(timeoutMs)}` };
  if (ran.exitCode === null) return { fault: "was stopped by a signal" };
  return readAnswer(hook.event, { ...ran, exitCode: ran.exitCode }, mask);
}

function timeoutOf({ event, timeoutMs }: HookConfig): number {
  if (event === "SessionEnd") return Math.min(timeoutMs ?? SESSION_END_MS, SESSION_END_MS);
  return timeoutMs ?? (event === "UserPromptSubmit" ? PROMPT_TIMEOUT_MS : USUAL_TIMEOUT_MS);
}

/** Emits the `hook` event. A PreToolUse hook that broke has checked nothing, so it denies. */
function reportAnswer(hook: HookConfig, answer: Answer, emit: Emit): Answer {
  const { event } = hook;
  const fault = answer.fault && `The ${event} hook at ${where(hook.at)} ${answer.fault}`;
  const message = [answer.stop ?? answer.block, fault, answer.notice].filter(Boolean).join("\n");
  emit({ type: "hook", event, outcome: outcomeOf(answer), ...(message && { message }) });
  if (!fault) return answer;
  if (event === "PreToolUse") return { ...answer, block: answer.block ?? fault };
  emit({ type: "warning", code: "hook", message: fault });
  return answer;
}

function outcomeOf({ stop, block, fault, input, output }: Answer): string {
  if (stop !== undefined) return "stopped";
  if (block !== undefined) return "blocked";
  if (fault !== undefined) return "failed";
  return input !== undefined || output !== undefined ? "rewrote" : "ok";
}
