import { homedir } from "node:os";
import { posix, resolve } from "node:path";
import picomatch from "picomatch";
import { pathsIn } from "../../util/disk.js";
import { isInside, pathBelow } from "../../util/paths.js";
import { fillVariables, type Variables } from "../config/variables.js";
import { Mistake, type PathPattern } from "../policy.js";

export interface PatternOptions {
  workspace: string;
  /** A pattern with no slash matches at any depth. */
  anyDepth: boolean;
  ignoreCase: boolean;
}

export function parsePathPattern(text: string, options: PatternOptions): PathPattern {
  const { workspace, anyDepth, ignoreCase } = options;
  checkSyntax(text);
  const segments = text.split("/").filter((segment) => segment !== "" && segment !== ".");
  if (anyDepth && /^[^/]+\/?$/.test(text) && !/^(\*\*|~|\.\.?)\/?$/.test(text)) {
    return { base: "", glob: segments.join(""), ignoreCase };
  }
  const inHome = /^~(\/|$)/.test(text);
  if (inHome) segments.shift();
  const root = inHome ? homedir() : text.startsWith("/") ? "/" : workspace;
  const firstGlob = segments.findIndex(isGlob);
  const rest = firstGlob < 0 ? [] : segments.splice(firstGlob);
  if (rest.includes("..")) {
    throw new Mistake(`"${text}" has ".." after a wildcard. Name the folder itself.`);
  }
  const glob = rest.join("/");
  const base = resolve(root, ...segments.map(unescapeGlob));
  return { base, glob: glob === "**" || glob === "**/*" ? "" : glob, ignoreCase };
}

/** Whether a pattern such as `/secrets` starts with nothing that the machine's root holds. */
export function missesRoot(pattern: PathPattern): boolean {
  const first = { ...pattern, glob: pattern.glob.replace(/\/.*/s, "") };
  return !pathsIn("/").some((top) => isInside(top, pattern.base) || covers(first, top, "/"));
}

/** Fills the `--var` variables. A value stays literal text, and cannot lead out of the folder that the pattern names. */
export function fillPath(text: string, variables: Variables): string {
  const filled = fillVariables(text, variables, (value, name, offset) => {
    const nothing = /^\.?\/?$/.test(posix.normalize(value)) && (offset > 0 || value[0] === "/");
    if (nothing || value.split("/").includes("..")) {
      throw new Mistake(
        `--var ${name}=${value} would widen "${text}". Give a plain name or path, with no "..".`,
      );
    }
    return escapeGlob(value);
  });
  const steps = (pattern: string) => pattern.split("/").filter((step) => step === "..").length;
  if (steps(filled) > steps(text)) {
    throw new Mistake(`Its variables turn "${text}" into "${filled}". Give values with no "..".`);
  }
  return filled;
}

export function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]{}!$,\n]|^~|(?<=[*?+@!])\(|^\(/g, "\\$&");
}

function unescapeGlob(text: string): string {
  return text.replace(/\\(.)/gs, "$1");
}

function isGlob(text: string): boolean {
  return /[*?[{]/.test(text.replace(/\\./gs, ""));
}

/** Whether the pattern covers an absolute path: it matches the path, or a folder above it. */
export function covers(pattern: PathPattern, path: string, workspace: string): boolean {
  const below = pattern.base === "" ? ownPart(path, workspace) : belowBase(pattern, path);
  if (below === undefined) return false;
  if (pattern.glob === "") return true;
  const expression = compiled.get(pattern) ?? compile(pattern);
  compiled.set(pattern, expression);
  return expression.test(pattern.ignoreCase ? below.normalize() : below);
}

/** Whether the pattern could cover something in this folder. */
export function reaches(pattern: PathPattern, folder: string): boolean {
  if (pattern.base === "" || belowBase(pattern, folder) !== undefined) return true;
  return isInside(fold(pattern, folder), fold(pattern, pattern.base));
}

/** Strips the folders that a path shares with the workspace, so that no rule matches their names. */
function ownPart(path: string, workspace: string): string {
  return pathBelow(workspace, path) ?? ownPart(path, posix.dirname(workspace));
}

function belowBase(pattern: PathPattern, path: string): string | undefined {
  return pathBelow(fold(pattern, pattern.base), fold(pattern, path));
}

function fold({ ignoreCase }: PathPattern, text: string): string {
  return ignoreCase ? loosely(text) : text;
}

/** As a deny compares names: neither letter case counts, nor how an accent is encoded. */
export function loosely(text: string): string {
  return text.toLowerCase().normalize();
}

/** Each is compiled at its first use, since most patterns of a large policy are never used. */
const compiled = new WeakMap<PathPattern, RegExp>();

function compile({ base, glob, ignoreCase }: PathPattern): RegExp {
  // Picomatch lets regular-expression syntax through, and route folders have names like `(shop)`.
  const plain = glob.replace(/\\(.)|[()|+"]/gs, (whole, escaped: string | undefined) =>
    escaped === "\\" ? "[\\\\]" : escaped ? whole : `\\${whole}`,
  );
  const whole = base === "" ? `**/${plain}` : plain;
  // To a glob `{ts}` is literal text, but a deny may mean a list of one.
  const bare = whole.replace(/(?<!\\)\{([^{},]+)\}/g, "$1");
  const globs = ignoreCase ? new Set([whole.normalize(), bare.normalize()]) : [whole];
  const options = { dot: true, posix: true, nonegate: true, noextglob: true, fastpaths: false };
  const sources = [...globs]
    .flatMap((each) => [each, `${each}/**/*`])
    .map((each) => picomatch.makeRe(each, options).source);
  return new RegExp(sources.join("|"), ignoreCase ? "is" : "s");
}

const MAX_WILDCARDS = 12;

function checkSyntax(text: string): void {
  const bare = text.replace(/\\./gs, "_");
  const unpaired = (open: string, close: string) =>
    bare.split(open).length !== bare.split(close).length;
  const faults: [boolean, string][] = [
    [text.trim() === "", 'is empty. Write "**" for the whole workspace'],
    [text.includes("\0"), "holds a NUL character. Remove it"],
    [text.startsWith("!"), 'starts with "!". Put what to leave out under "except"'],
    [/^~[^/]/.test(text), 'starts with "~" and a name. Write ~/ or an absolute path'],
    [/\\([\w.]|\*\*|$)/.test(text.replaceAll("\\\\", "")), "has a backslash. Separate with /"],
    [unpaired("[", "]"), 'has an unpaired bracket. Close it, or write "\\[" for the character'],
    [unpaired("{", "}"), 'has an unpaired brace. Close it, or write "\\{" for the character'],
    [/[*?+@!]\(/.test(bare), 'is an extended glob. Use {a,b} or "except"'],
    [
      bare.split(/\*+/).length > MAX_WILDCARDS + 1,
      `has more than ${MAX_WILDCARDS} wildcards. Split it into several patterns`,
    ],
  ];
  const fault = faults.find(([found]) => found);
  if (fault) throw new Mistake(`The pattern "${text}" ${fault[1]}.`);
}
