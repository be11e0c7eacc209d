import type { PathRules } from "../../protocol/permission.js";
import { isInside } from "../../util/paths.js";
import { pathsOfBoth } from "../ceiling/both.js";
import type { Access, Policy } from "../policy.js";
import { filesNamedBy } from "../scripts.js";
import { isRefusal } from "../verdict.js";
import { PathIndex, type PathRule } from "./path-index.js";
import { PathJudge, type PathOptions } from "./path-judge.js";
import { reaches } from "./path-pattern.js";

export function pathRules(policy: Policy, options: PathOptions = {}): PathRules {
  const own = rulesOf(policy, options);
  return policy.ceiling ? pathsOfBoth(own, pathRules(policy.ceiling, options)) : own;
}

function rulesOf(policy: Policy, options: PathOptions): PathRules {
  const { allow, deny, workspace } = policy;
  const paths = new PathJudge(policy, options);
  const scratch = new PathIndex(policy.scratch, workspace);
  const denies = new PathIndex(deny.paths, workspace, policy.links);
  const isScratch = (path: string) =>
    scratch.find(path) !== undefined && !paths.isBanned("write", path);
  const canWrite = (path: string) =>
    paths.allows.write.find(path) ? !paths.isBanned("write", path) : isScratch(path);
  // A change to a file that a hook names would be a violation, but only after the hook had read it.
  const scripts = new Set(filesNamedBy(policy).flatMap(({ path }) => (canWrite(path) ? [] : path)));
  const outside = (rules: PathRule[], access: "read" | "write" | "deny") =>
    rules
      .filter(({ pattern: { base } }) => base !== "" && !isInside(workspace, base))
      .map(({ pattern, text }) => {
        const isFolder = pattern.glob !== "" || /[/*]$/.test(text);
        return { path: pattern.base, access, isFolder };
      });
  const allowed = (access: Access) => allow.paths.filter(({ kind }) => kind === access);
  const readDenies = paths.ownReadDenies.rules.map(({ pattern }) => pattern);
  const hiding = policy.links.filter(
    ({ at }) => paths.isBanned("read", at) || readDenies.some((pattern) => reaches(pattern, at)),
  );
  return {
    canRead: (path) => !isRefusal(paths.judge("read", path)),
    canWrite,
    isScratch,
    isHidden: (path, isFolder) => paths.isBanned("read", path, isFolder),
    isSealed: (path, isFolder) => scripts.has(path) || paths.isBanned("write", path, isFolder),
    isDenied: (path, isFolder) => scripts.has(path) || denies.find(path, isFolder) !== undefined,
    readDenies: [...readDenies.map(({ base }) => base || "/"), ...hiding.map((it) => it.target)],
    outside: [
      ...outside(allowed("read"), "read"),
      ...outside([...allowed("write"), ...policy.scratch], "write"),
      ...outside(deny.paths, "deny"),
    ],
  };
}
