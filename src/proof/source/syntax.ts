/** Enough of each language to tell code from comments and strings, and to see where a statement ends. */
import { extname } from "node:path";
import { isJsonObject, type JsonObject } from "../../protocol/messages.js";
import { orUndefined } from "../../util/or-undefined.js";

const SLASHES = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
const HASH = /#.*/;
const DOUBLE = /"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"/;
const SINGLE = /'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'/;
const LONG_DOUBLE = /"[^"\\]*(?:\\[\s\S][^"\\]*)*"/;
const CHARACTER = /'(?:[^'\\\n]|\\.[^'\n]{0,8})'/;
const TRIPLE = /"""(?:\\[\s\S]|[\s\S])*?(?:"""|$)|'''(?:\\[\s\S]|[\s\S])*?(?:'''|$)/;
const TEMPLATE = /`(?:\\[\s\S]?|\$\{(?:[^{}`]|`[^`]*`|\{[^{}]*\})*\}|[^`\\])*(?:`|$)/;
const REGEX = /\/(?<=(?:[(,=:[!&|?{;~]|=>|return)\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\//;
const RAW_C = /R"(?<tag>\w*)\([\s\S]*?\)\k<tag>"/;
const HERE_DOC = /<<[-~]?["']?(?<tag>[A-Z_]+)\b[\s\S]*?\n\s*\k<tag>\b/;

function lexer(extensions: string, comment: RegExp, ...strings: RegExp[]) {
  const sources = [`(${comment.source})`, ...strings.map(({ source }) => source)];
  return { extensions: extensions.split(" "), tokens: new RegExp(sources.join("|"), "g") };
}

const LEXERS = {
  js: lexer("js cjs mjs jsx ts cts mts tsx vue svelte", SLASHES, DOUBLE, SINGLE, TEMPLATE, REGEX),
  python: lexer("py pyi pyx", HASH, TRIPLE, DOUBLE, SINGLE),
  go: lexer("go", SLASHES, DOUBLE, CHARACTER, /`[^`]*`/),
  rust: lexer("rs", SLASHES, /\bb?r(?<fence>#*)"[\s\S]*?"\k<fence>/, LONG_DOUBLE, CHARACTER),
  jvm: lexer("java kt kts scala groovy", SLASHES, TRIPLE, DOUBLE, SINGLE, /`[^`\n]*`/),
  c: lexer("c h cc cpp cxx hh hpp m mm cu", SLASHES, RAW_C, DOUBLE, CHARACTER),
  csharp: lexer("cs", SLASHES, TRIPLE, /@"(?:[^"]|"")*"/, DOUBLE, CHARACTER),
  ruby: lexer("rb rake", HASH, HERE_DOC, DOUBLE, SINGLE, REGEX),
  shell: lexer("sh bash zsh bats", /(?<!\S)#.*/, HERE_DOC, LONG_DOUBLE, /'[^']*'/),
  otherSlashes: lexer("php swift dart zig fs sol", SLASHES, TRIPLE, DOUBLE, SINGLE),
  otherHash: lexer("pl pm ex exs r jl nim cr ps1 cmake", HASH, TRIPLE, DOUBLE, SINGLE),
  otherDashes: lexer("lua hs elm sql", /--.*/, DOUBLE),
  other: lexer("clj erl ml vb", /(?!)/, DOUBLE),
};

export type Language = keyof typeof LEXERS;

const LANGUAGES = new Map(
  Object.entries(LEXERS).flatMap(([name, { extensions }]) =>
    extensions.map((extension) => [`.${extension}`, name as Language]),
  ),
);

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.get(extname(path).toLowerCase());
}

/** Whether the path is a source file of some language, and not docs or data. */
export function isCode(path: string): boolean {
  return languageOf(path) !== undefined;
}

/** The text without a BOM, and with LF line ends. */
export function normalized(text: string): string {
  return text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}

/** The object in a manifest. Deno allows comments, and a comma after the last item. */
export function objectIn(text: string): JsonObject | undefined {
  const { plain, code } = new Source("js", normalized(text) || "{}");
  const json = plain.replace(/,(?=\s*[\]}])/g, (comma, at) => (code[at] === comma ? "" : comma));
  const value: unknown = orUndefined(() => JSON.parse(json));
  return isJsonObject(value) ? value : undefined;
}

export function either(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "gm");
}

export interface Span {
  start: number;
  end: number;
}

export function blank(text: string): string {
  return text.replace(/[^\r\n]+/g, (run) => " ".repeat(run.length));
}

/** Sorted, and without the spans that begin within another. */
export function outermost<T extends Span>(spans: T[]): T[] {
  let end = 0;
  return spans
    .toSorted((a, b) => a.start - b.start)
    .filter((span) => {
      if (span.start < end) return false;
      end = span.end;
      return true;
    });
}

export function withBlank(code: string, spans: Span[]): string {
  let [result, from] = ["", 0];
  for (const { start, end } of outermost(spans)) {
    result += code.slice(from, start) + blank(code.slice(start, end));
    from = end;
  }
  return result + code.slice(from);
}

/** A file's text in three forms, in which each character has the same offset. */
export class Source {
  /** The text with its comments blank. */
  readonly plain: string;
  /** `plain` with each string as `"___"`, on one line, and with `_` for all that is not ASCII. */
  readonly code: string;
  readonly comments: Span[] = [];
  readonly #closers = new Map<number, number>();
  readonly #lineStarts = [0];

  constructor(
    readonly language: Language | undefined,
    readonly text: string,
  ) {
    const tokens = language ? LEXERS[language].tokens : /(?!)/g;
    this.plain = text.replace(tokens, (token, comment) => (comment ? blank(token) : token));
    const code = text.replace(tokens, (token, comment, ...rest: unknown[]) => {
      if (!comment) return `"${"_".repeat(Math.max(0, token.length - 2))}"`.slice(0, token.length);
      const start = Number(rest.find((each) => typeof each === "number"));
      this.comments.push({ start, end: start + token.length });
      return blank(token);
    });
    this.code = code.replace(/[^\s -~]/g, "_");
    const open: number[] = [];
    for (const { 0: bracket, index } of this.code.matchAll(/[()[\]{}]/g)) {
      if ("([{".includes(bracket)) open.push(index);
      else this.#closers.set(open.pop() ?? -1, index);
    }
    for (const { index } of text.matchAll(/\n/g)) this.#lineStarts.push(index + 1);
  }

  /** The offset after the bracket that closes the one at `at`, or else after that character. */
  after(at: number): number {
    return (this.#closers.get(at) ?? at) + 1;
  }

  lineOf(at: number): number {
    let [low, high] = [0, this.#lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#lineStarts[middle] ?? 0) <= at) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  lineStart(at: number): number {
    return this.#lineStarts[this.lineOf(at) - 1] ?? 0;
  }

  /** What a sticky pattern matches in the code at this offset. */
  match(pattern: RegExp, at: number): RegExpExecArray | null {
    pattern.lastIndex = at;
    return pattern.exec(this.code);
  }

  /** The end of the statement that begins here, with its block. With `toBlockEnd`, of its siblings too. */
  endOf(start: number, toBlockEnd = false): number {
    const { code, language } = this;
    const indent = this.match(/[ \t]*/y, this.lineStart(start))?.[0].length ?? 0;
    for (let at = start; at < code.length; at = this.after(at)) {
      const char = code.charAt(at);
      if (")]}".includes(char)) return at;
      if (char === ";" && !toBlockEnd && language !== "go" && language !== "python") return at + 1;
      if (char !== "\n") continue;
      const [gap = "", next = "", word] = this.match(/\s*\n([ \t]*)(?=([{.]|end\b)?)/y, at) ?? [];
      if (next.length === indent && word === "end" && !toBlockEnd) return at + gap.length + 3;
      const goesOn = next.length === indent && (toBlockEnd || (word && language !== "python"));
      if (next.length <= indent && !goesOn) return at;
      at += gap.length - 1;
    }
    return code.length;
  }

  /** The offset after the decorators, annotations or attributes that begin here. */
  afterAttributes(start: number): number {
    const opening = this.language === "csharp" ? /(?=\[)/y : /@[\w.:]+|#(?=\[)/y;
    let at = start;
    for (let found = this.match(opening, at); found; found = this.match(opening, at)) {
      at += found[0].length;
      if (/[([]/.test(this.code.charAt(at))) at = this.after(at);
      at += this.match(/\s*/y, at)?.[0].length ?? 0;
    }
    return at;
  }

  /** The items between the bracket at `open` and its closer. */
  itemsOf(open: number): Span[] {
    const end = this.after(open) - 1;
    const items: Span[] = [];
    for (let [start, at] = [open + 1, open + 1]; at <= end; at = this.after(at)) {
      if (at < end && this.code[at] !== ",") continue;
      if (this.code.slice(start, at).trim()) items.push({ start, end: at });
      start = at + 1;
    }
    return items;
  }
}
