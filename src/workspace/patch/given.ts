/** The patch that `agent prove` is given: a branch's changes, or a file. The checkout is only read. */

import { join } from "node:path";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import type { PathRules } from "../../protocol/permission.js";
import type { Patch, Repository } from "../../protocol/workspace.js";
import { isFile, isRealPath } from "../../util/disk.js";
import { oneLine } from "../../util/text.js";
import { Baseline } from "../changes/baseline.js";
import { gitIn } from "../git/git.js";
import { asText, type Name, nulSeparated } from "../git/names.js";
import { type PrivateGit, withPrivateGit } from "../git/private-git.js";
import { commitOf } from "../git/trusted-ref.js";
import { outputFiles } from "../output-files.js";
import { patchOf } from "./draft.js";
import { diffIndex } from "./git-diff.js";
import { usePatchFile } from "./patch-file.js";

export type PatchSource = { base: string } | { apply: string };

export interface GivenPatch extends Patch {
  /** Where the branch began, if it has commits of its own. */
  mergeBase?: string | undefined;
}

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
  const lenders = [repository, ...submodules.map((each) => each.repository)];
  return withPrivateGit(repository, lenders, async (git) => {
    const writeTree = async () => String((await git.run(["write-tree"])).stdout).trim();
    git.takeAttributes();
    const baseTree = base && (await indexCommit(git, base, submodules).then(writeTree, unreadable));
    await indexCommit(git, head, submodules).catch(unreadable);
    const update = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
    await git.run(update, { input: nulSeparated(changed) });
    const before = baseTree ?? (await writeTree());
    if ("apply" in source) {
      await usePatchFile(repository, source.apply, async (input) => {
        if (input.length > 0)
          await git.run(["apply", "--cached", "--whitespace=nowarn"], { input });
      });
    }
    const file = join(git.dir, "sections");
    const sections = await diffIndex(git, before, file).catch(unreadable);
    const mergeBase = base === head ? undefined : base;
    // A branch may stop tracking a file that the checkout still has, and now ignores.
    const deleted = sections.flatMap(({ name, newId }) => (newId ? [] : asText(name)));
    const kept = deleted.filter((path) => isPlainFile(join(repository.root, path)));
    const lacking = base ? [...new Set([...untracked, ...kept])] : [];
    return use({ ...patchOf(file, sections, signal), untracked: lacking, mergeBase });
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

/** Each submodule is replaced by its files, so that moving it to another commit is a change. */
async function indexCommit(git: PrivateGit, commit: string, submodules: { folder: Name }[]) {
  await git.run(["read-tree", commit]);
  for (const path of submodules.map(({ folder }) => asText(folder).slice(0, -1))) {
    const { stdout } = await git.run(["rev-parse", "-q", "--verify", `:0:${path}`], { accept: 1 });
    if (stdout.length === 0) continue;
    await git.run(["update-index", "--force-remove", "--", path]);
    await git.run(["read-tree", "-i", `--prefix=${path}/`, String(stdout).trim()]);
  }
}
