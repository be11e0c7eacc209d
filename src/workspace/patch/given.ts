/** The patch that `agent prove` is given: a branch's changes, or a file. The checkout is only read. */

import { join } from "node:path";
import { gitDirsIn } from "../../process/git-config.js";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import type { PathRules } from "../../protocol/permission.js";
import type { Patch, Repository } from "../../protocol/workspace.js";
import { fileKind, isFile, isRealPath } from "../../util/disk.js";
import { listOf, oneLine } from "../../util/text.js";
import { Baseline } from "../changes/baseline.js";
import { SUBMODULE } from "../changes/git-index.js";
import { gitIn, treeEntries } from "../git/git.js";
import { asText, type Name, nulSeparated, recordsOf } from "../git/names.js";
import { type PrivateGit, withPrivateGit, writeTree } from "../git/private-git.js";
import { commitOf } from "../git/trusted-ref.js";
import { outputFiles } from "../output-files.js";
import { patchOf } from "./draft.js";
import { diffIndex } from "./git-diff.js";
import { usePatchFile } from "./patch-file.js";

export type PatchSource = { base: string } | { apply: string };

export interface GivenPatch extends Patch {
  /** Where the branch began, if it has commits of its own. */
  mergeBase?: string | undefined;
  /** Changed submodules that are not checked out, so that only their names are among `paths`. */
  untried?: string[];
  /** Submodules of the base whose commits this clone lacks. The patch starts without their files. */
  unfetched?: Name[];
}

/** The commits of submodules, by their paths. */
type Links = Map<Name, string>;

/** The patch is good until `use` has settled. */
export async function withGivenPatch<T>(
  repository: Repository,
  source: PatchSource,
  { paths, signal }: { paths: PathRules; signal: AbortSignal },
  use: (patch: GivenPatch) => Promise<T>,
): Promise<T> {
  const base =
    "base" in source ? await mergeBaseWith(repository, source.base, "--base") : undefined;
  const head = await commitOf(repository, "HEAD", "The checkout's");
  const { submodules, changed, untracked } = await readCheckout(repository, paths);
  const nested = submodules.map((each) => each.repository);
  const pinned: Links = new Map(submodules.map((it) => [it.folder.slice(0, -1), it.commit]));
  return withPrivateGit(repository, lendersOf(repository, nested), async (git) => {
    git.takeAttributes();
    await git.run(["read-tree", head]).catch(unreadable);
    const atHead = await openSubmodules(git, (name) => pinned.get(name));
    const files = changed.filter((name) => !pinned.has(name) && !atHead.has(name));
    const update = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
    await git.run(update, { input: nulSeparated(files) });
    // A submodule's removal may be uncommitted.
    for (const name of changed)
      if (!fileKind(join(repository.root, asText(name)))) atHead.delete(name);

    const before = base ? await treeOf(git, base, atHead) : await asIndexed(git, atHead);
    let after = atHead;
    if ("apply" in source) {
      after = await usePatchFile(repository, source.apply, (input) =>
        applyToIndex(git, input, pinned, atHead),
      );
    }
    const file = join(git.dir, "sections");
    const sections = await diffIndex(git, before.tree, file).catch(unreadable);
    const patch = patchOf(file, sections, signal);
    const { closed, unfetched } = before;
    const links = [...new Set([...closed.keys(), ...after.keys()])];
    const moved = links.filter((name) => closed.get(name) !== after.get(name));
    const untried = moved.filter((name) => !unfetched.includes(name)).map(asText);
    if (!base && untried.length > 0) {
      refuse(
        `--apply changes the submodule ${listOf(untried)}, which is not checked out. Apply the patch, run \`git submodule update --init\`, and use --base.`,
      );
    }
    const allPaths = [...new Set([...patch.paths, ...moved.map(asText)])];
    const mergeBase = base === head ? undefined : base;
    // A branch may stop tracking a file that the checkout still has, and now ignores.
    const deleted = sections.flatMap(({ name, newId }) => (newId ? [] : asText(name)));
    const kept = deleted.filter((path) => isPlainFile(join(repository.root, path)));
    const lacking = base ? [...new Set([...untracked, ...kept])] : [];
    return use({ ...patch, paths: allPaths, untracked: lacking, mergeBase, untried, unfetched });
  });
}

/** Writes the patch from an older commit to HEAD. `nested` are the repositories in the checkout. */
export function savePatchSince(
  repository: Repository,
  nested: Repository[],
  commit: string,
  file: string,
) {
  return withPrivateGit(repository, lendersOf(repository, nested), async (git) => {
    await git.run(["read-tree", await commitOf(repository, "HEAD", "The checkout's")]);
    const roots = new Set(nested.map(({ root }) => root));
    const atHead = await openSubmodules(git, (name, id) =>
      roots.has(join(repository.root, asText(name))) ? id : undefined,
    );
    const { tree, unfetched } = await treeOf(git, commit, atHead);
    const sections = await diffIndex(git, tree, file).catch(unreadable);
    return { paths: sections.map(({ name }) => asText(name)), unfetched };
  });
}

const isPlainFile = (file: string): boolean => isRealPath(file) && isFile(file);

function unreadable(error: unknown): never {
  const message = `The patch cannot be read from this clone (${oneLine(messageOf(error), 300)}). Check it out without --filter, and its submodules with their history.`;
  throw new ConfigError("input", message);
}

/** `flag` is the one that gave `ref`. */
export async function mergeBaseWith(repository: Repository, ref: string, flag: string) {
  const commit = await commitOf(repository, ref, flag);
  const { stdout } = await gitIn(repository, ["merge-base", "HEAD", commit], { accept: 1 });
  const base = String(stdout).trim();
  if (base) return base;
  return refuse(
    `${flag} ${ref} has no commit in common with HEAD in this clone. Fetch the history: \`git fetch --unshallow\`, or \`fetch-depth: 0\` for actions/checkout.`,
  );
}

/** `changed` are the tracked files that differ from the commit. */
async function readCheckout(repository: Repository, paths: PathRules) {
  const checkout = new Baseline(repository, { ...paths, canWrite: () => false });
  try {
    await checkout.take(true);
    const { entries, submodules } = checkout.tree.index;
    const isTracked = (name: Name): boolean => entries.has(name) || !checkout.files.has(name);
    const isOutput = outputFiles();
    const names = checkout.uncommitted();
    const untracked = names.filter((name) => !isTracked(name) && !isOutput(checkout.pathOf(name)));
    return { submodules, changed: names.filter(isTracked), untracked: untracked.map(asText) };
  } finally {
    checkout.discard();
  }
}

/** Git keeps the data of a submodule that has been removed. */
function lendersOf(repository: Repository, nested: Repository[]): Repository[] {
  const kept = gitDirsIn(join(repository.gitDir, "modules"));
  return [repository, ...nested, ...kept.map((commonDir) => ({ ...repository, commonDir }))];
}

/**
 * Replaces each submodule in the index by its files, so that moving it to another commit is a change.
 * `commitFor` gives the commit to take them from. The rest are left out, and returned.
 */
async function openSubmodules(
  git: PrivateGit,
  commitFor: (name: Name, id: string) => Promise<string | undefined> | string | undefined,
): Promise<Links> {
  const closed: Links = new Map();
  const visit = async (tree: string, folder: Name): Promise<void> => {
    const { stdout } = await git.run(["ls-tree", "-r", "-d", "-z", tree]);
    for (const [below, { mode, id }] of treeEntries(stdout.toString("latin1"))) {
      if (mode !== SUBMODULE) continue;
      const name = folder + below;
      await git.run(["update-index", "--force-remove", "--", asText(name)]);
      const commit = await commitFor(name, id);
      if (commit) {
        await git.run(["read-tree", "-i", `--prefix=${asText(name)}/`, commit]);
        await visit(commit, `${name}/`);
      } else closed.set(name, id);
    }
  };
  await writeTree(git)
    .then((tree) => visit(tree, ""))
    .catch(unreadable);
  return closed;
}

/** An older commit's files. A submodule that is not checked out `atHead` is not there either. */
async function treeOf(git: PrivateGit, commit: string, atHead: Links) {
  const index = join(git.dir, "older");
  const older: PrivateGit = { ...git, run: (args, it) => git.run(args, { ...it, index }) };
  await older.run(["read-tree", commit]).catch(unreadable);
  const closed = await openSubmodules(older, async (name, id) => {
    const { stdout } = await git.run(["rev-parse", "-q", "--verify", `${id}^{commit}`], {
      accept: 1,
    });
    return stdout.length > 0 && !atHead.has(name) ? id : undefined;
  });
  const unfetched = [...closed.keys()].filter((name) => !atHead.has(name));
  return { ...(await asIndexed(older, closed)), unfetched };
}

async function asIndexed(git: PrivateGit, closed: Links) {
  return { tree: await writeTree(git).catch(unreadable), closed, unfetched: [] as Name[] };
}

/** A patch may name a submodule, or files in it. Gives the submodules that are left out after it. */
async function applyToIndex(git: PrivateGit, input: Buffer, open: Links, closed: Links) {
  if (input.length === 0) return closed;
  const { stdout } = await git.run(["apply", "--numstat", "-z"], { input });
  const names = recordsOf(stdout).map((record) => record.replace(/^\S+\t\S+?\t/, ""));
  await link(git, open, names);
  await link(git, closed, [...closed.keys()]);
  await git.run(["apply", "--cached", "--whitespace=nowarn"], { input });
  return openSubmodules(git, (name, id) => (open.has(name) ? id : undefined));
}

/** Puts those of `names` that are among `links` into the index, in the place of their files. */
async function link(git: PrivateGit, links: Links, names: Name[]): Promise<void> {
  const linked = names.filter((name) => links.has(name));
  const input = nulSeparated(linked.map((name) => `${SUBMODULE} ${links.get(name)}\t${name}`));
  if (linked.length > 0) await git.run(["update-index", "-z", "--index-info"], { input });
}
