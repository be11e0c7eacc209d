/** Has git write the patch of the files that it can hold in memory. */

import * as fs from "node:fs";
import type { Baseline, Differences } from "../changes/baseline.js";
import { MODE, statsOf } from "../changes/file-state.js";
import { foldersAbove, type Name, nulSeparated, onDisk } from "../git/names.js";
import { type PrivateGit, writeTree } from "../git/private-git.js";
import { chunksOf } from "./large-file.js";

const SECTION = "\ndiff --git ";

/** Where one file's patch stands in the file that holds them all. */
export interface Section {
  name: Name;
  start: number;
  end: number;
}

export interface GitSection extends Section {
  /** The blobs before and after; nothing where there is none. */
  oldId: string | undefined;
  newId: string | undefined;
}

/** Both sides go through git's own index, so that line ends are as `git apply` expects them. */
export async function gitDiff(
  git: PrivateGit,
  baseline: Baseline,
  changes: Differences,
  output: string,
): Promise<GitSection[]> {
  const names = [...changes.keys()];
  const earlier = names.filter((name) => baseline.had(name));
  const dirty = earlier.filter((name) => !baseline.entryOf(name)?.clean);
  const update = async (args: string[], records: string[], workTree?: string) => {
    if (records.length === 0) return;
    const input = nulSeparated(records);
    const { stderr } = await git.run(["update-index", "-z", ...args], { input, workTree });
    if (stderr.includes("Ignoring path")) throw new Error(`git refuses a name. ${stderr}`);
  };
  const add = ["--add", "--replace", "--stdin"];

  git.takeAttributes();
  await update(["--index-info"], baseline.tree.index.recordsOf(earlier));
  if (dirty.length > 0) await update(add, dirty, earlierContent(baseline, dirty));
  const before = await writeTree(git);

  const none = "0".repeat(before.length);
  const removed = names.filter((name) => !changes.get(name)).map((name) => `0 ${none}\t${name}`);
  await update(["--index-info"], removed);
  const present = names.filter((name) => changes.get(name));
  await update(add, present);
  // With `core.filemode` off, git would pass over an executable bit that the run has changed.
  const modeBefore = (name: Name) =>
    baseline.had(name) ? baseline.files.get(name)?.mode : MODE.file;
  const turned = (from: string, to: string) =>
    present.filter((name) => modeBefore(name) === from && changes.get(name)?.mode === to);
  await update(["--chmod=+x", "--stdin"], turned(MODE.file, MODE.program));
  await update(["--chmod=-x", "--stdin"], turned(MODE.program, MODE.file));
  return diffIndex(git, before, output);
}

/** Writes the patch from the tree or commit `before` to the index. */
export async function diffIndex(
  git: PrivateGit,
  before: string,
  output: string,
): Promise<GitSection[]> {
  const options = ["--cached", "--no-renames", "--full-index", "--ignore-submodules"];
  const diff = (...format: string[]) => git.run(["diff-index", ...options, ...format, before]);
  const [list] = await Promise.all([diff("-z", "--raw"), diff("--binary", `--output=${output}`)]);

  // The patches come in the order of the list: two of them, for a change of type.
  const bounds = await sectionBounds(output);
  const rows = list.stdout.toString("latin1").matchAll(/:\d+ \d+ (\w+) (\w+) (\w)\0([^\0]+)\0/g);
  let next = 0;
  return Array.from(rows, ([, oldId, newId, status, name = ""]) => {
    const start = bounds[next] ?? 0;
    next += status === "T" ? 2 : 1;
    const [from, to] = [oldId, newId].map((id) => (/^0+$/.test(id ?? "") ? undefined : id));
    return { name, start, end: bounds[next] ?? start, oldId: from, newId: to };
  });
}

/** The sizes of these blobs, from one process. */
export async function blobSizes(git: PrivateGit, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const input = Buffer.from(ids.map((id) => `${id}\n`).join(""));
  const { stdout } = await git.run(["cat-file", "--batch-check"], { input });
  const rows = stdout.toString().matchAll(/^(\w+) blob (\d+)$/gm);
  return new Map(Array.from(rows, ([, id = "", size]) => [id, Number(size)]));
}

/** Where each section begins, and where the last one ends. */
async function sectionBounds(file: string): Promise<number[]> {
  const bounds = [0];
  let [tail, offset] = [Buffer.alloc(0), 0];
  for await (const chunk of chunksOf(file)) {
    const bytes = Buffer.concat([tail, chunk]);
    for (let at = bytes.indexOf(SECTION); at >= 0; at = bytes.indexOf(SECTION, at + 1)) {
      bounds.push(offset + at + 1);
    }
    tail = bytes.subarray(1 - SECTION.length);
    offset += bytes.length - tail.length;
  }
  return [...bounds, offset + tail.length];
}

/** The tree of copies, with the attributes that say how git stores them. */
function earlierContent({ copies = "", repository }: Baseline, names: Name[]): string {
  for (const folder of foldersAbove(names)) {
    const name = `${folder}.gitattributes`;
    const [from, to] = [onDisk(repository.root, name), onDisk(copies, name)];
    if (statsOf(from)?.isFile() && !statsOf(to)) fs.copyFileSync(from, to);
  }
  return copies;
}
