import { readdirSync, readFileSync } from "node:fs";
import type { ProjectFiles, Repository } from "../protocol/workspace.js";
import { statIfThere } from "../util/disk.js";

export const diskFiles: ProjectFiles = {
  async read(path, maxBytes) {
    const stats = statIfThere(path);
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    if (stats.size > maxBytes) throw new Error(`${path} is larger than ${maxBytes} bytes`);
    return readFileSync(path);
  },
  async list(folder) {
    return statIfThere(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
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
