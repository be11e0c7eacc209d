import { join } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { type RunStart, SCHEMA_VERSION } from "../../protocol/events.js";
import type { Shell } from "../../protocol/shell.js";
import type { Repository } from "../../protocol/workspace.js";
import { textOrEmpty } from "../../util/disk.js";
import { variable } from "../../util/variables.js";
import { gitIn } from "../../workspace/git/git.js";
import type { RunConfig } from "../config.js";
import type { SharedContext } from "../input/messages.js";
import type { Task } from "../input/task.js";
import type { RunContext } from "./context.js";

export async function startEvent(
  { runId, options, env }: RunContext,
  { workspace, repository, policy, state }: RunConfig,
  {
    tools,
    limits,
    shell,
    task,
  }: Pick<SharedContext, "tools" | "limits"> & { shell: Shell; task: Task },
): Promise<RunStart> {
  return {
    type: "run_start",
    schema_version: SCHEMA_VERSION,
    run_id: runId,
    version: manifest.version,
    model: state.model,
    cwd: workspace,
    repo_prefix: repository?.prefix ?? "",
    tools: tools.list().map((tool) => tool.name),
    env: shell.envNames,
    policy: policy.source,
    limits,
    sandbox: shell.kind,
    provider: options.provider ?? "anthropic",
    task: task.text,
    commit: repository ? await headCommit(repository) : null,
    repository: variable(env, "GITHUB_REPOSITORY") ?? variable(env, "CI_PROJECT_PATH") ?? null,
    actor: variable(env, "GITHUB_ACTOR") ?? variable(env, "GITLAB_USER_LOGIN") ?? null,
    policy_sha256: policy.sha256,
    ceiling: policy.ceiling?.source ?? null,
  };
}

/** A CI checkout has it in a plain file, which saves every run a process. */
async function headCommit(repository: Repository): Promise<string | null> {
  const head = textOrEmpty(join(repository.gitDir, "HEAD")).trim();
  const branch = /^ref: (refs\/heads\/.+)/.exec(head)?.[1];
  const id = branch ? textOrEmpty(join(repository.commonDir, branch)).trim() : head;
  if (/^[\da-f]{40,64}$/.test(id)) return id;
  const { stdout } = await gitIn(repository, ["rev-parse", "-q", "--verify", "HEAD"], {
    accept: 1,
  });
  return String(stdout).trim() || null;
}
