/** Walks a command line as bash would, and lists all that it could run and open. */
import type * as Bash from "unbash";
import { parse } from "unbash";
import { expandGlob } from "../paths/disk.js";
import { listedBy } from "./find.js";
import { type Cwds, type Found, type Line, unknown, type Word } from "./line.js";
import {
  type After,
  deeper,
  LineFault,
  MAX_NESTING,
  type Place,
  stay,
  union,
  unreadable,
} from "./place.js";
import { readRedirect } from "./redirects.js";
import { readCommand, setVariable } from "./simple-command.js";
import { readArithmetic, readText, readWords } from "./words.js";

const MAX_COMMAND_CHARS = 256 * 1024;
const MAX_STEPS = 5000;
const MAX_LOOP_VALUES = 200;

export function analyse(text: string, cwd: string): Line {
  const line: Line = { text, spans: [], commands: [], redirects: [], unreadable: [] };
  let steps = 0;
  const script = (source: string | Bash.ParsedScript | undefined, place: Place): After => {
    const parsed = typeof source === "string" ? parse(source) : source;
    const error = parsed?.errors?.[0];
    if (!parsed || error)
      throw new LineFault(`it does not parse (${error?.message ?? "too deep"})`);
    const own = typeof source === "string" ? source : (parsed.source ?? place.source);
    return list(parsed.commands, own === place.source ? place : { ...place, source: own });
  };
  const step = () => {
    if (++steps > MAX_STEPS) throw new LineFault(`it has more than ${MAX_STEPS} parts`);
  };
  try {
    if (text.includes("\0")) throw new LineFault("it holds a NUL character");
    if (text.length > MAX_COMMAND_CHARS) {
      throw new LineFault(`it is longer than ${MAX_COMMAND_CHARS} characters`);
    }
    const start = { source: text, cwds: [cwd], bound: new Map(), depth: 0, decisive: true };
    script(text, { line, script, step, ...start });
  } catch (error) {
    if (error instanceof LineFault) line.fault = error.message;
    else if (error instanceof RangeError) line.fault = `it nests deeper than ${MAX_NESTING} levels`;
    else throw error;
  }
  return line;
}

function list(statements: readonly Bash.Statement[], outer: Place): After {
  let after = stay(outer.cwds);
  const depth = deeper(outer);
  for (const statement of statements) {
    const { command, background } = statement;
    const decisive = outer.decisive && !background && statement === statements.at(-1);
    const next = visit(command, { ...outer, cwds: after.any, depth, decisive });
    after = background ? stay(after.any) : next;
  }
  return after;
}

function visit(node: Bash.PipelineNode | Bash.AndOr | Bash.CompoundList, place: Place): After {
  place.step();
  if (node.type === "Command") return readCommand(node, place);
  if (node.type === "AndOr") return andOr(node, place);
  if (node.type === "Pipeline") return pipeline(node, place);
  const aside = { ...place, decisive: false };
  switch (node.type) {
    case "CompoundList":
      return list(node.commands, place);
    case "BraceGroup":
      return list(node.body.commands, place);
    case "Subshell":
      list(node.body.commands, place);
      return stay(place.cwds);
    case "Redirected": {
      for (const redirect of node.redirects) readRedirect(redirect, place);
      const after = visit(node.command, place);
      return { ok: after.ok, any: union(after.any, place.cwds) };
    }
    case "If": {
      const branches = [node, ...node.elif].flatMap((each) => [each.clause, each.then]);
      return anyOf(node.else ? [...branches, node.else] : branches, aside);
    }
    case "Case": {
      const words = [node.word, ...node.items.flatMap((item) => item.pattern)];
      for (const word of words) readText(word, place);
      const bodies = node.items.map((item) => item.body);
      return anyOf(bodies, aside);
    }
    case "While":
      return loop([node.clause, node.body], aside);
    case "For":
    case "Select":
      return forEach(node, aside);
    case "TestCommand":
      readTest(node.expression, place);
      return stay(place.cwds);
    case "ArithmeticCommand":
      readArithmetic(node.expression, node.body, place);
      return stay(place.cwds);
    case "ArithmeticFor":
      for (const each of [node.initialize, node.test, node.update]) {
        readArithmetic(each, "for ((…))", place);
      }
      return loop([node.body], aside);
    case "Function":
    case "Coproc":
      unreadable(place, `A ${node.type.toLowerCase()}`, "Write the commands out.");
      return stay(union(place.cwds, visit(node.body, aside).any));
  }
}

function andOr({ commands, operators }: Bash.AndOr, place: Place): After {
  let after = stay(place.cwds);
  for (const [index, command] of commands.entries()) {
    const decisive = place.decisive && !operators.includes("||", Math.max(0, index - 1));
    const orElse = operators[index - 1] === "||";
    const next = visit(command, { ...place, cwds: orElse ? after.any : after.ok, decisive });
    after = {
      ok: orElse ? union(after.ok, next.ok) : next.ok,
      any: index === 0 ? next.any : union(after.any, next.any),
    };
  }
  return after;
}

function pipeline({ commands, operators, prefixes }: Bash.Pipeline, place: Place): After {
  const negated = prefixes.some(({ type }) => type === "Negation");
  let after = stay(place.cwds);
  let listed: Found | undefined;
  const { line } = place;
  for (const command of commands) {
    const decisive = place.decisive && !negated && command === commands.at(-1);
    const before = line.commands.length;
    const simple = command.type === "Command";
    const input = simple ? listed : undefined;
    after = visit(command, { ...place, decisive, input });
    const only = simple && line.commands.length === before + 1 && line.commands[before];
    listed = only ? listedBy(only.words, input) : undefined;
    // An error message in the pipe would pass for names, and may repeat any argument.
    if (listed && simple && (operators.includes("|&") || !command.redirects.every(dropsErrors))) {
      listed = undefined;
    }
  }
  return commands.length > 1 ? stay(place.cwds) : negated ? stay(after.any) : after;
}

function dropsErrors(node: Bash.Redirection): boolean {
  const isStderr = node.descriptor?.type === "FileDescriptor" && node.descriptor.value === 2;
  return isStderr && node.type === "Redirect" && node.target?.text === "/dev/null";
}

/** Walks branches of which any may run, in this order. */
function anyOf(bodies: readonly Bash.CompoundList[], place: Place): After {
  let { cwds } = place;
  for (const body of bodies) {
    const before = place.line.commands.length;
    cwds = union(cwds, list(body.commands, { ...place, cwds }).any);
    for (const command of place.line.commands.slice(before)) {
      if (/^(break|continue)$/.test(command.words[0]?.text ?? "")) cwds = union(cwds, command.cwds);
    }
  }
  return stay(cwds);
}

/** A loop that changes folder may start its next round anywhere. */
function loop(bodies: readonly Bash.CompoundList[], place: Place): After {
  const after = anyOf(bodies, place);
  const moved = after.any.some((cwd) => !place.cwds.includes(cwd));
  return moved ? anyOf(bodies, { ...place, cwds: union(after.any, [undefined]) }) : after;
}

/** Where the values can be listed, the body is judged once for each. */
function forEach(node: Bash.For | Bash.Select, place: Place): After {
  const name = node.name.value;
  setVariable(name, place);
  const words = node.wordlist?.flatMap((word) => readWords(word, place));
  const values = node.type === "For" ? valuesOf(words ?? [unknown("$@")], place.cwds) : undefined;
  // Bash itself changes `$_` after every command.
  if (!values?.length || name === "_") return loop([node.body], place);
  let after = stay(place.cwds);
  for (const value of values) {
    const bound = new Map(place.bound).set(name, value);
    after = anyOf([node.body], { ...place, cwds: after.any, bound });
  }
  return after;
}

function valuesOf(words: readonly Word[], [cwd, ...others]: Cwds): string[] | undefined {
  const values: string[] = [];
  for (const word of words) {
    const listable = word.kind === "glob" && cwd !== undefined && others.length === 0;
    const matches = word.kind === "literal" ? [word.text] : listable && expandGlob(word.shape, cwd);
    // With no match yet, the files may be made earlier in the same line.
    if (!matches || matches.length === 0) return undefined;
    values.push(...matches);
  }
  return values.length <= MAX_LOOP_VALUES ? values : undefined;
}

function readTest(node: Bash.TestExpression, place: Place): void {
  if (node.type === "TestLogical") for (const each of node.operands) readTest(each, place);
  else if (node.type === "TestNot") readTest(node.operand, place);
  else if (node.type === "TestGroup") readTest(node.expression, place);
  else {
    const operands = node.type === "TestUnary" ? [node.operand] : [node.left, node.right];
    const words = operands.map((word) => readText(word, place));
    const evaluates = /^-(v|R|eq|ne|lt|le|gt|ge)$/.test(node.operator);
    if (evaluates && !words.every(({ text }) => /^"?(-?\d+|\$[?#])"?$/.test(text))) {
      unreadable(place, `[[ … ${node.operator} … ]]`, 'Use [ "$a" -eq 1 ] or [ -n "$a" ].');
    }
  }
}
