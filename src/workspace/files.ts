import { readdirSync, readFileSync } from "node:fs";
import { ConfigError } from "../protocol/ending.js";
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

/**
 * The repository's files as `ref` has them. Files outside the repository come from the disk.
 * `onLack` hears of what a partial clone lacks, as it does a file that a pull request edits.
 */
export async function trustedFiles(
  repository: Repository | undefined,
  ref: string,
  onLack: (error: ConfigError) => void,
): Promise<ProjectFiles> {
  const { filesAtRef } = await import("./git/trusted-ref.js");
  const files = await filesAtRef(repository, ref, diskFiles);
  const tell = (error: unknown): never => {
    if (error instanceof ConfigError) onLack(error);
    throw error;
  };
  return {
    read: (path, maxBytes) => files.read(path, maxBytes).catch(tell),
    list: (folder) => files.list(folder).catch(tell),
  };
}
