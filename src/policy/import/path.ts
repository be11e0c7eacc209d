import { posix } from "node:path";
import { parsePathPattern } from "../paths/path-pattern.js";

/** A pattern of `Read(…)` or `Edit(…)`, which is gitignore's with other roots, as a glob of ours. */
export function pathPattern(written: string, anchor: string, effect: "allow" | "deny"): string {
  // Gitignore has no braces. An allow must not gain what they list; a deny may.
  const special = effect === "allow" ? /\\.|[{}$]|(?<=[*?+@!])\(/gs : /\\.|\$|(?<=[*?+@!])\(/gs;
  const text = written.replace(special, (found) => (found.length === 1 ? `\\${found}` : found));
  const pattern = rooted(text, anchor, effect);
  // Parsing throws the `Mistake` for a pattern that no policy could hold.
  parsePathPattern(pattern, { workspace: "/workspace", anyDepth: false, ignoreCase: false });
  return pattern;
}

function rooted(text: string, anchor: string, effect: "allow" | "deny"): string {
  if (text.startsWith("//")) return text.slice(1);
  if (/^(~|\.\.)(\/|$)|^\.\/?$/.test(text)) return text;
  if (text.startsWith("/")) return `${anchor}${posix.normalize(text)}`;
  const path = text.replace(/^\.\//, "");
  const isName = /^[^/]+\/?$/.test(path);
  if (effect === "allow") return isName && path === text && path !== "**" ? `**/${path}` : path;
  return isName || /^(\*\*|\.\.)\//.test(path) ? path : `**/${path}`;
}
