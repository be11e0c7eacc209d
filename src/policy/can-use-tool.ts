import { factsOf, isWithheldInPlan } from "../protocol/built-in-tools.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Decision } from "../protocol/permission.js";
import { resolvePath } from "../util/paths.js";
import { decisionOfBoth } from "./ceiling/both.js";
import { judgeLine } from "./commands/judge-line.js";
import { RunJudge } from "./commands/run-judge.js";
import { judgeFetch } from "./fetch-rules.js";
import { offersTool } from "./offer.js";
import { PathJudge, type PathOptions } from "./paths/path-judge.js";
import { type Policy, trustsSandbox } from "./policy.js";
import { analyse } from "./shell/analyse.js";
import { builtInBan, judgeTool } from "./tool-rules.js";
import { decide, type Verdict } from "./verdict.js";

export interface CanUseToolOptions extends PathOptions {
  /** Whether commands run in the sandbox. By default they do not. */
  sandboxed?: () => boolean;
  /** Whether they run under Landlock, which hides nothing in the workspace and has no `/tmp`. */
  confined?: () => boolean;
  planMode?: () => boolean;
}

type Judge = (name: string, input: JsonObject) => Decision;

const NO_JOBS = { refused: "The policy allows no command that could be a background job." };
const PLAN_MODE = { refused: "Plan mode allows no change. Describe it in the plan instead." };

export function createCanUseTool(policy: Policy, options: CanUseToolOptions = {}): Judge {
  const own = judgeOf(policy, options);
  if (!policy.ceiling) return own;
  const ceiling = createCanUseTool(policy.ceiling, options);
  return (name, input) => decisionOfBoth(policy, own(name, input), ceiling(name, input));
}

function judgeOf(policy: Policy, options: CanUseToolOptions): Judge {
  const { sandboxed, confined, planMode } = options;
  const { workspace } = policy;
  const trusting = trustsSandbox(policy);
  const paths = new PathJudge(policy, options);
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
    const { rules, needs } = factsOf(name);
    const byMode = planning && isWithheldInPlan(name) ? PLAN_MODE : {};
    if (rules === "tool") return decide([judgeTool(policy, name, input), byMode]);
    const ban = builtInBan(policy, name, input);
    if (ban) return decide([ban]);
    if (needs && !offersTool(policy, name)) return decide([NO_JOBS]);
    if (rules === "fetch") return judgeFetch(policy, input.url);
    if (rules === "none") return decide([byMode]);
    if (rules === "write") return decide([judgeFile(rules, input.file_path), byMode]);
    if (rules !== "run") {
      const named = rules === "search" ? (input.path ?? ".") : input.file_path;
      return { ...decide([judgeFile(rules, named)]), readOnly: true };
    }
    if (typeof input.command !== "string")
      return decide([{ refused: "The command must be text." }]);
    shell ??= { runs: new RunJudge(policy), paths: new PathJudge(policy, options, "command") };
    return judgeLine({
      ...shell,
      line: analyse(input.command, workspace),
      workspace,
      sandboxed: sandboxed?.() ?? false,
      confined: sandboxed?.() || confined?.() || false,
      planMode: planning,
      trusting,
      common: policy.settings,
    });
  };
}
