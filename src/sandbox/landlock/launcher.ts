/** Starts commands under Landlock. It has no mounts, so they see each file at its real path. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { signalGroup } from "../../process/group.js";
import { homesForDownloads, privateHomes } from "../../toolchains/private-homes.js";
import { belongsToAnother, fileKind, identityOf, isRealPath, realPath } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { planLayout } from "../bubblewrap/layout.js";
import { itself } from "../bubblewrap/mounts.js";
import { SYSTEM } from "../bubblewrap/probe.js";
import { findProtectedPaths, searchStarts } from "../bubblewrap/protected-paths.js";
import { formatConfig, NO_UPKEEP, readConfig } from "../git/config.js";
import { gitExcludes } from "../git/excludes.js";
import { borrowedObjects } from "../git/folders.js";
import { personalSettings } from "../git/view.js";
import { RUN_SUPERVISED } from "../init.js";
import { BASH_FLAGS, type Launcher, type ProcessSpec } from "../launcher.js";
import { checkoutOf, type Landlock, type ShellSetup } from "../setup.js";
import { Ports } from "./ports.js";
import { rulesFor } from "./rules.js";

/** The last is the pipe that takes the output, which `> /dev/stderr` opens again. */
const DEVICES = ["null", "zero", "full", "random", "urandom", "stdout"].map(
  (name) => `/dev/${name}`,
);

/** Runtimes read how many processors and how much memory they have. */
const MACHINE = ["/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm"];

/** Node itself. At Node's own path, a command may have put another program since. */
const THIS_NODE = "/proc/self/exe";

const DENIED_IN_TMP =
  /(?<![\w/.-])\/tmp\/[^\n]*(?:Permission denied|EACCES)|(?:EACCES|Permission denied)[^\n]*['" ]\/tmp\//;

/** Python keeps the locks of `multiprocessing` there. It is the runner's own, so it takes a rule. */
const SHARED_MEMORY = "/dev/shm";
const DENIED_LOCK = /SemLock\(.*\n(?:.*\n){0,3}PermissionError/;
const NO_SHARED_MEMORY = `Under Landlock ${SHARED_MEMORY} is not writable. The policy would open it with \`scratch: [${SHARED_MEMORY}/**]\`.`;

const REPORTS: ProcessSpec["reports"] = {
  signaller: (_, pid) => (signal) => signalGroup(pid, signal === "SIGKILL" ? "SIGUSR2" : signal),
  fault: () => undefined,
};

export async function landlockLauncher(
  setup: ShellSetup,
  landlock: Landlock,
  signal: AbortSignal,
): Promise<Launcher> {
  const { workspace, repository, ownFolder, logs } = setup;
  const [home, tmp] = [join(ownFolder, "home"), join(ownFolder, "tmp")];
  const { readable, writable, secret } = await planAccess(setup, signal);
  for (const folder of [home, tmp]) mkdirSync(folder, { recursive: true });
  logs.open();
  // The model decides what its logs hold, so a clean copy must not see them.
  const ownLogs = setup.copies.length === 0 ? [logs.folder] : [];
  const places = await privateHomes(setup, { home, tmp }, signal);
  const downloads = join(ownFolder, "downloads");
  let moved: Promise<Record<string, string>> | undefined;
  const git = await setUpGit(setup, home);
  const ports = new Ports(setup, landlock.abi);
  // A folder in the workspace is writable with it, and commands could put a link in its place.
  const gitDirs =
    repository && !isInside(workspace, repository.commonDir) ? [repository.commonDir] : [];

  const launch: Launcher["launch"] = async ({ bash, env, grants }) => {
    const network = await ports.open(grants.network);
    // Later commands must find what this one downloads.
    if (grants.network.some((grant) => !grant.startsWith("localhost:"))) {
      moved ??= homesForDownloads(setup, downloads, signal);
    }
    const homes = await moved;
    git.excludes.refresh();
    const changeable = [...writable, ...(grants.gitWrite ? gitDirs : [])];
    const own = [home, tmp, ...(homes ? [downloads] : []), ...(setup.planMode() ? [] : changeable)];
    const rules = rulesFor(landlock.abi, {
      readable: [...readable, ...writable, ...gitDirs, ...git.files, ...ownLogs].filter(isRealPath),
      writable: [...DEVICES, ...own.filter(isRealPath)],
      secret,
      ports: network.ports,
      overridesOwner: belongsToAnother(workspace),
    });
    const shell = [bash, ...BASH_FLAGS];
    const RULES = JSON.stringify({
      ...rules,
      argv: [...shell, RUN_SUPERVISED, "init", ...shell],
      cwd: workspace,
      env: { ...env, ...places, ...homes, ...network.env },
    });
    const args = [landlock.helper, "supervise", landlock.koffi];
    return {
      shared: {
        key: [RULES, ...writable.map(identityOf)].join(),
        program: { file: THIS_NODE, args, cwd: "/", env: { RULES }, reports: REPORTS },
        lasting: true,
      },
      finish(output, failed) {
        const notes = network.notes(output, failed);
        if (!failed || notes.length > 0) return notes;
        if (DENIED_LOCK.test(output)) return [NO_SHARED_MEMORY];
        return DENIED_IN_TMP.test(output) ? [`Use $TMPDIR (${tmp}) for /tmp.`] : [];
      },
    };
  };
  return { launch, close: () => ports.close() };
}

/** What bubblewrap would mount, by the real paths. */
async function planAccess(setup: ShellSetup, signal: AbortSignal) {
  const { paths, folder, ownFolder, copies } = setup;
  const system = SYSTEM.filter(fileKind).map((path) => itself(path));
  const { checkout, ruled, installs, credentials } = planLayout(setup, system, ownFolder);
  const outside = [...system, ...installs, ...ruled];
  const { hidden } = await findProtectedPaths(
    searchStarts(ruled, outside, paths),
    outside,
    paths,
    signal,
  );

  // A rule that shows the runner's /tmp must not show our own folder.
  const mounts = [...outside, ...checkout].filter(({ from }) => from !== folder);
  const resolver = realPath("/etc/resolv.conf") ?? [];
  return {
    readable: [...MACHINE, resolver, ...mounts.map(({ from }) => from)].flat(),
    writable: [
      ...[...mounts.filter((mount) => mount.writable), ...copies].map(({ from }) => from),
      ...(paths.isScratch(`${SHARED_MEMORY}/any`) ? [SHARED_MEMORY] : []),
    ],
    secret: [...credentials, ...hidden].filter((path) => !isInside(checkoutOf(setup), path)),
  };
}

async function setUpGit(setup: ShellSetup, home: string) {
  const { repository } = setup;
  const entries = await readConfig(setup, repository?.gitDir);
  const excludes = gitExcludes(setup, entries);
  const settings = [...NO_UPKEEP, { key: "core.excludesfile", value: excludes.file }];
  writeFileSync(
    join(home, ".gitconfig"),
    formatConfig([...personalSettings(entries), ...settings]),
  );
  // Git fails on an included file that it may not read, so even one with credentials is granted.
  const configs = entries.flatMap(({ scope, file }) =>
    scope === "global" ? [] : (realPath(file) ?? []),
  );
  const borrowed = repository ? borrowedObjects(repository.commonDir) : [];
  return { excludes, files: [...new Set(configs), ...borrowed, excludes.file] };
}
