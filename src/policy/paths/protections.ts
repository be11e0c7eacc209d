/** The denies that every policy has, until `unprotect` lifts them. */
import { join } from "node:path";
import { foldersUp } from "../../util/paths.js";
import { type Access, Mistake, type PathPattern } from "../policy.js";
import type { PathRule } from "./path-index.js";
import { covers, parsePathPattern } from "./path-pattern.js";

export const PROTECTED = [".env", ".env.*", ".git/config", ".git/**", ".github/workflows/**"];

export const BUILT_IN = { at: { source: "built-in", line: 0 } };

export function protections(workspace: string, unprotect: readonly string[]): PathRule[] {
  const anyDepth = (glob: string, ignoreCase = true) => ({ base: "", glob, ignoreCase });
  const narrow = unprotect
    .filter((text) => !PROTECTED.includes(text))
    .map((text) => ({ text, pattern: liftedPart(text, workspace) }));
  const rule = (kind: Access, text: string, pattern: PathPattern): PathRule => {
    const except = narrow.filter((part) => isPartOf(pattern, part.pattern, workspace));
    if (text === ".env.*") {
      except.push({ text: ".env.example", pattern: anyDepth(".env.example", false) });
    }
    return { kind, text, pattern, except, entry: BUILT_IN };
  };
  return [
    rule("read", ".env", anyDepth(".env")),
    rule("read", ".env.*", anyDepth(".env.*")),
    rule("read", ".git/config", anyDepth(".git/config")),
    // Git's objects hold the content of denied files too.
    rule("read", ".git/objects", anyDepth(".git/**/objects")),
    rule("write", ".git/**", anyDepth(".git")),
    // The repository's root may be any folder above the workspace.
    ...foldersUp(workspace)
      .map((folder) => ({ base: join(folder, ".github/workflows"), glob: "", ignoreCase: true }))
      .map((pattern) => rule("write", ".github/workflows/**", pattern)),
  ].filter(({ text }) => !unprotect.includes(text));
}

export function checkUnprotect(text: string, workspace: string): void {
  if (PROTECTED.includes(text)) return;
  const part = liftedPart(text, workspace);
  if (protections(workspace, []).some(({ pattern }) => isPartOf(pattern, part, workspace))) return;
  throw new Mistake(
    `"${text}" is no built-in protection. Name one of ${PROTECTED.join(", ")}, or a path that one of them covers.`,
  );
}

function liftedPart(text: string, workspace: string): PathPattern {
  return parsePathPattern(text, { workspace, anyDepth: false, ignoreCase: false });
}

function isPartOf(protection: PathPattern, part: PathPattern, workspace: string): boolean {
  return covers(protection, join(part.base, part.glob), workspace);
}
