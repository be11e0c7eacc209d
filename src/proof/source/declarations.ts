/** Where a file declares its tests and its helpers. */
import { either, type Language, outermost, type Source, type Span } from "./syntax.js";

export interface Declaration extends Span {
  name: string;
  /** The declaration stands in a comment or a docstring. */
  isExample?: boolean;
}

/** Each pattern gives a `name`, or ends before the arguments of which the first is the name. */
interface Patterns {
  test: RegExp;
  helper: RegExp;
  /** If given, a function is a test only with such an attribute, or such a name. */
  mark?: RegExp;
}

const METHOD =
  /(?=[\w"])(?<![\w.@]|new )(?<name>\w+|"_+")(?=\s*\([^;{}]{0,400}\)[\w\s,.:<>]{0,80}(?:\{|=[ >]))/g;
const RUST_FUNCTION = /\b(?:fn|macro_rules!)\s+(?<name>\w+)/g;
const RUST_ITEM = /\b(?:fn|struct|enum|trait|mod|type|macro_rules!) (\w+)/;
/** A run of `///` or `//!` lines, a doc comment in a block, or a `doc` attribute. */
const RUST_DOC = either(
  /(?:^[ \t]*\/\/[/!].*\n)+|^[ \t]*\/\*[*!][\s\S]*?\*\//,
  /#!?\[doc *= *r?(?<hashes>#*)"[\s\S]*?"\k<hashes>\]/,
);
/** Markdown's code: between fences, or indented after an empty line and ending as code does. */
export const CODE_BLOCK = either(
  /(?<fence>`{3,}|~{3,})(?<tags>[^`\n\\]*)(?=\n|\\n)[\s\S]*?(?:\k<fence>|(?![\s\S]))/,
  /(?<=^[ \t/!]*\n)(?=.*[;{()]$)(?:(?:[ \t]*\/\/[/!] )? {4,}[^\s/*].*\n)+/,
);
/** With any other word after its fence, a block is in another language. */
const RUSTDOC_TAGS =
  /^(?:[\s,]|rust\b.*|should_panic|no_run|compile_fail|ignore|test_harness|standalone_crate|edition\d+|E\d+)*$/;

const PATTERNS: Partial<Record<Language, Patterns>> = {
  js: {
    test: /(?<![\w$.]|function )(?:[xf]?it|x?test|specify|Deno\.test)(?:\.(?!describe|before|after|extend|use|step)\w+)*(?=\s*[("])/g,
    helper:
      /(?=[\w$])(?<![\w$])(?<=\bfunction\*? |^[ \t]*(?:async |static )*(?=[\w$]+\(.*\) \{$)|(?:\b(?:const|let|var) |exports\.)(?=[\w$]+ = (?:async )?(?:function|\([^()]*\)[^=\n]*=>|\w+ =>)))(?<name>[\w$]+)/gm,
  },
  python: { test: /\bdef (?<name>test\w*)/g, helper: /\bdef (?<name>\w+)/g },
  go: {
    test: /^func (?:\([^()]*\) )?(?<name>(?:Test(?!Main\b)|Example|Fuzz)\w*)/gm,
    helper: /^func (?:\([^()]*\) )?(?<name>\w+)/gm,
  },
  rust: {
    test: RUST_FUNCTION,
    helper: RUST_FUNCTION,
    mark: /#\[(?:\w+::)*(?:\w*test|test_case|quickcheck)\b/,
  },
  jvm: {
    test: METHOD,
    helper: METHOD,
    mark: /@[\w.]*(?:Test(?:Factory|Template)?|Property)\b|public void test/,
  },
  csharp: {
    test: METHOD,
    helper: METHOD,
    mark: /[[,]\s*\w*(?:Fact|Theory|Test|TestMethod|TestCase\w*)\b/,
  },
  c: {
    test: /\b(?:(?:TYPED_)?TEST(?:_[FP])?|\w*TEST_CASE\w*|SCENARIO)(?=\s*\()|\bvoid (?<name>test\w+)(?=\([^()]*\)\s*\{)/g,
    helper: METHOD,
  },
  ruby: {
    test: /\bdef (?<name>test_\w*[?!]?)|\b(?=[xfits])(?<=^[ \t]*)(?:[xf]?it|x?specify|test|scenario)(?=[ (]+["{]| do\b)/gm,
    helper: /\bdef (?:self\.)?(?<name>\w+)/g,
  },
};

const KEYWORD = /^(?:if|for|foreach|while|switch|catch|when|try|using|lock|function|synchronized)$/;

export function declarationsIn(source: Source): Record<"tests" | "helpers", Declaration[]> {
  const patterns = source.language && PATTERNS[source.language];
  if (!patterns) return { tests: [], helpers: [] };
  const starts = attributeStarts(source);
  const find = (pattern: RegExp): Declaration[] =>
    Array.from(source.code.matchAll(pattern)).flatMap(({ 0: head, index, groups }) => {
      const at = index + head.length;
      const name = groups?.name
        ? source.text.slice(at - groups.name.length, at).replaceAll("`", "")
        : titleAt(source, at);
      if (name === undefined || (groups?.name && KEYWORD.test(name))) return [];
      const line = source.lineStart(index);
      const lead = source.code.slice(line, index);
      const start = starts.get(source.lineOf(index)) ?? (/[;{(]/.test(lead) ? index : line);
      return { name, start, end: source.endOf(index) };
    });
  const isMarked = ({ start, end, name }: Declaration): boolean => {
    const head = source.text.slice(start, end).indexOf(name, source.afterAttributes(start) - start);
    return patterns.mark?.test(source.code.slice(start, start + head + name.length)) ?? true;
  };
  const tests = outermost(find(patterns.test).filter(isMarked));
  const isTest = new Set(tests);
  const helpers = outermost([...tests, ...find(patterns.helper)]).filter((it) => !isTest.has(it));
  return { tests, helpers };
}

/** The examples that run as tests, each named by the item that it documents. */
export function examplesIn({ language, text, code }: Source): Declaration[] {
  const nameIn = ({ 0: head, 1: name = "", index }: RegExpExecArray, offset = 0): string => {
    const end = offset + index + head.length;
    return text.slice(end - name.length, end);
  };
  const example = (name: string | undefined, start: number, length: number) => ({
    name: name ?? "module",
    start,
    end: start + length,
    isExample: true,
  });
  if (language === "rust") {
    return Array.from(text.matchAll(RUST_DOC)).flatMap(({ 0: doc, index: start }) => {
      if (code[start] === "_") return [];
      const isInner = /^\s*(?:\/[/*]|#)!/.test(doc);
      const item = isInner
        ? undefined
        : RUST_ITEM.exec(code.slice(start, start + doc.length + 10_000));
      return Array.from(doc.matchAll(CODE_BLOCK))
        .filter(({ groups }) => RUSTDOC_TAGS.test(groups?.tags ?? ""))
        .map(({ 0: block, index }) =>
          example(item ? nameIn(item, start) : undefined, start + index, block.length),
        );
    });
  }
  if (language !== "python") return [];
  let owner: string | undefined;
  return Array.from(code.matchAll(/\b(?:def|class) (\w+)|"_{7,}"/g)).flatMap((match) => {
    const { 0: token, 1: name, index } = match;
    if (name) owner = nameIn(match);
    const at = name ? -1 : text.slice(index, index + token.length).search(/>>> /);
    return at < 0 ? [] : example(owner, index + at, token.length - at - 3);
  });
}

/** What is compiled or run only for the tests: Rust's `#[cfg(test)]`, and Vitest's block in a source file. */
export function testOnlyItems(source: Source): Declaration[] {
  const { code } = source;
  const guards =
    /#\[cfg\(\s*(?:all\((?:[^()]|\([^()]*\))*?)?\btest\b|\bif \(import\.meta\.vitest\)/g;
  const starts = attributeStarts(source);
  return Array.from(code.matchAll(guards), ({ index }) => {
    const item = source.afterAttributes(index);
    const name = source.match(/(?:pub\(.*?\))?[^{;(\n]*/y, item)?.[0].trim() ?? "";
    return { name, start: starts.get(source.lineOf(item)) ?? index, end: source.endOf(item) };
  });
}

/** By the line of a declaration, where its attributes begin. */
function attributeStarts(source: Source): Map<number, number> {
  const starts = new Map<number, number>();
  let end = 0;
  for (const { 0: indent, index } of source.code.matchAll(/^[ \t]*(?=[@[]|#\[)/gm)) {
    if (index < end) continue;
    end = source.afterAttributes(index + indent.length);
    starts.set(source.lineOf(end), index);
  }
  return starts;
}

/** The title is in the last arguments, as in `test.each(rows)("title", …)`. */
function titleAt(source: Source, from: number): string | undefined {
  const { code, text, language } = source;
  let at = from + (source.match(/\s*(?:"_*"(?=\())?/y, from)?.[0].length ?? 0);
  while (code[at] === "(" && code[source.after(at)] === "(") at = source.after(at);
  const items = code[at] === "(" ? source.itemsOf(at) : [];
  if (language === "js" && items.length < 2 && !source.match(/\(\s*["{]/y, at)) return undefined;
  const literal = source.match(/(\(?\s*(?:\w+,\s*)?)("_*")/y, at);
  if (!literal) {
    const words = items.slice(0, language === "c" ? 2 : 1);
    return words.map(({ start, end }) => text.slice(start, end).trim().split("\n")[0]).join(".");
  }
  const [whole, lead = ""] = literal;
  return text.slice(at + lead.length + 1, at + whole.length - 1).replace(/\\(["'`\\])/g, "$1");
}
