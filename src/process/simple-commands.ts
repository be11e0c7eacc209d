/** The simple commands of a shell script, for readers that want its gist. The policy needs more, and has its own. */
import { parse, type SyntaxNode, type Word, type WordPart } from "unbash";

/** Stands for a part of a word that is known only at run time. */
export const COMPUTED = "\0";

/** A script that doubles a variable again and again must not fill the memory. */
const MAX_WORD_CHARS = 4096;

export interface SimpleCommand {
  /** With the values that the script itself gives its variables. */
  words: string[];
  /** The operator before it. A new line counts as `;`. */
  follows: string;
  /** It is the first of an `else` or of a `case`, so it runs in place of what stands before it. */
  opensBranch: boolean;
  /** The files of its redirects. */
  reads: string[];
  writes: string[];
}

/** In the order in which they stand, also those in functions, branches and substitutions. */
export function simpleCommands(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const variables = new Map<string, string[]>();
  const branches = new Set<number>();
  const valuesOf = (part: WordPart): string[] => {
    if (part.type === "DoubleQuoted") return combined(part.parts);
    if ("value" in part) return [part.value];
    return variables.get(part.text.replace(/^\$\{?|\}$/g, "")) ?? [COMPUTED];
  };
  // Only a word that is one variable takes all the values of a loop.
  const combined = (parts: readonly WordPart[]): string[] => {
    const values = parts.map(valuesOf);
    if (values.length === 1) return values.flat();
    const word = values.map(([first]) => first).join("");
    return [word.slice(0, MAX_WORD_CHARS)];
  };
  const wordsOf = ({ parts, value }: Word): string[] => (parts ? combined(parts) : [value]);

  const visit = (node: SyntaxNode, follows: string): void => {
    if (node.type === "AndOr" || node.type === "Pipeline") {
      for (const [at, each] of node.commands.entries())
        visit(each, node.operators[at - 1] ?? follows);
      return;
    }
    if (node.type === "For")
      variables.set(node.name.value, node.wordlist?.flatMap(wordsOf) ?? [COMPUTED]);
    // The parser fills some fields only when they are read, as `toJSON` does.
    const fields = (node as { toJSON?(): object }).toJSON?.() ?? node;
    for (const child of Object.values(fields).flat()) {
      if (!child?.type) continue;
      if (child.type === "CaseItem" || (node.type === "If" && child === node.else))
        branches.add(commands.length);
      visit(child, node.type === "Command" ? "$(" : follows);
    }
    if (node.type === "Assignment" && node.value.type === "Word")
      variables.set(node.name, wordsOf(node.value));
    if (node.type !== "Command" || !node.name) return;
    const files = (operator: RegExp): string[] =>
      node.redirects.flatMap((each) =>
        each.type === "Redirect" && each.target && operator.test(each.operator)
          ? wordsOf(each.target)
          : [],
      );
    const words = [node.name, ...node.args].flatMap((each) =>
      each.type === "Word" ? wordsOf(each) : each.text,
    );
    const opensBranch = branches.has(commands.length);
    commands.push({
      words,
      follows,
      opensBranch,
      reads: files(/^<$/),
      writes: files(/^&?>[>|]?$/),
    });
  };
  visit(parse(script), ";");
  return commands;
}
