/** What a patch's text shows, set beside the tests that the runners reported. */

import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { groupBy } from "../../util/group-by.js";
import { statsOf } from "../../workspace/changes/file-state.js";
import type { Edit, Test, Trial } from "../evidence.js";
import { testsOf } from "../outcomes.js";
import { suppressionsIn } from "../source/suppressions.js";
import { editsOf, type FileEdit, namesTest, wordsOf } from "../source/test-edits.js";
import type { TestChangesFinder } from "../source/test-files.js";

/** A larger file is data or generated, and is taken as a whole. */
const MAX_READ_BYTES = 2 * 2 ** 20;

export type Reading = ReturnType<typeof readPatch>;

interface Sides {
  start: string;
  /** Holds the patch's files as they are after it. */
  patched: string;
  before: Trial;
  after: Trial;
}

export function readPatch(paths: string[], findTests: TestChangesFinder, sides: Sides) {
  const { start, patched } = sides;
  const textsOf = (path: string): FileEdit => {
    const files = [join(start, path), join(patched, path)];
    const isLarge = files.some((file) => (statsOf(file)?.size ?? 0) > MAX_READ_BYTES);
    const [before = "", after = ""] = isLarge ? [] : files.map(textOrEmpty);
    return { path, before, after };
  };
  const [before, after] = [indexOf(sides.before), indexOf(sides.after)];
  const collected = new Set([...before.files, ...after.files]);
  const tests = findTests({ paths, patched }, collected);
  const harness = new Set(tests.harness);
  const files = tests.changed.filter((path) => !harness.has(path)).map(textsOf);
  const testFiles = new Set(tests.changed);
  const sources = paths.filter((path) => !testFiles.has(path)).map(textsOf);
  const edits = editsOf(files, sources).map(
    (edit): Edit => ({
      ...edit,
      oldTests:
        edit.kind === "added"
          ? []
          : before.named(edit.oldPath ?? edit.path, edit.oldName ?? edit.name),
      newTests: edit.kind === "removed" ? [] : after.named(edit.path, edit.name),
    }),
  );

  // Some runners do not say in which file a test stands. Then its name in the source tells.
  const holders = new Set(
    edits.filter(({ newTests }) => newTests.length > 0).map(({ path }) => path),
  );
  const touched = files.flatMap(({ path, before: text }) => {
    const held =
      before.inFile(path) ??
      editsOf([{ path, before: text, after: "" }]).flatMap(({ name }) => before.named(path, name));
    if (held.length > 0 || collected.has(path)) holders.add(path);
    return held;
  });
  const oldHarness = findTests({ paths: tests.harness, patched }, collected).withoutTests;
  return {
    tests,
    /** The patch with its harness as it was. */
    withoutHarness: {
      paths: [...paths.filter((path) => !harness.has(path)), ...oldHarness.paths],
      texts: oldHarness.texts,
    },
    /** The tests of the start that stand in the changed files. */
    touched,
    textsOf,
    /** The part of the evidence that the text gives. */
    evidence: {
      changesCode: tests.onlyTests.paths.length < paths.length || tests.onlyTests.texts.size > 0,
      changedTests: tests.changed,
      harness: tests.harness,
      support: tests.changed.filter((path) => !holders.has(path)),
      edits,
      suppressions: paths
        .map(textsOf)
        .flatMap((it) => suppressionsIn(it.path, it.before, it.after)),
    },
  };
}

/** Finds a trial's tests by their file, or by their name in the source. */
function indexOf(trial: Trial) {
  const tests = testsOf(trial, ({ isStandIn }) => !isStandIn);
  const byFile = groupBy(tests, ({ file }) => file);
  const byWord = new Map<string, Test[]>();
  for (const test of byFile.get(undefined) ?? []) {
    for (const word of new Set(wordsOf(test.name))) {
      if (!byWord.get(word)?.push(test)) byWord.set(word, [test]);
    }
  }
  const withRarestWord = (name: string): Test[] =>
    wordsOf(name)
      .map((word) => byWord.get(word) ?? [])
      .sort((a, b) => a.length - b.length)[0] ?? [];
  return {
    files: [...byFile.keys()].flatMap((file) => file ?? []),
    inFile: (path: string) => byFile.get(path),
    named: (path: string, name: string): Test[] =>
      (byFile.get(path) ?? withRarestWord(name)).filter((test) => namesTest(name, test.name)),
  };
}
