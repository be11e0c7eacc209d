/** Finds out whether Landlock works here, and says what it cannot keep. */
import { cpSync, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runProgram } from "../../process/programs.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { isInside } from "../../util/paths.js";
import { oneLine } from "../../util/text.js";
import type { NoIsolation } from "../bubblewrap/probe.js";
import { HELPER } from "../helper.js";
import type { Landlock, ShellOptions } from "../setup.js";
import { rulesFor, SINCE } from "./rules.js";

const PROBE_TIMEOUT_MS = 10_000;

export async function probeLandlock(files = ownFiles()): Promise<Landlock> {
  if (process.platform !== "linux" || !["x64", "arm64"].includes(process.arch)) {
    throw new Error("it needs Linux on x64 or arm64");
  }
  const nothing = { readable: [], writable: [], secret: [], ports: [], overridesOwner: false };
  const { stdout } = await runProgram(process.execPath, [files.helper, "probe", files.koffi], {
    cwd: "/",
    env: { RULES: JSON.stringify(rulesFor(1, nothing)) },
    timeoutMs: PROBE_TIMEOUT_MS,
  });
  return { ...files, abi: Number(stdout) };
}

export async function requireLandlock(
  options: ShellOptions,
  folder: string,
  { problem, fix }: NoIsolation,
): Promise<Landlock> {
  const open = writtenOutside(options).find((path) => isInside(path, folder));
  if (open) {
    throw new ConfigError(
      "sandbox",
      `The policy lets commands write ${open}, and Landlock cannot keep them from our own files in it. Set TMPDIR to a folder outside ${open}, or narrow the rule.`,
    );
  }
  try {
    const landlock = await probeLandlock(outOfReach(options, folder));
    options.warn(
      "sandbox_limits",
      `Commands run under Landlock, because ${problem}. They can still ${losses(landlock.abi, options).join("; ")}. They have no localhost of their own, so a test that starts a server needs a network grant.`,
    );
    return landlock;
  } catch (error) {
    throw new ConfigError(
      "sandbox",
      `The policy requires a sandbox, but ${problem}, and Landlock cannot be used (${oneLine(messageOf(error), 200)}). ${fix} Or use Linux 5.13 or later with Landlock among its security modules.`,
    );
  }
}

function writtenOutside({ paths }: ShellOptions): string[] {
  return paths.outside.filter(({ access }) => access === "write").map(({ path }) => path);
}

export function losses(abi: number, options: ShellOptions): string[] {
  const places = [options.repository?.root ?? options.workspace, ...writtenOutside(options)];
  return [
    `read and write any file in ${places.join(", ")}, also denied ones, .git and our output (masking and the change check hold)`,
    "read the credentials in git's config",
    "see which files and processes exist elsewhere, and change those files' modes and times",
    ...(abi < SINCE.truncate ? ["empty a file that they may only read"] : []),
    ...(abi < SINCE.scopes ? ["signal this user's other processes, ours too"] : []),
  ];
}

function ownFiles(): Omit<Landlock, "abi"> {
  return { helper: fileURLToPath(HELPER), koffi: createRequire(HELPER).resolve("koffi") };
}

/** The helper starts unrestricted. Where commands could rewrite it, a copy of it is run. */
function outOfReach({ paths, workspace }: ShellOptions, folder: string): Omit<Landlock, "abi"> {
  const { helper, koffi } = ownFiles();
  const reached = (file: string) => isInside(workspace, file) || paths.canWrite(file);
  if (![helper, koffi].some(reached)) return { helper, koffi };
  const [from, to] = [dirname(dirname(koffi)), join(folder, "node_modules")];
  for (const name of ["koffi", "@koromix"].filter((each) => existsSync(join(from, each)))) {
    cpSync(join(from, name), join(to, name), { recursive: true, dereference: true });
  }
  cpSync(helper, join(to, "landlock.cjs"));
  return { helper: join(to, "landlock.cjs"), koffi: join(to, "koffi") };
}
