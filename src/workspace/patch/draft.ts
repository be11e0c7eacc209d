/** A patch, kept on disk file by file, so that no size of change needs more memory than another. */

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Patch } from "../../protocol/workspace.js";
import { orUndefined } from "../../util/or-undefined.js";
import type { Baseline, Differences } from "../changes/baseline.js";
import { type FileState, MAX_COMPARED_BYTES, MODE } from "../changes/file-state.js";
import { FILTERED } from "../changes/index-watch.js";
import { appendMerge, type Merge } from "../changes/merge.js";
import type { TreeEntry } from "../git/git.js";
import { asText, foldersAbove, type Name } from "../git/names.js";
import {
  customFilters,
  hashAlgorithm,
  type PrivateGit,
  withFilter,
  withPrivateGit,
} from "../git/private-git.js";
import { blobSizes, gitDiff, type Section } from "./git-diff.js";
import type { Content } from "./large-file.js";
import { CHUNK_BYTES, chunksOf, largeFilePatch } from "./large-file.js";
import {
  decryptedFiles,
  type SecretFindings,
  type SecretSearch,
  searchLargeFile,
  secretsInSections,
} from "./patch-secrets.js";

const MIB = 2 ** 20;
/** Git needs about five times this much memory for a file of this size. */
const LARGE_BYTES = 16 * MIB;
/** `git apply` refuses a larger patch, and encoding makes a file up to 1.3 times as large. */
const MAX_PATCH_BYTES = 1000 * MIB;
const GROWTH = 1.3;

export interface Draft extends Patch, SecretFindings {
  /** The files left out for another cause than a secret, with that cause. */
  omitted: Map<Name, string>;
  /** Those of them that were given as obstacles. */
  blocked: Name[];
}

interface DraftOptions {
  secrets: SecretSearch;
  signal: AbortSignal | undefined;
  merge: Merge | undefined;
  /** The paths that are known to be left out, with the cause. */
  obstacles: Map<Name, string>;
}

/** The draft is good until `use` has settled. */
export function withDraft<T>(
  baseline: Baseline,
  changes: Differences,
  { secrets, signal, merge, obstacles: known }: DraftOptions,
  use: (draft: Draft) => Promise<T>,
): Promise<T> {
  const { repository, tree } = baseline;
  return withPrivateGit(repository, tree.repositories, async (unstoppable) => {
    const git: PrivateGit = {
      ...unstoppable,
      run: (args, options) => unstoppable.run(args, { ...options, signal }),
    };
    const file = join(git.dir, "sections");
    fs.writeFileSync(file, "");
    const obstacles = new Map(known);
    for (const name of await newUnderFilter(git, baseline, changes)) obstacles.set(name, FILTERED);
    const { small, large, omitted } = await sortBySize(git, baseline, changes, obstacles);
    const fromGit = small.size > 0 ? await gitDiff(git, baseline, small, file) : [];
    const committedId = (name: Name) => baseline.committedId(name);
    const findings = await secretsInSections(git, file, fromGit, secrets, committedId);
    const { withheld } = findings;
    for (const name of await decryptedFiles(git, repository, [...changes.keys()])) {
      withheld.set(name, ["an encrypted file"]);
      large.delete(name);
      omitted.delete(name);
    }
    const sections: Section[] = fromGit.filter(({ name }) => !withheld.has(name));

    for (const [name, now] of large) {
      const start = fs.statSync(file).size;
      if (start + (now?.size ?? 0) * GROWTH > MAX_PATCH_BYTES) {
        omitted.set(name, `it would take the patch past ${MAX_PATCH_BYTES / MIB} MiB`);
        continue;
      }
      const sources = baseline.had(name) ? [] : secrets.sourcesIn(asText(name));
      let content: Content | undefined;
      if (now) {
        const path = baseline.fileOf(name);
        const blob = createHash(await hashAlgorithm(repository)).update(`blob ${now.size}\0`);
        const found = await searchLargeFile(chunksOf(path, signal), blob, secrets.sourcesIn);
        sources.push(...found.sources);
        content = { ...now, id: found.id, path };
      }
      if (sources.length > 0) withheld.set(name, [...new Set(sources)]);
      else {
        const patch = largeFilePatch(name, earlierSide(baseline, name), content);
        await pipeline(patch, fs.createWriteStream(file, { flags: "a" }), { signal });
        sections.push({ name, start, end: fs.statSync(file).size });
      }
    }

    const start = fs.statSync(file).size;
    const overlap = fromGit.flatMap(({ name }) =>
      merge?.names.has(name) && !withheld.has(name) ? name : [],
    );
    if (merge) await appendMerge(git, merge, overlap, file);
    const whole = [
      { name: "", start, end: fs.statSync(file).size },
      ...sections.filter(({ name }) => !overlap.includes(name)),
    ];

    const patch = patchOf(file, sections, signal, whole);
    const blocked = [...obstacles.keys()].filter((name) => omitted.has(name));
    const fromMerge = { base: merge?.patchFile, keptOut: merge?.keptOut };
    return use({ ...patch, ...fromMerge, ...findings, omitted, blocked });
  });
}

/** The patch that stands in `file`. `whole` is what is saved where no part is asked for. */
export function patchOf(
  file: string,
  sections: Section[],
  signal: AbortSignal | undefined,
  whole = sections,
): Patch {
  return {
    paths: sections.map(({ name }) => asText(name)),
    save(target, paths) {
      const wanted = new Set(paths);
      const chosen = sections.filter(({ name }) => wanted.has(asText(name)));
      return copySections(file, paths ? chosen : whole, target, signal);
    },
  };
}

/** The filter may encrypt, so the patch would show what a commit hides. */
async function newUnderFilter(git: PrivateGit, baseline: Baseline, changes: Differences) {
  const filters = await customFilters(baseline.repository);
  const added = [...changes].flatMap(([name, now]) => (now && !baseline.entryOf(name) ? name : []));
  return filters.length > 0 ? withFilter(git, added, (it) => filters.includes(it)) : [];
}

async function sortBySize(
  git: PrivateGit,
  baseline: Baseline,
  changes: Differences,
  obstacles: Map<Name, string>,
) {
  const { files } = baseline;
  const idOf = (name: Name) => baseline.entryOf(name)?.id ?? "";
  const watched = [...changes.keys()].filter((name) => !files.has(name));
  const sizes = await blobSizes(git, watched.map(idOf).filter(Boolean));
  const [small, large]: [Differences, Differences] = [new Map(), new Map()];
  const omitted = new Map(obstacles);
  for (const [name, now] of changes) {
    // A partial clone may lack the earlier blob, and the patch of a large file needs only its id.
    const sizeBefore =
      files.get(name)?.size ?? sizes.get(idOf(name)) ?? (idOf(name) ? Infinity : 0);
    const isLarge = Math.max(sizeBefore, now?.size ?? 0) > LARGE_BYTES;
    const obstacle = obstacles.get(name) ?? obstacleTo(baseline, changes, name, isLarge);
    if (obstacle) omitted.set(name, obstacle);
    else (isLarge ? large : small).set(name, now);
  }
  return { small, large, omitted };
}

function obstacleTo(baseline: Baseline, changes: Differences, name: Name, isLarge: boolean) {
  const now = changes.get(name);
  const isUnlistable = (folder: Name): boolean =>
    changes.get(folder.slice(0, -1))?.mode === MODE.unreadable;
  if ([...foldersAbove([`${name}/x`])].some(isUnlistable)) return "it cannot be read";
  if (now && !isReadable(baseline.fileOf(name), now)) return "it cannot be read";
  if (!baseline.had(name)) return undefined;
  if (!baseline.entryOf(name)?.clean && !baseline.copied.has(name)) {
    return `it was uncommitted at the start, and unreadable or over ${MAX_COMPARED_BYTES / MIB} MiB`;
  }
  const hasLink = [now?.mode, earlierSide(baseline, name)?.mode].includes(MODE.link);
  return isLarge && hasLink ? "it changed between a link and a large file" : undefined;
}

function isReadable(path: fs.PathLike, { mode }: FileState): boolean {
  const mayRead = () => fs.accessSync(path, fs.constants.R_OK) ?? true;
  return mode === MODE.link || orUndefined(mayRead) === true;
}

function earlierSide(baseline: Baseline, name: Name): TreeEntry | undefined {
  const [entry, state] = [baseline.entryOf(name), baseline.files.get(name)];
  if (entry?.clean && (state || entry.watched)) return { mode: entry.mode, id: entry.id };
  return state?.hash ? { mode: state.mode, id: state.hash } : undefined;
}

/** Gives the SHA-256 of what it wrote. No call blocks, so a pipe that nobody reads cannot outlast `signal`. */
async function copySections(
  file: string,
  sections: Section[],
  target: string,
  signal: AbortSignal | undefined,
): Promise<string> {
  const { O_WRONLY, O_CREAT, O_TRUNC, O_NONBLOCK } = fs.constants;
  const onceReady = async (call: () => number): Promise<number> => {
    for (await setImmediate(undefined, { signal }); ; await setTimeout(1, undefined, { signal })) {
      try {
        return call();
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        if (code !== "EAGAIN" && !(code === "ENXIO" && fs.statSync(target).isFIFO())) throw error;
      }
    }
  };
  const [hash, buffer] = [createHash("sha256"), Buffer.allocUnsafe(CHUNK_BYTES)];
  const out = await onceReady(() => fs.openSync(target, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK));
  const source = fs.openSync(file, "r");
  try {
    for (const { start, end } of sections) {
      for (let at = start; at < end; ) {
        const size = fs.readSync(source, buffer, 0, Math.min(CHUNK_BYTES, end - at), at);
        if (size === 0) throw new Error("its draft was cut short");
        const written = await onceReady(() => fs.writeSync(out, buffer, 0, size));
        hash.update(buffer.subarray(0, written));
        at += written;
      }
    }
  } finally {
    for (const each of [source, out]) fs.closeSync(each);
  }
  return hash.digest("hex");
}
