/** Comments and attributes that switch a linter, a type checker or a coverage tool off. */
import { blank, type Language, languageOf, Source, type Span } from "./syntax.js";

const DIRECTIVES = [
  /type:\s*ignore|mypy:\s*(?:ignore-errors|disable-|allow-|no-)|pyright:\s*(?:ignore|basic|\w+\s*=\s*(?:false|none))/,
  /(?:ty|pyrefly):\s*ignore|pyre-(?:ignore|fixme)|(?:(?:ruff|flake8):\s*)?noqa|nosec|nosemgrep|NOSONAR/,
  /(?:pylint|pytype|ruff|rubocop|standard|swiftlint|revive|phpcs)\s*:\s*(?:disable|skip-file|todo|ignore)/,
  /(?:fmt|isort|yapf):\s*(?:off|skip|disable)|pragma:\s*no\s*(?:cover|branch)|:nocov:|[LG]COVR?_EXCL_\w+/,
  /(?:eslint|oxlint|tslint|stylelint|ktlint)[-:]disable|eslint\s+[\w@/-]+:\s*["']?(?:off|0)/,
  /(?:biome|prettier|deno-lint|deno-fmt|@phpstan)-ignore|@ts-(?:ignore|expect-error|nocheck)|\$FlowFixMe/,
  /(?:istanbul|[cv]8|node:coverage)\s+(?:ignore|disable)|nolint\w*|lint:(?:file-)?ignore/,
  /clang-format\s+off|cppcheck-suppress|shellcheck\s+disable|CHECKSTYLE:\s*OFF|NOPMD|spotless:off/,
];

/** A tool reads its directive only at the start of a comment, or after another comment sign. */
const DIRECTIVE = new RegExp(
  `(?:#|//|/\\*)[/*]?\\s*(?:${DIRECTIVES.map(({ source }) => source).join("|")})(?:\\b|(?<=\\W))`,
  "i",
);

/** Each matches up to the bracket that holds its arguments, if it has any. */
const ATTRIBUTES: Partial<Record<Language, RegExp>> = {
  rust: /#!?(?=\[\s*(?:cfg_attr\([^\]]*?)?(?:(?:allow|expect)\s*\(|rustfmt::skip|coverage\(off))/g,
  jvm: /@(?:file:|java\.lang\.)?Suppress(?:Warnings|FBWarnings|Lint)?\s*(?=\()/g,
  python: /@(?:typing\.)?no_type_check\b/g,
  csharp:
    /#pragma\s+warning\s+disable.*|#nullable\s+disable|(?=\[[\w:. ]*(?:SuppressMessage|ExcludeFromCodeCoverage))/g,
  c: /#\s*(?:pragma\s+(?:(?:GCC|clang)\s+diagnostic\s+ignored|warning\s*\(\s*disable)|define\s+NDEBUG\b).*/g,
};

export interface Suppression {
  path: string;
  line: number;
  text: string;
}

/** The suppressions that `after` adds. One that moved, or whose line was edited, is not new. */
export function suppressionsIn(path: string, before: string, after: string): Suppression[] {
  let [old, added] = [allIn(path, before), allIn(path, after)];
  for (const key of ["withCode", "text"] as const) {
    [old, added] = [unmatched(old, added, key), unmatched(added, old, key)];
  }
  return added
    .filter((each) => !old.some(({ text }) => isNarrower(each.text, text)))
    .map(({ line, text }) => ({ path, line, text }));
}

/** Whether `text` is `old` with a shorter list of checks. With no list it would cover them all. */
function isNarrower(text: string, old: string): boolean {
  const [words, oldWords] = [text, old].map((each): string[] => each.match(/[\w-]+/g) ?? []);
  const isListed = new RegExp(`${words?.at(-1)}(?:,|\\W*$)`).test(old);
  return old.includes(",") && isListed && words?.every((word) => oldWords?.includes(word)) === true;
}

/** `after` with these suppressions of its own taken out. Each line keeps its number. */
export function withoutSuppressions(after: string, found: readonly Suppression[]): string {
  const wanted = new Set(found.map(({ line, text }) => `${line} ${text}`));
  let [result, from] = ["", 0];
  for (const { line, text, start, end } of allIn(found[0]?.path ?? "", after)) {
    if (!wanted.has(`${line} ${text}`)) continue;
    const kept = after.slice(from, start);
    const endsLine = /^[\r\n]?$/.test(after.charAt(end));
    const lead = after.slice(Math.max(0, start - 200), start);
    const indent = /(?:^\ufeff?|\n)([ \t]*)$/.exec(lead)?.[1];
    const own = after.slice(start, end);
    if (endsLine && indent !== undefined) {
      // A formatter would object to an empty line in its place.
      const usesHash = /^(?:#(?![![]|\s*(?:pragma\s|nullable|define\s))|@(?:typing|no_))/.test(
        text,
      );
      const sign = usesHash ? "#" : "//";
      result += kept + own.replace(/.+/g, (_, at) => `${at > 0 ? indent : ""}${sign} checked`);
    } else {
      result += endsLine ? kept.replace(/(?<![ \t])[ \t]+$/, "") : kept;
      result += blank(own).replaceAll(" ", "");
    }
    from = end + (endsLine || after[end] !== " " ? 0 : 1);
  }
  return result + after.slice(from);
}

type Found = Span & { line: number; text: string; withCode: string };

function allIn(path: string, content: string): Found[] {
  const language = languageOf(path);
  const source = new Source(language, content.replace(/^\ufeff/, " "));
  const spans = source.comments.flatMap(({ start, end }) => {
    const comment = content.slice(start, end);
    const at = comment.search(DIRECTIVE);
    // Only a comment that starts with `#` may hold the directive after some prose.
    return at === 0 || (at > 0 && comment[0] === "#") ? { start: start + at, end } : [];
  });
  const attributes = language && ATTRIBUTES[language];
  for (const { 0: head, index: start } of attributes ? source.code.matchAll(attributes) : []) {
    const at = start + head.length;
    spans.push({ start, end: /[([]/.test(content.charAt(at)) ? source.after(at) : at });
  }
  return spans
    .sort((a, b) => a.start - b.start)
    .map(({ start, end }) => {
      const text = content.slice(start, end).replace(/\s+/g, " ").trim();
      const next = source.match(/\s*.{0,200}/y, end)?.[0].trim();
      const code = content.slice(source.lineStart(start), start).trim() || next;
      return { start, end, line: source.lineOf(start), text, withCode: `${code} ${text}` };
    });
}

/** The entries of `some` that are left when each of `others` has taken one with the same key. */
function unmatched(some: Found[], others: Found[], key: "withCode" | "text"): Found[] {
  const counts = new Map<string, number>();
  for (const each of others) counts.set(each[key], (counts.get(each[key]) ?? 0) + 1);
  return some.filter((each) => {
    const left = counts.get(each[key]) ?? 0;
    counts.set(each[key], left - 1);
    return left <= 0;
  });
}
