/** Arguments, read as getopt reads them: clusters, attached values and abbreviations. */
import { literal, type Word } from "../shell/line.js";
import type { Program } from "./programs.js";

export interface Arguments {
  options: { name: string; value?: Word | undefined }[];
  /** The given options that the list names. */
  given(list: string | undefined): Arguments["options"];
  operands: Word[];
  /** Words known only at run time, which could be any option or file. */
  computed: Word[];
}

const lists = new Map<string, Set<string>>();

/** Whether a space-separated list from our tables holds the name. */
export function has(list: string | undefined, name: string): boolean {
  if (!list) return false;
  if (!lists.has(list)) lists.set(list, new Set(list.split(" ")));
  return lists.get(list)?.has(name) === true;
}

export function readArguments(program: Program, args: readonly Word[]): Arguments {
  const options: Arguments["options"] = [];
  const operands: Word[] = [];
  const computed: Word[] = [];
  const given = (list?: string) => options.filter(({ name }) => has(list, name));
  const takesValue = (name: string) => has(program.valued, name) || has(program.files, name);
  let ended = false;
  let at = 0;
  const value = () => {
    const word = args[at++];
    if (word?.kind === "many") computed.push(word);
    return word;
  };
  for (let word = args[at++]; word; word = args[at++]) {
    const { text } = word;
    if (word.kind !== "literal") {
      const isOperand = word.kind === "one" && (ended || /^[^-]/.test(word.shape[0] ?? ""));
      (isOperand ? operands : computed).push(word);
    } else if (text === "--" && !ended) ended = true;
    else if (!/^-./s.test(text)) operands.push(word);
    else if (ended) {
      operands.push(word);
      // An option that we do not know may have taken the `--` as its value.
      options.push(...readArguments(program, [word]).given(program.unsafe));
    } else if (text.startsWith("--")) {
      const [written = "", ...attached] = text.split("=");
      const name = fullName(program, written);
      if (attached.length > 0) options.push({ name, value: literal(attached.join("=")) });
      else if (has(program.pairs, written)) options.push({ name, value: value() && value() });
      else options.push({ name, value: takesValue(name) ? value() : undefined });
    } else {
      for (let index = 1; index < text.length; index++) {
        const name = `-${text[index]}`;
        if (!takesValue(name)) options.push({ name });
        else {
          const rest = text.slice(index + 1);
          options.push({ name, value: rest ? literal(rest) : value() });
          break;
        }
      }
    }
  }
  return { options, given, operands, computed };
}

function fullName(program: Program, written: string): string {
  const { unsafe, files, valued, flags, pairs, recursive } = program;
  const names = [unsafe, files, recursive, valued, flags, pairs].join(" ").split(" ");
  if (names.includes(written)) return written;
  return names.find((name) => name.startsWith(written)) ?? written;
}
