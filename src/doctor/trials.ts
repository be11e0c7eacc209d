/** Runs one command as a gate would: outside the sandbox, and in it with lines added to the policy. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createCanUseTool } from "../policy/can-use-tool.js";
import { ceilingsOf, loadPolicy, type Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { programFinder, requireProgram } from "../process/programs.js";
import { runProcess } from "../process/supervised.js";
import { ConfigError } from "../protocol/ending.js";
import { asGateScript, type CommandResult, type Shell } from "../protocol/shell.js";
import type { Repository } from "../protocol/workspace.js";
import { openShell } from "../sandbox/shell.js";
import { type Mask, shellWord } from "../util/text.js";
import { type Gap, policyLines } from "./gaps.js";

const DEFAULT_TIMEOUT_MS = 600_000;

/** A later try that takes this much longer than the run outside is waiting for what it lacks. */
const SLOWER = 5;
const LEAST_TIMEOUT_MS = 60_000;

export interface Comparison {
  command: string;
  policy: Policy;
  vars: Record<string, string> | undefined;
  workspace: string;
  repository: Repository | undefined;
  env: Record<string, string>;
  mask: Mask;
  signal: AbortSignal;
}

export class Trials {
  count = 0;
  readonly #results = new Map<string, CommandResult>();
  #timeoutMs: number;

  constructor(readonly comparison: Comparison) {
    this.#timeoutMs = comparison.policy.settings.limits.tool_timeout_ms ?? DEFAULT_TIMEOUT_MS;
  }

  /** What the policy as it stands gives and hides. */
  survey(): Promise<{ envNames: string[]; hidden: string[] }> {
    const { policy, signal } = this.comparison;
    return this.#inShell(policy, async (shell) => {
      // What to hide is looked for at the first command.
      await shell.run(":", { signal });
      return { envNames: shell.envNames, hidden: await shell.hiddenPaths() };
    });
  }

  /** Under the policy as it stands. */
  async first(): Promise<CommandResult> {
    const result = await this.#run(this.comparison.policy);
    if (result.sandboxFault === undefined) return result;
    throw new ConfigError("sandbox", `The sandbox could not start: ${result.sandboxFault}`);
  }

  async outside(): Promise<CommandResult> {
    const { workspace: cwd, repository, env, mask, signal } = this.comparison;
    const bash = requireProgram("bash", programFinder(env.PATH ?? "", repository?.root ?? cwd));
    const options = { cwd, env, mask, signal, timeoutMs: this.#timeoutMs };
    const script = `exec 2>&1; ${asGateScript(this.comparison.command)}`;
    const started = performance.now();
    const result = await runProcess(bash, ["--norc", "-c", script], options);
    signal.throwIfAborted();
    const fitting = Math.max(LEAST_TIMEOUT_MS, SLOWER * (performance.now() - started));
    this.#timeoutMs = Math.min(this.#timeoutMs, fitting);
    return { ...result, output: result.stdout + result.stderr, notes: [] };
  }

  async inside(gaps: readonly Gap[]): Promise<CommandResult> {
    const sorted = gaps.toSorted((a, b) => a.value.localeCompare(b.value));
    const lines = policyLines(sorted, this.comparison.env.HOME);
    const result = this.#results.get(lines) ?? (await this.#run(await this.#policyWith(lines)));
    this.#results.set(lines, result);
    return result;
  }

  async unseen(paths: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const { policy, signal } = this.comparison;
    // Landlock shows that a file exists, and refuses only to open it.
    const script = paths
      .map(shellWord)
      .map((path) => `{ test -p ${path} || : < ${path}; } 2> /dev/null; printf $?`)
      .join("\n");
    const { output } = await this.#inShell(policy, (shell) => shell.run(script, { signal }));
    return paths.filter((_, index) => output[index] === "1");
  }

  #run(policy: Policy): Promise<CommandResult> {
    const { command, signal } = this.comparison;
    const { grants } = createCanUseTool(policy, { sandboxed: () => true })("Bash", { command });
    this.count++;
    const options = { signal, grants, timeoutMs: this.#timeoutMs };
    return this.#inShell(policy, (shell) => shell.run(asGateScript(command), options));
  }

  /** The very lines that are printed go through the policy's loader. */
  async #policyWith(lines: string): Promise<Policy> {
    const { policy, workspace, vars, env } = this.comparison;
    const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
    const file = join(folder, "trial.yaml");
    const base = policy.sha256 ? resolve(policy.source) : "inspect";
    try {
      writeFileSync(file, `version: 1\nextends: [${JSON.stringify(base)}]\n${lines}`);
      return await loadPolicy(file, { cwd: workspace, vars, ceilings: ceilingsOf(undefined, env) });
    } finally {
      rmSync(folder, { recursive: true });
    }
  }

  async #inShell<T>(policy: Policy, work: (shell: Shell) => Promise<T>): Promise<T> {
    const { workspace, repository, env, mask, signal } = this.comparison;
    const { settings } = policy;
    // The lines that are tried may ask for more than Landlock keeps.
    const auto = policy === this.comparison.policy ? "auto" : "confined";
    const modes = { off: "required", auto, confined: "confined", required: "required" } as const;
    const shell = await openShell({
      workspace,
      repository,
      settings: { ...settings, sandbox: modes[settings.sandbox] },
      paths: pathRules(policy),
      planMode: () => false,
      env,
      mask,
      warn() {},
    });
    const result = await work(shell).finally(() => shell.close());
    signal.throwIfAborted();
    return result;
  }
}
