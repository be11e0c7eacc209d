/** What the model is told beside the first message. It changes from run to run; the system prompt does not. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Limits } from "../protocol/events.js";
import type { Repository } from "../protocol/workspace.js";
import { textOrEmpty } from "../util/disk.js";
import { formatDuration } from "../util/duration.js";
import { oneLine } from "../util/text.js";

export interface Surroundings {
  workspace: string;
  repository: Repository | undefined;
  toolchains: readonly string[];
  /** The hosts that every command reaches. Nothing where no sandbox limits them. */
  hosts: readonly string[] | undefined;
  limits: Pick<Limits, "turns" | "timeout_ms" | "cost_usd">;
}

const UNDER_WAY = {
  MERGE_HEAD: "a merge",
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  CHERRY_PICK_HEAD: "a cherry-pick",
};

/** At most 1 KB. It starts no process, since the first request waits for it. */
export function describeSurroundings(facts: Surroundings): string {
  const { workspace, repository, toolchains, hosts, limits } = facts;
  const today = new Date().toISOString().slice(0, "yyyy-mm-dd".length);
  const cost = limits.cost_usd === null ? "" : `, $${limits.cost_usd}`;
  const lines = [
    `Date: ${today}. System: ${process.platform} ${process.arch}. Workspace: ${workspace}`,
    `Git: ${repository ? gitState(repository) : "no repository"}`,
    `${virtualEnvironment(workspace)}On PATH: ${toolchains.join(", ") || "no known toolchain"}`,
    `Network for commands: ${hosts ? hosts.join(", ") || "none, unless a rule grants it" : "open"}`,
    `Limits: ${limits.turns} turns, ${formatDuration(limits.timeout_ms)}${cost}`,
  ];
  return `<environment>\n${lines.map(withinShare).join("\n")}\n</environment>`;
}

/** The `python` on `PATH` often lacks the project's packages. */
function virtualEnvironment(workspace: string): string {
  const name = [".venv", "venv"].find((each) => existsSync(join(workspace, each, "pyvenv.cfg")));
  return name ? `The project's Python: ${name}/bin/python. ` : "";
}

function gitState({ gitDir, commonDir }: Repository): string {
  const head = textOrEmpty(join(gitDir, "HEAD")).trim();
  const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1];
  // A pull request's author chooses the branch's name, so it is quoted and kept short.
  const name = JSON.stringify(oneLine(branch ?? "", 60)).replaceAll("<", "");
  const place = branch ? `branch ${name}` : `detached at ${head.slice(0, 12)}`;
  const work = Object.entries(UNDER_WAY).find(([file]) => existsSync(join(gitDir, file)));
  return [
    // With reftable, HEAD is only a placeholder.
    branch === ".invalid" ? "a repository" : place,
    existsSync(join(commonDir, "shallow")) && "shallow clone",
    work && `${work[1]} is under way`,
  ]
    .filter(Boolean)
    .join(", ");
}

function withinShare(line: string): string {
  let chars = 195;
  while (Buffer.byteLength(oneLine(line, chars)) > 195) chars--;
  return oneLine(line, chars);
}
