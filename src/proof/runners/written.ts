/** Reads what the commands wrote, where a link, a pipe or a huge file may lie in wait. */
import { constants, fstatSync, lstatSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { globSync } from "tinyglobby";
import { isRealPath, realPath, withOpen } from "../../util/disk.js";

const MAX_MIB = 64;

/** Throws, with the cause, unless `file` is a regular file whose path holds no link. */
export function readWritten(file: string): Buffer {
  if (!isRealPath(file)) throw new Error("it is missing, or lies behind a link");
  return withOpen(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK, (fd) => {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_MIB * 2 ** 20) throw new Error(`it is over ${MAX_MIB} MiB`);
    const bytes = Buffer.allocUnsafe(stats.size);
    return bytes.subarray(0, readSync(fd, bytes));
  });
}

/** Gives the function that lists the matching files that were written since this call. */
export function watchFiles(glob: string, folder: string): () => string[] {
  const stale = findFiles(glob, folder);
  return () =>
    [...findFiles(glob, folder)].flatMap(([path, mark]) => (stale.get(path) === mark ? [] : path));
}

/** Each file that the glob finds by no link, with what tells whether it is written again. */
function findFiles(glob: string, folder: string): Map<string, string> {
  const ignore = ["**/.git/**", ...(glob.includes("node_modules") ? [] : ["**/node_modules/**"])];
  const found = globSync(glob, { cwd: folder, dot: true, followSymbolicLinks: false, ignore });
  return new Map(
    found
      .filter((path) => realPath(resolve(folder, path)) === resolve(folder, path))
      .sort()
      .map((path) => {
        const { ino, ctimeMs } = lstatSync(resolve(folder, path));
        return [path, `${ino} ${ctimeMs}`];
      }),
  );
}
