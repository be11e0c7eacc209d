/** What a patch does to each test, as far as the text tells. */
import { groupBy } from "../../util/group-by.js";
import { escapeRegExp } from "../../util/text.js";
import { checksIn, type Unit } from "./checks.js";
import { type Counts, isLooser, NO_COUNTS, STRICTNESSES } from "./strictness.js";
import { isCode, languageOf, normalized, Source } from "./syntax.js";

export interface TestEdit {
  path: string;
  kind: "added" | "removed" | "renamed" | "rewritten";
  /** A helper has its own name. What is no single test has the file's path. */
  name: string;
  oldName?: string;
  oldPath?: string;
  /** It stands in the docs, so no other test uses it. */
  isExample?: true;
  /** In the new text; for a removed test, in the old. */
  line: number;
  before: string;
  after: string;
  /** How many fewer it makes, with those of its helpers, and once for each row of its tables. */
  lostAssertions: number;
  /** The test is newly skipped, focused or expected to fail, or it newly returns before its assertions. */
  isSkipped: boolean;
  /** An assertion has given way to one of a kind that accepts more, as `==` to `<`. */
  isLooser?: true;
  /** That assertion is all that changed, so a failure on the old code is its own. */
  isAlone?: true;
  /** It brings no new word or value, and only does without some. */
  onlyDrops?: "names" | "values";
  /** Its assertions have lost a matcher, a comparison, a type or an argument. Only a run tells if that matters. */
  mayBeLooser?: true;
}

export interface FileEdit {
  path: string;
  before: string;
  after: string;
}

interface Version extends Unit {
  path: string;
  role: "test" | "helper" | "file" | "rest";
  assertions: number;
  kinds: Counts;
  /** `plain` without the name and the layout. */
  body: string;
  words: Set<string>;
}

/** A test that makes `spare` more assertions than it did, with the words of its new lines. */
interface Gain {
  test: Version;
  spare: number;
  words: Set<string>;
}

const VALUE = /\b\d+\b|"[^"]*"|'[^']*'/g;
const WILDCARD = /\bANY\b|\bany(?:thing)?\(|Containing\(|toMatchObject\(/;
const TOKEN = /"[^"\n]*"|\w+/g;
const TYPE = /(?<=\b(?:class|type|struct|enum) )[A-Z]\w*/g;
const GIVES_VALUE =
  /^(?!.*\b(?:import|from|require\w*|use|using|include|describe|context|class)\b).*[=:\d"']/;
/** What an assertion demands, apart from its values and what it looks at. */
const TERM =
  /,(?! ?[)\]}])|[=!]==?| [<>]=? |\bto[A-Z.][\w.]*(?:\(\))?|\b(?:assert[\w.]*|[A-Z]\w*)/g;
/** An assertion may have such a name, and so may the code under test. */
const AMBIGUOUS = /^(?:verify|check)/i;
/** The share of words that a renamed test keeps, and that a moved line finds again. */
const [SIMILAR, MOVED] = [0.6, 0.8];
/** A test is compared with at most this many others, so that time grows only with the patch. */
const MAX_CANDIDATES = 300;

/**
 * A test that only moves to another file, or changes only in layout and comments, is no edit.
 * `sources` are the patch's other files.
 */
export function editsOf(files: readonly FileEdit[], sources: FileEdit[] = []): TestEdit[] {
  const subjects = new Set(sources.flatMap(ambiguousNamesGoneFrom));
  const newTypes = new Set(sources.flatMap(typesAddedTo));
  const olds = versionsOf(files, "before", subjects);
  const news = versionsOf(files, "after", subjects);
  const successors = pair(olds, news);
  const origins = new Map(Array.from(successors, ([old, now]) => [now, old]));
  const gains = news.flatMap((now) => {
    const old = origins.get(now);
    const spare = now.assertions - (old?.assertions ?? 0);
    if (spare <= 0 || now.role !== "test") return [];
    return { test: now, spare, words: new Set(linesOnlyIn(now, old).flatMap(wordsOf)) };
  });

  const edits = olds.flatMap((old) => {
    const successor = successors.get(old);
    if (!successor && old.role === "helper") return [];
    const { lost, heir } = lossOf(old, successor, gains);
    const now = successor ?? (lost === 0 ? heir : undefined);
    const isSkipped = now !== undefined && now.skips > old.skips;
    // Around the tests, what is only added or imported changes none of them.
    const isChanged =
      old.role === "rest"
        ? now !== undefined && linesOnlyIn(old, now).some((line) => GIVES_VALUE.test(line))
        : now?.body !== old.body || (old.role === "test" && now.name !== old.name);
    if (!isChanged && lost === 0 && !isSkipped) return [];
    const isRenamed = now && old.role === "test" && now.name !== old.name;
    const isRemoved = !now && (old.role === "test" || lost > 0);
    const onlyDrops = dropsOf(old, now);
    const loosens = successor && isLooser(old.kinds, successor.kinds);
    return {
      ...placeOf(now ?? old),
      ...(now && now.path !== old.path && { oldPath: old.path }),
      ...(isRenamed && { oldName: old.name }),
      kind: isRemoved ? "removed" : isRenamed ? "renamed" : "rewritten",
      before: old.text,
      after: now?.text ?? "",
      lostAssertions: lost,
      isSkipped,
      ...(loosens && { isLooser: true as const }),
      ...(loosens && changesOneValue(old, successor) && { isAlone: true as const }),
      ...(onlyDrops && { onlyDrops }),
      ...(now && hasLostTerm(old, now, newTypes) && { mayBeLooser: true as const }),
    } as const;
  });
  const added = news
    .filter((now) => !origins.has(now) && (now.role === "test" || now.role === "file"))
    .map((now) => {
      const change = { before: "", after: now.text, lostAssertions: 0, isSkipped: now.skips > 0 };
      return { ...placeOf(now), kind: "added" as const, ...change };
    });
  return [...edits, ...added];
}

function ambiguousNamesGoneFrom({ path, before, after }: FileEdit): string[] {
  if (!isCode(path)) return [];
  const namesIn = (text: string) =>
    wordsOf(new Source(languageOf(path), text).code).filter((word) => AMBIGUOUS.test(word));
  const kept = new Set(namesIn(after));
  return namesIn(before).filter((name) => !kept.has(name));
}

/** A string or a pattern is one token. */
function tokensOf({ path, plain, name }: Version): Set<string> {
  const { code, text } = new Source(languageOf(path), plain.replace(name, ""));
  const matches = Array.from(code.matchAll(TOKEN));
  return new Set(matches.map(({ 0: token, index }) => text.slice(index, index + token.length)));
}

function dropsOf(old: Version, now: Version | undefined): TestEdit["onlyDrops"] {
  const [before, after] = [tokensOf(old), now ? tokensOf(now) : new Set<string>()];
  if ([...after].some((token) => !before.has(token))) return undefined;
  const dropped = [...before].filter((token) => !after.has(token));
  if (old.role === "test" && dropped.length === 0) return undefined;
  return isCode(old.path) && dropped.some((token) => /^[\p{L}_]/u.test(token)) ? "names" : "values";
}

/** A wildcard or a snapshot could hide one field's loss behind another's change. */
function changesOneValue(old: Version, now: Version): boolean {
  const [gone, come] = [linesOnlyIn(old, now), linesOnlyIn(now, old).join("\n")];
  if (gone.length > 1 || now.assertions !== old.assertions || /snapshot/i.test(come)) return false;
  const lost = (gone[0]?.match(VALUE) ?? []).filter((value) => !come.includes(value));
  return lost.length <= (WILDCARD.test(come) ? 0 : 1);
}

function typesAddedTo({ before, after }: FileEdit): string[] {
  const known = new Set(before.match(TYPE));
  return (after.match(TYPE) ?? []).filter((name) => !known.has(name));
}

/** One of the patch's `newTypes` may take a type's place, since the old code cannot have met it. */
function hasLostTerm(old: Version, now: Version, newTypes: Set<string>): boolean {
  const termsOf = ({ sites }: Version) => sites.flatMap(({ claim }) => claim?.match(TERM) ?? []);
  const kept = groupBy(termsOf(now), (term) => (newTypes.has(term) ? "" : term));
  const take = (term: string): boolean => kept.get(term)?.pop() !== undefined;
  return termsOf(old).some((term) => !take(term) && !(/^[A-Z]/.test(term) && take("")));
}

function placeOf({ path, name, line, isExample }: Version) {
  return { path, name, line, ...(isExample && { isExample }) };
}

/** Whether a runner's name for a test, with its suites and parameters, is that of this test. */
export function namesTest(name: string, reportedName: string): boolean {
  const fixed = name.split(/%[sdifjop#$]|[$#]\{[^}]*\}|\$[\w.]+/).map(escapeRegExp);
  const isGo = /^(?:Test|Example|Fuzz)\S*$/.test(name);
  const before = `^| > |::|[./#]${isGo ? "| " : ""}`;
  return new RegExp(`(?:${before})${fixed.join(".*")}(?:$| > |::| ?[[(/])`, "s").test(reportedName);
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\d_]+/gu) ?? [];
}

function versionsOf(
  files: readonly FileEdit[],
  side: "before" | "after",
  subjects: Set<string>,
): Version[] {
  const read = files
    .filter((file) => file[side] !== "")
    .map(({ path, [side]: text }) => ({ path, ...checksIn(path, normalized(text)) }));
  const byName = (units: Unit[]) => new Map(units.map((unit) => [unit.name, unit]));
  const everywhere = byName(read.flatMap(({ helpers }) => helpers));
  const counts = new Map<Unit, Counts>();

  return read.flatMap(({ path, tests, helpers, rest }) => {
    const own = byName(helpers);
    const count = (unit: Unit): Counts => {
      const known = counts.get(unit);
      if (known !== undefined) return known;
      // A helper may call itself.
      counts.set(unit, NO_COUNTS);
      const sum = { ...NO_COUNTS };
      for (const { name, isAssertion, times, strictness = "plain" } of unit.sites) {
        const helper = own.get(name) ?? everywhere.get(name);
        if (helper) for (const kind of STRICTNESSES) sum[kind] += times * count(helper)[kind];
        else if (isAssertion && !subjects.has(name)) sum[strictness] += times;
      }
      counts.set(unit, sum);
      return sum;
    };
    const version = (role: Version["role"]) => (unit: Unit) => {
      const text = unit.plain.replace(unit.name, "");
      const bare = text.replace(/\s+|[,;](?=\s*(?:[)\]}]|$))/gm, "").replaceAll("'", '"');
      // In data, such as a snapshot, the layout counts.
      const body = isCode(path) ? bare : text;
      const kinds = count(unit);
      const assertions = Object.values(kinds).reduce((sum, each) => sum + each);
      return { ...unit, path, role, assertions, kinds, body, words: new Set(wordsOf(text)) };
    };
    const whole = version(tests.length > 0 ? "rest" : "file")(rest);
    return [...tests.map(version("test")), ...helpers.map(version("helper")), whole];
  });
}

/** Finds what each old test became: by the surest signs first, and at last by likeness. */
function pair(olds: Version[], news: Version[]): Map<Version, Version> {
  const pairs = new Map<Version, Version>();
  const free = new Set(news);
  const take = (old: Version, now: Version | undefined): void => {
    if (now && free.delete(now)) pairs.set(old, now);
  };
  const signs: (keyof Version)[][] = [
    ["path", "name", "body"],
    ["name", "body"],
    ["path", "name"],
    ["body"],
    ["name"],
  ];
  for (const sign of signs) {
    const keyOf = (each: Version) =>
      [each.role === "helper", ...sign.map((key) => each[key])].join("\0");
    const waiting = groupBy([...free].reverse(), keyOf);
    for (const old of olds) if (!pairs.has(old)) take(old, waiting.get(keyOf(old))?.pop());
  }
  for (const old of olds.filter((each) => !pairs.has(each) && each.role !== "helper")) {
    let [best, likeness]: [Version | undefined, number] = [undefined, SIMILAR];
    for (const now of candidates(free)) {
      const common = [...old.words].filter((word) => now.words.has(word)).length;
      const share = (2 * common) / (old.words.size + now.words.size);
      if (now.role === old.role && share > likeness) [best, likeness] = [now, share];
    }
    take(old, best);
  }
  return pairs;
}

function* candidates(versions: Set<Version>): Generator<Version> {
  let left = MAX_CANDIDATES;
  for (const version of versions) {
    if (left-- === 0) return;
    yield version;
  }
}

function linesOnlyIn(version: Version, other: Version | undefined): string[] {
  const linesOf = (text = "") => text.split("\n").map((line) => line.trim());
  const shared = new Set(linesOf(other?.plain));
  return linesOf(version.plain).filter((line) => !shared.has(line));
}

/** Assertions are not lost if the lines that went, with all their values, are new in tests that gained as many. */
function lossOf(old: Version, now: Version | undefined, gains: Gain[]) {
  let lost = old.assertions - (now?.assertions ?? 0);
  // A test with no assertion checks that its calls do not fail.
  const onlyShrank =
    now?.assertions === 0 && linesOnlyIn(now, old).every((line) => !/\w\(/.test(line));
  if (lost === 0 && old.role === "test" && onlyShrank) lost = old.sites.length - now.sites.length;
  if (lost <= 0) return { lost: 0 };
  const gone = linesOnlyIn(old, now).filter((line) => /\w/.test(line) && !line.includes(old.name));
  const others = gains.slice(0, MAX_CANDIDATES);
  const homes = gone.map((line) => {
    const [words, values] = [wordsOf(line), wordsOf(line.match(VALUE)?.join(" ") ?? "")];
    return others.filter(
      (gain) =>
        values.every((word) => gain.words.has(word)) &&
        words.filter((word) => gain.words.has(word)).length >= MOVED * words.length,
    );
  });
  if (homes.filter(({ length }) => length > 0).length < MOVED * gone.length) return { lost };
  const heirs = [...new Set(homes.sort((a, b) => a.length - b.length).flat())];
  for (const heir of heirs) {
    const taken = Math.min(lost, heir.spare);
    heir.spare -= taken;
    lost -= taken;
  }
  return { lost, heir: heirs[0]?.test };
}
