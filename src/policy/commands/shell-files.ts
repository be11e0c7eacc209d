/** The files that a command line opens: its redirects, and the operands of `inspect` programs. */

import { isAbsolute, join, resolve } from "node:path";
import type { PolicySettings } from "../../protocol/settings.js";
import { entriesOf, isFolder } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { isInside } from "../../util/paths.js";
import type { Operand } from "../inspect/inspection.js";
import { expandGlob, joinAsWritten } from "../paths/disk.js";
import type { PathJudge } from "../paths/path-judge.js";
import type { Access } from "../policy.js";
import type { Cwd, Line } from "../shell/line.js";
import { type Found, literal, type Redirect, unknown, type Word } from "../shell/line.js";
import { isRefusal, quoted, type Refusal, type Verdict } from "../verdict.js";
import { fits } from "../wildcard.js";
import type { RunJudge } from "./run-judge.js";

/** One command line, and all that it is judged by. */
export interface ShellContext {
  line: Line;
  runs: RunJudge;
  paths: PathJudge;
  workspace: string;
  /** Denied files are hidden from commands, and `/tmp` is their own. */
  sandboxed: boolean;
  /** Some sandbox limits commands' network, their writes, and their reads outside the workspace. */
  confined: boolean;
  planMode: boolean;
  /** Outside the workspace the sandbox decides, and `.git` is open to every command. */
  trusting: boolean;
  /** What every command gets. */
  common: Pick<PolicySettings, "env" | "network">;
}

export const MAX_SEARCH_ENTRIES = 200_000;
const NARROW_IT =
  "Use the Grep tool, or narrow the search to other folders or file names (grep --include, rg -g, find -name).";

const FREE: Record<Access, RegExp> = {
  read: /^\/dev\/(null|zero|u?random|stdin|fd\/(0|63))$/,
  write: /^\/dev\/(null|stdout|stderr|fd\/(1|2|63))$/,
};

export function expand(word: Word, cwd: Cwd): Word[] {
  if (word.kind !== "glob") return [word];
  const start = isAbsolute(word.text) ? "/" : cwd;
  const matches = start === undefined ? undefined : expandGlob(word.shape, start);
  if (!matches || matches.some((name) => name.startsWith("-"))) return [unknown(word.text)];
  const names = matches.length > 0 ? matches : [word.text];
  return names.map((name) => ({ ...literal(name), globbed: true }));
}

export function writesFile({ access, target }: Redirect): boolean {
  return access === "write" && !(target.kind === "literal" && FREE.write.test(target.text));
}

export function judgeRedirect({ access, target, cwds, text }: Redirect, context: ShellContext) {
  const judge = (word: Word, cwd: Cwd): Verdict => {
    const file = fileNamedBy(word, cwd);
    const free = file && needsNoRule(access, file, context);
    if (free) return free;
    if (access === "write" && context.planMode) return { refused: "Plan mode allows no writing." };
    if (!file) return judgeComputedName(word, context);
    const target = context.paths.targetOf(file.unresolved);
    const verdict = context.paths.judge(access, file.path, target);
    if (!isRefusal(verdict)) return { ...verdict, mayBeProc: mayBeProc(target.real) };
    if (access === "read" || !verdict.needs || !context.sandboxed) return verdict;
    return { ...verdict, refused: `${verdict.refused} A file in /tmp needs none.` };
  };
  const verdicts = cwds.flatMap((cwd) => expand(target, cwd).map((word) => judge(word, cwd)));
  return verdicts.map(about(`The redirect ${quoted(text)}`));
}

export function judgeOperand(operand: Operand, cwd: Cwd, context: ShellContext): Verdict[] {
  const { word, use, implied } = operand;
  if (word.found) return judgeFound(word.found, use, cwd, context);
  const file = fileNamedBy(word, cwd);
  if (!file) return [judgeComputedName(word, context)];
  const { paths } = context;
  const { path, unresolved } = file;
  const free = needsNoRule("read", file, context);
  if (free) return [free];
  const target = paths.targetOf(unresolved);
  if (use === "mention" && !target.exists) return [paths.ban("read", path) ?? {}];
  const proc = { mayBeProc: mayBeProc(target.real) };
  if (!target.isFolder) return [paths.judge("read", path, target), proc];
  const real = target.real ?? path;
  const home = implied && isInside(context.workspace, real);
  const folder = home ? (paths.ban("read", real, true) ?? {}) : paths.judgeSearch(path, target);
  if (use !== "tree" || isRefusal(folder)) return [folder];
  // The sandbox hides what is denied, but not what is merely not allowed.
  const hidden = context.sandboxed && paths.allows.read.find(real, true);
  return [(hidden ? undefined : unreadableIn(real, operand, context)) ?? folder, proc];
}

function judgeFound(found: Found, use: Operand["use"], cwd: Cwd, context: ShellContext) {
  const { roots, name, piped } = found;
  const search: Omit<Operand, "word"> = {
    use: use === "names" ? use : "tree",
    followsLinks: true,
    splitsNames: piped,
    // `-name` narrows nothing for a recursive program, which reads all of a folder that matches.
    skips: name && use === "content" ? (file, folder) => !folder && !fits(name, file) : undefined,
  };
  const words = roots.flatMap((root) => expand(root, cwd));
  return words.flatMap((word) => judgeOperand({ word, ...search }, cwd, context));
}

/** Says which part of the line a refusal is about. */
export function about(part: string): (verdict: Verdict) => Verdict {
  return (verdict) =>
    isRefusal(verdict) ? { ...verdict, refused: `${part}: ${verdict.refused}` } : verdict;
}

export interface ShellFile {
  path: string;
  unresolved: string;
}

export function fileNamedBy(word: Word, cwd: Cwd): ShellFile | undefined {
  const start = isAbsolute(word.text) ? "/" : cwd;
  if (word.kind !== "literal" || start === undefined) return undefined;
  return { path: resolve(start, word.text), unresolved: joinAsWritten(start, word.text) };
}

function mayBeProc(real = "/"): boolean {
  return /^\/(proc(\/|$)|$)/.test(real);
}

export function needsNoRule(
  access: Access,
  file: ShellFile,
  context: ShellContext,
): Verdict | undefined {
  const { path, unresolved } = file;
  if (FREE[access].test(unresolved)) return {};
  if (context.confined && context.trusting) {
    const { paths, workspace } = context;
    const { real = workspace } = paths.targetOf(unresolved);
    if ([paths.unalias(path), real].every((each) => !isInside(workspace, each))) {
      return paths.ban(access, path) ?? paths.ban(access, real) ?? { mayBeProc: mayBeProc(real) };
    }
  }
  if (!context.sandboxed || !isInside("/tmp", path)) return undefined;
  // A workspace that lies in /tmp is mounted there, with the repository around it.
  const shared = [context.workspace, context.paths.policy.workspaceAlias].flatMap(
    (workspace) => /^\/tmp\/[^/]+/.exec(workspace) ?? [],
  );
  const climbs = unresolved.split("/").includes("..");
  if (climbs || shared.some((top) => isInside(top, path))) return undefined;
  // A search of all /tmp would reach that workspace.
  if (path === "/tmp" && shared.length > 0) return undefined;
  return context.paths.ban(access, path) ?? {};
}

/** Under `run: "*"`, a file whose name is computed may be opened. */
function judgeComputedName(word: Word, { runs }: ShellContext): Verdict {
  return runs.anyCommand ? { mayBeProc: true } : unknownFile(word);
}

export function unknownFile(word: Word): Refusal {
  const cause =
    word.kind === "literal"
      ? `The folder that ${quoted(word.text)} lies in cannot be told. Use \`cd\` with a literal path, outside loops.`
      : `Which files ${quoted(word.text)} stands for cannot be told. Write the paths out.`;
  return { refused: cause };
}

function unreadableIn(root: string, operand: Operand, context: ShellContext): Refusal | undefined {
  const { paths } = context;
  // Where any command may run, the protected files rest on masking, so a search may cross them.
  const denies = context.trusting ? paths.ownReadDenies : paths.denies.read;
  const folders = new Set([root]);
  let seen = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const link = entry.isSymbolicLink();
      if (link && !operand.followsLinks) continue;
      const written = join(folder, entry.name);
      const path = link ? resolveLinks(written) : written;
      const holdsMore = link ? isFolder(path) : entry.isDirectory();
      if (operand.skips?.(entry.name, holdsMore)) continue;
      if (++seen > MAX_SEARCH_ENTRIES) {
        return { refused: `It would search over ${MAX_SEARCH_ENTRIES} files. Use the Grep tool.` };
      }
      if (operand.splitsNames && /[\s'"\\]/.test(entry.name)) {
        return { refused: `xargs may split the name ${quoted(entry.name)}. Use find -exec.` };
      }
      if (holdsMore) folders.add(path);
      else if (denies.find(path) || !paths.allows.read.find(path)) {
        const cause = `It would also read ${quoted(paths.show(path))}, which the policy does not allow.`;
        return { refused: `${cause} ${NARROW_IT}` };
      }
    }
  }
  return undefined;
}
