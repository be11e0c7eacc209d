import type { GitChanges } from "../protocol/workspace.js";
import { listOf } from "../util/text.js";
import { fail, type Gate } from "./gate.js";

/** This gate has no flag, and gives a verdict only if a merge left conflicts. */
export function mergeGate(git: GitChanges): Gate {
  return {
    name: "merge",
    async check() {
      const files = await git.unresolved();
      if (files.length === 0) return undefined;
      const detail = `Conflicts are left in ${listOf(files)}`;
      return fail(
        "conflicts",
        detail,
        `${detail}. Resolve each, and remove its markers. If it has none, decide with \`git add\` or \`git rm\`.`,
      );
    },
  };
}
