import { createHash, type Hash } from "node:crypto";
import * as fs from "node:fs";
import { READ_NOW, withOpen } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";

/** A larger file is never read: it has changed if it was written to. */
export const MAX_COMPARED_BYTES = 100 * 1024 * 1024;

const LFS_VERSION = "version https://git-lfs.github.com/spec/v1";

export const MODE = { file: "100644", program: "100755", link: "120000", unreadable: "unreadable" };

export interface FileState {
  mode: string;
  size: number;
  inode: number;
  /** No program can set this back, as it can the time of modification. */
  changedAt: number;
  /** Seen within a clock tick of its last change: a further one might leave `changedAt` as it is. */
  fresh: boolean;
  /** The id that the bytes on disk would have as a git blob, once it has been worked out. */
  hash?: string;
}

/** Nothing for what git does not track either: pipes, sockets and devices. */
export function stateOf(stats: fs.Stats): FileState | undefined {
  const mode = modeOf(stats);
  const { size, ino: inode, ctimeMs: changedAt } = stats;
  return mode ? { mode, size, inode, changedAt, fresh: isFresh(stats) } : undefined;
}

export function isFresh({ ctimeMs }: fs.Stats): boolean {
  const tick = ctimeMs % 1000 === 0 ? 2000 : 50;
  return ctimeMs > Date.now() - tick;
}

/** A folder that cannot be listed, which could hide anything. */
export const UNREADABLE: Readonly<FileState> = {
  mode: MODE.unreadable,
  size: 0,
  inode: 0,
  changedAt: 0,
  fresh: false,
};

/** A link is not followed. Nothing if the file is gone or out of reach. */
export function statsOf(path: fs.PathLike): fs.Stats | undefined {
  return orUndefined(() => fs.lstatSync(path, { throwIfNoEntry: false }));
}

/** The same for two files with the same mode and bytes. */
export function contentOf(path: fs.PathLike): string | undefined {
  const stats = statsOf(path);
  const state = stats && stateOf(stats);
  return state && `${state.mode} ${blobId(path, state, "sha1")}`;
}

export function copyFileOrLink(from: fs.PathLike, to: fs.PathLike): void {
  if (fs.lstatSync(from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from, "buffer"), to);
  else fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
}

/** Nothing if the file cannot be read, or is too large. */
export function blobId(path: fs.PathLike, state: FileState, algorithm: string): string | undefined {
  if (state.mode === MODE.unreadable || state.size > MAX_COMPARED_BYTES) return undefined;
  return unlessOutOfReach(() =>
    state.mode === MODE.link
      ? idOf(fs.readlinkSync(path, "buffer"), algorithm)
      : digest(path, createHash(algorithm).update(`blob ${state.size}\0`)),
  );
}

/** The id of the blob that git stores for the file under Git LFS, or when it converts line ends. */
export function convertedId(
  by: "lfs" | "eol",
  path: fs.PathLike,
  state: FileState,
  algorithm: string,
): string | undefined {
  if (state.mode === MODE.link || (by === "eol" && !state.hash)) return undefined;
  return unlessOutOfReach(() => {
    const stored =
      by === "eol"
        ? fs.readFileSync(path, "latin1").replaceAll("\r\n", "\n")
        : `${LFS_VERSION}\noid sha256:${digest(path, createHash("sha256"))}\nsize ${state.size}\n`;
    return idOf(Buffer.from(stored, "latin1"), algorithm);
  });
}

/** Nothing if the file is gone or may not be read. Any other fault is thrown. */
export function unlessOutOfReach<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (["ENOENT", "ENOTDIR", "EACCES", "EPERM"].includes(code)) return undefined;
    throw error;
  }
}

function modeOf(stats: fs.Stats): string | undefined {
  if (stats.isFile()) return stats.mode & 0o100 ? MODE.program : MODE.file;
  return stats.isSymbolicLink() ? MODE.link : undefined;
}

function idOf(bytes: Buffer, algorithm: string): string {
  return createHash(algorithm).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

let chunk: Buffer | undefined;

function digest(path: fs.PathLike, hash: Hash): string {
  return withOpen(path, READ_NOW, (file) => {
    chunk ??= Buffer.allocUnsafe(256 * 1024);
    for (let size = fs.readSync(file, chunk); size > 0; size = fs.readSync(file, chunk)) {
      hash.update(chunk.subarray(0, size));
    }
    return hash.digest("hex");
  });
}
