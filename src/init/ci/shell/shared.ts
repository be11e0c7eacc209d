/** Keeps together the statements that depend on each other, as each command gets its own shell. */
import { basename } from "node:path";
import { firstOf } from "./roles.js";
import type { Statement } from "./statements.js";

const CHANGES_SHELL =
  /^(function |[\w:.-]+ *\(\)|(trap|read|mapfile|readarray|declare|readonly|umask) )/;
const COMPUTED = /\$\(|`/;
/** Such a value is another each time that it is computed. */
const UNREPEATABLE = /\b(mktemp|RANDOM|uuidgen)\b|\$\(date\b|\$\$/;
/** `&&` would change what such a statement means. */
const NEEDS_OWN_LINE = /\|\||(?<!\\)[;\n]|^set \+|\$\?/;
const CLONE =
  /^git clone (?:[^|;&]* )?((?:\w+:\/\/|git@)[\w.:/-]*\/\w[\w.-]*)(?: (\w[\w-]*(?:[./][\w-]+)*))?$/;

/** Whether the later statements of its step may need the shell that it ran in. */
export function staysInShell({ role, text, isTied }: Statement): boolean {
  return role === "state" || (isTied && role !== "publish") || CHANGES_SHELL.test(text);
}

export function inSequence(texts: string[]): string {
  return texts.join(texts.some((it) => NEEDS_OWN_LINE.test(it)) ? "\n" : " && ");
}

/** Unless each statement stands alone, what follows a step's installs is one command. */
export function asOneIfShared(statements: Statement[]): Statement[] {
  // An install needs the network, so only what cannot be had again ties it to a check.
  const rest = statements.findLastIndex(({ role }) => role === "install") + 1;
  const tie = statements.findIndex((it, at) =>
    it.role === "state"
      ? UNREPEATABLE.test(it.text) || (at >= rest && (it.isTied || COMPUTED.test(it.text)))
      : CHANGES_SHELL.test(it.text) ||
        (at >= rest ? it.isTied : setsFor(it, statements.slice(rest))),
  );
  const start = Math.min(tie, rest);
  const shared = statements.slice(start);
  const acting = shared.filter(({ role }) => role !== "state");
  if (start < 0 || acting.length < 2) return statements;
  const text = inSequence(shared.map((it) => it.text));
  const role = firstOf(acting.map((it) => it.role));
  const commands = acting.flatMap((it) => it.commands);
  return [...statements.slice(0, start), { text, role, commands, isTied: true }];
}

/** Whether a branch or a loop of this statement sets a variable that a later one reads. */
function setsFor({ text }: Statement, later: Statement[]): boolean {
  const names = text.match(/(?<=^\s+(export )?)\w+(?==\S*$|=["'].*["']$)/gm) ?? [];
  return names.some((name) => later.some((it) => it.text.match(`\\$\\{?${name}\\b`)));
}

/** The folder that a statement makes may be there from another job, or from filling the caches. */
export function repeatable(statement: Statement): Statement {
  const [, remote, folder] = (statement.role !== "install" && CLONE.exec(statement.text)) || [];
  const removal = remote ? `rm -rf ${folder ?? basename(remote, ".git")} && ` : "";
  return { ...statement, text: removal + statement.text.replace(/^mkdir (?!-)/, "mkdir -p ") };
}
