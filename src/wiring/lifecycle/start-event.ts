import manifest from "../../../package.json" with { type: "json" };
import { type RunStart, SCHEMA_VERSION } from "../../protocol/events.js";
import type { Shell } from "../../protocol/shell.js";
import { variable } from "../../util/variables.js";
import { headCommit } from "../../workspace/git/git.js";
import type { ConfiguredRun } from "../config.js";

export async function startEvent(
  run: ConfiguredRun & { shell: Shell },
  { tools, limits, task }: Pick<RunStart, "tools" | "limits" | "task">,
): Promise<RunStart> {
  const { runId, options, env, workspace, repository, policy, state, shell } = run;
  return {
    type: "run_start",
    schema_version: SCHEMA_VERSION,
    run_id: runId,
    version: manifest.version,
    model: state.model,
    cwd: workspace,
    repo_prefix: repository?.prefix ?? "",
    tools,
    env: shell.envNames,
    policy: policy.source,
    limits,
    sandbox: shell.kind,
    provider: options.provider ?? "anthropic",
    task,
    commit: repository ? await headCommit(repository) : null,
    repository: variable(env, "GITHUB_REPOSITORY") ?? variable(env, "CI_PROJECT_PATH") ?? null,
    actor: variable(env, "GITHUB_ACTOR") ?? variable(env, "GITLAB_USER_LOGIN") ?? null,
    policy_sha256: policy.sha256,
    ceiling: policy.ceiling?.source ?? null,
  };
}
