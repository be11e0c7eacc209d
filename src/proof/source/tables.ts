/** The loops and parameters by which a test runs once for each row of a table of cases. */
import { either, type Source, type Span } from "./syntax.js";

/** Each ends where the cases begin. */
const LOOP = either(
  /\bfor(?:each)?\b[^\n;]{0,200}?(?:\b(?:of|in|range)| :) /,
  /\b(?:it|test|describe)(?:\.\w+)?\.(?:each|for)(?=[("])/,
  /@[\w.]*(?:parametrize|expand|(?:Value|Csv)Source)(?=\()/,
);
/** A call that takes the cases themselves as its arguments. */
const LIST_CALL = /(?:\bof|Of|asList|Values)$|^$/;
const ASSIGNMENT = /\b(\w+)(?:\[\]|: [^=\n]{1,80})? :?= /g;
const EACH = /(?:\b(\w+)|(?<=\]))\.(?:forEach|each(?:_\w+)?(?= do| \{))/g;

export interface Loop extends Span {
  rows: number;
  table: Span;
}

export function loopsIn(source: Source): Loop[] {
  const { code } = source;
  const values = new Map<string, number[]>();
  for (const { 0: head, 1: name = "", index } of code.matchAll(ASSIGNMENT)) {
    values.set(name, [...(values.get(name)?.slice(-200) ?? []), index + head.length]);
  }

  /** A row that repeats another checks nothing more. */
  const rowsAt = (open: number): number =>
    new Set(source.itemsOf(open).map((it) => source.plain.slice(it.start, it.end).trim())).size;

  /** The longest list that is written in this expression, or that a name in it was given. */
  const tableIn = ({ start, end }: Span, depth = 0): Omit<Loop, keyof Span> => {
    let best = { rows: 0, table: { start, end } };
    for (let at = start; at < end && depth < 4; ) {
      const word = source.match(/\w*/y, at)?.[0] ?? "";
      const open = at + word.length + (word === "struct" && code[at + word.length] === " " ? 1 : 0);
      const [bracket, next] = [code.charAt(open), source.after(open)];
      const isList = (bracket === "[" && !word) || (bracket === "(" && LIST_CALL.test(word));
      let found = best;
      if (word === "struct") found = best;
      else if (bracket === "{" || isList) found = { rows: rowsAt(open), table: { start, end } };
      else if (bracket === "(" && /^(?:entries|keys|values|enumerate|zip|sorted)$/.test(word))
        found = tableIn({ start: open + 1, end: next - 1 }, depth + 1);
      else if (bracket !== "(" && code[at - 1] !== "." && values.has(word)) {
        const given = values.get(word) ?? [];
        const value = given.findLast((each) => each < start) ?? given[0] ?? 0;
        found = tableIn({ start: value, end: source.endOf(value) }, depth + 1);
        found.table = { ...found.table, start: source.lineStart(found.table.start) };
      }
      if (found.rows > best.rows) best = found;
      at = next;
    }
    return best;
  };

  const loops = Array.from(code.matchAll(LOOP), ({ 0: head, index }) => {
    const at = index + head.length;
    const end = source.endOf(source.afterAttributes(index));
    if (head.startsWith("for")) {
      let stop = at;
      while (stop < end && !source.match(/\)|:?\n|: | \{(?<!struct \{)| do\b/y, stop))
        stop = source.after(stop);
      return { start: index, end, ...tableIn({ start: at, end: stop }) };
    }
    const template = source.match(/"_*"/y, at)?.[0];
    if (template) {
      const table = { start: at, end: at + template.length };
      const rows = source.text.slice(at, table.end).match(/^.*\$\{/gm)?.length ?? 0;
      return { start: index, end, rows, table };
    }
    const cases = source.itemsOf(at)[head.endsWith("parametrize") ? 1 : 0];
    return { start: index, end, ...tableIn(cases ?? { start: at, end: at }) };
  });
  const openers = new Map(
    Array.from(code.matchAll(/\[/g), ({ index }) => [source.after(index), index]),
  );
  for (const { 1: name = "", index } of code.matchAll(EACH)) {
    const start = name ? index : (openers.get(index) ?? index);
    const cases = tableIn({ start, end: index + name.length });
    loops.push({ start, end: source.endOf(start), ...cases });
  }
  return loops.filter(({ rows }) => rows > 0);
}
