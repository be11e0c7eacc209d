import picomatch from "picomatch";
import { pathBelow } from "../../util/paths.js";
import { withTimeLimit } from "../../util/time-limit.js";
import type { ProjectReader } from "../project-reader.js";
import type { InstructionFile } from "./read.js";

/** A stranger may have written the patterns, and a regular expression cannot be interrupted. */
const MAX_MATCH_MS = 2000;

const matchers = new WeakMap<string[], (path: string) => boolean>();

/** The rules that have no `paths`, or whose `paths` cover one of these. */
export function applyingTo(
  paths: string[],
  instructions: InstructionFile[],
  reader: ProjectReader,
): InstructionFile[] {
  let tried: InstructionFile | undefined;
  const match = (): InstructionFile[] =>
    instructions.filter((instruction) => {
      tried = instruction;
      return !instruction.only || paths.some((path) => covers(instruction, path));
    });
  if (paths.length === 0) return match();
  const matching = withTimeLimit(MAX_MATCH_MS, match);
  if (matching) return matching;
  if (tried?.only) matchers.set(tried.only.patterns, () => false);
  reader.leaveOut(`${tried?.file}`, "its paths are too intricate to match. Simplify them");
  return instructions.filter(({ only }) => !only);
}

function covers({ only }: InstructionFile, path: string): boolean {
  if (!only) return true;
  const matches = matchers.get(only.patterns) ?? compile(only.patterns);
  matchers.set(only.patterns, matches);
  const below = pathBelow(only.folder, path);
  return below !== undefined && below !== "" && matches(below);
}

function compile(patterns: string[]): (path: string) => boolean {
  const ignore = patterns.filter((each) => each.startsWith("!")).map((each) => each.slice(1));
  const wanted = patterns.filter((each) => !each.startsWith("!"));
  return picomatch(wanted.flatMap(globsOf), { dot: true, ignore: ignore.flatMap(globsOf) });
}

/** As in `.gitignore`: a bare name counts at any depth, and a folder covers all that is in it. */
function globsOf(pattern: string): string[] {
  const glob = pattern.replace(/\/$/, "");
  const placed = glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`;
  return [placed, `${placed}/**`];
}
