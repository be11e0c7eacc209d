/** Turns a word of the syntax tree into the words that a program would get. */
import { homedir } from "node:os";
import type * as Bash from "unbash";
import { literal, unknown, type Word } from "./line.js";
import { type Place, unreadable } from "./place.js";

/** A part of a word: literal text, or the kind of thing that stands for other text. */
type Piece = string | { kind: "glob" | "one" | "many"; text: string };
type Arithmetic = Bash.ArithmeticExpression;

const MAX_BRACE_WORDS = 256;

export function readWords(word: Bash.Word, place: Place): Word[] {
  const { parts, text, value } = word;
  if (!parts) return [text[0] === "~" ? assemble(withHome([value], text), text) : literal(value)];
  if (!parts.some(({ type }) => type === "BraceExpansion")) {
    return [assemble(withHome(piecesOf(parts, false, place), text), text)];
  }
  let variants: Piece[][] = [[]];
  for (const part of parts) {
    const choices = part.type === "BraceExpansion" ? braceChoices(part.text) : undefined;
    if (choices && variants.length * choices.length <= MAX_BRACE_WORDS) {
      variants = variants.flatMap((start) => choices.map((choice) => [...start, choice]));
    } else {
      const pieces = readPart(part, false, place);
      for (const variant of variants) variant.push(...pieces);
    }
  }
  const words = variants.map((pieces) => assemble(withHome(pieces, text), text));
  // Bash drops an empty word that braces gave, unless it was quoted.
  const keepsEmpty = variants.length === 1 || /['"]/.test(text);
  return keepsEmpty ? words : words.filter((each) => each.text !== "");
}

/** For text that bash neither splits nor globs: an assigned value, a here-document. */
export function readText(word: Bash.Word | Bash.HereDocBody, place: Place): Word {
  const plain = word.type === "HereDocBody" ? word.text : word.value;
  return assemble(word.parts ? piecesOf(word.parts, true, place) : [plain], word.text);
}

/** Bash evaluates the value of a variable in arithmetic, so that `a[$(cmd)]` in it runs. */
export function readArithmetic(node: Arithmetic | undefined, text: string, place: Place): void {
  if (!/^[\d\s()+*/%<>=!&|^~?:,-]*$/.test(text.replace(/^\$\[(.*)\]$|^\$(?=\()/s, "$1"))) {
    unreadable(place, `Arithmetic on variables (${text})`, "Use plain numbers.");
  }
  const visit = (each: Arithmetic): void => {
    if (each.type === "ArithmeticCommandExpansion") substitution(each.script, place);
    else if (each.type === "ArithmeticWord") readParts(each.parts, place);
    else if (each.type === "ArithmeticGroup") visit(each.expression);
    else if (each.type === "ArithmeticUnary") visit(each.operand);
    else if (each.type === "ArithmeticBinary") [each.left, each.right].forEach(visit);
    else [each.test, each.consequent, each.alternate].forEach(visit);
  };
  if (node) visit(node);
}

/** Lists the commands of `$(…)` or `<(…)`, whose failure does not fail the line. */
function substitution(script: Bash.ParsedScript | undefined, place: Place): void {
  place.script(script, { ...place, decisive: false, input: undefined });
}

function piecesOf(parts: readonly Bash.WordPart[], quoted: boolean, place: Place): Piece[] {
  const pieces: Piece[] = [];
  for (const part of parts) for (const piece of readPart(part, quoted, place)) pieces.push(piece);
  return pieces;
}

function readPart(part: Bash.WordPart, quoted: boolean, place: Place): Piece[] {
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
      return part.parts.length > 0 ? piecesOf(part.parts, true, place) : [""];
    case "Glob":
      if (readParts(part.parts, place)) return [{ kind: quoted ? "one" : "many", text }];
      return [quoted ? part.value : { kind: "glob", text: part.value }];
    case "SimpleExpansion":
      return [variable(text.slice(1), text, quoted, place)];
    case "ParameterExpansion":
      readParameter(part, place);
      return [variable(text.slice(2, -1), text, quoted, place)];
    case "CommandExpansion": {
      const body = quotedHereDoc(part.script);
      if (body !== undefined && (quoted || isOneWord(body))) return [body];
      if (body === undefined) substitution(part.script, place);
      return [{ kind: quoted ? "one" : "many", text }];
    }
    case "ProcessSubstitution":
      substitution(part.script, place);
      return ["/dev/fd/63"];
    case "ArithmeticExpansion":
      readArithmetic(part.expression, text, place);
      return [{ kind: "one", text }];
    case "BraceExpansion":
    case "ExtendedGlob":
      readParts(part.parts, place);
      return [{ kind: "many", text }];
  }
}

/** Judges what runs inside the parts, and tells whether any is only known at run time. */
function readParts(parts: readonly Bash.WordPart[] | undefined, place: Place): boolean {
  return piecesOf(parts ?? [], true, place).some((piece) => typeof piece !== "string");
}

function variable(name: string, text: string, quoted: boolean, { bound }: Place): Piece {
  const value = bound.get(name);
  if (value !== undefined && (quoted || isOneWord(value))) return value;
  const single = /^[?#$]$/.test(name) || (quoted && !name.includes("@"));
  return { kind: single ? "one" : "many", text };
}

function readParameter(part: Bash.ParameterExpansionPart, place: Place): void {
  const { operation, index, prefix, text } = part;
  const inner = Object.values(operation ?? {}).filter(
    (value): value is Bash.Word => typeof value === "object",
  );
  for (const word of [index, ...inner]) readParts(word?.parts, place);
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
  if (evaluates) unreadable(place, `The expansion ${text}`, "Write the value out.");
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
