/** Which tests a patch has rewritten, and which go on under another name. */

import { groupBy } from "../../util/group-by.js";
import type { Edit, Evidence, Test } from "../evidence.js";
import { hasRun, testsOf } from "../outcomes.js";

export const isWeakened = ({ kind, lostAssertions, isSkipped }: Edit): boolean =>
  kind !== "added" && (lostAssertions > 0 || isSkipped);

/** Each test that is new with the patch can take the place of one that passed at the start. */
export function withoutSuccessor(evidence: Evidence, lost: Test[]): Test[] {
  const { baseline, patched, edits, changedTests } = evidence;
  if (lost.length === 0 || changedTests.length === 0) return lost;
  const editOf = new Map<string, Edit>();
  for (const edit of edits) {
    for (const { id } of [...edit.oldTests, ...edit.newTests]) editOf.set(id, edit);
  }
  // node:test lists a file with no tests as one test, which has the file's name.
  const isFree = ({ id, name, file }: Test): boolean =>
    editOf.get(id)?.kind !== "added" && !`/${file}`.endsWith(`/${name}`);
  const heirs = new Set(
    testsOf(patched, (test) => hasRun(test) && !baseline.tests.has(test.id) && isFree(test)),
  );
  const mayGoOn = ({ id }: Test): boolean => {
    const edit = editOf.get(id);
    const isSkipped = patched.tests.has(id);
    return baseline.tests.get(id)?.status === "passed" && !isSkipped && !(edit && isWeakened(edit));
  };
  // Two tests that the source shows to have become one need no successor each.
  const left = new Set(lost.filter((test) => !(mayGoOn(test) && isMerged(editOf.get(test.id)))));
  const likenesses: ((test: Test) => unknown)[] = [
    ({ name }) => name.split(/ > |::/).at(-1),
    ({ id }) => editOf.get(id),
    // The values of a parametrised test, or the title of a suite, are a part of the name.
    ({ name }) => name.replace(/ ?[[(/].*/s, ""),
    ({ file }) => file,
  ];
  for (const keyOf of likenesses) {
    const pools = groupBy([...heirs], keyOf);
    pools.delete(undefined);
    for (const test of left) {
      const heir = mayGoOn(test) ? pools.get(keyOf(test))?.pop() : undefined;
      if (!heir) continue;
      heirs.delete(heir);
      left.delete(test);
    }
  }
  return [...left];

  function isMerged(edit: Edit | undefined): boolean {
    return edit?.kind === "renamed" && edit.newTests.filter(hasRun).length >= edit.oldTests.length;
  }
}
