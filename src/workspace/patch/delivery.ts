/** Hands a draft to a gate or to the user, who must learn what it shows and what it lacks. */

import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import { groupBy } from "../../util/group-by.js";
import { resolveLinks } from "../../util/links.js";
import { listOf } from "../../util/text.js";
import type { Scope } from "../changes/scope.js";
import { secretAdded, secretShown } from "../changes/warnings.js";
import type { Name } from "../git/names.js";
import type { Draft } from "./draft.js";
import { clearPatch, writePatch } from "./patch.js";

const BY_HAND = "Make that change by hand, or deny writes there in the policy.";
const IGNORE_IT = 'Have git ignore such a file, or list it under "scratch".';

/** A verdict on the rest would pass for one on the whole. */
export function requireWhole(draft: Draft, scope: Scope): Draft {
  if (draft.blocked.length === 0) return draft;
  const message = `The changes cannot be judged, as their patch would lack ${lacking(draft, scope)}`;
  throw new ConfigError("input", message);
}

/** `make` drafts the patch and calls `save`, which gives its SHA-256. */
export async function deliverPatch(
  make: (save: (draft: Draft) => Promise<string>) => Promise<void>,
  file: string | undefined,
  { scope, warn, signal }: { scope: Scope; warn: Warn; signal: AbortSignal | undefined },
): Promise<void> {
  const target = file === undefined ? undefined : (scope.patchPath ?? resolveLinks(file));
  let lacks = "";
  const save = async (draft: Draft): Promise<string> => {
    const digest = await (target ? writePatch(draft, target) : draft.save("/dev/null"));
    for (const [name, sources] of draft.withheld) {
      warn("secret_in_patch", secretAdded(scope.shown(name), sources));
    }
    for (const path of scope.shownAll(draft.revealing.keys())) {
      warn("secret_in_patch", secretShown(path));
    }
    if (draft.omitted.size > 0) lacks = lacking(draft, scope);
    return digest;
  };
  if (!target) return make(save);
  try {
    clearPatch(target);
    await make(save);
  } catch (error) {
    const cause = signal?.aborted ? "the run was stopped first." : messageOf(error);
    throw new ConfigError("input", `The patch ${file} was not written: ${cause}`);
  }
  if (lacks) throw new ConfigError("input", `The patch ${file} has all changes but ${lacks}`);
}

function lacking({ omitted, blocked }: Draft, scope: Scope): string {
  const byCause = groupBy([...omitted.keys()], (name: Name) => omitted.get(name));
  const parts = [...byCause].map(([cause, names]) => `${listOf(scope.shownAll(names))} (${cause})`);
  return `${parts.join(", ")}. ${blocked.length > 0 ? BY_HAND : IGNORE_IT}`;
}
