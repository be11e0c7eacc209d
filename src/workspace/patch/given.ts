/** The patch that `agent prove` is given: a branch's changes, or a file. The checkout is only read. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { PathRules } from "../../protocol/permission.js";
import type { Patch, Repository } from "../../protocol/workspace.js";
import { oneLine } from "../../util/text.js";
import { Baseline } from "../changes/baseline.js";
import { gitIn } from "../git/git.js";
import { nulSeparated } from "../git/names.js";
import { type PrivateGit, withPrivateGit } from "../git/private-git.js";
import { commitOf } from "../git/trusted-ref.js";
import { patchOf } from "./draft.js";
import { diffIndex } from "./git-diff.js";

export type PatchSource = { base: string } | { apply: string };

/** The patch is good until `use` has settled. */
export async function withGivenPatch<T>(
  repository: Repository,
  source: PatchSource,
  { paths, signal }: { paths: PathRules; signal: AbortSignal },
  use: (patch: Patch) => Promise<T>,
): Promise<T> {
  const base =
    "base" in source ? await mergeBaseWith(repository, source.base, "--base") : undefined;
  return withPrivateGit(repository, [repository], async (git) => {
    git.takeAttributes();
    await indexCheckout(git, repository, paths);
    const before = base ?? String((await git.run(["write-tree"])).stdout).trim();
    if ("apply" in source) await applyToIndex(git, source.apply);
    const file = join(git.dir, "sections");
    const sections = await diffIndex(git, before, file).catch((error: unknown) => {
      const message = `The patch cannot be read from this clone (${oneLine(messageOf(error), 300)}). Check it out without --filter.`;
      throw new ConfigError("input", message);
    });
    return use(patchOf(file, sections, signal));
  });
}

/** `flag` is the one that gave `ref`. */
export async function mergeBaseWith(repository: Repository, ref: string, flag: string) {
  const commit = await commitOf(repository, ref, flag);
  const { stdout } = await gitIn(repository, ["merge-base", "HEAD", commit], { accept: 1 });
  const base = String(stdout).trim();
  if (base) return base;
  throw new ConfigError(
    "usage",
    `${flag} ${ref} has no commit in common with HEAD in this clone. Fetch the history: \`git fetch --unshallow\`, or \`fetch-depth: 0\` for actions/checkout.`,
  );
}

/** Fills the private index with what git tracks in the checkout, as it is on disk. */
async function indexCheckout(git: PrivateGit, repository: Repository, paths: PathRules) {
  const checkout = new Baseline(repository, { ...paths, canWrite: () => false });
  try {
    await checkout.take(true);
    const { entries, submodules } = checkout.tree.index;
    const changed = checkout
      .uncommitted()
      .filter((name) => entries.has(name) || !checkout.files.has(name))
      .filter((name) => !submodules.some(({ folder }) => `${name}/`.startsWith(folder)));
    await git.run(["read-tree", await commitOf(repository, "HEAD", "The checkout's")]);
    const update = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
    await git.run(update, { input: nulSeparated(changed) });
  } finally {
    checkout.discard();
  }
}

async function applyToIndex(git: PrivateGit, file: string): Promise<void> {
  try {
    const input = readFileSync(file);
    const apply = ["apply", "--cached", "--whitespace=nowarn"];
    if (input.length > 0) await git.run(apply, { input });
  } catch (error) {
    throw new ConfigError(
      "input",
      `--apply ${file} does not apply to this checkout (${oneLine(messageOf(error), 300)}). Check out the commit that it was made for, and make it with \`git diff --binary --output=FILE\`, which keeps its encoding and line ends.`,
    );
  }
}
