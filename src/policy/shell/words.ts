/** Turns a word of the syntax tree into the words that a program would get. */
import { homedir } from "node:os";
import type * as Bash from "unbash";
import { literal, unknown, type Word } from "./line.js";

export interface WordContext {
  /** The variables of the loops that are being judged value by value. */
  bound: ReadonlyMap<string, string>;
  /** Judges the commands of a substitution. */
  script(script: Bash.ParsedScript | undefined): void;
  unreadable(what: string, instead: string): void;
}

/** A part of a word: literal text, or the kind of thing that stands for other text. */
type Piece = string | { kind: "glob" | "one" | "many"; text: string };

const MAX_BRACE_WORDS = 256;
const WRITE_IT_OUT = "Write the value out.";

export function readWords(word: Bash.Word, context: WordContext): Word[] {
  const { parts, text, value } = word;
  if (!parts) return [text[0] === "~" ? assemble(withHome([value], text), text) : literal(value)];
  if (!parts.some(({ type }) => type === "BraceExpansion")) {
    return [assemble(withHome(piecesOf(parts, false, context), text), text)];
  }
  let variants: Piece[][] = [[]];
  for (const part of parts) {
    const choices = part.type === "BraceExpansion" ? braceChoices(part.text) : undefined;
    if (choices && variants.length * choices.length <= MAX_BRACE_WORDS) {
      variants = variants.flatMap((start) => choices.map((choice) => [...start, choice]));
    } else {
      const pieces = readPart(part, false, context);
      for (const variant of variants) variant.push(...pieces);
    }
  }
  const words = variants.map((pieces) => assemble(withHome(pieces, text), text));
  // Bash drops an empty word that braces gave, unless it was quoted.
  const keepsEmpty = variants.length === 1 || /['"]/.test(text);
  return keepsEmpty ? words : words.filter((each) => each.text !== "");
}

/** For text that bash neither splits nor globs: an assigned value, a here-document. */
export function readText(
  { parts, text }: Bash.Word | Bash.HereDocBody,
  value: string,
  context: WordContext,
): Word {
  const pieces = parts ? piecesOf(parts, true, context) : [value];
  return assemble(pieces, text);
}

/** Bash evaluates the value of a variable in arithmetic, so that `a[$(cmd)]` in it runs. */
export function readArithmetic(
  node: Bash.ArithmeticExpression | undefined,
  text: string,
  context: WordContext,
): void {
  if (!/^[\d\s()+*/%<>=!&|^~?:,-]*$/.test(text.replace(/^\$\[(.*)\]$|^\$(?=\()/s, "$1"))) {
    context.unreadable(`Arithmetic on variables (${text})`, "Use plain numbers.");
  }
  const visit = (each: Bash.ArithmeticExpression): void => {
    if (each.type === "ArithmeticCommandExpansion") context.script(each.script);
    else if (each.type === "ArithmeticWord") readParts(each.parts, context);
    else if (each.type === "ArithmeticGroup") visit(each.expression);
    else if (each.type === "ArithmeticUnary") visit(each.operand);
    else if (each.type === "ArithmeticBinary") [each.left, each.right].forEach(visit);
    else [each.test, each.consequent, each.alternate].forEach(visit);
  };
  if (node) visit(node);
}

function piecesOf(parts: readonly Bash.WordPart[], quoted: boolean, context: WordContext): Piece[] {
  const pieces: Piece[] = [];
  for (const part of parts) for (const piece of readPart(part, quoted, context)) pieces.push(piece);
  return pieces;
}

function readPart(part: Bash.WordPart, quoted: boolean, context: WordContext): Piece[] {
  const { text } = part;
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return [part.value];
    case "AnsiCQuoted":
      // Escapes past ASCII give bytes, which may spell another character than they seem to.
      return [
        /\P{ASCII}/u.test(part.value) && text.includes("\\") ? { kind: "one", text } : part.value,
      ];
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.length > 0 ? piecesOf(part.parts, true, context) : [""];
    case "Glob":
      if (readParts(part.parts, context)) return [{ kind: quoted ? "one" : "many", text }];
      return [quoted ? part.value : { kind: "glob", text: part.value }];
    case "SimpleExpansion":
      return [variable(text.slice(1), text, quoted, context)];
    case "ParameterExpansion":
      readParameter(part, context);
      return [variable(text.slice(2, -1), text, quoted, context)];
    case "CommandExpansion": {
      const body = quotedHereDoc(part.script);
      if (body !== undefined && (quoted || isOneWord(body))) return [body];
      if (body === undefined) context.script(part.script);
      return [{ kind: quoted ? "one" : "many", text }];
    }
    case "ProcessSubstitution":
      context.script(part.script);
      return ["/dev/fd/63"];
    case "ArithmeticExpansion":
      readArithmetic(part.expression, text, context);
      return [{ kind: "one", text }];
    case "BraceExpansion":
    case "ExtendedGlob":
      readParts(part.parts, context);
      return [{ kind: "many", text }];
  }
}

/** Judges what runs inside the parts, and tells whether any is only known at run time. */
function readParts(parts: readonly Bash.WordPart[] | undefined, context: WordContext): boolean {
  return piecesOf(parts ?? [], true, context).some((piece) => typeof piece !== "string");
}

function variable(name: string, text: string, quoted: boolean, { bound }: WordContext): Piece {
  const value = bound.get(name);
  if (value !== undefined && (quoted || isOneWord(value))) return value;
  const single = /^[?#$]$/.test(name) || (quoted && !name.includes("@"));
  return { kind: single ? "one" : "many", text };
}

function readParameter(part: Bash.ParameterExpansionPart, context: WordContext): void {
  const { operation, index, prefix, text } = part;
  const inner = Object.values(operation ?? {}).filter(
    (value): value is Bash.Word => typeof value === "object",
  );
  for (const word of [index, ...inner]) readParts(word?.parts, context);
  const evaluates =
    prefix === "!" ||
    !/^(\w+|[@*#?$!-])$/.test(part.parameter) ||
    (index !== undefined && !/^(\d+|[@*])$/.test(index.text)) ||
    (operation?.type === "Slice" && !inner.every((word) => /^ ?-?\d*$/.test(word.text))) ||
    (operation?.type === "Default" && operation.operator.endsWith("=")) ||
    operation?.type === "Transform" ||
    operation?.type === "Unknown" ||
    // Within double quotes, bash expands what stands between single ones here.
    inner.some((word) => word.text.includes("'") && /[$`]/.test(word.text));
  if (evaluates) context.unreadable(`The expansion ${text}`, WRITE_IT_OUT);
}

/** The text of `$(cat <<'EOF' … EOF)`, the usual way to pass several lines. */
function quotedHereDoc(script: Bash.ParsedScript | undefined): string | undefined {
  const [statement, ...more] = script?.commands ?? [];
  const cat = statement?.command;
  if (script?.errors?.length || more.length > 0 || cat?.type !== "Command") return undefined;
  const [doc, ...rest] = cat.suffix;
  if (cat.name?.text !== "cat" || cat.prefix.length > 0 || rest.length > 0) return undefined;
  if (doc?.type !== "HereDoc" || doc.descriptor || !doc.closing) return undefined;
  if (!doc.delimiter?.quoted && /[$`\\]/.test(doc.body.text)) return undefined;
  const body = doc.operator === "<<-" ? doc.body.text.replace(/^\t+/gm, "") : doc.body.text;
  let end = body.length;
  while (body[end - 1] === "\n") end--;
  return body.slice(0, end);
}

function braceChoices(text: string): string[] | undefined {
  if (/^\{[\w./+@=:,-]*\}$/.test(text) && text.includes(",")) return text.slice(1, -1).split(",");
  const [first = 0, last = -1] = /^\{([1-9]\d?|0)\.\.([1-9]\d?)\}$/.exec(text)?.slice(1) ?? [];
  const length = Number(last) - Number(first) + 1;
  return length > 0 ? Array.from({ length }, (_, step) => `${Number(first) + step}`) : undefined;
}

function withHome(pieces: Piece[], written: string): Piece[] {
  const first = pieces[0];
  if (!written.startsWith("~") || typeof first !== "string") return pieces;
  const ours = /^~(\/|$)/.test(written);
  return pieces.with(0, ours ? homedir() + first.slice(1) : { kind: "one", text: first });
}

function assemble(pieces: readonly Piece[], written: string): Word {
  if (pieces.every((piece) => typeof piece === "string")) return literal(pieces.join(""));
  const shape = [""];
  const kinds = new Set<string>();
  let text = "";
  for (const piece of pieces) {
    text += typeof piece === "string" ? piece : piece.text;
    if (typeof piece === "string") shape[shape.length - 1] += piece;
    else {
      shape.push("");
      kinds.add(piece.kind);
    }
  }
  if (kinds.has("many") || kinds.size > 1) return unknown(written);
  return kinds.has("glob") ? { kind: "glob", text, shape } : { kind: "one", text: written, shape };
}

function isOneWord(value: string): boolean {
  return /^[^\s*?[\\]+$/.test(value);
}
