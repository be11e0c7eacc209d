import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import type { ProjectFiles, Repository } from "../../protocol/workspace.js";
import { shellWord } from "../../util/text.js";
import type { TreeEntry } from "./git.js";
import { gitIn, treeEntries } from "./git.js";
import { findRepository } from "./repository.js";

const MAX_LINKS = 40;
const [FOLDER, LINK, SUBMODULE] = ["040000", "120000", "160000"];

export async function filesAtRef(
  repository: Repository | undefined,
  ref: string,
  disk: ProjectFiles,
): Promise<ProjectFiles> {
  if (!repository) {
    refuse(
      "--trusted-ref needs a git repository, and git on PATH. Run in a checkout, or leave the flag out.",
    );
  }
  const outer = await superprojectOf(repository);
  const outside = outer ? await filesAtRef(outer, ref, disk) : disk;
  const tree = await treeAt(repository, ref);
  return {
    async read(path, maxBytes) {
      const names = namesInside(repository.root, path);
      if (!names) return outside.read(path, maxBytes);
      const entry = await tree.find(names);
      if (!entry) return undefined;
      if (!entry.mode.startsWith("100")) throw new Error(`${path} is not a regular file in ${ref}`);
      return tree.content(entry, path, maxBytes);
    },
    async list(folder) {
      const names = namesInside(repository.root, folder);
      if (!names) return outside.list(folder);
      const entry = await tree.find(names);
      return entry?.mode === FOLDER ? [...(await tree.entries(entry)).keys()].sort() : [];
    },
  };
}

/** Whoever adds a submodule chooses its refs, so there the commit counts that the outer ref pins. */
async function treeAt(repository: Repository, ref: string): Promise<RefTree> {
  const outer = await superprojectOf(repository);
  if (!outer) return new RefTree(repository, ref, await commitOf(repository, ref, "--trusted-ref"));
  const path = relative(outer.root, repository.root);
  const commit = await (await treeAt(outer, ref)).pinnedAt(path);
  if (!commit) {
    refuse(
      `The workspace lies in the submodule ${path}, which is none in ${ref} of ${outer.root}, so --trusted-ref cannot vouch for it. Merge it there first, or make the outer repository the workspace.`,
    );
  }
  return new RefTree(repository, ref, commit);
}

/** The repository that has this one as a submodule. A clone that only lies in another has none. */
async function superprojectOf({ root }: Repository): Promise<Repository | undefined> {
  const outer = await findRepository(dirname(root));
  if (!outer || outer.root === root || !existsSync(join(outer.root, ".gitmodules")))
    return undefined;
  const path = relative(outer.root, root);
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-sz", "--", `:(literal)${path}`];
  const rows = String((await gitIn(outer, args)).stdout).split("\0");
  const isIt = (row: string) => row.startsWith(SUBMODULE) && row.endsWith(`\t${path}`);
  return rows.some(isIt) ? outer : undefined;
}

/** `flag` is the one that gave `ref`. */
export async function commitOf(repository: Repository, ref: string, flag: string): Promise<string> {
  const verify = ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`];
  const { stdout, stderr } = await gitIn(repository, verify, { accept: 128 });
  const commit = stdout.toString().trim();
  if (!/^[\da-f]+$/.test(commit)) {
    const branch = ref.replace(/^(?:refs\/remotes\/)?origin\//, "");
    const source = branch === ref ? ref : `${branch}:refs/remotes/origin/${branch}`;
    const then = branch === ref ? ", and name it by its commit or as origin/BRANCH" : "";
    const depth = flag === "--trusted-ref" ? " --depth=1" : "";
    const fix = /[~^]/.test(ref)
      ? "If the clone is shallow, run git fetch --unshallow"
      : `Fetch it first (git fetch${depth} origin ${source})${then}`;
    refuse(`${flag} ${ref} is not a commit in this checkout. ${fix}.`);
  }
  // A pull request's branch may itself be called `origin/main`, and git would prefer it.
  if (stderr.includes("is ambiguous")) {
    refuse(
      `${flag} ${ref} names more than one ref. Give the full name, such as refs/remotes/origin/main, or a commit.`,
    );
  }
  return commit;
}

/** The path's names below the root. Links count only on the way there: the checkout's never do. */
function namesInside(root: string, path: string): string[] | undefined {
  const names = resolve(path).split("/").filter(Boolean);
  for (let depth = 0; depth <= names.length; depth++) {
    const start = join("/", ...names.slice(0, depth));
    if (!existsSync(start)) break;
    const reached = relative(root, realpathSync(start)).split("/").filter(Boolean);
    if (reached[0] !== "..") return [...reached, ...names.slice(depth)];
  }
  return undefined;
}

/** One commit's files, read a folder at a time, so that the repository's size does not matter. */
class RefTree {
  private readonly folders = new Map<string, Map<string, TreeEntry>>();

  constructor(
    private readonly repository: Repository,
    private readonly ref: string,
    private readonly commit: string,
  ) {}

  /** Follows links as the ref has them. */
  async find(names: readonly string[], links = 0): Promise<TreeEntry | undefined> {
    let entry: TreeEntry | undefined = { mode: FOLDER, id: this.commit };
    for (const [depth, name] of names.entries()) {
      if (entry.mode !== FOLDER) return undefined;
      entry = (await this.entries(entry)).get(name);
      if (!entry || entry.mode === SUBMODULE) return undefined;
      if (entry.mode !== LINK) continue;
      const { root } = this.repository;
      const link = join(root, ...names.slice(0, depth + 1));
      const target = resolve(link, "..", (await this.content(entry, link, 4096)).toString());
      const next = relative(root, join(target, ...names.slice(depth + 1))).split("/");
      if (next[0] === ".." || links === MAX_LINKS) {
        throw new Error(`${link} is a link that leads to no file of ${this.ref}`);
      }
      return this.find(next.filter(Boolean), links + 1);
    }
    return entry;
  }

  /** The commit of the submodule at this path. */
  async pinnedAt(path: string): Promise<string | undefined> {
    const names = path.split("/");
    const name = names.pop() ?? "";
    const folder = await this.find(names);
    const entry = folder?.mode === FOLDER ? (await this.entries(folder)).get(name) : undefined;
    return entry?.mode === SUBMODULE ? entry.id : undefined;
  }

  async entries(folder: TreeEntry): Promise<Map<string, TreeEntry>> {
    const known = this.folders.get(folder.id);
    if (known) return known;
    const args = ["ls-tree", "-z", "--full-tree", folder.id];
    const { stdout } = await gitIn(this.repository, args).catch((error: unknown) => {
      throw this.lacking("A folder", error);
    });
    const entries = treeEntries(String(stdout));
    this.folders.set(folder.id, entries);
    return entries;
  }

  async content(file: TreeEntry, path: string, maxBytes: number): Promise<Buffer> {
    const tooLarge = new Error(`${path} is larger than ${maxBytes} bytes in ${this.ref}`);
    // The limit also bounds stderr, which must have room for git's own message.
    const limit = { maxBytes: maxBytes + 4096 };
    const { stdout } = await gitIn(this.repository, ["cat-file", "blob", file.id], limit).catch(
      (error: Error) => {
        if (error.cause instanceof RangeError) throw tooLarge;
        throw this.lacking(path, error);
      },
    );
    if (stdout.length > maxBytes) throw tooLarge;
    return stdout;
  }

  private lacking(what: string, error: unknown): ConfigError {
    const { ref, repository, commit } = this;
    const fetch = `git -C ${shellWord(repository.root)} fetch --refetch --no-filter origin ${commit}`;
    const message = `${what} of ${ref} is not in this clone (${messageOf(error)}). Run: ${fetch}`;
    return new ConfigError("input", message);
  }
}
