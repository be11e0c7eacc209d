/** The hidden files that git holds, and a store of git's objects without their content. */
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { runProgram } from "../../process/programs.js";
import type { PathRules } from "../../protocol/permission.js";
import { HIDDEN_TEXT, type Repository } from "../../protocol/workspace.js";
import { fileKind, isFolder, pathsIn, textOrEmpty } from "../../util/disk.js";
import { beforeMoves, versionsIn } from "./versions.js";

const LFS_POINTER = /^oid sha256:(\w{64})$/gm;

/** Names are kept as bytes, since git takes them back only as it gave them. */
const BYTES = "latin1";

interface Setup {
  folder: string;
  paths: Pick<PathRules, "isHidden">;
  run: { signal: AbortSignal };
}

export class History {
  /** The hidden files that any commit, stash or the index holds. */
  readonly files = new Set<string>();
  /** The blob id of each hidden file that was in the index at the start. */
  readonly tracked = new Map<string, string>();
  /** Where Git LFS keeps the content of hidden files. */
  readonly largeFiles: string[] = [];
  /** A git folder with our own config, so that no hook or filter of the checkout runs. */
  readonly #folder: string;

  readonly #seen = new Set<string>();
  #unstored = { shown: [] as string[], hidden: [] as string[] };
  #stamp: string | undefined;
  #stored: Promise<void> = Promise.resolve();

  constructor(
    private readonly setup: Setup,
    readonly repository: Repository,
  ) {
    this.#folder = fs.mkdtempSync(join(setup.folder, "history-"));
    const config = textOrEmpty(join(repository.commonDir, "config"));
    const sha256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
    for (const name of ["objects", "refs"]) fs.mkdirSync(join(this.#folder, name));
    fs.writeFileSync(join(this.#folder, "HEAD"), "ref: refs/heads/none\n");
    fs.writeFileSync(join(this.#folder, "config"), /format *= *sha256/.test(config) ? sha256 : "");
    for (const file of pathsIn(repository.gitDir, /^sharedindex\./)) {
      fs.symlinkSync(file, join(this.#folder, basename(file)));
    }
  }

  /** Sorts the objects that are new since the last scan. A blob with no known path is left out. */
  async scan(): Promise<void> {
    const { gitDir, commonDir } = this.repository;
    const isFirst = this.#stamp === undefined;
    this.#stamp = this.#stampNow();
    const shallow = textOrEmpty(join(commonDir, "shallow"));
    fs.writeFileSync(join(this.#folder, "shallow"), shallow);
    const [blobs, commits, shown] = [new Set<string>(), [] as string[], [] as string[]];
    const all = ["--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objecttype)"];
    for (const line of (await this.#git(["cat-file", "--buffer", ...all])).split("\n")) {
      const [id = "", type] = line.split(" ");
      if (!type || this.#seen.has(id)) continue;
      this.#seen.add(id);
      if (type === "blob") blobs.add(id);
      else shown.push(id);
      if (type === "commit") commits.push(id);
    }
    const git = this.#git.bind(this);
    const [committed, entries] = await Promise.all([
      versionsIn(git, commits),
      this.#index(join(gitDir, "index")),
    ]);
    const [named, hidden] = [new Set<string>(), new Set<string>()];
    const versions = [...committed, ...entries];
    const names = [...new Set(versions.map(({ name }) => name))];
    const hiddenNames = new Set(names.filter((name) => this.#isHidden(name)));
    for (const name of hiddenNames) this.files.add(this.#pathOf(name));
    for (const { id, name } of versions) {
      if (blobs.has(id)) (hiddenNames.has(name) ? hidden : named).add(id);
    }
    const denied = committed.filter(({ name }) => hiddenNames.has(name));
    for (const { id } of await beforeMoves(git, committed, denied)) {
      if (blobs.has(id)) hidden.add(id);
    }
    for (const { id, name } of isFirst ? entries : []) {
      if (hiddenNames.has(name)) this.tracked.set(this.#pathOf(name), id);
      // A file that may be read has the same content, and git must be able to restore that file.
      else hidden.delete(id);
    }
    for (const id of named) if (!hidden.has(id)) shown.push(id);
    this.#unstored = { shown, hidden: [...hidden] };
  }

  /** The folder of objects that commands get. It follows what a hook commits or fetches. */
  async objects(): Promise<string> {
    this.#stored = this.#stored.then(async () => {
      await this.#store();
      if (this.#stamp !== this.#stampNow()) await this.scan().then(() => this.#store());
    });
    await this.#stored;
    return join(this.#folder, "objects");
  }

  /** Gives the repository the objects that a command wrote. Git names each anew by its content. */
  async adopt(pack: string): Promise<void> {
    await this.#git(["unpack-objects", "-q"], fs.readFileSync(pack), this.#real);
  }

  /** Has git take the hidden files in this index for unchanged. Gives the step that undoes it. */
  async skipHidden(index: string): Promise<() => Promise<void>> {
    const set = async (flag: string, wanted: (entry: Entry) => boolean) => {
      const names = (await this.#index(index)).filter(wanted).map(({ name }) => name);
      const args = ["-c", "core.splitIndex=false", "update-index", flag, "-z", "--stdin"];
      if (names.length > 0) await this.#git(args, names.join("\0"), { GIT_INDEX_FILE: index });
      return new Set(names);
    };
    const marked = await set("--skip-worktree", (it) => it.tag === "H" && this.#isHidden(it.name));
    return async () => {
      await set("--no-skip-worktree", (it) => it.tag === "S" && marked.has(it.name));
    };
  }

  /** A copy of the index that skips hidden files. It keeps its mtime, by which git trusts entries. */
  async skippingCopy(index: string): Promise<string> {
    const copy = join(fs.mkdtempSync(join(this.#folder, "index-")), "index");
    if (fileKind(index) === "file") fs.cpSync(index, copy, { preserveTimestamps: true });
    await this.skipHidden(copy);
    return copy;
  }

  /** The committed content of each tracked hidden file that the working tree has changed. */
  async originals(): Promise<Map<string, Buffer>> {
    const files = [...this.tracked].filter(([file]) => fileKind(file) === "file");
    const names = Buffer.from(files.map(([file]) => `${quoted(file)}\n`).join(""));
    const ids = (await this.#git(["hash-object", "--stdin-paths"], names)).split("\n");
    const originals = new Map<string, Buffer>();
    for (const [file, id] of files.filter(([, id], at) => id !== ids[at])) {
      const text = await this.#git(["cat-file", "blob", id], "", this.#real);
      if (text.search(LFS_POINTER) === -1) originals.set(file, Buffer.from(text, BYTES));
    }
    return originals;
  }

  /** A stub stands under the id of each hidden blob: git trusts the name of an object that it has. */
  async #store(): Promise<void> {
    const { shown, hidden } = this.#unstored;
    this.#unstored = { shown: [], hidden: [] };
    const lfs = join(this.repository.commonDir, "lfs/objects");
    if (hidden.length > 0 && fileKind(lfs)) {
      const pointers = await this.#git(["cat-file", "--batch"], `${hidden.join("\n")}\n`);
      for (const [, id = ""] of pointers.matchAll(LFS_POINTER)) {
        this.largeFiles.push(join(lfs, id.slice(0, 2), id.slice(2, 4), id));
      }
    }
    if (shown.length > 0) {
      const args = ["pack-objects", "-q", "--window=0", "--delta-base-offset", "--compression=1"];
      await this.#git([...args, join(this.#folder, "objects/pack/pack")], `${shown.join("\n")}\n`);
    }
    // Links are made and removed faster than files, but a file takes only so many.
    let stub = "";
    for (const [count, id] of hidden.entries()) {
      const file = join(this.#folder, "objects", id.slice(0, 2), id.slice(2));
      fs.mkdirSync(dirname(file), { recursive: true });
      if (count % 1000 === 0) {
        stub = file;
        fs.writeFileSync(file, deflateSync(`blob ${HIDDEN_TEXT.length}\0${HIDDEN_TEXT}`));
      } else fs.linkSync(stub, file);
    }
  }

  /** A command may have put a link in the index's place, which git would follow. */
  async #index(file: string): Promise<Entry[]> {
    if (fileKind(file) !== "file") return [];
    const listed = await this.#git(["ls-files", "-t", "-s", "-z"], "", { GIT_INDEX_FILE: file });
    return Array.from(
      listed.matchAll(/(\w) \d+ (\w+) \d\t([^\0]*)\0/g),
      ([, tag = "", id = "", name = ""]) => ({ tag, id, name }),
    );
  }

  get #real() {
    return { GIT_OBJECT_DIRECTORY: join(this.repository.commonDir, "objects") };
  }

  #stampNow(): string {
    const folders = pathsIn(join(this.repository.commonDir, "objects"));
    return folders.map((folder) => fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs).join();
  }

  #pathOf(name: string): string {
    return `${this.repository.root}/${Buffer.from(name, BYTES)}`;
  }

  #isHidden(name: string): boolean {
    return this.setup.paths.isHidden(this.#pathOf(name), false);
  }

  async #git(args: string[], input: string | Buffer = "", more = {}): Promise<string> {
    const { git, root, commonDir } = this.repository;
    const env = {
      GIT_DIR: this.#folder,
      GIT_WORK_TREE: root,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted(join(commonDir, "objects")),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_FLUSH: "0",
      ...more,
    };
    const bytes = typeof input === "string" ? Buffer.from(input, BYTES) : input;
    const options = { cwd: isFolder(root) ? root : this.#folder, env, input: bytes, timeoutMs: 0 };
    const { signal } = this.setup.run;
    return (await runProgram(git, args, { ...options, signal })).stdout.toString(BYTES);
  }
}

interface Entry {
  /** `H` is plain, `S` is skipped, and `M` is in conflict. */
  tag: string;
  id: string;
  name: string;
}

/** Git reads a path in C's quotes. */
const quoted = (path: string): string => JSON.stringify(path);
