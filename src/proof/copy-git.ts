/**
 * Makes git in a copy agree with the copy's files. Otherwise `pre-commit run --all-files` would pass
 * over those that a patch adds, and `git diff --exit-code` would fail wherever a change is taken out.
 */

import * as fs from "node:fs";
import { basename, join } from "node:path";
import type { Shell } from "../protocol/shell.js";
import { fileKind } from "../util/disk.js";
import { groupBy } from "../util/group-by.js";
import { resolveLinks } from "../util/links.js";
import { isInside } from "../util/paths.js";
import { firstLine, listOf, oneLine, shellWord } from "../util/text.js";
import { asText, foldersAbove, type Name, nulSeparated } from "../workspace/git/names.js";
import { repositoryAt } from "../workspace/git/repository.js";
import type { SharedPath } from "./runners/runner.js";

/** The files that a series of patches has touched. Git learns only the names of the uncommitted. */
export type FileChanges = Map<Name, FileChange>;

interface FileChange {
  kind: string | undefined;
  isCommitted: boolean;
  /** Why the copy does not have it as a checkout would, and the fix. */
  whyLacking?: string;
}

/** Lets a command write to the copy's git folder, which is thrown away with the copy. */
export const OWN_GIT = { env: [], network: [], gitWrite: true };

const NO_COMMIT =
  "This clone does not have the submodule's commit: check the older commit out, run `git submodule update --init --recursive`, and come back.";
const SUMMARY_LINE = /(?<=^|\n) (create|delete) mode \d+ ([^\n]+)/g;

/**
 * Takes a repository's folder, the stem of its lists, and perhaps a commit. HEAD becomes that commit
 * with the index as its tree: so it keeps its message and parents, and for the same tree its id.
 */
const UPDATE = `code=0; trap code=1 ERR
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor= "$@"; }
update() (
  set -eo pipefail
  cd "$1"
  git update-index -z --force-remove --stdin < "$2.gone"
  if [ -n "$3" ]; then
    git update-index -z --add --replace --stdin < "$2.committed"
    tree=$(git write-tree --missing-ok)
    id=$(git cat-file commit "$3" | sed "1s/ .*/ $tree/" | git hash-object -t commit -w --stdin)
    git update-ref HEAD "$id"
  fi
  # Git adds nothing if it refuses one name.
  add='git -c core.hooksPath=/dev/null -c core.sparseCheckout=false --literal-pathspecs add -Nf --'
  [ ! -s "$2.new" ] || xargs -0 -n 500 $add < "$2.new" || xargs -0 -n 1 $add < "$2.new"
)`;
const LEADS_OUT = "echo its data lies outside the copy; false";

/** `output` is what `git apply --numstat -z --summary` printed for one more patch. */
export function notePatch(changes: FileChanges, output: Buffer, isCommitted: boolean): void {
  const records = output.toString("latin1").split("\0");
  let summary = records.pop() ?? "";
  const names = records.map((record) => record.replace(/^\S+\t\S+?\t/, ""));
  for (const name of names) changes.set(name, { kind: changes.get(name)?.kind, isCommitted });
  // A line break in a name could forge an entry.
  const broken = names.filter((name) => name.includes("\n"));
  for (const name of broken.sort((a, b) => b.length - a.length)) {
    summary = summary.replace(` ${name}\n`, () => ` ${name.replaceAll("\n", "\0")}\n`);
  }
  for (const [, kind, name = ""] of summary.matchAll(SUMMARY_LINE)) {
    changes.set(name.replaceAll("\0", "\n"), { kind, isCommitted });
  }
}

/** Notes the submodules whose files a patch could not bring. Git in the copy is not told of them. */
export function noteSubmodules(changes: FileChanges, unfetched: Name[] = []): FileChanges {
  const whyLacking = NO_COMMIT;
  for (const name of unfetched)
    changes.set(name, { kind: undefined, isCommitted: false, whyLacking });
  return changes;
}

/** What a copy lacks of the commit that it stands for, with the cause and the fix. */
export function lacksOf(changes: FileChanges): string | undefined {
  const lacking = [...changes].filter(([, { whyLacking }]) => whyLacking);
  if (lacking.length === 0) return undefined;
  const causes = new Set(lacking.map(([, { whyLacking }]) => whyLacking));
  return `lacks ${listOf(lacking.map(([name]) => asText(name)))}. ${[...causes].join(" ")}`;
}

/** Runs in the sandbox, and gives the cause if it fails. `commit` takes HEAD's place. */
export async function updateGit(
  snapshot: { start: string; folder: string },
  { shell, root, changes }: { shell: Shell; root: SharedPath; changes: FileChanges },
  commit: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  const names = [...changes].flatMap(([name, it]) => (it.kind || it.isCommitted ? name : []));
  if (names.length === 0 && !commit) return undefined;
  // A submodule comes before the repository that records its commit.
  const folders = [...foldersAbove(names)]
    .filter((folder) => !folder || fileKind(join(snapshot.start, asText(folder), ".git")))
    .sort((a, b) => b.length - a.length);
  const kindOf = (name: Name) => {
    const { kind, isCommitted = true } = changes.get(name) ?? {};
    return kind === "delete" ? "gone" : isCommitted ? "committed" : "new";
  };
  fs.mkdirSync(shell.tmp.path, { recursive: true });
  const lists = fs.mkdtempSync(join(shell.tmp.path, "git-"));
  const calls = folders.map((folder, index) => {
    const own = names.filter((name) => folders.find((it) => name.startsWith(it)) === folder);
    const byKind = groupBy(own, kindOf);
    for (const kind of ["gone", "committed", "new"] as const) {
      const below = (byKind.get(kind) ?? []).map((name) => name.slice(folder.length));
      fs.writeFileSync(join(lists, `${index}.${kind}`), nulSeparated(below));
    }
    const commits = own.some((name) => changes.get(name)?.isCommitted !== false);
    if (commits && folder) names.push(folder.slice(0, -1));
    const [cwd, head] = [join(root.seenAs, asText(folder)), (!folder && commit) || "HEAD"];
    if (shell.kind === "none" && leadsOut(cwd, snapshot.folder)) return LEADS_OUT;
    const words = [cwd, join(shell.tmp.seenAs, basename(lists), String(index))];
    return `update ${words.map(shellWord).join(" ")} ${commits || head !== "HEAD" ? head : ""}`;
  });
  const script = [UPDATE, ...calls, "exit $code"].join("\n");
  const run = await shell.run(script, { signal, grants: OWN_GIT });
  fs.rmSync(lists, { recursive: true });
  return run.exitCode === 0 ? undefined : oneLine(firstLine(run.output), 200) || "it failed";
}

/** With no sandbox, git would follow a link or an absolute path to the checkout's own data. */
function leadsOut(folder: string, copies: string): boolean {
  const { gitDir = "/", commonDir = "/" } = repositoryAt(folder) ?? {};
  const parts = ["HEAD", "index", "refs", "reftable", "logs", "objects"];
  const paths = parts.flatMap((part) => [join(gitDir, part), join(commonDir, part)]);
  return paths.some((path) => !isInside(resolveLinks(copies), resolveLinks(path)));
}
