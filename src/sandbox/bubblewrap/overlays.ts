/** Makes the toolchains' caches writable to commands, while the runner's own stay as they are. */

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { copyCache } from "../../process/programs.js";
import type { ShellSetup } from "../setup.js";
import type { Cache } from "./caches.js";
import type { Mount } from "./mounts.js";

export async function cacheLender(wanted: Cache[], setup: ShellSetup, signal: AbortSignal) {
  const newFolder = () => mkdtempSync(join(setup.ownFolder, "cache-"));
  const all: Mount[] = [];
  for (const { at, from, copied } of wanted) {
    if (await setup.overlays()) {
      all.push({ at, from, writable: true, overlay: { upper: newFolder(), work: newFolder() } });
    } else if (copied) {
      const copy = newFolder();
      await copyCache(`${from}/.`, copy, setup.findProgram, signal);
      all.push({ at, from: copy, writable: true });
    }
  }
  // An upper layer serves one mount at a time. Other commands read it, and their own writes vanish.
  const passing = all.map(({ overlay, ...mount }) =>
    overlay ? { ...mount, overlay: { upper: overlay.upper } } : mount,
  );
  let lent = false;
  /** For one command. `keep` says that its writes should last for later commands. */
  return (keep: boolean) => {
    if (!keep || lent) return { mounts: passing, giveBack() {} };
    lent = true;
    return {
      mounts: all,
      giveBack() {
        lent = false;
      },
    };
  };
}
