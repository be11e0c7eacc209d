/**
 * A path from the repository's root, one character for each byte. File names need not be UTF-8,
 * and one that is not must still be found again.
 */
export type Name = string;

const BEYOND_ASCII = /[^\0-\x7f]/;

export function onDisk(root: string, name: Name): string | Buffer {
  if (!BEYOND_ASCII.test(name)) return `${root}/${name}`;
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, "latin1")]);
}

export function gitName(text: string): Name {
  return Buffer.from(text).toString("latin1");
}

export function asText(name: Name): string {
  return Buffer.from(name, "latin1").toString();
}

/** The folder that holds a file or a folder, ending in a slash; empty for the root. */
export function folderOf(name: Name): Name {
  return name.slice(0, name.lastIndexOf("/", name.length - 2) + 1);
}

export function foldersAbove(names: Iterable<Name>): Set<Name> {
  const folders = new Set([""]);
  for (const name of names) {
    for (let folder = folderOf(name); !folders.has(folder); folder = folderOf(folder)) {
      folders.add(folder);
    }
  }
  return folders;
}

export function nulSeparated(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");
}

export function recordsOf(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}
