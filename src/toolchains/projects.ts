/** Finds the projects in a checkout, by the names of their files. */
import { join } from "node:path";
import { entriesOf } from "../util/disk.js";
import type { Toolchain } from "./table.js";

const NOT_SOURCE =
  /^(\..*|node_modules|vendor|target|dist|build|out|coverage|v?env|__pycache__|.*\.egg-info)$/;

const MAX_DEPTH = 2;
const MAX_FOLDERS = 200;

export interface Listing {
  /** From the folder where the search began, which is ".". */
  path: string;
  files: string[];
  folders: string[];
}

/** A folder and its nearest source folders, the shallowest first. */
export function listFolders(top: string): Listing[] {
  const paths = ["."];
  const listings: Listing[] = [];
  for (const path of paths) {
    const listing = listFolder(top, path);
    if (listings.push(listing) === MAX_FOLDERS) break;
    if (path !== "." && path.split("/").length === MAX_DEPTH) continue;
    for (const name of listing.folders.slice(0, MAX_FOLDERS)) paths.push(join(path, name));
  }
  return listings;
}

export function listFolder(top: string, path: string): Listing {
  const entries = entriesOf(join(top, path));
  const names = (folders: boolean) =>
    entries.flatMap((entry) => (entry.isDirectory() === folders ? entry.name : [])).sort();
  return { path, files: names(false), folders: names(true).filter((n) => !NOT_SOURCE.test(n)) };
}

export function uses({ files }: Listing, { manifests, lockfiles }: Toolchain): boolean {
  return [...manifests, ...lockfiles].some((name) =>
    files.some((file) => (name.startsWith("*") ? file.endsWith(name.slice(1)) : file === name)),
  );
}
