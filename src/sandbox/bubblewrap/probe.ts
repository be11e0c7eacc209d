import { mkdtempSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { type FindProgram, runProgram } from "../../process/programs.js";
import { messageOf } from "../../protocol/ending.js";
import { fileKind } from "../../util/disk.js";
import { oneLine } from "../../util/text.js";

/** What of the root is shown, read-only. Not all of it: `/run` and `/var` hold the host's sockets. */
export const SYSTEM = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/nix/store"];

const PROBE_TIMEOUT_MS = 10_000;

export interface Isolation {
  bwrap: string;
  /** The namespaces, `/proc`, `/dev` and the system: what every sandbox starts with. */
  args: string[];
  systemPaths: string[];
}

export interface NoIsolation {
  problem: string;
  fix: string;
}

/** Tries one empty command in bubblewrap. */
export async function probe(findProgram: FindProgram): Promise<Isolation | NoIsolation> {
  if (process.platform !== "linux") {
    return { problem: "bubblewrap needs Linux", fix: "Use a Linux runner." };
  }
  const bwrap = findProgram("bwrap");
  if (!bwrap) {
    return {
      problem: "bubblewrap is not installed",
      fix: `Install it: ${(await import("./remedy.js")).installCommand("bubblewrap")}`,
    };
  }
  const isolation = { bwrap, ...system() };
  try {
    await runProgram(bwrap, [...isolation.args, "/bin/sh", "-c", ":"], {
      timeoutMs: PROBE_TIMEOUT_MS,
    });
    return isolation;
  } catch (error) {
    const problem = `bubblewrap does not work here (${oneLine(messageOf(error), 300)})`;
    return { problem, fix: (await import("./remedy.js")).remedyFor(problem) };
  }
}

/** Overlays need bubblewrap 0.11, and a file system under `folder` that can hold an upper layer. */
export function overlaysWork({ bwrap, args }: Isolation, folder: string): Promise<boolean> {
  const layer = () => mkdtempSync(join(folder, "layer-"));
  const lower = layer();
  mkdtempSync(join(lower, "old-"));
  const overlay = ["--overlay-src", lower, "--overlay", layer(), layer(), "/tmp"];
  // To replace a folder takes extended attributes, which not every file system has.
  const work = ["/bin/sh", "-c", "cd /tmp; set -- old-*; rmdir $1 && mkdir $1"];
  return runProgram(bwrap, [...args, ...overlay, ...work], { timeoutMs: PROBE_TIMEOUT_MS }).then(
    () => true,
    () => false,
  );
}

function system(): Omit<Isolation, "bwrap"> {
  const args = [
    ...["--unshare-all", "--unshare-user", "--cap-drop", "ALL"],
    // In a user namespace of its own, a command could shed the mounts that pin folders in place.
    "--disable-userns",
    ...["--die-with-parent", "--new-session", "--as-pid-1", "--proc", "/proc", "--dev", "/dev"],
  ];
  // Root needs no capability to write the kernel's settings, and bubblewrap leaves them open.
  if (process.getuid?.() === 0) args.push("--remount-ro", "/proc");
  const systemPaths: string[] = [];
  for (const path of SYSTEM) {
    const kind = fileKind(path);
    if (!kind) continue;
    systemPaths.push(path);
    args.push(...(kind === "link" ? ["--symlink", readlinkSync(path)] : ["--ro-bind", path]), path);
  }
  return { args, systemPaths };
}
