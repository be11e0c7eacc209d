import { factsOf } from "../protocol/built-in-tools.js";
import { isInside } from "../util/paths.js";
import { isAnyCommand } from "./commands/run-pattern.js";
import { type Access, type Policy, trustsSandbox } from "./policy.js";
import { builtInBan, judgeTool } from "./tool-rules.js";
import { isRefusal } from "./verdict.js";

/** False if the policy could never allow a call of this tool. */
export function offersTool(policy: Policy, name: string): boolean {
  if (policy.ceiling && !offersTool(policy.ceiling, name)) return false;
  const { rules, needs } = factsOf(name);
  if (needs && !(offersTool(policy, needs) && runsPrograms(policy))) return false;
  if (rules === "tool") return !isRefusal(judgeTool(policy, name));
  if (builtInBan(policy, name)) return false;
  if (rules === "none") return true;
  if (rules === "fetch") return policy.allow.fetch.length > 0;
  if (rules !== "run") {
    return trustsSandbox(policy) || opensAnyPath(policy, rules === "write" ? "write" : "read");
  }
  const { allow, deny } = policy;
  const deniesAll = deny.run.some((rule) => isAnyCommand(rule.pattern) && rule.except.length === 0);
  return allow.run.length > 0 && !deniesAll;
}

/** Whether a call of this tool could change a file. Only the commands of `inspect` surely cannot. */
export function mayChangeFiles(policy: Policy, name: string): boolean {
  const { rules, changes } = factsOf(name);
  if (rules !== "run") return changes === "files";
  return opensAnyPath(policy, "write") || runsPrograms(policy);
}

function runsPrograms({ allow }: Policy): boolean {
  return allow.run.some(({ entry }) => entry.preset !== "inspect");
}

function opensAnyPath({ allow, deny, scratch }: Policy, access: Access): boolean {
  const folders = deny.paths.filter(
    ({ kind, pattern, except }) =>
      (kind === "read" || access === "write") && pattern.glob === "" && except.length === 0,
  );
  return [...allow.paths, ...scratch.filter(({ entry }) => !entry.preset)].some(
    ({ kind, pattern }) =>
      (kind === "write" || access === "read") &&
      !folders.some((folder) => isInside(folder.pattern.base, pattern.base)),
  );
}
