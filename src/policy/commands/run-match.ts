/** An allow is read narrowly, and a deny broadly. */
import { basename, isAbsolute, normalize, relative, resolve } from "node:path";
import type { RunPattern, Wildcard } from "../policy.js";
import { literal, type ShellCommand, type Word } from "../shell/line.js";
import { fits, isAnything, lowerCase, overlap } from "../wildcard.js";

/** Whether the command starts with the pattern's words. Further assignments are not judged here. */
export function startsWith(pattern: RunPattern, command: ShellCommand, workspace: string): boolean {
  const { via } = command;
  // Most rules for the same program differ in their second word.
  const second = pattern.words[1];
  if (second && via.length === 0 && !isSurely(second, command.words[1])) return false;
  const assigned = pattern.assignments.every((shape) =>
    [...command.assignments, ...command.harmless].some((word) => isSurelySet(shape, word)),
  );
  const first = pattern.words[0];
  if (!assigned || !first) return false;
  const shapes = pattern.words.with(0, plainProgram(first));
  const matches = (words: readonly Word[]) =>
    (pattern.exact ? words.length === shapes.length : words.length >= shapes.length) &&
    shapes.every((shape, index) => isSurely(shape, words[index]));
  const program = programOf(command, workspace);
  if (program && matches(command.words.with(0, program))) return true;
  // A rule may name a wrapper, but then it must go on to the command inside.
  return via.length > 0 && shapes.length > via.length && matches([...via, ...command.words]);
}

/** A script's path is taken from the workspace, so that `cd` cannot swap the script. */
export function programOf({ words, cwds }: ShellCommand, workspace: string): Word | undefined {
  const program = words[0];
  if (!program?.text.includes("/") || isAbsolute(program.text)) return program;
  const [cwd] = cwds;
  if (cwd === undefined || cwds.length > 1) return undefined;
  return literal(`./${relative(workspace, resolve(cwd, program.text))}`);
}

export function plainProgram(shape: Wildcard): Wildcard {
  const text = shape.join("\0");
  return !text.includes("/") || isAbsolute(text) ? shape : `./${normalize(text)}`.split("\0");
}

/** `NAME=*` stands for any value, also one that is computed. */
export function isSurelySet(shape: Wildcard, assignment: Word): boolean {
  const [start = ""] = shape;
  const anyValue = /^\w+=\0$/.test(shape.join("\0"));
  return anyValue ? assignment.shape[0]?.startsWith(start) === true : isSurely(shape, assignment);
}

function isSurely(shape: Wildcard, word: Word | undefined): boolean {
  if (!word) return false;
  if (isAnything(shape)) return true;
  if (shape.length === 1) return word.kind === "literal" && word.text === shape[0];
  const climbs = (text: string) => /(^|[/=])\.\.(\/|$)/.test(text);
  if (climbs(word.text) && !climbs(shape.join("*"))) return false;
  return (word.kind === "literal" || word.kind === "glob") && fits(shape, word.shape.join("\0"));
}

/** `maybe`: a word that is only known at run time could complete the match. */
export type Hit = "yes" | "maybe" | "no";

export function hits(pattern: RunPattern, words: readonly Word[], assigned: readonly Word[]): Hit {
  const [name, ...wanted] = pattern.words;
  const [program, ...args] = words;
  if (name && !(program && fits(programName(name), basename(program.text).toLowerCase()))) {
    return "no";
  }
  const found = [
    ...pattern.assignments.map((shape) => among(shape, assigned)),
    ...wanted.filter((shape) => !isAnything(shape)).map((shape) => among(shape, args)),
  ];
  return found.includes("no") ? "no" : found.includes("maybe") ? "maybe" : "yes";
}

export function programName(shape: Wildcard): Wildcard {
  return lowerCase(basename(shape.join("\0")).split("\0"));
}

function among(shape: Wildcard, args: readonly Word[]): Hit {
  const known = args.filter(({ kind }) => kind === "literal" || kind === "glob");
  const texts = known.map(({ text }) => text);
  if (texts.some((text) => fits(shape, text))) return "yes";
  if (shape.length === 1 && hasOption(shape[0] ?? "", texts)) return "yes";
  const could = (word: Word) =>
    word.kind === "many" || (word.kind !== "literal" && overlap(shape, word.shape));
  return args.some(could) ? "maybe" : "no";
}

/** Other spellings of an option: `-fr` and `-r -f` for `-rf`; `--forc` and `--force=x` for `--force`. */
function hasOption(option: string, args: readonly string[]): boolean {
  if (/^-[A-Za-z]{1,3}$/.test(option)) {
    const letters = args.map((arg) => /^-([A-Za-z]+)/.exec(arg)?.[1] ?? "").join("");
    return [...option.slice(1)].every((letter) => letters.includes(letter));
  }
  if (!option.startsWith("--")) return false;
  if (option.includes("=")) return args.join("=").includes(option);
  return args.some((arg) => /^--[^=]/.test(arg) && option.startsWith(arg.split("=")[0] ?? arg));
}
