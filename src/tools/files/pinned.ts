/**
 * A background job can put a link in a path's way after the policy has judged it. So a file tool
 * works on what it has opened, and has checked to be the real path that it meant.
 */
import { closeSync, existsSync, mkdirSync, openSync, readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileKind, READ_NOW } from "../../util/disk.js";
import { replaceFile } from "../../util/save-file.js";

/** A system without `/proc` has no sandbox either, so there a job could open any file itself. */
const OPEN_FILES = existsSync("/proc/self/fd") ? "/proc/self/fd" : undefined;

/** Gives `work` a path that leads to this very file or folder, whatever is renamed meanwhile. */
export async function withPinned<T>(real: string, work: (path: string) => T): Promise<Awaited<T>> {
  const descriptor = openSync(real, READ_NOW);
  try {
    const path = OPEN_FILES ? `${OPEN_FILES}/${descriptor}` : real;
    if (OPEN_FILES && readlinkSync(path) !== real) {
      throw new Error(`${real} was replaced while it was opened. Try again.`);
    }
    return await work(path);
  } catch (error) {
    // The model knows the file by its own name.
    if (error instanceof Error)
      error.message = error.message.replaceAll(`${OPEN_FILES}/${descriptor}`, real);
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

export function savePinned(real: string, bytes: Uint8Array): Promise<void> {
  return inFolderOf(real, (path) => replaceFile(path, bytes));
}

async function inFolderOf(real: string, work: (path: string) => void): Promise<void> {
  const folder = dirname(real);
  if (!fileKind(folder)) await inFolderOf(folder, (path) => mkdirSync(path, { recursive: true }));
  if (fileKind(folder) === "file") throw new Error(`A folder on the way to ${real} is a file.`);
  await withPinned(folder, (path) => work(`${path}/${basename(real)}`));
}
