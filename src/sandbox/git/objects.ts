/** The mounts by which git in the sandbox knows a hidden file's name, and not its content. */
import * as fs from "node:fs";
import { basename, join, relative } from "node:path";
import { fileKind, identityOf, pathsIn } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { isInside } from "../../util/paths.js";
import type { Mount } from "../bubblewrap/mounts.js";
import { inCopy, inTopLayer } from "../copy.js";
import type { ShellSetup } from "../setup.js";
import type { History } from "./history.js";

/** New objects go to a folder of the shell's own, so not even `git gc` can harm the real ones. */
export function objectsWithout(history: History, { ownFolder, copies, repository }: ShellSetup) {
  const { gitDir, commonDir } = history.repository;
  const [real, index] = [join(commonDir, "objects"), join(gitDir, "index")];
  const own = fs.mkdtempSync(join(ownFolder, "objects-"));
  const lent = join("/run", basename(own));
  for (const name of ["info", "pack"]) fs.mkdirSync(join(own, name));
  fs.writeFileSync(join(own, "info/alternates"), `${lent}\n`);

  const adopted = new Set<string>();
  const adopt = async () => {
    const folders = pathsIn(own, /^(pack|[\da-f]{2})$/).filter((it) => fileKind(it) === "folder");
    for (const file of folders.flatMap((folder) => pathsIn(folder, /^[\da-f]+$|\.pack$/))) {
      if (adopted.has(file) || fileKind(file) !== "file") continue;
      adopted.add(file);
      const to = join(real, relative(own, file));
      if (file.endsWith(".pack")) await history.adopt(file);
      else if (!fileKind(to)) fs.cpSync(file, to);
    }
  };

  let skipping: { of: string; copy: Promise<string> } | undefined;
  const skippingIndex = async (): Promise<Mount[]> => {
    const source = inCopy(copies, index);
    if (fileKind(source) !== "file") return [];
    const of = identityOf(source);
    if (skipping?.of !== of) skipping = { of, copy: history.skippingCopy(source) };
    return [{ at: index, from: await skipping.copy }];
  };

  const isCopy = copies.length > 0 && isInside(repository?.commonDir ?? "/", gitDir);
  /** A copy's index is thrown away with it, so it can skip the hidden files for good. */
  const skipInCopy = async () => {
    const [[mount], to] = [await skippingIndex(), inTopLayer(copies, index)];
    if (!mount || resolveLinks(to) !== to) return;
    fs.cpSync(mount.from, to, { preserveTimestamps: true });
  };
  let skipped: Promise<void> | undefined;

  return async (writable: boolean) => {
    const mounts: Mount[] = [
      { at: lent, from: await history.objects() },
      { at: real, from: own, writable: writable || isCopy },
    ];
    if (isCopy) {
      skipped ??= skipInCopy();
      await skipped;
      return { mounts, async giveBack() {} };
    }
    if (!writable) return { mounts: [...mounts, ...(await skippingIndex())], async giveBack() {} };
    // Git replaces the index to write it, which a mount would prevent. It may be locked or broken.
    const undo = await history.skipHidden(index).catch(() => undefined);
    return { mounts, giveBack: () => adopt().finally(() => undo?.().catch(() => {})) };
  };
}
