/** Tells whether a command only looks, and at which files. */

import { findRoots, splitFind } from "../shell/find.js";
import { literal, type Word } from "../shell/line.js";
import { fits } from "../wildcard.js";
import { inspectGit } from "./git.js";
import type { Inspection, Operand } from "./inspection.js";
import { type Arguments, has, readArguments } from "./options.js";
import { PROGRAMS, type Program } from "./programs.js";

type Search = Pick<Operand, "skips" | "followsLinks">;

const BY_NAME = new Map(Object.entries(PROGRAMS));

/** Nothing for a program that is not one of the `inspect` preset. Globs are already expanded. */
export function inspect(words: readonly Word[]): Inspection | undefined {
  const name = words[0]?.text ?? "";
  const args = words.slice(1);
  if (name === "git") return inspectGit(args);
  if (name === "find") return inspectFind(words);
  if (name === "command") return /^-[vV]$/.test(args[0]?.text ?? "") ? { operands: [] } : undefined;
  const program = BY_NAME.get(name);
  if (!program) return undefined;
  if (program.operands === "text") return { operands: [] };

  const parsed = readArguments(program, args);
  const { options, given, computed } = parsed;
  const paths = parsed.operands.slice();
  const scripts = given(program.scriptOptions).map(({ value }) => value);
  // A computed word could be the option that gives the script, so then every operand may be a file.
  if (program.scriptOptions !== undefined && scripts.length === 0 && paths.length > 0) {
    const shifts = computed.some(({ found }) => !found);
    scripts.push(shifts ? paths[0] : paths.shift());
  }
  const recursive = program.recursive === true || given(program.recursive).length > 0;
  const use = recursive ? "tree" : program.operands;
  const { skips, followsLinks }: Search = recursive ? searchOf(name, parsed) : {};
  const optionFiles = options.filter(
    ({ name }) => has(program.files, name) || (has(program.pairs, name) && name.endsWith("file")),
  );
  const operands: Operand[] = paths
    .concat(computed)
    .filter(({ text }) => text !== "-")
    .map((word) => ({ word, use, skips, followsLinks }));
  if (paths.length + computed.length === 0 && use !== "content") {
    operands.push({ word: literal("."), use, implied: true, skips, followsLinks });
  }
  for (const { value } of optionFiles) if (value) operands.push({ word: value, use: "tree" });
  return { unsafe: unsafeIn(program, parsed, scripts), operands };
}

export function opensFiles(name: string): boolean {
  const listed = (BY_NAME.get(name)?.operands ?? "text") !== "text";
  return listed || name === "git" || name === "find";
}

function unsafeIn(program: Program, parsed: Arguments, scripts: (Word | undefined)[]) {
  const { given, operands, computed } = parsed;
  const [option] = given(program.unsafe);
  if (option) return `the option ${option.name}`;
  const { isPlainScript, maxOperands } = program;
  const isPlain = (word?: Word) =>
    word?.kind === "literal" && !word.globbed && isPlainScript?.(word.text);
  if (isPlainScript && !scripts.every(isPlain)) return "a script that may do more than print";
  const counted = operands.concat(computed);
  const isOpenEnded = counted.some(({ kind }) => kind !== "literal");
  if (maxOperands && (counted.length > maxOperands || isOpenEnded)) return "an output file";
  // A listed file could be named like an option. For `wc` and `du`, that option only reads.
  const word = computed.find(({ found }) => !found || program.unsafe !== "--files0-from");
  return word && program.unsafe ? `${word.text}, which could be any option` : undefined;
}

/** The filters of `grep` and `rg`, as far as they are plain names and stars. */
function searchOf(name: string, { given }: Arguments): Search {
  const globs = (list: string) => given(list).map(({ value }) => value?.text ?? "?");
  const isPlain = (glob: string) => /^[\w.*-]+$/.test(glob);
  const matches = (list: string[], file: string) =>
    list.some((glob) => isPlain(glob) && fits(glob.split("*"), file));
  if (name === "diff") return { followsLinks: true };
  const rg = name === "rg";
  // A glob with `!` only leaves more out.
  const includes = rg ? globs("-g --glob").filter((glob) => glob[0] !== "!") : globs("--include");
  const excludes = globs(rg ? "--iglob -t --type" : "--exclude --exclude-from");
  const onlyIncludes = includes.length > 0 && includes.every(isPlain) && excludes.length === 0;
  const hidden = given("-. -u --hidden --unrestricted --iglob --ignore-file").length > 0;
  const skipsDot = (file: string, isFolder: boolean) =>
    !hidden &&
    includes.every((glob) => isPlain(glob) && !matches([glob], file)) &&
    (isFolder || excludes.length === 0);
  const folders = globs("--exclude-dir");
  return {
    followsLinks: given(rg ? "-L --follow" : "-R --dereference-recursive").length > 0,
    skips(file, isFolder) {
      if (rg && file.startsWith(".") && skipsDot(file, isFolder)) return true;
      if (isFolder) return matches(folders, file);
      if (onlyIncludes) return !matches(includes, file);
      return !rg && includes.length === 0 && matches(globs("--exclude"), file);
    },
  };
}

function inspectFind(words: readonly Word[]): Inspection {
  const args = splitFind(words).own.slice(1);
  const risky = args.find(
    ({ kind, text }) =>
      kind !== "literal" || /^-(delete|fprint[0f]?|fls|files0-from|D)$/.test(text),
  );
  const roots = findRoots(args);
  return {
    unsafe: risky && (risky.kind === "literal" ? `the option ${risky.text}` : risky.text),
    operands: roots.map((word) => ({ word, use: "names", implied: !args.includes(word) })),
  };
}
