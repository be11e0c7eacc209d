/** Gives each test an id that is the same in every trial. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { groupBy } from "../../util/group-by.js";
import { declarationsIn } from "../source/declarations.js";
import { languageOf, Source } from "../source/syntax.js";
import { namesTest } from "../source/test-edits.js";
import type { ReportedTest, TestCase } from "./runner.js";

const MONTH_MS = 30 * 24 * 3600 * 1000;

/** What may differ from run to run in a test's name. */
const VOLATILE = new RegExp(
  [
    /(?<=\bat )0x[\da-f]+|\b0x[\da-f]{9,}|(?<=\w@)[\da-f]{6,8}\b/, // an address
    /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/, // a uuid
    /(?:\d{4}-\d\d-\d\d[T _]|\w{3},? (?:\w{3} \d\d|\d\d \w{3}) \d{4} )?\d\d?:\d\d:\d\d(?:[.,]\d+)?/,
    /(?<!\d)(?<epoch>\d{10})(?:\d{3}){0,3}(?:\.\d+)?(?!\d)/,
    /(?<=[\w\]]:|port[ =:_]{0,2})(?:3[2-9]|[45]\d|6[0-5])\d{3}(?!\d)/, // a port that the system chose
    /(?<![\w.])\/(?:var\/)?tmp\/[^\s'"\])]+/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

/** Whether the next run can find the test by its name. If not, a row runs its whole file. */
export function hasSteadyName({ id, name }: TestCase): boolean {
  return id.split("\0")[2] === name;
}

/** Twins are told apart by their order. A part that the test's file spells out is no accident. */
export function identify(
  runner: string,
  tests: ReportedTest[],
  start: string,
  root = start,
): TestCase[] {
  const sources = new Map<string, string>();
  const sourceOf = (file = ""): string => {
    if (!sources.has(file)) sources.set(file, textOrEmpty(join(start, file)));
    return sources.get(file) ?? "";
  };
  const steadyName = (name: string, file?: string): string =>
    name.replace(VOLATILE, (part: string, epoch: string | undefined) => {
      const isLongAgo = epoch && Math.abs(Number(epoch) * 1000 - Date.now()) > MONTH_MS;
      return isLongAgo || sourceOf(file).includes(part) ? part : "*";
    });

  const keyOf = ({ name, file }: ReportedTest) => [runner, file, steadyName(name, file)].join("\0");
  const ids = new Map<ReportedTest, string>();
  for (const [key, twins] of groupBy(tests, keyOf)) {
    const { name, file = "" } = twins[0] as ReportedTest;
    const texts = twins.length > 1 ? [sourceOf(file), textOrEmpty(join(root, file))] : [];
    const places = placesOf(file, name, texts);
    for (const [at, test] of twins.entries()) {
      ids.set(test, `${key}\0${places.length === twins.length ? places[at] : at}`);
    }
  }
  return tests.map((test) => {
    test.failedParts &&= test.failedParts.map((part) => steadyName(part, test.file));
    return Object.assign(test, { runner, id: ids.get(test) ?? "" });
  });
}

/** A place for each test of this name in the new text: the old ones keep theirs. None, if one was edited. */
function placesOf(file: string, name: string, texts: string[]): number[] {
  if (!texts[1] || texts[0] === texts[1]) return [];
  const [old = [], now = []] = texts.map((text) =>
    declarationsIn(new Source(languageOf(file), text))
      .tests.filter((test) => namesTest(test.name, name))
      .map(({ start, end }) => text.slice(start, end)),
  );
  const isKept = (test: string) => now.filter((each) => each === test).length === 1;
  if (!old.every(isKept) || new Set(old).size < old.length) return [];
  let next = old.length;
  return now.map((test) => (old.includes(test) ? old.indexOf(test) : next++));
}
