import type { JsonObject } from "../protocol/messages.js";
import type { Decision } from "../protocol/permission.js";
import { resolvePath } from "../util/paths.js";
import { judgeLine } from "./commands/judge-line.js";
import { RunJudge } from "./commands/run-judge.js";
import { PathJudge } from "./paths/path-judge.js";
import type { Policy } from "./policy.js";
import { ALWAYS_ALLOWED, builtInBan, FILE_TOOLS, judgeTool } from "./tool-rules.js";
import { decide, type Verdict } from "./verdict.js";

export interface CanUseToolOptions {
  /** Whether commands run in the sandbox. By default they do not. */
  sandboxed?: () => boolean;
  planMode?: () => boolean;
  /** Files that the run itself keeps, which no tool may write. */
  ownFiles?: string[];
}

const PLAN_MODE = { refused: "Plan mode allows no change. Describe it in the plan instead." };

export function createCanUseTool(
  policy: Policy,
  { sandboxed, planMode, ownFiles }: CanUseToolOptions = {},
): (name: string, input: JsonObject) => Decision {
  const { workspace } = policy;
  const paths = new PathJudge(policy, ownFiles);
  let shell: { runs: RunJudge; paths: PathJudge } | undefined;

  function judgeFile(use: "read" | "write" | "search", named: unknown): Verdict {
    if (typeof named !== "string" || named.includes("\0")) {
      return { refused: "The path must be text, with no NUL character." };
    }
    const path = resolvePath(workspace, named);
    const target = paths.targetOf(path);
    if (use === "search" && target.isFolder) return paths.judgeSearch(path, target);
    return paths.judge(use === "write" ? use : "read", path, target);
  }

  return (name, input) => {
    const planning = planMode?.() ?? false;
    const use = FILE_TOOLS.get(name);
    if (!use && name !== "Bash" && !ALWAYS_ALLOWED.includes(name)) {
      // What a sub-agent does is judged call by call. What any other tool does is not known.
      return decide([judgeTool(policy, name), planning && name !== "Agent" ? PLAN_MODE : {}]);
    }
    const ban = builtInBan(policy, name);
    if (ban) return decide([ban]);
    if (use === "write")
      return decide([judgeFile(use, input.file_path), planning ? PLAN_MODE : {}]);
    if (use) {
      const named = use === "search" ? (input.path ?? ".") : input.file_path;
      return { ...decide([judgeFile(use, named)]), readOnly: true };
    }
    if (name !== "Bash") return decide([]);
    if (typeof input.command !== "string")
      return decide([{ refused: "The command must be text." }]);
    shell ??= { runs: new RunJudge(policy), paths: new PathJudge(policy, ownFiles, "command") };
    return judgeLine(input.command, shell.runs, {
      paths: shell.paths,
      workspace,
      sandboxed: sandboxed?.() ?? false,
      planMode: planning,
      anyCommand: shell.runs.anyCommand !== undefined,
    });
  };
}
