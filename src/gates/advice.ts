/** Tells the model what is amiss with its changes while it can still undo them. It gives no verdict. */

import { basename, join } from "node:path";
import { simpleCommands } from "../process/simple-commands.js";
import { lines } from "../proof/judge/verdict.js";
import { factsOf } from "../protocol/built-in-tools.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Changes, GitChanges } from "../protocol/workspace.js";
import { fileKind } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { isInside, resolvePath } from "../util/paths.js";
import { listOf } from "../util/text.js";
import type { Gate, GateContext } from "./gate.js";
import { isWritingTool, type ModelReport } from "./model-report.js";

const MAX_LISTED = 30;
const STASH_LEFT =
  "You left a stash. The patch lacks its files, and it may hold the user's uncommitted work. Pop it, unless it has only work of yours that you gave up. Then give your final answer again.";

export function adviceGate(
  context: GateContext,
  git: GitChanges,
  report: ModelReport,
  headStart: string[],
): Gate {
  const { workspace, warn } = context;
  const told = new Set<string>();
  /** A revert goes back to the commit, so it would destroy the user's head start. */
  const own = (paths: string[]) => paths.filter((path) => !headStart.includes(path));
  let hasWorked = false;
  return {
    name: "changes",
    restart: () => told.clear(),
    async beforeCall(tool) {
      hasWorked ||= isWritingTool(tool);
    },
    onCall(tool, input) {
      const isFile = (path: string) => fileKind(resolvePath(workspace, path)) === "file";
      return noteOnUnpatched(writtenBy(tool, input).filter(isFile));
    },
    async check() {
      const asked = report.takeReverts();
      // A folder stands for the files in it. Only what the model was told of is put back.
      const paths = own([...told]).filter((path) =>
        asked.some((each) => isInside(each, path) || each === ""),
      );
      const reverted = paths.length === 0 ? [] : await git.revert(paths);
      if (reverted.length > 0)
        warn("reverted", `The model had its changes to ${listOf(reverted)} undone.`);
      return undefined;
    },
    async advise({ signal }) {
      if (!hasWorked || report.failsTheRun()) return undefined;
      const stashes = git.stashes().filter((id) => !told.has(id) && told.add(id));
      if (stashes.length > 0) return STASH_LEFT;
      hasWorked = false;
      const changes = await git.review(signal);
      const untold = (paths: string[]): string[] =>
        paths.filter((path) => !told.has(path) && !/(?:^|\/)\.git\//.test(path));
      const [forbidden, stray] = [untold(changes.violations), untold(own(changes.strays ?? []))];
      for (const path of [...forbidden, ...stray]) told.add(path);
      return forbidden.length + stray.length === 0
        ? undefined
        : adviceOn(forbidden, stray, changes);
    },
  };

  async function noteOnUnpatched(paths: string[]): Promise<string | undefined> {
    const lacking: string[] = [];
    for (const path of paths) {
      if (await git.noteIfUnpatched(resolveLinks(resolvePath(workspace, path)))) lacking.push(path);
    }
    if (lacking.length === 0) return undefined;
    return `The patch will lack ${listOf(lacking)}: git ignores it, or it is scratch. If your change needs it, use another path; editing .gitignore does not help.`;
  }
}

function writtenBy(tool: string, { file_path, command }: JsonObject): string[] {
  const { rules } = factsOf(tool);
  if (rules === "write") return [String(file_path)];
  if (rules !== "run") return [];
  // Only these put the model's own text or files somewhere. What a build writes is not the model's.
  const typed = simpleCommands(String(command)).flatMap(({ words, writes }) => {
    const [program = "", ...args] = words[0] === "git" ? words.slice(1) : words;
    const target = args.at(-1) ?? "";
    if (program === "mv") return [target, ...args.map((it) => join(target, basename(it)))];
    return program === "tee" ? args : /^(?:cat|echo|printf)$/.test(program) ? writes : [];
  });
  return [...new Set(typed)];
}

function adviceOn(violations: string[], strays: string[], changes: Changes): string {
  const { masked = [], withheld = [] } = changes;
  const forbidden = violations.filter((path) => ![...masked, ...withheld].includes(path));
  return lines(
    forbidden.length > 0 &&
      `No write rule allows your changes to ${listOf(forbidden, MAX_LISTED)}. The run fails if they stay.`,
    masked.length > 0 &&
      `In ${listOf(masked)} you wrote *** where a secret was, which is only how it is shown to you. The run fails if that stays. Have the file put back, then change it with Edit.`,
    withheld.length > 0 &&
      `Your changes to ${listOf(withheld)} would put a secret, shown to you as ***, into the patch. The run fails if that stays. Take it out.`,
    strays.length > 0 &&
      `These new files are programs or large, and will be in the patch: ${listOf(strays, MAX_LISTED)}. Keep them only if the task needs them.`,
    'To have files put back as they were, end with a full Report that lists them under `revert` ("." for all of these). Else give your final answer again.',
  ).join("\n");
}
