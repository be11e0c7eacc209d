/** Tells which files a command of the `files` preset changes. */
import { literal, type Word, wordText } from "../shell/line.js";
import { has, readArguments } from "./options.js";
import { isPlainSed } from "./scripts.js";

interface Changer {
  /** `folder`: makes or removes an empty one. `copy` and `move`: the last operand is the target. */
  action: "write" | "folder" | "copy" | "move";
  /** The only options that it may have. */
  flags: string;
  valued?: string;
}

interface FileChanges extends Pick<Changer, "action"> {
  /** What keeps its files from being told, such as "the option -t". */
  unsafe?: string;
  operands: Word[];
}

const CHANGERS = new Map<string, Changer>(
  Object.entries({
    chmod: { action: "write", flags: "-R -v -c -f --recursive" },
    cp: { action: "copy", flags: "-r -R -a -p -f -n -u -v --recursive --archive --force" },
    mkdir: { action: "folder", flags: "-p -v --parents" },
    mv: { action: "move", flags: "-f -n -u -v --force" },
    rm: { action: "write", flags: "-r -R -f -d -v --recursive --force" },
    rmdir: { action: "folder", flags: "-v" },
    sed: { action: "write", flags: "-i -E -r -n -s -z --in-place", valued: "-e --expression" },
    tee: { action: "write", flags: "-a --append" },
    touch: { action: "write", flags: "-c -a -m" },
    "git mv": { action: "move", flags: "-f -k -v --force" },
    "git restore": {
      action: "write",
      flags: "-S -W -q --staged --worktree --quiet",
      valued: "-s --source",
    },
    "git rm": { action: "write", flags: "-r -f -q --force --cached --quiet --ignore-unmatch" },
  }),
);

const MODE = /^(0?[0-7]{3}|[ugoa]*[-+=][rwxX]+(,[ugoa]*[-+=][rwxX]+)*)$/;

/** Nothing for a program that is not one of the preset. Globs are already expanded. */
export function changesOf(words: readonly Word[]): FileChanges | undefined {
  const length = words[0]?.text === "git" ? 2 : 1;
  const name = wordText(words.slice(0, length));
  const changer = CHANGERS.get(name);
  if (!changer) return undefined;
  const { action, flags, valued } = changer;
  const refuse = (unsafe: string): FileChanges => ({ unsafe, action, operands: [] });
  const args = words.slice(length);
  const computed = args.find(({ kind }) => kind !== "literal");
  if (computed) return refuse(`${computed.text}, which could be any file`);
  if (name === "chmod") {
    const at = args.findIndex(({ text }) => !has(flags, text));
    const [mode] = args.splice(at, 1);
    if (at < 0 || !MODE.test(mode?.text ?? "")) return refuse("this mode");
  }
  if (name === "sed" && args.some(({ text }) => /^-[a-z]*i.|^--i[\w-]*=/i.test(text))) {
    return refuse("a backup");
  }
  const { options, given, operands } = readArguments({ operands: "names", flags, valued }, args);
  const other = options.find((option) => !has(flags, option.name) && !has(valued, option.name));
  if (other) return refuse(`the option ${other.name}`);
  // Git expands these itself, over files that need not be on the disk.
  const pattern = length === 2 && operands.find(({ text }) => /^:|[*?[\\]/.test(text));
  if (pattern) return refuse(`the pattern ${pattern.text}`);
  if (name === "sed") {
    const scripts = given(valued).map(({ value }) => value);
    if (scripts.length === 0) scripts.push(operands.shift());
    const isPlain = (word = literal("w")) => !word.globbed && isPlainSed(word.text);
    if (!scripts.every(isPlain)) return refuse("a script that may do more than replace and delete");
    if (given("-i --in-place").length === 0) operands.length = 0;
  }
  return { action, operands };
}
