import { decodeText, type Mask } from "../../util/text.js";
import { asText, type Name } from "../git/names.js";
import type { PrivateGit } from "../git/private-git.js";

const NO_BLOB = /^0+$/;

export interface FilePatch {
  name: Name;
  oldId: string;
  newId: string;
  /** One character for each byte. */
  text: string;
}

/** Whether a file's patch brings a secret in, or shows one that was there before. */
export async function secretsIn(
  patch: FilePatch,
  git: PrivateGit,
  mask: Mask,
): Promise<"added" | "shown" | undefined> {
  const holds = (text: string) => mask(text) !== text;
  const isNew = NO_BLOB.test(patch.oldId);
  if (isNew && holds(asText(patch.name))) return "added";
  if (patch.text.includes("\nGIT binary patch\n")) {
    if (holds(await blobText(patch.newId, git))) return "added";
    return holds(await blobText(patch.oldId, git)) ? "shown" : undefined;
  }
  const lines = asText(patch.text).split("\n");
  const unmarked = (some: string[]) => some.map((line) => line.slice(1)).join("\n");
  if (holds(unmarked(lines.filter((line) => line.startsWith("+"))))) return "added";
  return holds(unmarked(lines.filter((line) => !line.startsWith("+")))) ? "shown" : undefined;
}

/** A binary patch is compressed, so the content itself is searched. */
async function blobText(id: string, git: PrivateGit): Promise<string> {
  return NO_BLOB.test(id) ? "" : decodeText((await git.run(["cat-file", "blob", id])).stdout);
}
