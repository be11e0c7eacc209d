/** An allow is read narrowly, and a deny broadly. */
import { basename, isAbsolute, normalize, relative, resolve } from "node:path";
import type { RunPattern, Wildcard } from "../policy.js";
import { literal, type ShellCommand, type Word } from "../shell/line.js";
import { fits, isAnything, overlap } from "../wildcard.js";
import { commonName, hasOption, namesOf, subcommandIn, withSynonyms } from "./synonyms.js";

/** Whether the command starts with the pattern's words. Further assignments are not judged here. */
export function startsWith(pattern: RunPattern, command: ShellCommand, workspace: string): boolean {
  const { via } = command;
  // A short cut: most rules for the same program differ in their second word.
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

function plainProgram(shape: Wildcard): Wildcard {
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
  const written = basename(program?.text ?? "").toLowerCase();
  const called = commonName(written);
  const isNamed = (shape: Wildcard) => program && (fits(shape, called) || fits(shape, written));
  if (name && !isNamed(programName(name))) return "no";

  const given = subcommandIn(called, args);
  const denied = wanted[0]?.length === 1 ? namesOf(called, wanted[0].join()) : undefined;
  // The arguments of another subcommand are only data, except the script's name after `run`.
  if (given && denied && given !== denied && given[0] !== "run") return "no";
  // After an option that we do not know, any word may be the subcommand.
  const unsure = !given && args[0]?.text.startsWith("-") === true;
  const subcommand = unsure && args.some(({ text }) => denied?.includes(text)) ? denied : given;
  const others = withSynonyms(args, called, (subcommand ?? denied)?.[0]);
  const found = [
    ...pattern.assignments.map((shape) => among(shape, assigned)),
    ...wanted
      .filter((shape, at) => !isAnything(shape) && !(at === 0 && denied && denied === subcommand))
      .map((shape) => among(shape, others)),
  ];
  return found.includes("no") ? "no" : found.includes("maybe") ? "maybe" : "yes";
}

export function programName(shape: Wildcard): Wildcard {
  return commonName(basename(shape.join("\0")).toLowerCase()).split("\0");
}

function among(shape: Wildcard, args: readonly Word[]): Hit {
  const known = args.filter(({ kind }) => kind === "literal" || kind === "glob");
  const texts = known.map(({ text }) => text);
  if (texts.some((text) => fits(shape, text))) return "yes";
  const [start = "", ...rest] = shape;
  if (rest.join("") === "" && hasOption(start, texts)) return "yes";
  const isPath = rest.length === 0 && /\w[./]|\/\w/.test(start);
  if (isPath && texts.some((text) => normalize(text) === normalize(start))) return "yes";
  const could = (word: Word) =>
    word.kind === "many" || (word.kind !== "literal" && overlap(shape, word.shape));
  return args.some(could) ? "maybe" : "no";
}
