/** The file that `--patch` names: whole, or not there. */

import * as fs from "node:fs";
import { dirname } from "node:path";
import type { Patch } from "../../protocol/workspace.js";
import { makeFolder, permits } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { spareName } from "../../util/save-file.js";

/** No earlier patch may outlive a failure, and no link that the run made may redirect this one. */
export function clearPatch(path: string): void {
  if (resolveLinks(dirname(path)) !== dirname(path)) {
    throw new Error("a folder on the way to it became a link during the run.");
  }
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink() || stats?.isFile()) removeOrEmpty(path);
}

/** Gives the SHA-256 of the file. A pipe, or a file that is a mount point, is written in place. */
export async function writePatch(patch: Patch, path: string): Promise<string> {
  makeFolder(dirname(path));
  const inPlace = fs.existsSync(path) || !permits(dirname(path), fs.constants.W_OK);
  const spare = inPlace ? path : spareName(dirname(path));
  const cleanUp = (): void =>
    void orUndefined(() => fs.lstatSync(spare).isFile() && removeOrEmpty(spare));
  process.on("exit", cleanUp);
  try {
    const sha256 = await patch.save(spare);
    if (!inPlace) fs.renameSync(spare, path);
    return sha256;
  } catch (error) {
    cleanUp();
    throw error;
  } finally {
    process.off("exit", cleanUp);
  }
}

function removeOrEmpty(file: string): void {
  try {
    fs.unlinkSync(file);
  } catch (error) {
    if (!fs.lstatSync(file).isFile()) throw error;
    fs.truncateSync(file);
  }
}
