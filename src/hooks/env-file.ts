/** `CLAUDE_ENV_FILE`: the shell lines with which a SessionStart hook sets variables for commands. */
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { childEnvironment } from "../process/environment.js";
import { programFinder, requireProgram, runProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import type { Emit } from "../protocol/events.js";
import type { StepContext } from "../protocol/tool.js";
import { namesSecret } from "../secrets/names.js";
import { anyOf, oneLine } from "../util/text.js";
import type { HookOptions } from "./fire.js";

const MAX_BYTES = 256 * 1024;
const LIMITS = { timeoutMs: 30_000, maxBytes: 4 * MAX_BYTES };
const SHELLS_OWN = /^(_|PWD|OLDPWD|SHLVL|BASH_FUNC_.*)$/;
const PRINT_VARIABLES = '. "$1" </dev/null >/dev/null; exec /usr/bin/env -0';

/** Runs `hooks` with a new, empty file, and gives the variables that its lines then export. */
export async function withEnvFile<T>(
  hooks: (file: string, step: StepContext) => Promise<T>,
  options: HookOptions,
  step: StepContext,
): Promise<[T, Record<string, string>]> {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-env-"));
  const file = join(folder, "env.sh");
  const warn = (problem: string): void =>
    step.emit({ type: "warning", code: "hook", message: `CLAUDE_ENV_FILE ${problem}` });
  // What a hook says may quote a secret that only its file makes known.
  const said: Parameters<Emit>[0][] = [];
  try {
    writeFileSync(file, "");
    const answer = await hooks(file, { ...step, emit: (event) => void said.push(event) });
    const variables = await exportedBy(file, options, step.signal, warn).catch((error) => {
      if (!step.signal.aborted)
        warn(`is left out: ${oneLine(options.mask(messageOf(error)), 500)}`);
      return {};
    });
    return [answer, variables];
  } finally {
    for (const event of said) step.emit(event);
    rmSync(folder, { recursive: true, force: true });
  }
}

async function exportedBy(
  file: string,
  { env, policyEnv, workspace, mask, maskSecretsIn }: HookOptions,
  signal: AbortSignal,
  warn: (problem: string) => void,
): Promise<Record<string, string>> {
  const { size } = statSync(file);
  if (size === 0) return {};
  if (size > MAX_BYTES) throw new Error("it is larger than 256 KiB.");
  const bash = requireProgram("bash", programFinder(env.PATH ?? "", workspace));
  const before: Record<string, string> = {
    ...childEnvironment(env, policyEnv),
    CLAUDE_PROJECT_DIR: workspace,
  };
  const args = ["--norc", "-c", PRINT_VARIABLES, "bash", file];
  const options = { cwd: workspace, env: before, signal, ...LIMITS };
  const { stdout, stderr } = await runProgram(bash, args, options);
  const changed = [...stdout.toString().matchAll(/(?<=^|\0)(\w+)=([^\0]*)/g)]
    .map(([, name = "", value = ""]) => [name, value] as const)
    .filter(([name, value]) => before[name] !== value && !SHELLS_OWN.test(name));
  maskSecretsIn(Object.fromEntries(changed));
  if (stderr) warn(`gave an error: ${oneLine(mask(stderr), 500)}`);

  const granted = anyOf(policyEnv);
  const held = changed.filter(
    ([name, value]) => (namesSecret(name, value) || mask(value) !== value) && !granted.test(name),
  );
  if (held.length > 0) {
    const names = held.map(([name]) => name).join(", ");
    warn(`sets ${names}, which commands do not get: a secret must be named in the policy's env.`);
  }
  return Object.fromEntries(changed.filter((entry) => !held.includes(entry)));
}
