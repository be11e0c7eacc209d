/** Finds out whether Landlock works here, and says what it cannot keep. */
import { join } from "node:path";
import { installedFile, installedPackage } from "../../process/install.js";
import { runProgram } from "../../process/programs.js";
import { isInside, pathBelow } from "../../util/paths.js";
import type { Environment } from "../../util/variables.js";
import { itself } from "../bubblewrap/mounts.js";
import { findProtectedPaths } from "../bubblewrap/protected-paths.js";
import { holdsCredential, readConfig } from "../git/config.js";
import { hiddenHistories } from "../git/search.js";
import {
  checkoutOf,
  type Landlock,
  type ShellOptions,
  type ShellSetup,
  writtenOutside,
} from "../setup.js";
import { NO_UNIX_SOCKET, rulesFor, SINCE } from "./rules.js";

const PROBE_TIMEOUT_MS = 10_000;

export async function probeLandlock(env: Environment = {}): Promise<Landlock> {
  if (process.platform !== "linux" || !["x64", "arm64"].includes(process.arch)) {
    throw new Error("it needs Linux on x64 or arm64");
  }
  const files = helperFiles();
  const nothing = { readable: [], writable: [], secret: [], ports: [], overridesOwner: false };
  const { stdout } = await runProgram(process.execPath, [files.helper, "probe", files.koffi], {
    cwd: "/",
    env: { RULES: JSON.stringify(rulesFor(1, nothing)) },
    timeoutMs: PROBE_TIMEOUT_MS,
  });
  // An older version shows how a run will fare on a runner's kernel.
  return {
    ...files,
    abi: Math.min(Number(stdout), Number(env.CHECKREIN_LANDLOCK_ABI) || Infinity),
  };
}

/** Landlock, or why it will not do for this policy in this checkout. Throws if it does not work. */
export async function chooseLandlock(
  setup: ShellSetup,
): Promise<Landlock | { unfit: string; confinedWorks: boolean }> {
  const { paths, folder, settings } = setup;
  const landlock = await probeLandlock(setup.env);
  const own = [folder, landlock.helper];
  const open = writtenOutside(setup).find((path) => own.some((each) => isInside(path, each)));
  const committed = (await hiddenHistories(setup)).flatMap(({ files }) => [...files]);
  const denied = committed.find((file) => paths.isDenied(file, false));
  const hopeless =
    (open &&
      `cannot keep commands from our own files in ${open} (set TMPDIR to a folder outside it)`) ||
    (denied && `cannot hide ${shown(setup, denied)}, which is committed and denied`);
  if (hopeless) return { unfit: hopeless, confinedWorks: false };
  const unfit = settings.sandbox === "auto" && (await firstLoss(setup, landlock.abi, committed));
  return unfit ? { unfit, confinedWorks: true } : landlock;
}

/** The first thing that the policy asks for and Landlock would lose. */
async function firstLoss(setup: ShellSetup, abi: number, committed: string[]) {
  const { paths, repository, settings, ruleGrants = [], mask, run } = setup;
  if (abi < SINCE.scopes) return "lets commands signal our process before Linux 6.12";
  const grants = settings.network.includes("all") ? [] : [...settings.network, ...ruleGrants];
  const grant = grants.find((each) => each !== "all");
  if (grant) return `cannot hold a command to ${grant}, as it opens a port on every address`;
  const written = [setup.workspace, ...writtenOutside(setup)];
  const places = [checkoutOf(setup), ...written];
  const areas = places.map((place) =>
    itself(
      place,
      written.some((it) => isInside(it, place)),
    ),
  );
  const rules = { ...paths, isSealed: paths.isDenied };
  const { hidden, sealed } = await findProtectedPaths(places, areas, rules, run.signal);
  const secret = hidden[0] ?? committed[0];
  if (secret) return `cannot hide ${shown(setup, secret)}`;
  if (sealed[0]) return `cannot keep commands from writing ${shown(setup, sealed[0])}`;
  const config = repository ? await readConfig(setup, repository.gitDir) : [];
  const hasLogin = config
    .filter(({ scope, key }) => /^(local|worktree)$/.test(scope) && !key.startsWith("credential."))
    .some((entry) => holdsCredential(entry, mask));
  return hasLogin && paths.isHidden(join(checkoutOf(setup), ".git/config"), false)
    ? "cannot hide the credentials in git's config (check out without them)"
    : undefined;
}

const shown = ({ workspace }: ShellSetup, path: string) => pathBelow(workspace, path) || path;

/** What commands lack that they have under bubblewrap. */
export function describeLacks(abi: number): string {
  const unix = abi < SINCE.unixSockets ? ` ${NO_UNIX_SOCKET}` : "";
  return `They have no pseudo-terminal, and no localhost of their own, so a test that starts a server needs a network grant.${unix}`;
}

export function whatStaysPossible(abi: number, options: ShellOptions): string[] {
  const places = [checkoutOf(options), ...writtenOutside(options)];
  // `auto` takes Landlock only where there are no such files and credentials.
  const isAuto = options.settings.sandbox === "auto";
  return [
    `read and write any file in ${places.join(", ")}, also ${isAuto ? "" : "denied ones, "}.git and our output (masking and the change check hold)`,
    ...(isAuto ? [] : ["read the credentials in git's config"]),
    "see which files and processes exist elsewhere, and change those files' modes and times",
    ...(abi < SINCE.truncate ? ["empty a file that they may only read"] : []),
    ...(abi < SINCE.scopes ? ["signal this user's other processes, ours too"] : []),
  ];
}

/** The helper starts unrestricted, so it comes from the copy of an install that commands can write. */
function helperFiles(): Omit<Landlock, "abi"> {
  return { helper: installedFile("bin/landlock.cjs"), koffi: installedPackage("koffi") };
}
