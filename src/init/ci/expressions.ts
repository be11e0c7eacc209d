/** GitHub's `${{ }}` expressions, as far as their values are known before a run. */
import { data, Evaluator, type Expr, Lexer, Parser } from "@actions/expressions";
import { Grouping, Logical } from "@actions/expressions/ast";
import { parse as parseYaml } from "yaml";
import { isJsonObject } from "../../protocol/messages.js";
import { orUndefined } from "../../util/or-undefined.js";
import { mapStrings } from "../../util/text.js";

export type Contexts = Record<string, object | undefined>;

const CONTEXTS = "github env job matrix inputs runner secrets vars steps needs strategy".split(" ");

/** Paths become the shell's variables. The checkout's parent is not writable in the sandbox. */
const ON_LINUX = {
  github: { workspace: "$GITHUB_WORKSPACE", run_id: 1, run_number: 1, run_attempt: 1 },
  runner: { os: "Linux", arch: "X64", workspace: "$GITHUB_WORKSPACE", temp: "$RUNNER_TEMP" },
};

const STATUS = { success: true, always: true, failure: false, cancelled: false };
type Body = (text?: data.ExpressionData) => data.ExpressionData;
const define = (name: string, args: number, call: Body) =>
  [name, { name, minArgs: args, maxArgs: args, call }] as const;
const FUNCTIONS = new Map([
  ...Object.entries(STATUS).map(([name, value]) => define(name, 0, () => asData(value))),
  // GitHub's own reader also takes single quotes.
  define("fromjson", 1, (text) => asData(parseYaml(`${text?.coerceString()}`))),
]);

/** No cache is taken over. */
const CACHE_HIT = /\bsteps\.[\w-]+\.outputs\.cache-hit\b/g;

/** A key that it lacks is unknown, where GitHub would take it for null. */
class PartlyKnown extends data.Dictionary {
  override get(key: string): data.ExpressionData {
    const value = super.get(key);
    if (!value) throw new Error(`${key} is not known`);
    const isPartial = value instanceof data.Dictionary && /^(github|env|runner|job)$/.test(key);
    return isPartial ? new PartlyKnown(...value.pairs()) : value;
  }
}

function parse(expression: string): Expr {
  const functions = [...FUNCTIONS.values(), { name: "hashFiles", minArgs: 1, maxArgs: 99 }];
  return new Parser(new Lexer(expression).lex().tokens, CONTEXTS, functions).parse();
}

function asData(value: unknown): data.ExpressionData {
  return JSON.parse(JSON.stringify(value), data.reviver);
}

function evaluate(expression: Expr, contexts: Contexts): unknown {
  const all = asData({ ...ON_LINUX, ...contexts }) as data.Dictionary;
  const value = new Evaluator(expression, new PartlyKnown(...all.pairs()), FUNCTIONS).evaluate();
  return JSON.parse(JSON.stringify(value, data.replacer));
}

/** Fills in the expressions of every string. One that is not known stays as written. */
export function fill<T>(value: T, contexts: Contexts): T {
  const known = (written: string, expression: string) =>
    orUndefined(() => String(evaluate(parse(expression), contexts) ?? "")) ?? written;
  return mapStrings(value, (text) => text.replace(/\$\{\{(.*?)\}\}/gs, known));
}

/** In a matrix, an expression may stand for a list, or for the whole mapping. */
export function fillMatrix(matrix: unknown, contexts: Contexts): unknown {
  if (isJsonObject(matrix)) {
    const axes = Object.entries(matrix).map(([key, axis]) => [key, fillMatrix(axis, contexts)]);
    return Object.fromEntries(axes);
  }
  const [, expression] =
    /^\$\{\{(.*)\}\}\s*$/s.exec(typeof matrix === "string" ? matrix : "") ?? [];
  const value = expression && orUndefined(() => evaluate(parse(expression), contexts));
  return value || fill(matrix, contexts);
}

/** False only where an `if` is surely false, in a green run for a branch. */
export function mayHold(condition: unknown, contexts: Contexts, on: string, branch = "x"): boolean {
  const ref = `refs/heads/${branch}`;
  const github = { event_name: on, event: {}, actor: "", ref, ref_type: "branch" };
  const holds = (node: Expr): boolean => {
    if (node instanceof Grouping) return holds(node.group);
    if (!(node instanceof Logical))
      return orUndefined(() => Boolean(evaluate(node, { ...contexts, github }))) ?? true;
    return node.operator.lexeme === "&&" ? node.args.every(holds) : node.args.some(holds);
  };
  const text = String(condition ?? true)
    .replace(/\$\{\{|\}\}/g, " ")
    .replace(CACHE_HIT, "''");
  return orUndefined(() => holds(parse(text))) ?? true;
}

export function isUnknown(value: unknown): boolean {
  return JSON.stringify(value ?? "").includes("${{");
}

export function needsSecret(value: unknown): boolean {
  return /\$\{\{[^}]*\b(secrets\b|github\.token)/i.test(JSON.stringify(value ?? ""));
}
