import { realpathSync } from "node:fs";
import { type AppState, createAppState } from "../commands/app-state.js";
import { DEFAULT_MODEL } from "../model/catalogue.js";
import { defaultIdleTimeout } from "../model/options.js";
import { ConfigError, refuse, refuseWithoutGit } from "../protocol/ending.js";
import type { ProjectFiles, Repository } from "../protocol/workspace.js";
import { secretsInFiles } from "../secrets/files.js";
import { type FoundSecrets, secretsInVariables } from "../secrets/find.js";
import { systemClock } from "../util/clock.js";
import { isFolder } from "../util/disk.js";
import { formatDuration } from "../util/duration.js";
import type { Environment } from "../util/variables.js";
import { diskFiles, trustedFiles } from "../workspace/files.js";
import { gitCredentials } from "../workspace/git/credentials.js";
import { gitConfig, gitIn } from "../workspace/git/git.js";
import { findRepository } from "../workspace/git/repository.js";
import type { RunContext } from "./lifecycle/context.js";
import { loadPermissions, type Permissions } from "./policy.js";

/** A run that knows where it takes place, and under which rules. */
export interface ConfiguredRun extends RunContext, Permissions {
  readonly workspace: string;
  readonly repository: Repository | undefined;
  /** The repository's root; outside git, the workspace. */
  readonly root: string;
  readonly files: ProjectFiles;
  readonly deadline: { from: number; at: number };
  /** The one part that changes, and only by a slash command. */
  readonly state: AppState;
}

export async function loadConfig(run: RunContext): Promise<ConfiguredRun> {
  const { options, env, secrets } = run;
  const workspace = workspaceAt(options.cwd ?? ".");
  const repository = await findRepository(workspace);
  if (options.patch !== undefined) await requireTracked(repository);
  const { trustedRef } = options;
  const onLack = ({ reason, message }: ConfigError) => run.abort({ reason, message });
  const files =
    trustedRef === undefined ? diskFiles : await trustedFiles(repository, trustedRef, onLack);
  const place = { workspace, repository, root: repository?.root ?? workspace, files };
  // Git's config is kept once it is read, and reading it need not wait for the policy.
  const [permissions] = await Promise.all([
    loadPermissions(run, place),
    repository && gitConfig(repository),
  ]);
  secrets.reset(await secretsAt(place, env, permissions.policy.settings.unmask));

  const state = createAppState({
    model: options.model ?? DEFAULT_MODEL,
    effort: options.effort,
    planMode: options.plan,
    debug: options.debugLog !== undefined,
  });
  const deadline = armDeadline(run, permissions.limits.timeout_ms);
  const idle = permissions.chosen.idle_timeout_ms ?? defaultIdleTimeout(options.provider, env);
  const limits = { ...permissions.limits, idle_timeout_ms: idle };
  return { ...run, ...place, ...permissions, limits, deadline, state };
}

export async function secretsAt(
  place: Pick<ConfiguredRun, "workspace" | "repository" | "root">,
  env: Environment,
  unmask: readonly string[],
): Promise<FoundSecrets> {
  return new Map([
    ...(await gitCredentials(place.repository)).map((value) => [value, "git's config"] as const),
    ...secretsInFiles({ ...place, home: env.HOME }, unmask),
    ...secretsInVariables(env, unmask),
  ]);
}

function workspaceAt(folder: string): string {
  if (isFolder(folder)) return realpathSync(folder);
  throw new ConfigError("input", `--cwd ${folder} is not a folder. Give the project's folder.`);
}

/** Otherwise the patch would be empty, whatever the model did. */
async function requireTracked(repository: Repository | undefined): Promise<void> {
  if (!repository) refuseWithoutGit("--patch");
  const { prefix } = repository;
  const args = ["-c", "core.fsmonitor=false", "check-ignore", `./${prefix.slice(0, -1)}`];
  // The git command fails for a folder that is not ignored.
  const answer = prefix ? await gitIn(repository, args).catch(() => undefined) : undefined;
  if (answer)
    refuse(`Git ignores the workspace ${prefix}, so --patch would be empty. Run "git init" there.`);
}

function armDeadline({ startedAt, abort, teardown }: RunContext, timeoutMs: number) {
  const at = startedAt + timeoutMs;
  const message = `The work was not done after ${formatDuration(timeoutMs)}. Raise --timeout.`;
  const end = (): void => abort({ reason: "timeout", message });
  teardown.defer("last", systemClock.after(Math.max(0, at - systemClock.now()), end));
  return { from: startedAt, at };
}
