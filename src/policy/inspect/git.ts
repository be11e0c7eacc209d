import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { targetOf } from "../../util/links.js";
import { joinAsWritten } from "../paths/disk.js";
import type { Cwd } from "../shell/line.js";
import { type Line, literal, type Word } from "../shell/line.js";
import type { Inspection, Operand } from "./inspection.js";
import { has, readArguments } from "./options.js";
import type { Program } from "./programs.js";

export const GIT_LOOKS =
  "blame branch cat-file check-ignore describe diff diff-tree for-each-ref grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show show-ref status tag";

const UNSAFE =
  "--output --ext-diff --textconv --filters --open-files-in-pager --show-signature --help";
const COMMON: Program = {
  operands: "content",
  unsafe: UNSAFE,
  flags: "--text --filter --exclude --ignore-rev",
  files: "-O --contents --ignore-revs-file --exclude-from --pathspec-from-file",
};
const HISTORY: Program = { ...COMMON, valued: "-S -G -L -I --grep --author" };
const SUBCOMMANDS: Readonly<Record<string, Program>> = {
  blame: { ...COMMON, valued: "-L", files: `-S ${COMMON.files}` },
  diff: HISTORY,
  "diff-tree": HISTORY,
  grep: {
    ...COMMON,
    unsafe: `-O ${UNSAFE}`,
    valued: "-e -m -A -B -C",
    files: "-f",
    recursive: "--no-index --untracked",
  },
  log: HISTORY,
  "ls-files": { ...COMMON, valued: "-x", files: `-X ${COMMON.files}` },
  show: HISTORY,
};

/** With these alone, `git branch` and `git tag` list and change nothing. */
const LISTING = /^(-[arv]+|--(all|remotes|verbose|show-current|no-color|(sort|format)=.*))$/;
/** After one of these, an operand is a pattern or a commit, and no name to create. */
const SELECTING = /^(-l|--list|--(contains|merged|no-merged|points-at)(=.*)?)$/;

/** The words before the subcommand that change nothing but where git looks. */
export function plainGitOptions(args: readonly Word[]): { count: number; folder: string } {
  let count = 0;
  let folder = "";
  for (;;) {
    const [word, next] = [args[count], args[count + 1]];
    if (word?.text === "--no-pager") count += 1;
    else if (word?.text === "-C" && next?.kind === "literal" && folder === "") {
      folder = `${next.text || "."}/`;
      count += 2;
    } else return { count, folder };
  }
}

export function inspectGit(all: readonly Word[]): Inspection | undefined {
  const { count, folder } = plainGitOptions(all);
  const [subcommand, ...args] = all.slice(count);
  const written = subcommand?.kind === "literal" ? subcommand.text : "";
  // `git stash list` is `git log` over the stashes.
  const name = written === "stash" && args[0]?.text === "list" && args.shift() ? "log" : written;
  if (!has(GIT_LOOKS, name)) return undefined;
  const here = literal(folder || ".");
  const operands: Operand[] = [{ word: here, use: "names", implied: true }];
  if (name === "branch" || name === "tag") {
    const lists = args.some(({ text }) => SELECTING.test(text));
    const onlyLists = (text: string) =>
      text[0] === "-" ? LISTING.test(text) || SELECTING.test(text) : lists;
    const other = args.find(({ kind, text }) => kind !== "literal" || !onlyLists(text));
    return { unsafe: other && `the argument ${other.text}`, operands };
  }

  const program = SUBCOMMANDS[name] ?? COMMON;
  const { given, operands: named, computed } = readArguments(program, args);
  const inFolder = (word: Word) =>
    word.kind === "literal" && word.text[0] !== "/" ? literal(folder + word.text) : word;
  if (name === "grep" && given("-e -f").length === 0) named.shift();
  // Outside the index git reads the disk, as `diff` and `grep` do. So does a diff of an outside path.
  const leaves = named.some(({ text }) => /^\/|(^|\/)\.\.(\/|$)/.test(text));
  const onDisk = given("--no-index --untracked").length > 0 || (name === "diff" && leaves);
  const everywhere = named.length === 0 || named.some(({ text }) => /[*?[:]/.test(text));
  if (onDisk && everywhere) named.push(literal("."));
  for (const word of named) {
    const path = word.kind === "literal" && !onDisk && /^(?::\d)?[^:]*:(.+)$/s.exec(word.text)?.[1];
    if (path) operands.push({ word: inFolder(literal(path)), use: "content" });
    else operands.push({ word: inFolder(word), use: onDisk ? "tree" : "mention" });
  }
  for (const { value } of given(program.files)) {
    if (value) operands.push({ word: inFolder(value), use: "content" });
  }
  for (const { value } of name === "log" ? given("-L") : []) {
    const path = value?.text.split(":").at(-1);
    if (path) operands.push({ word: inFolder(literal(path)), use: "content" });
  }
  const [option] = given(program.unsafe);
  const [word] = computed;
  const unsafe = word && `${word.text}, which could be any option`;
  return { unsafe: option ? `the option ${option.name}` : unsafe, operands };
}

export const FORGED = "a folder that may hold a repository of the model's making";

/** Git takes any folder with a `HEAD` for a bare repository, and runs what the config there names. */
export function mayBeForged(path: string, cwd: Cwd, line: Line): boolean {
  const makesHead = line.redirects.some(
    ({ access, target }) => access === "write" && /(^|\/)HEAD$/i.test(target.text),
  );
  if (makesHead || cwd === undefined) return true;
  let folder = targetOf(joinAsWritten(cwd, path)).real ?? "/";
  for (; folder !== "/" && !existsSync(join(folder, ".git")); folder = dirname(folder)) {
    if (existsSync(join(folder, "HEAD")) && !/\/\.git(\/|$)/.test(folder)) return true;
  }
  return false;
}
