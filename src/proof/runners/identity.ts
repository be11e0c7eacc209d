/** Gives each test an id that is the same in every trial. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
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
export function identify(runner: string, tests: ReportedTest[], start: string): TestCase[] {
  const sources = new Map<string, string>();
  const sourceOf = (file = ""): string => {
    if (!sources.has(file)) sources.set(file, textOrEmpty(join(start, file)));
    return sources.get(file) ?? "";
  };
  const steadyName = ({ name, file }: ReportedTest): string =>
    name.replace(VOLATILE, (part: string, epoch: string | undefined) => {
      const isLongAgo = epoch && Math.abs(Number(epoch) * 1000 - Date.now()) > MONTH_MS;
      return isLongAgo || sourceOf(file).includes(part) ? part : "*";
    });

  const counts = new Map<string, number>();
  return tests.map((test) => {
    const key = [runner, test.file, steadyName(test)].join("\0");
    const twins = counts.get(key) ?? 0;
    counts.set(key, twins + 1);
    return Object.assign(test, { runner, id: `${key}\0${twins}` });
  });
}
