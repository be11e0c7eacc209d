import { existsSync, realpathSync, statSync } from "node:fs";
import { type AppState, createAppState } from "../commands/app-state.js";
import { DEFAULT_MODEL } from "../model/catalogue.js";
import { loadPolicy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { ConfigError } from "../protocol/ending.js";
import type { Limits } from "../protocol/events.js";
import type { PathRules } from "../protocol/permission.js";
import type { ProjectFiles, Repository } from "../protocol/workspace.js";
import { findSecrets } from "../secrets/find.js";
import { systemClock } from "../util/clock.js";
import { formatDuration } from "../util/duration.js";
import { diskFiles, trustedFiles } from "../workspace/files.js";
import { gitCredentials } from "../workspace/git/credentials.js";
import { findRepository } from "../workspace/git/repository.js";
import { ownFilesOf } from "./files/own-files.js";
import type { RunScope } from "./lifecycle/context.js";
import { chosenLimits, DEFAULT_LIMITS } from "./options/table.js";

/** Where a run takes place, and under which rules. */
export interface Ground {
  workspace: string;
  repository: Repository | undefined;
  files: ProjectFiles;
  policy: Awaited<ReturnType<typeof loadPolicy>>;
  paths: PathRules;
  /** What we write ourselves: no tool may, and it is no part of the run's changes. */
  ownFiles: string[];
  chosen: Partial<Limits>;
  limits: Omit<Limits, "context_window">;
  deadline: { from: number; at: number };
  state: AppState;
}

export async function loadGround(scope: RunScope): Promise<Ground> {
  const { options, env, secrets } = scope;
  const workspace = workspaceAt(options.cwd ?? ".");
  const repository = await findRepository(workspace);
  if (options.patch !== undefined && !repository) {
    throw new ConfigError(
      "usage",
      "--patch needs a git repository. Check the project out with git.",
    );
  }
  const { trustedRef } = options;
  const files = trustedRef === undefined ? diskFiles : await trustedFiles(repository, trustedRef);
  const [inGitConfig, policy] = await Promise.all([
    gitCredentials(repository),
    loadPolicy(options.policy, {
      cwd: workspace,
      vars: options.vars,
      files: trustedRef === undefined ? undefined : files,
    }),
  ]);
  secrets.reset([...findSecrets(env, policy.settings.unmask), ...inGitConfig]);

  const chosen = chosenLimits(options, policy.settings.limits);
  const limits = { ...DEFAULT_LIMITS, ...chosen };
  const root = repository?.root ?? workspace;
  const ownFiles = ownFilesOf(options, { root, policyFiles: policy.files });
  const state = createAppState({
    model: options.model ?? DEFAULT_MODEL,
    effort: options.effort,
    planMode: options.plan,
    debug: options.debugLog !== undefined,
  });
  const paths = pathRules(policy, { ownFiles });
  const deadline = armDeadline(scope, limits.timeout_ms);
  return { workspace, repository, files, policy, paths, ownFiles, chosen, limits, deadline, state };
}

function workspaceAt(folder: string): string {
  if (existsSync(folder) && statSync(folder).isDirectory()) return realpathSync(folder);
  throw new ConfigError("input", `--cwd ${folder} is not a folder. Give the project's folder.`);
}

function armDeadline(scope: RunScope, timeoutMs: number): Ground["deadline"] {
  const at = scope.startedAt + timeoutMs;
  const message = `The work was not done after ${formatDuration(timeoutMs)}. Raise --timeout.`;
  const end = (): void => scope.abort({ reason: "timeout", message });
  scope.closers.push(systemClock.after(Math.max(0, at - systemClock.now()), end));
  return { from: scope.startedAt, at };
}
