/**
 * Applies a patch to a copy, and leaves the files as a checkout of the new state has them. A patch
 * holds what git stores, so `git apply` alone misses new attributes, Git LFS and sparse checkouts.
 */

import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { configValue } from "../process/git-config.js";
import type { Repository } from "../protocol/workspace.js";
import { blobId, convertedId, stateOf, statsOf } from "../workspace/changes/file-state.js";
import { linkSharedIndexes } from "../workspace/changes/git-index.js";
import { gitConfig, type TreeEntry } from "../workspace/git/git.js";
import {
  asText,
  folderOf,
  gitName,
  type Name,
  nulSeparated,
  onDisk,
  recordsOf,
} from "../workspace/git/names.js";
import {
  hashAlgorithm,
  isNoFilter,
  type PrivateGit,
  withFilter,
  withPrivateGit,
  writeTree,
} from "../workspace/git/private-git.js";
import { blobSizes } from "../workspace/patch/git-diff.js";
import { type FileChanges, notePatch } from "./copy-git.js";

/** The copy's files are still those of `start`, wherever the patch or its attributes reach. */
export interface Move {
  repository: Repository;
  /** That repository, and those nested in it. */
  repositories: Repository[];
  start: string;
  /** Where the start has this path of a git folder. */
  copyOf(path: string): string;
  /** Where git writes, once `via` has started it, and where the written files then lie. */
  to: { workTree: string; via?: string[]; written: string };
  /** Is told of each file. */
  changes: FileChanges;
  isCommitted: boolean;
  /** False where a pointer could ask for what the policy hides. */
  readsLfs: boolean;
  signal: AbortSignal;
}

/** A patch's files. The start lacks the `missing` ones, though they are not new. */
type Files = Record<"names" | "missing", Name[]>;
type Entries = Map<Name, TreeEntry>;

const APPLY = ["apply", "--whitespace=nowarn"];
/** All that bears on a file's bytes in a checkout. */
const ATTRIBUTES = ["filter", "text", "crlf", "eol", "ident", "working-tree-encoding"];
const POINTER = /^version https:\/\/git-lfs\S+\noid sha256:([\da-f]{64})\nsize \d+\n$/;
const MAX_POINTER_BYTES = 200;
const NOT_FETCHED = "Git LFS has not fetched that version: run `git lfs fetch --all`.";

export const setsAttributes = (path: string): boolean => /(?:^|\/)\.gitattributes$/.test(path);

/** `args` are those of `git apply`. Gives the patch's files that a sparse checkout lacks. */
export function moveCopy(move: Move, args: string[]): Promise<Name[]> {
  const { repository, repositories, start, to, changes, isCommitted, signal } = move;
  return withPrivateGit(repository, repositories, async (plain) => {
    plain.takeAttributes();
    const git: PrivateGit = {
      ...plain,
      run: (args, options) => plain.run(args, { workTree: start, signal, ...options }),
    };
    const { stdout: summary } = await git.run([...APPLY, "--numstat", "-z", "--summary", ...args]);
    const own: FileChanges = new Map();
    notePatch(own, summary, isCommitted);
    const names = [...own.keys()];
    const isMissing = (name: Name) =>
      own.get(name)?.kind !== "create" && !statsOf(onDisk(start, name));
    const missing = names.filter(isMissing);
    const filters = [...(await attributesOf(git, names)).values()].map(([filter = ""]) => filter);
    const isPlain = filters.every(isNoFilter);
    notePatch(changes, summary, isCommitted);
    if (isPlain && missing.length === 0 && !names.some(setsAttributes)) {
      await git.run([...APPLY, ...args], to);
      return [];
    }
    await checkOut(git, move, args, { names, missing });
    return missing;
  });
}

/** Applies the patch to an index, from which git then writes the files. */
async function checkOut(git: PrivateGit, move: Move, args: string[], { names, missing }: Files) {
  const { repository, changes, isCommitted, to } = move;
  const { tracked, governed } = await readIndexes(git, move, names.filter(setsAttributes));
  const rules = [...tracked.keys(), ...changes.keys()].filter(setsAttributes);
  const isThere = (name: Name): boolean =>
    statsOf(onDisk(move.start, name))?.isDirectory() === false;
  await indexFiles(git, move, tracked, [...rules, ...names].filter(isThere));
  await addEntries(git, tracked, missing);
  await indexPreimages(git, args);
  const treeBefore = await writeTree(git);

  const inPatch = new Set(names);
  const others = governed.filter((name) => !inPatch.has(name));
  const before = await attributesOf(git, [...names, ...others], "--cached");
  await git.run([...APPLY, "--cached", ...args]);
  const after = await attributesOf(git, [...names, ...others], "--cached");
  const converted = others.filter(
    (name) => `${before.get(name)}` !== `${after.get(name)}` && isThere(name),
  );
  await indexFiles(git, move, tracked, converted);
  // A sparse checkout of another commit would leave them out too.
  const omit = isCommitted ? missing : [];
  for (const name of omit) changes.delete(name);
  await git.run(["update-index", "-z", "--force-remove", "--stdin"], { input: nulSeparated(omit) });
  for (const name of converted) changes.set(name, { kind: changes.get(name)?.kind, isCommitted });

  const entries = await entriesIn(git);
  const written = [...names, ...converted].filter((name) => entries.has(name));
  const filterOf = (name: Name): string => after.get(name)?.[0] ?? "";
  for (const name of written) await refuseFilter(repository, name, filterOf(name));
  const treeAfter = await writeTree(git);
  await git.run(["read-tree", treeBefore]);
  await git.run(["read-tree", "--reset", "-u", treeAfter], to);

  let hasOnlyPointers: Promise<boolean> | undefined;
  for (const name of move.readsLfs ? written.filter((it) => filterOf(it) === "lfs") : []) {
    if (await fillFromLfs(move, name, before.get(name)?.[0] === "lfs")) continue;
    hasOnlyPointers ??= isWithoutLfs(git, repository, [...tracked.keys()]);
    if (await hasOnlyPointers) continue;
    if (!isCommitted) throw new Error(`The copy lacks ${asText(name)}. ${NOT_FETCHED}`);
    changes.set(name, { kind: changes.get(name)?.kind, isCommitted, whyLacking: NOT_FETCHED });
  }
}

/** `governed` are the files that one of `rules` can reach: none of another repository. */
async function readIndexes(git: PrivateGit, move: Move, rules: Name[]) {
  const tracked: Entries = new Map();
  const governed: Name[] = [];
  for (const { root, gitDir } of move.repositories) {
    const folder = gitName(`${root}/`.slice(move.repository.root.length + 1));
    const reach = rules.map(folderOf).filter((each) => each.startsWith(folder));
    linkSharedIndexes(move.copyOf(gitDir), git);
    for (const [own, entry] of await entriesIn(git, join(move.copyOf(gitDir), "index"))) {
      const name = folder + own;
      tracked.set(name, entry);
      if (reach.some((each) => name.startsWith(each))) governed.push(name);
    }
  }
  return { tracked, governed };
}

/** Adds these files of the start as git stores them. Converting one back may not give its blob. */
async function indexFiles(git: PrivateGit, move: Move, tracked: Entries, names: Name[]) {
  const algorithm = await hashAlgorithm(move.repository);
  const differs = (name: Name): boolean => {
    const [file, entry] = [onDisk(move.start, name), tracked.get(name)];
    const stats = statsOf(file);
    const state = stats && stateOf(stats);
    if (!state) return false;
    if (state.mode !== entry?.mode) return true;
    const hash = blobId(file, state, algorithm) ?? "";
    return ![hash, convertedId("lfs", file, { ...state, hash }, algorithm)].includes(entry.id);
  };
  await addEntries(git, tracked, names);
  const input = nulSeparated(names.filter(differs));
  await git.run(["update-index", "-z", "--add", "--replace", "--stdin"], { input });
}

/** The blobs that the patch starts from, where git has them, count for more than the files. */
async function indexPreimages(git: PrivateGit, args: string[]): Promise<void> {
  const index = join(git.dir, "preimages");
  await git.run([...APPLY, `--build-fake-ancestor=${index}`, ...args]);
  const entries = await entriesIn(git, index);
  const ids = Array.from(entries.values(), ({ id }) => id);
  const stored = await blobSizes(git, ids);
  const names = [...entries].flatMap(([name, { id }]) => (stored.has(id) ? name : []));
  await addEntries(git, entries, names);
}

async function addEntries(git: PrivateGit, entries: Entries, names: Name[]): Promise<void> {
  const records = names.flatMap((name) => {
    const entry = entries.get(name);
    return entry ? `${entry.mode} ${entry.id}\t${name}` : [];
  });
  await git.run(["update-index", "-z", "--index-info"], { input: nulSeparated(records) });
}

/** Files and links, but no submodule. */
async function entriesIn(git: PrivateGit, index?: string): Promise<Entries> {
  const { stdout } = await git.run(["ls-files", "-z", "--stage"], index ? { index } : {});
  const rows = stdout.toString("latin1").matchAll(/(?<=^|\0)(1[02]\d+) (\w+) \d\t([^\0]+)/g);
  return new Map(Array.from(rows, ([, mode = "", id = "", name = ""]) => [name, { mode, id }]));
}

/** The values of `ATTRIBUTES` for each file that has any of them. */
async function attributesOf(git: PrivateGit, names: Name[], ...flags: string[]) {
  const input = nulSeparated(names);
  const { stdout } = await git.run(["check-attr", "-z", "--stdin", "--all", ...flags], { input });
  const [records, found] = [recordsOf(stdout), new Map<Name, string[]>()];
  for (let at = 0; at < records.length; at += 3) {
    const [name = "", attribute = "", value = ""] = records.slice(at, at + 3);
    if (!ATTRIBUTES.includes(attribute)) continue;
    const values = found.get(name) ?? ATTRIBUTES.map(() => "unspecified");
    found.set(name, values.with(ATTRIBUTES.indexOf(attribute), value));
  }
  return found;
}

/** A filter is a program from the repository's config, which must not run outside the sandbox. */
async function refuseFilter(repository: Repository, name: Name, filter: string): Promise<void> {
  const config = await gitConfig(repository);
  const setting = (key: string) => configValue(config, `filter.${filter}.${key}`);
  if (filter === "lfs" || (setting("process") || setting("smudge") || "cat") === "cat") return;
  throw new Error(
    `A checkout puts ${asText(name)} through git's filter "${filter}", which does not run in the copy. Test this change in a checkout.`,
  );
}

/** Puts the content in a pointer's place. False if it is not here, and a checkout would have it. */
async function fillFromLfs(move: Move, name: Name, wasInLfs: boolean): Promise<boolean> {
  const file = onDisk(move.to.written, name);
  const id = pointerIn(file);
  if (!id) return true;
  for (const each of move.repositories) {
    const storage = configValue(await gitConfig(each), "lfs.storage") ?? "lfs";
    const objects = move.copyOf(resolve(each.commonDir, storage, "objects"));
    const object = join(objects, id.slice(0, 2), id.slice(2, 4), id);
    if (!statsOf(object)?.isFile()) continue;
    await pipeline(fs.createReadStream(object), fs.createWriteStream(file), {
      signal: move.signal,
    });
    return true;
  }
  // A checkout that was made without LFS has pointers at every commit.
  const inCheckout = pointerIn(onDisk(move.repository.root, name));
  return inCheckout === id || (wasInLfs && inCheckout !== undefined);
}

/** Whether the checkout has files of Git LFS, and the content of none. */
async function isWithoutLfs(git: PrivateGit, { root }: Repository, tracked: Name[]) {
  const names = await withFilter(git, tracked, (filter) => filter === "lfs");
  return names.length > 0 && names.every((name) => pointerIn(onDisk(root, name)));
}

/** The id of the content that the file points to. */
function pointerIn(file: fs.PathLike): string | undefined {
  const stats = statsOf(file);
  if (!stats?.isFile() || stats.size > MAX_POINTER_BYTES) return undefined;
  return POINTER.exec(fs.readFileSync(file, "latin1"))?.[1];
}
