import { statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { textOrEmpty } from "../../src/util/disk.js";

/** A container's is small, and no program may run from it. */
function isUsable() {
  const mount = textOrEmpty("/proc/self/mounts")
    .match(/ \/dev\/shm tmpfs rw.*/g)
    ?.at(-1);
  if (!mount || mount.includes("noexec")) return false;
  const { bavail, bsize } = statfsSync("/dev/shm");
  return bavail * bsize > 2 ** 31;
}

export const ON_DISK = tmpdir();

/**
 * For short-lived files, which a disk is slow at. A policy's rule opens nothing below /dev, and
 * Landlock leaves this folder open, so what a sandbox must show or hide does not belong here.
 * The slow suite stays on disk.
 */
export const IN_MEMORY = process.env.SPARE_THE_DISK && isUsable() ? "/dev/shm" : ON_DISK;
