import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Warn } from "../../protocol/events.js";
import { resolveLinks } from "../../util/links.js";
import type { Mask } from "../../util/text.js";
import type { Baseline, Differences } from "../changes/baseline.js";
import { MAX_COMPARED_BYTES, unlessOutOfReach } from "../changes/file-state.js";
import { asText, foldersAbove, type Name, nulSeparated, onDisk } from "../git/names.js";
import { hashAlgorithm, type PrivateGit, withPrivateGit } from "../git/private-git.js";
import { type FilePatch, secretsIn } from "./patch-secrets.js";

/** Writes the changes to a real path. Returns the files left out because they gained a secret. */
export async function writePatch(
  baseline: Baseline,
  changes: Differences,
  file: string,
  { mask, warn }: { mask: Mask; warn: Warn },
): Promise<Set<Name>> {
  clear(file, baseline.repository.root);
  const withheld = new Set<Name>();
  const parts: string[] = [];
  if (changes.size > 0) {
    await withPrivateGit(baseline.repository, baseline.tree.repositories, async (git) => {
      for (const patch of await diff(git, baseline, changes)) {
        const secrets = await secretsIn(patch, git, mask);
        if (secrets === "added") withheld.add(patch.name);
        else parts.push(patch.text);
        if (secrets) warn("secret_in_patch", SECRET_WARNINGS[secrets](asText(patch.name)));
      }
    });
  }
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, parts.join(""), "latin1");
  return withheld;
}

const SECRET_WARNINGS = {
  added: (name: string) =>
    `The change to ${name} holds a secret, so it is left out of the patch and counts as a violation. If the value is no secret, name its variable under "unmask" in the policy.`,
  shown: (name: string) =>
    `The patch shows a secret that ${name} held before the run. Keep the patch as private as the secret.`,
};

/** No earlier patch may outlive a failure, and no link that the run made may redirect this one. */
function clear(path: string, root: string): void {
  if (resolveLinks(dirname(path)) !== dirname(path)) {
    throw new Error("a folder on the way to it became a link during the run.");
  }
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isDirectory() && path.startsWith(`${root}/`)) fs.rmSync(path);
  else if (stats?.isFile()) fs.truncateSync(path);
}

/** Both sides go through git's own index, so that line ends are as `git apply` expects them. */
async function diff(git: PrivateGit, baseline: Baseline, changes: Differences) {
  const { repository, tree, files } = baseline;
  const names = [...changes.keys()];
  const earlier = names.filter((name) => files.has(name) || tree.index.entries.get(name)?.watched);
  const dirty = earlier.filter((name) => !tree.index.entries.get(name)?.clean);
  const update = async (args: string[], records: string[], workTree?: string) => {
    if (records.length === 0) return;
    const input = nulSeparated(records);
    const { stderr } = await git.run(["update-index", "-z", ...args], { input, workTree });
    if (stderr.includes("Ignoring path")) throw new Error(`git refuses a name. ${stderr}`);
  };
  const add = ["--add", "--replace", "--stdin"];

  copyFile(join(repository.commonDir, "info/attributes"), join(git.dir, "info"), "attributes");
  const indexed = earlier.flatMap((name) => {
    const entry = tree.index.entries.get(name);
    return entry ? [`${entry.mode} ${entry.id}\t${name}`] : [];
  });
  await update(["--index-info"], indexed);
  if (dirty.length > 0) await update(add, dirty, earlierContent(baseline, dirty));
  const before = (await git.run(["write-tree"])).stdout.toString().trim();

  const none = "0".repeat((await hashAlgorithm(repository)) === "sha256" ? 64 : 40);
  const removed = names.filter((name) => !changes.get(name)).map((name) => `0 ${none}\t${name}`);
  await update(["--index-info"], removed);
  await update(
    add,
    names.filter((name) => changes.get(name)),
  );
  const format = ["-z", "--raw", "--patch", "--binary", "--full-index", "--no-renames"];
  return byFile((await git.run(["diff-index", "--cached", ...format, before])).stdout);
}

/** The tree of copies, with the attributes that say how git stores them. */
function earlierContent({ copies, repository }: Baseline, names: Name[]): string {
  const lost = names.find(
    (name) => !copies || !unlessOutOfReach(() => fs.lstatSync(onDisk(copies, name))),
  );
  if (!copies || lost !== undefined) {
    const limit = MAX_COMPARED_BYTES / 1024 / 1024;
    throw new Error(
      `${asText(lost ?? "")} was uncommitted at the start, and unreadable or over ${limit} MB. Commit it, ignore it or list it under "scratch".`,
    );
  }
  for (const folder of foldersAbove(names)) {
    const name = `${folder}.gitattributes`;
    copyFile(onDisk(repository.root, name), copies, name);
  }
  return copies;
}

/** Copies a regular file, if there is one and none is in its place. */
function copyFile(from: fs.PathLike, folder: string, name: Name): void {
  const isThere = (path: fs.PathLike) => unlessOutOfReach(() => fs.lstatSync(path));
  if (!isThere(from)?.isFile() || isThere(onDisk(folder, name))) return;
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(from, onDisk(folder, name));
}

/** Git lists the files, then gives their patches in that order: two, for a change of type. */
function byFile(output: Buffer): FilePatch[] {
  const text = output.toString("latin1");
  const listEnd = text.indexOf("\0\0") + 1;
  const sections = text
    .slice(listEnd + 1)
    .split(/(?<=\n)(?=diff --git )/)
    .values();
  const next = () => sections.next().value ?? "";
  const rows = text.slice(0, listEnd).matchAll(/:\d+ \d+ (\w+) (\w+) (\w)\0([^\0]+)\0/g);
  return [...rows].map(([, oldId = "", newId = "", status, name = ""]) => ({
    name,
    oldId,
    newId,
    text: status === "T" ? next() + next() : next(),
  }));
}
