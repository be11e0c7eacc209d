import type { PromptFile } from "../protocol/workspace.js";
import { firstLine, oneLine } from "../util/text.js";
import { FrontMatter } from "./front-matter.js";
import { importsIn, withoutFences } from "./instructions/markdown.js";

export interface ParsedPromptFile extends PromptFile {
  forModel: boolean;
  /** What in it would change behaviour under Claude Code, and does not here. */
  ignored: string[];
}

const PLACEHOLDER =
  /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?!\w|[.,]\d)|\$\{(CLAUDE_\w+)\}|(\\?)\$(?!ARGUMENTS\b)([A-Za-z_]\w*(?:-\w+)*)/g;
const WORD = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;
const AWK_PROGRAM = /'(?<=\b[gm]?awk(?: +-[Fv] ?\S+)* +')[^']*'/g;
const FROM_ZERO = /\$0(?!\w|[.,]\d)/;
const FROM_ONE = /\$[1-9](?!\w|[.,]\d)/;
const NO_EFFECT = "allowed-tools disallowed-tools model effort context agent hooks paths".split(
  " ",
);
const INLINE_COMMAND = /(?:^|\s)!`[^`\n]+`|^```!/m;
/** People and packages follow an `@` too. */
const NAMES_A_FILE = /^\.{1,2}\/|^\$|^[\w./-]+\.[a-z]{1,4}$/;

/** Nothing if the file has no prompt. Only a skill has a folder. */
export function parsePromptFile(
  name: string,
  text: string,
  skillFolder?: string,
  variables: Record<string, string> = {},
): ParsedPromptFile | undefined {
  const file = new FrontMatter(text);
  const { body } = file;
  if (body === "") return undefined;
  const description = file.text("description") || firstLine(body).replace(/^#+/, "");
  const names = file.list("arguments") ?? [];
  return {
    name,
    alias: (skillFolder !== undefined && file.text("name")) || undefined,
    description: oneLine(`${description} ${file.text("when_to_use")}`, 1024),
    forModel: skillFolder !== undefined && !file.isTrue("disable-model-invocation"),
    ignored: [
      ...NO_EFFECT.filter((key) => file.has(key)).map((key) => `\`${key}\``),
      ...(INLINE_COMMAND.test(body) ? ["!`command`, which stays text,"] : []),
      ...(importsIn(body).some((path) => NAMES_A_FILE.test(path))
        ? ["@file, which stays text,"]
        : []),
    ],
    expand(args) {
      if (skillFolder === undefined) return fill(body, args.trim(), names, variables);
      const all = { ...variables, CLAUDE_SKILL_DIR: skillFolder };
      const filled = fill(body, args.trim(), names, all);
      return `The files of this skill are in ${skillFolder}/.\n\n${filled}`;
    },
  };
}

/** One pass, so that an argument which looks like a placeholder stays as it is. */
function fill(
  body: string,
  args: string,
  names: string[],
  variables: Record<string, string>,
): string {
  const words = [...args.matchAll(WORD)];
  const first = firstNumber(body.replace(AWK_PROGRAM, ""));
  const programs = [...body.matchAll(AWK_PROGRAM)];
  const isAwks = (at: number) =>
    programs.some(({ index, 0: text }) => index < at && at < index + text.length);
  const left = new Set(words.map(({ index }) => index));
  const take = (position: number): string | undefined => {
    const word = words[position];
    if (word) left.delete(word.index);
    return word?.[1] ?? word?.[2] ?? word?.[0];
  };
  const filling = (
    [index, digit, variable, backslash, word]: (string | undefined)[],
    at: number,
  ) => {
    if (variable !== undefined) return variables[variable];
    if (index !== undefined) return take(Number(index)) ?? "";
    if (digit !== undefined) return isAwks(at) ? undefined : take(Number(digit) - first);
    if (word === undefined) {
      left.clear();
      return args;
    }
    // `$issue-fix` holds the name `issue`, unless `issue-fix` is one too.
    const name = [word, word.split("-", 1).join()].find((each) => names.includes(each));
    if (name === undefined) return undefined;
    return backslash ? `$${word}` : (take(names.indexOf(name)) ?? "") + word.slice(name.length);
  };
  const filled = body.replace(
    PLACEHOLDER,
    (typed, ...groups) => filling(groups, groups[5]) ?? typed,
  );
  const rest = args
    .replace(WORD, (word, _double, _single, at) => (left.has(at) ? word : ""))
    .trim();
  return rest === "" ? filled : `${filled}\n\nARGUMENTS: ${rest}`;
}

/** Some files count arguments from 1, and others from 0. A `$0` in code may be a script's own. */
function firstNumber(body: string): number {
  const prose = withoutFences(body);
  const countsFromZero = FROM_ZERO.test(FROM_ONE.test(prose) ? prose : body);
  return countsFromZero || body.includes("$ARGUMENTS[") ? 0 : 1;
}
