/** Keeps together the statements that depend on each other, as each command gets its own shell. */
import { basename } from "node:path";
import { shellWord } from "../../util/text.js";
import { firstOf, type Script, type Statement } from "./statements.js";

const FUNCTION = /^(function |[\w:.-]+ *\(\))/;
const CHANGES_SHELL = /^(trap|read|mapfile|readarray|declare|readonly|umask) /;
const COMPUTED = /\$\(|`/;
/** Such a value is another each time that it is computed. */
const UNREPEATABLE = /\b(mktemp|RANDOM|uuidgen)\b|\$\(date\b|\$\$/;
/** `&&` would change what such a statement means. */
const NEEDS_OWN_LINE = /\|\||(?<!\\)[;\n]|^set \+/;
const CLONE = /^git clone [^|;&]*$/;
const REMOTE = /:\/\/|^git@/;
const PLAIN_FOLDER = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

/** Whether the later statements of its step may need the shell that it ran in. */
export function staysInShell({ role, text }: Statement): boolean {
  return role === "state" || FUNCTION.test(text) || CHANGES_SHELL.test(text);
}

/** From the first statement whose effect cannot be repeated, a step is one command. */
export function asOneIfShared(statements: Statement[]): Statement[] {
  // An install needs the network, so a value that can be computed again does not tie it to a check.
  const installed = statements.findLastIndex(({ role }) => role === "install");
  const ties = (it: Statement, at: number) =>
    it.role === "state"
      ? UNREPEATABLE.test(it.text) || (COMPUTED.test(it.text) && at > installed)
      : staysInShell(it);
  const start = statements.findIndex(ties);
  const shared = statements.slice(start);
  const acting = shared.filter(({ role }) => role !== "state");
  if (start < 0 || acting.length < 2) return statements;
  const texts = shared.map(({ text }) => text);
  const text = texts.join(texts.some((it) => NEEDS_OWN_LINE.test(it)) ? "\n" : " && ");
  const role = firstOf(acting.map((it) => it.role));
  const commands = acting.flatMap((it) => it.commands);
  const hasChore = acting.some((it) => it.role === "chore");
  return [...statements.slice(0, start), { text, role, commands, hasChore }];
}

/** The folder that a statement makes may be there from another job, or from filling the caches. */
export function repeatable(statement: Statement): Statement {
  const isClone = statement.role !== "install" && CLONE.test(statement.text);
  const [clone] = isClone ? foldersOf(statement) : [];
  const text = statement.text.replace(/^mkdir (?!-)/, "mkdir -p ");
  return { ...statement, text: clone ? `rm -rf ${shellWord(clone)} && ${text}` : text };
}

/** Installs run before all else, so one that uses a new folder needs the statement that makes it. */
export function makersFor(install: Script, earlier: Script[]): Script[] {
  const words = [install.folder, ...install.state, install.text].join(" ");
  const paths = words.split(/[\s"'=>]+/).map((word) => `${word.replace(/^\.\//, "")}/`);
  const isUsed = (folder: string) => paths.some((path) => path.startsWith(`${folder}/`));
  const makers = earlier.filter((it) => it.role === "chore" && foldersOf(it).some(isUsed));
  return makers.map((it) => ({ ...it, role: "install" }));
}

/** The folders within the checkout that `mkdir` or `git clone` makes. */
function foldersOf({ commands }: Statement): string[] {
  const folders = commands.flatMap(({ words }) => {
    const [program, ...rest] = words.map(({ text }) => text);
    if (program === "mkdir") return rest;
    const at = rest.findIndex((word) => REMOTE.test(word));
    if (program !== "git" || rest[0] !== "clone" || at < 0) return [];
    // After an option, a word may be its value or the folder.
    if (rest.slice(at).some((word) => word.startsWith("-"))) return [];
    return rest[at + 1] ?? basename(`${rest[at]}`, ".git");
  });
  return folders.filter((folder) => PLAIN_FOLDER.test(folder));
}
