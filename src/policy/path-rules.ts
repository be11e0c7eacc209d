import type { PathRules } from "../protocol/permission.js";
import { realPath } from "./disk.js";
import { PathIndex, type PathRule } from "./path-index.js";
import { PathJudge } from "./path-judge.js";
import { within } from "./path-pattern.js";
import type { Policy } from "./policy.js";
import { isRefusal } from "./verdict.js";

export function pathRules(policy: Policy, options: { ownFiles?: string[] } = {}): PathRules {
  const paths = new PathJudge(policy, options.ownFiles);
  const scratch = new PathIndex(policy.scratch, policy.workspace);
  const banned = (access: "read" | "write") => (path: string, isFolder: boolean) =>
    paths.isBanned(access, path, isFolder);
  const outside = (rules: PathRule[], access: PathRules["outside"][number]["access"]) =>
    rules
      .map(({ pattern, text }) => ({
        path: pattern.base,
        access,
        ...((pattern.glob !== "" || /[/*]$/.test(text)) && { isFolder: true }),
      }))
      .filter(({ path }) => path !== "" && within(policy.workspace, path) === undefined);
  const ofKind = (rules: PathRule[], kind: string) => rules.filter((rule) => rule.kind === kind);
  return {
    canRead: (path) => !isRefusal(paths.judge("read", path)) && !isProc(path),
    canWrite: (path) =>
      (paths.allows.write.find(path) ?? scratch.find(path)) !== undefined &&
      !paths.isBanned("write", path),
    isScratch: (path) => scratch.find(path) !== undefined && !paths.isBanned("write", path),
    isHidden: banned("read"),
    isSealed: banned("write"),
    outside: [
      ...outside(ofKind(policy.allow.paths, "read"), "read"),
      ...outside([...ofKind(policy.allow.paths, "write"), ...policy.scratch], "write"),
      ...outside(policy.deny.paths, "deny"),
    ],
  };
}

/** A file tool runs in our own process, whose environment holds the API key. */
export function isProc(path: string): boolean {
  return [path, realPath(path) ?? path].some((each) => within("/proc", each) !== undefined);
}
