import { readdirSync, readFileSync, statSync } from "node:fs";
import type { ProjectFiles, Repository } from "../protocol/workspace.js";

export const diskFiles: ProjectFiles = {
  async read(path, maxBytes) {
    const stats = unlessMissing(() => statSync(path));
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    if (stats.size > maxBytes) throw new Error(`${path} is larger than ${maxBytes} bytes`);
    return readFileSync(path);
  },
  async list(folder) {
    return unlessMissing(() => readdirSync(folder).sort()) ?? [];
  },
};

/** The repository's files as `ref` has them. Files outside the repository come from the disk. */
export async function trustedFiles(
  repository: Repository | undefined,
  ref: string,
): Promise<ProjectFiles> {
  const { filesAtRef } = await import("./git/trusted-ref.js");
  return filesAtRef(repository, ref, diskFiles);
}

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}
