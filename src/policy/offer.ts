import { pathBelow } from "../util/paths.js";
import { isAnyCommand } from "./commands/run-pattern.js";
import type { Access, Policy } from "./policy.js";
import { ALWAYS_ALLOWED, builtInBan, FILE_TOOLS, judgeTool } from "./tool-rules.js";
import { isRefusal } from "./verdict.js";

/** False if the policy could never allow a call of this tool. */
export function offersTool(policy: Policy, name: string): boolean {
  const use = FILE_TOOLS.get(name);
  if (!use && name !== "Bash" && !ALWAYS_ALLOWED.includes(name)) {
    return !isRefusal(judgeTool(policy, name));
  }
  if (builtInBan(policy, name)) return false;
  if (use) return opensAnyPath(policy, use === "write" ? "write" : "read");
  if (name !== "Bash") return true;
  const { allow, deny } = policy;
  const deniesAll = deny.run.some((rule) => isAnyCommand(rule.pattern) && rule.except.length === 0);
  return allow.run.length > 0 && !deniesAll;
}

function opensAnyPath({ allow, deny, scratch }: Policy, access: Access): boolean {
  const folders = deny.paths.filter(
    ({ kind, pattern, except }) =>
      (kind === "read" || access === "write") && pattern.glob === "" && except.length === 0,
  );
  return [...allow.paths, ...scratch.filter(({ entry }) => !entry.preset)].some(
    ({ kind, pattern }) =>
      (kind === "write" || access === "read") &&
      !folders.some((folder) => pathBelow(folder.pattern.base, pattern.base) !== undefined),
  );
}
