import * as fs from "node:fs";
import { join } from "node:path";
import { personalIgnoreFile } from "../../process/git-config.js";
import type { Repository } from "../../protocol/workspace.js";
import { gitConfig } from "../git/git.js";
import { foldersAbove, type Name, nulSeparated, onDisk, recordsOf } from "../git/names.js";
import { withPrivateGit } from "../git/private-git.js";
import { unlessOutOfReach } from "./file-state.js";

/** With more names than this, to compare each with each rule takes longer than to start git. */
const FEW_NAMES = 20;

/** What git ignored when the run began. A `.gitignore` edited later hides nothing. */
export class IgnoreRules {
  private readonly byFolder = new Map<Name, string>();
  private readonly verdicts = new Map<Name, boolean>();

  constructor(private readonly repository: Repository) {}

  /** Takes the rules that hold in all of a repository, which lies in `folder`. */
  async addRepository(folder: Name, repository: Repository): Promise<void> {
    const personal = personalIgnoreFile(await gitConfig(repository), repository.root, process.env);
    // The rules of the repository around it do not reach into a nested one.
    if (folder !== "") this.add(folder, "!*");
    this.add(folder, readRules(personal, fs.statSync));
    this.add(folder, readRules(join(repository.commonDir, "info/exclude"), fs.statSync));
  }

  addGitignore(folder: Name): void {
    this.add(folder, readRules(onDisk(this.repository.root, `${folder}.gitignore`), fs.lstatSync));
  }

  /** Nothing until `judge` has seen the name. A folder's name ends in a slash. */
  isIgnored(name: Name): boolean | undefined {
    return this.verdicts.get(name);
  }

  /** Of the names that `judge` has seen. */
  ignoredFiles(): Name[] {
    return [...this.verdicts.keys()].filter((name) => this.isIgnored(name) && !name.endsWith("/"));
  }

  /** Asks git, in a tree that holds nothing but the rules and the folders in question. */
  async judge(names: readonly Name[]): Promise<void> {
    for (const name of names) this.verdicts.set(name, false);
    const ruled = [...foldersAbove(names)].filter((folder) => this.byFolder.has(folder));
    const isInQuestion = (folder: Name): boolean =>
      names.length > FEW_NAMES || mayMatch(this.byFolder.get(folder) ?? "", names);
    if (!ruled.some(isInQuestion)) return;
    // The leading "./" keeps git from reading a colon as the start of pathspec magic.
    const asked = new Map(names.map((name) => [`./${name.replace(/\/$/, "")}`, name]));
    const { stdout } = await withPrivateGit(this.repository, [], (git) => {
      const workTree = join(git.dir, "rules");
      for (const folder of ruled) {
        fs.mkdirSync(onDisk(workTree, folder), { recursive: true });
        const rules = this.byFolder.get(folder) ?? "";
        fs.writeFileSync(onDisk(workTree, `${folder}.gitignore`), rules, "latin1");
      }
      for (const name of names) {
        if (!name.endsWith("/") || /(?:^|\/)\.gitignore\//.test(name)) continue;
        fs.mkdirSync(onDisk(workTree, name), { recursive: true });
      }
      const input = nulSeparated([...asked.keys()]);
      const check = ["check-ignore", "--no-index", "-z", "--stdin"];
      return git.run(check, { workTree, input, accept: 1 });
    });
    for (const record of recordsOf(stdout)) this.verdicts.set(asked.get(record) ?? record, true);
  }

  /** If two rules match, git takes the later one. */
  private add(folder: Name, rules: string): void {
    if (!/^[^#\r\n]/m.test(rules)) return;
    this.byFolder.set(folder, `${this.byFolder.get(folder) ?? ""}${rules}\n`);
  }
}

/** A rule can match only a name that holds all its plain text, up to the first bracket or escape. */
function mayMatch(rules: string, names: readonly Name[]): boolean {
  const lowerNames = names.map((name) => name.toLowerCase());
  return rules.split("\n").some((rule) => {
    if (/^(?:[#!]|\r?$)/.test(rule)) return false;
    const [plain = ""] = rule.toLowerCase().split(/[[\\\0]/);
    const pieces = plain.split(/[*?/\s]/);
    return lowerNames.some((name) => pieces.every((piece) => name.includes(piece)));
  });
}

function readRules(path: fs.PathLike, stat: (path: fs.PathLike) => fs.Stats): string {
  const text = unlessOutOfReach(() => (stat(path).isFile() ? fs.readFileSync(path, "latin1") : ""));
  return text?.replace(/^\xef\xbb\xbf/, "") ?? "";
}
