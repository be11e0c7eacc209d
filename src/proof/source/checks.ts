/** What the text of a test file checks: its live assertions, its tables of cases, and its skips. */
import { groupBy } from "../../util/group-by.js";
import { type Declaration, declarationsIn, examplesIn, testOnlyItems } from "./declarations.js";
import { type Strictness, strictnessOf, strictnessOfGuard } from "./strictness.js";
import { either, languageOf, outermost, Source, type Span, withBlank } from "./syntax.js";
import { loopsIn } from "./tables.js";

/** These calls fail the test whenever they are reached, so their arguments do not matter. */
const FAILURE =
  /\b[tbf]b?\.(?:Error|Fatal|Fail)\w*\(|\b(?:fail|FAIL|flunk|panic!|unreachable!)\(|\braise Assert|\b(?:throw|raise)\b(?<=\bif\b.{1,200}\s{1,40}\w{5})/;
const ASSERTION = either(
  FAILURE,
  /(?<![\w$])(?<!\bassert\.|\b(?:import|def|fn|func|function|void) )_?(?:debug_|static_|prop_|XCT)?(?:[aA]ssert|refute)\w*(?=(?:\.\w+)*!?[(<{[]|::<| [^=:,}\n])/,
  /(?<![\w$])(?<!\.(?=expect\())expect(?:[A-Z_]\w*|\.soft|\.poll)?(?=[(<]| \{)|\b(?:is_expected|should\w*|(?:must|wont)_\w+|Should)\b(?<=\.\w+|is_expected)/,
  /\b(?:\w+_)?(?:EXPECT|ASSERT|REQUIRE|CHECK)\w*\(|\b(?:verify|check|Verify|Expect)\w*!?\(|\brequire\.[A-Z]\w*\(|\b\w+Assert\.\w+\(/,
  /\bt\.(?:is|not|ok|notOk|true|false|truthy|falsy|same|match|like|regex|snapshot|throws\w*|rejects|\w*[eE]quals?)\(|(?<![\w.])(?:ok|equal|\w+Equal|throws|rejects)\(/,
  /\b(?:raises|warns|deprecated_call|fnmatch_lines)\(|#\[should_panic|\(expected ?=|\.unwrap_err\(/,
);
const GUARD = /\bif\b.*\s*$/;
const SHELL_ASSERTION =
  /(?<![\w./-])(?:\[\[? |(?:test|grep|diff|cmp|fail|assert\w*) |exit [1-9])(?!.*\|\| *(?:true|:))/g;

/** Only these are empty with constants: a helper may well take nothing else, as in `expectOutput("a")`. */
const STANDARD =
  /^(?:assert(?:_?(?:eq|true|that|false)\w*)?|expect|(?:EXPECT|ASSERT)_(?:EQ|TRUE)|REQUIRE|CHECK|t\.\w+|require\.\w+)\(?$/i;
const CALL =
  /(?<![\w$]|\b(?:def|fn|func|function|raise) )(?!(?:function|if|for|while|switch|catch|return)\()[\w$]+(?=!?\()/g;
const LITERAL = String.raw`(?:[tT]rue|[fF]alse|None|null|nil|!?\d+|"_*")`;
const CONSTANT = new RegExp(
  String.raw`^[\w.!]+[ (]+(?:t, )?${LITERAL}(?:(?:[ ,=!()]|\.[\w.]+(?![\w.])| (?:eq|be) ?)+${LITERAL})*(?:[ ();]|\.[\w.]+(?![\w.]))*$|(?:\bor|\|\|) [tT]rue\b|^expect\([^()]*(?:\([^()]*\))?\);?$`,
);
const SAME_SIDES = /^[\w.!]+[ (]+(?:t, )?(.{1,200}?)(?:, | ===? |\)\.(?:to|is)[\w. ]+\()\1[ );]*$/;

const LOCAL = /\b(\w+) :?= /g;

const NEVER =
  /\b(?:if|while)[ (]+(?:false|False|0|!true|not True|nil)(?:[ )]*(?:[:{\n]|&&|and\b)|\))|\bwith (?:\w+\.)?suppress\((?:Assertion|Base|Exception)/g;
const CATCH_ALL =
  /\s*(?:catch(?! ?\((?:final )?(?!Throwable|Assert|Error|Exception|\.\.\.)[A-Z])|except(?=:| \(?(?:Assertion|Base|Exception)))/y;
const EXIT =
  /\b(?=[rpsoe])(?<=^[ \t]*|[{;] ?)(?:return|(?:process\.|sys\.|os\.)?[eE]xit[ (]0?\)?)(?: None| Ok\(\(\)\))?(?=;|[ \t]*$)/gm;
const EARLY_EXIT =
  /\b(?:return(?: None| Ok\(\(\)\)| undefined)?|continue|exit 0)[ \t]*(?:[;}]|$|if\b)/gm;

const SKIP = either(
  /\b(?:it|test|describe|suite|context|t|this|ctx)(?:\.\w+)?\.(?:skip\w*|only|todo|fails|failing|fixme|runIf)\b|(?<![\w.])(?:x(?:it|test|describe|context|specify)|f(?:it|describe))(?=[( ]+")/,
  /\b(?:skip|only|todo): (?!false)(?<=["}], ?\{[^{}]{0,80})|\b(?:skip|pending)(?<=^[ \t]*\w+)(?=$|[( ]+"|\(\)| if| unless)|", (?::skip|skip:|:focus)/,
  /@?\b(?:pytest\.)?(?:mark\.(?:skip|skipif|xfail)\b|(?<=pytest\.)(?:skip|xfail|importorskip)\()|@(?:unittest\.)?(?:skip\w*|expectedFailure)|\b[sS]kipTest\b|__test__ = False/,
  /\.Skip(?:f|Now)?\(|#\[(?:cfg_attr\(.*)?ignore\b|@(?:Disabled\w*|Enabled\w+|Ignore)\b|\bassume(?:True|False|That)\(|@Test\(.*enabled ?= ?false/,
  /\b(?:GTEST_SKIP|SKIP)\(|\bDISABLED_|\[(?:Ignore|Explicit)\b|\bSkip ?= ?"|\bAssert\.(?:Ignore|Inconclusive)/,
);
const HOOK = /^(?:set_?up|before|TestMain$|pytest_)/i;

/** Docs, whose examples may run as tests. */
const PAGE = /\.(?:md|rst|txt)$/;
const ROW_ATTRIBUTE = /\[(?:InlineData|TestCase|DataRow|case|test_case)[(:]/g;

/** A place that counts `times` over: an assertion, or a call of what may be a helper. */
export interface Site {
  name: string;
  isAssertion: boolean;
  times: number;
  /** An assertion's code, with its strings blank. Of a call that always fails, its condition. */
  claim?: string;
  strictness?: Strictness;
}

/** A test, a helper, or all the rest of a file. */
export interface Unit {
  name: string;
  line: number;
  /** With the tables of cases that it runs over. */
  text: string;
  /** `text` without comments. */
  plain: string;
  sites: Site[];
  skips: number;
  isExample?: boolean;
}

export function checksIn(
  path: string,
  text: string,
): { tests: Unit[]; helpers: Unit[]; rest: Unit } {
  const language = languageOf(path);
  const whole = new Source(language, text);
  const { tests, helpers } = declarationsIn(whole);
  const live = withBlank(whole.code, deadCode(whole));
  const declared = outermost([...tests, ...helpers]);
  const loops = loopsIn(whole);
  const shared = tests.length > 0 ? sharedSkips(whole, tests, helpers) : [];

  const unit = ({ name, start, end }: Declaration, code = live.slice(start, end)): Unit => {
    const near = loops.filter((loop) => loop.start < end && loop.end > start);
    const tables = near
      .map(({ table }) => table)
      .filter((it) => it.end <= start || it.start >= end);
    const textOf = (form: string): string =>
      [...outermost(tables), { start, end }].map((it) => form.slice(it.start, it.end)).join("\n");
    const rows = Math.max(1, code.match(ROW_ATTRIBUTE)?.length ?? 0);
    const timesAt = (at: number): number =>
      near.reduce((times, it) => (it.start <= at && at < it.end ? times * it.rows : times), rows);
    const sites = language
      ? sitesIn(whole, code, start, timesAt)
      : PAGE.test(path)
        ? exampleSites(code)
        : [];
    const written = code === live.slice(start, end) ? whole.code.slice(start, end) : code;
    const first = written.search(language === "shell" ? SHELL_ASSERTION : ASSERTION);
    const skips =
      (language ? (written.match(SKIP)?.length ?? 0) : 0) +
      (written.slice(0, Math.max(0, first)).match(EARLY_EXIT)?.length ?? 0) +
      shared.filter((it) => it.start < start && end <= it.end).length;
    const line = whole.lineOf(start);
    return { name, line, text: textOf(text), plain: textOf(whole.plain), sites, skips };
  };
  const examples = examplesIn(whole).map((example) => {
    const own = text.slice(example.start, example.end);
    const skips = own.match(/\+SKIP/g)?.length ?? 0;
    return { ...unit(example), plain: own, sites: exampleSites(own), skips, isExample: true };
  });
  // In a source file that holds its own tests, all else is what they test.
  const items = testOnlyItems(whole);
  const isSource = items.length > 0 || (examples.length > 0 && tests.length === 0);
  const isSupport = ({ start }: Span): boolean =>
    !isSource || items.some((it) => it.start <= start && start < it.end);
  const file = { name: path, start: 0, end: text.length };
  const rest = unit(file, isSource ? "" : withBlank(live, declared));
  // The skips among the rest are those of the tests that they reach.
  if (tests.length > 0) rest.skips = 0;
  const own = (form: string) => {
    const left = withBlank(form, declared);
    const parts = isSource ? outermost(items).map((it) => left.slice(it.start, it.end)) : [left];
    return parts.join("\n").replace(/\n\s*\n/g, "\n");
  };
  return {
    tests: [...tests.map((test) => unit(test)), ...examples],
    helpers: helpers.filter(isSupport).map((helper) => unit(helper)),
    rest:
      isSource || declared.length > 0
        ? { ...rest, text: own(text), plain: own(whole.plain) }
        : rest,
  };
}

function exampleSites(text: string): Site[] {
  const times = text.match(/\bassert\w*!|>>> (?:assert|.*\n *[^\s>.])/g)?.length ?? 0;
  return [{ name: "", isAssertion: true, times }];
}

function sitesIn(source: Source, code: string, offset: number, timesAt: (at: number) => number) {
  const sites = new Map<number, Site>();
  for (const { 0: call, index } of code.matchAll(CALL)) {
    const name = source.text.slice(offset + index, offset + index + call.length);
    sites.set(index, { name, isAssertion: false, times: timesAt(offset + index) });
  }
  const locals = groupBy([...code.matchAll(LOCAL)], ([, name]) => name);
  const givenTo = (name: string, before: number): string | undefined => {
    const local = locals.get(name)?.findLast(({ index }) => index < before);
    if (!local) return undefined;
    const start = offset + local.index + local[0].length;
    return source.plain.slice(start, source.endOf(start)).replace(/[\s;]+$/, "");
  };
  const isShell = source.language === "shell";
  for (const { 0: head, index } of code.matchAll(isShell ? SHELL_ASSERTION : ASSERTION)) {
    const at = offset + index;
    const end = source.endOf(at);
    const tidy = (form: string): string => form.slice(at, end).replace(/\s+/g, " ").trim();
    const statement = tidy(source.code);
    const alwaysFails =
      FAILURE.test(head) || /^assert[!( ]+(?:[fF]alse|0)\b|^assert\.fail/.test(statement);
    const isVacuous =
      STANDARD.test(head) &&
      !alwaysFails &&
      end - at < 500 &&
      (CONSTANT.test(statement) || SAME_SIDES.test(tidy(source.plain)));
    const name = /[\w$]+/.exec(head)?.[0] ?? head;
    const claim = alwaysFails
      ? (GUARD.exec(code.slice(0, index).slice(-3000))?.[0] ?? "")
      : statement;
    // As in `got = f(1); assert got == f(1)`, which holds of any `f` that has no state.
    const spelledOut = tidy(source.plain).replace(/\w+/g, (word) => givenTo(word, index) ?? word);
    const isCircular = spelledOut.length < 500 && SAME_SIDES.test(spelledOut);
    const rate = alwaysFails ? strictnessOfGuard : strictnessOf;
    const strictness = isCircular ? "loose" : rate(claim);
    sites.set(index, { name, isAssertion: !isVacuous, times: timesAt(at), claim, strictness });
  }
  return [...sites.values()];
}

/** Code that never runs, or whose failure is swallowed. */
function deadCode(source: Source): Span[] {
  const { code } = source;
  const spans = (pattern: RegExp, endOf: (start: number, head: string) => number): Span[] =>
    Array.from(code.matchAll(pattern), ({ 0: head, index }) => ({
      start: index,
      end: endOf(index, head),
    }));
  const blockEnd = (start: number): number => {
    const head = source.match(/[^{\n]*\s*(?=\{)/y, start)?.[0];
    return head && source.language !== "python"
      ? source.after(start + head.length)
      : source.endOf(start);
  };
  const swallowed = (start: number): number => {
    const end = blockEnd(start);
    const head = source.match(CATCH_ALL, end)?.[0];
    if (!head) return start;
    const handler = code.slice(end, blockEnd(end + head.length));
    const passesOn = /\b(?:throw|raise|done|reject)\b/.test(handler);
    return passesOn || handler.search(ASSERTION) >= 0 ? start : end;
  };
  const unreachable = (start: number): number =>
    /(?:\)|else)\s*$/.test(code.slice(Math.max(0, start - 80), start)) &&
    source.match(/return;/y, start)
      ? start
      : source.endOf(start, true);
  return [
    ...spans(NEVER, blockEnd),
    ...spans(/\btry\b/g, swallowed),
    ...spans(EXIT, unreachable),
    ...spans(/\bif[ (]+(?:[tT]rue|1)[\s):{]+return\b/g, (start) => source.endOf(start, true)),
    ...spans(/^#if 0\b[\s\S]*?^#e(?:ndif|lse)/gm, (start, head) => start + head.length),
  ].filter(({ start, end }) => end > start);
}

/** The reach of each skip that stands outside the tests: its suite or class, or else the file. */
function sharedSkips(source: Source, tests: Declaration[], helpers: Declaration[]): Span[] {
  const file = { start: -1, end: Infinity };
  const plainHelpers = helpers.filter(({ name }) => !HOOK.test(name));
  const code = withBlank(source.code, [...tests, ...plainHelpers]);
  const spans = Array.from(code.matchAll(SKIP)).flatMap(({ index }) => {
    const lead = code.slice(source.lineStart(index), index);
    // A mark that is only given a name skips nothing yet.
    if (/ = /.test(lead) && !lead.includes("pytestmark")) return [];
    const end = source.endOf(source.afterAttributes(index));
    return tests.some(({ start }) => index < start && start < end) ? { start: index, end } : file;
  });
  return /^\/\/go:build /m.test(source.text) ? [...spans, file] : spans;
}
