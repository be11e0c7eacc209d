/** The edits outside a test that it follows, as in a snapshot, a helper or the call of a macro. */
import { parse } from "node:path";
import { firstLine } from "../../util/text.js";
import type { Edit, Test } from "../evidence.js";
import { wordsOf } from "../source/test-edits.js";

const SNAPSHOT_ENTRY = /^(?=exports\[|# name: )/m;

const spaced = (text: string): string => ` ${wordsOf(text).join(" ")} `;

export function causesIn(edits: Edit[]) {
  const changes = edits
    .filter(({ newTests, isExample }) => newTests.length === 0 && !isExample)
    .map(changeOf)
    .filter(({ gone, come }) => gone.length + come.length > 0);

  /** The likeliest, and of it the entries that name the test, if some do. */
  const causeOf = ({ name, file }: Test) => {
    const title = spaced(name.split("::").at(-1) ?? name);
    const namesIt = ({ head }: Entry): boolean => head.includes(title);
    const ranked = changes.map(({ edit, gone, come }) => {
      const isNear = file
        ? edit.path.includes(parse(file).name)
        : spaced(name).includes(spaced(parse(edit.path).name));
      const isNamed = gone.some(namesIt) || come.some(namesIt);
      const rank = 2 * Number(isNear) + Number(isNamed);
      return { path: edit.path, gone, come, isNamed, rank };
    });
    const [best] = ranked.sort((a, b) => b.rank - a.rank);
    if (!best) return undefined;
    const { path, gone, come, isNamed } = best;
    const textOf = (entries: Entry[]): string =>
      entries.flatMap((entry) => (!isNamed || namesIt(entry) ? entry.text : [])).join("\n");
    return { path, isNamed, before: textOf(gone), after: textOf(come) };
  };

  const withSnapshots = (edit: Edit): Edit => {
    const cause = edit.newTests[0] && causeOf({ ...edit.newTests[0], name: edit.name });
    if (!cause?.isNamed || cause.path === edit.path) return edit;
    const joined = (side: "before" | "after") => `${edit[side]}\n\n${cause[side]}`.trimEnd();
    return { ...edit, before: joined("before"), after: joined("after") };
  };
  return { causeOf, withSnapshots };
}

type Entry = { text: string; head: string };

/** A helper is shown whole, and a file by its changed snapshots or lines. */
function changeOf(edit: Edit) {
  const { name, path, before, after } = edit;
  const border = SNAPSHOT_ENTRY.test(before + after) ? SNAPSHOT_ENTRY : "\n";
  const entriesOf = (text: string) =>
    (name === path ? text.split(border) : [text]).map((it) => it.trimEnd()).filter(Boolean);
  const onlyIn = (text: string, other: string): Entry[] => {
    const kept = new Set(entriesOf(other));
    const changed = entriesOf(text).filter((entry) => !kept.has(entry));
    return changed.map((entry) => ({ text: entry, head: spaced(firstLine(entry)) }));
  };
  return { edit, gone: onlyIn(before, after), come: onlyIn(after, before) };
}
