import { listOf } from "../util/text.js";
import { fail, type Gate, type GateDefinition } from "./gate.js";

/** This gate has no flag, and gives a verdict only if a merge left conflict markers. */
export const merge: GateDefinition<unknown> = {
  options: {},
  create(_, { changes: { git } }) {
    const gate: Gate = {
      name: "merge",
      async check() {
        const files = (await git?.unresolved()) ?? [];
        if (files.length === 0) return undefined;
        const detail = `Conflict markers are left in ${listOf(files)}`;
        const repair = `${detail}. Resolve each conflict, and remove its markers.`;
        return fail("conflicts", detail, repair);
      },
    };
    return git ? [gate] : [];
  },
};
