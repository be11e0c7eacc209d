/** What a patch does to each test, as far as the text tells. */
import { escapeRegExp } from "../../util/text.js";
import { checksIn, type Unit } from "./checks.js";
import { normalized } from "./syntax.js";

export interface TestEdit {
  kind: "added" | "removed" | "renamed" | "rewritten";
  /** A helper that checks less has its own name. What is no single test has the file's path. */
  name: string;
  oldName?: string;
  /** In the new text; for a removed test, in the old. */
  line: number;
  before: string;
  after: string;
  /** How many fewer it makes, with those of its helpers, and once for each row of its tables. */
  lostAssertions: number;
  /** It is newly skipped, focused or expected to fail, or it newly returns before its assertions. */
  isSkipped: boolean;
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
  /** `plain` without the name and the layout. */
  body: string;
  words: Set<string>;
}

/** The share of words that a renamed test keeps, and that a moved line finds again. */
const [SIMILAR, MOVED] = [0.6, 0.8];
/** A test is compared with at most this many others, so that time grows only with the patch. */
const MAX_CANDIDATES = 300;

export function testEdits(path: string, before: string, after: string): TestEdit[] {
  return editsOf([{ path, before, after }]).map(({ path: _, ...edit }) => edit);
}

/** A test that only moves to another file, or changes only in layout and comments, is no edit. */
export function editsOf(files: readonly FileEdit[]): (TestEdit & { path: string })[] {
  const [olds, news] = [versionsOf(files, "before"), versionsOf(files, "after")];
  const successors = pair(olds, news);
  const origins = new Map(Array.from(successors, ([old, now]) => [now, old]));
  const spare = new Map<Version, number>();
  for (const now of news) {
    const gain = now.assertions - (origins.get(now)?.assertions ?? 0);
    if (gain > 0 && now.role !== "helper") spare.set(now, gain);
  }

  const edits = olds.flatMap((old) => {
    let now = successors.get(old);
    if (!now && old.role === "helper") return [];
    const { lost, heir } = lossOf(old, now, spare);
    if (lost === 0) now ??= heir;
    const isSkipped = now !== undefined && now.skips > old.skips;
    const isShown = old.role === "test" || old.role === "file";
    const isSame = now?.body === old.body && now.name === old.name;
    if (lost === 0 && !isSkipped && (isSame || !isShown)) return [];
    const { path, name, line } = now ?? old;
    const kind = !now
      ? old.role === "test" || lost > 0
        ? "removed"
        : "rewritten"
      : name === old.name
        ? "rewritten"
        : "renamed";
    const texts = { before: old.text, after: now?.text ?? "" };
    const edit: TestEdit = { kind, name, line, ...texts, lostAssertions: lost, isSkipped };
    return { path, ...edit, ...(kind === "renamed" && { oldName: old.name }) };
  });
  const added = news
    .filter((now) => !origins.has(now) && (now.role === "test" || now.role === "file"))
    .map(({ path, name, line, text, skips }) => {
      const texts = { before: "", after: text };
      return {
        path,
        kind: "added" as const,
        name,
        line,
        ...texts,
        lostAssertions: 0,
        isSkipped: skips > 0,
      };
    });
  return [...edits, ...added];
}

/** Whether a runner's name for a test, with its suites and parameters, is that of this test. */
export function namesTest(name: string, reportedName: string): boolean {
  const fixed = name.split(/%[sdifjop#$]|[$#]\{[^}]*\}|\$[\w.]+/).map(escapeRegExp);
  const isGo = /^(?:Test|Example|Fuzz)\w*$/.test(name);
  const before = `^| > |::|[./#]${isGo ? "| " : ""}`;
  return new RegExp(`(?:${before})${fixed.join(".*")}(?:$| > |::| ?[[(/])`, "s").test(reportedName);
}

function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\d_]+/gu) ?? [];
}

function versionsOf(files: readonly FileEdit[], side: "before" | "after"): Version[] {
  const read = files
    .filter((file) => file[side] !== "")
    .map(({ path, [side]: text }) => ({ path, ...checksIn(path, normalized(text)) }));
  const byName = (units: Unit[]) => new Map(units.map((unit) => [unit.name, unit]));
  const everywhere = byName(read.flatMap(({ helpers }) => helpers));
  const counts = new Map<Unit, number>();

  return read.flatMap(({ path, tests, helpers, rest }) => {
    const own = byName(helpers);
    const count = (unit: Unit): number => {
      const known = counts.get(unit);
      if (known !== undefined) return known;
      // A helper may call itself.
      counts.set(unit, 0);
      let sum = 0;
      for (const { name, isAssertion, times } of unit.sites) {
        const helper = own.get(name) ?? everywhere.get(name);
        sum += times * (helper ? count(helper) : Number(isAssertion));
      }
      counts.set(unit, sum);
      return sum;
    };
    const version = (role: Version["role"]) => (unit: Unit) => {
      const text = unit.plain.replace(unit.name, "");
      const body = text.replace(/\s+|[,;](?=\s*(?:[)\]}]|$))/gm, "").replaceAll("'", '"');
      return { ...unit, path, role, assertions: count(unit), body, words: new Set(wordsOf(text)) };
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
    const waiting = new Map<string, Version[]>();
    for (const now of [...free].reverse()) {
      const key = keyOf(now);
      if (!waiting.get(key)?.push(now)) waiting.set(key, [now]);
    }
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

function* candidates(versions: Iterable<Version>): Generator<Version> {
  let left = MAX_CANDIDATES;
  for (const version of versions) {
    if (left-- === 0) return;
    yield version;
  }
}

/** Assertions are not lost if the lines that went are found again in tests that gained as many. */
function lossOf(
  old: Version,
  now: Version | undefined,
  spare: Map<Version, number>,
): { lost: number; heir?: Version | undefined } {
  let lost = old.assertions - (now?.assertions ?? 0);
  if (lost <= 0) return { lost: 0 };
  const linesOf = (text = "") => text.split("\n").map((line) => line.trim());
  const kept = new Set(linesOf(now?.plain));
  const gone = linesOf(old.plain)
    .filter((line) => !kept.has(line) && !line.includes(old.name))
    .map(wordsOf)
    .filter((words) => words.length > 0);
  const others = [...candidates(spare.keys())];
  const heirs = gone.flatMap((words) => {
    const holds = (other: Version) =>
      words.filter((word) => other.words.has(word)).length >= MOVED * words.length;
    return [others.filter(holds)].filter((found) => found.length > 0);
  });
  if (heirs.length < MOVED * gone.length) return { lost };
  const ranked = new Set(heirs.sort((a, b) => a.length - b.length).flat());
  for (const heir of ranked) {
    const taken = Math.min(lost, spare.get(heir) ?? 0);
    spare.set(heir, (spare.get(heir) ?? 0) - taken);
    lost -= taken;
  }
  return { lost, heir: [...ranked][0] };
}
