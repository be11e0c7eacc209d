/** Which of the runner's folders a command sees at all. `protected-paths.ts` covers parts of them again. */
import { constants, mkdirSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { findHomes } from "../../toolchains/homes.js";
import { entriesOf, fileKind, permits, realPath } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { readGrants } from "../network/network.js";
import { checkoutOf, type ShellSetup } from "../setup.js";
import { cachesOf, needsFolder, placer } from "./caches.js";
import { findInstalls, systemCredentials } from "./installs.js";
import { itself, type Mount, mountOver, outermostFirst } from "./mounts.js";

const SPARE_HOME = "/run/home";
const THE_SANDBOXS_OWN = ["/proc", "/dev"];

export function planLayout(setup: ShellSetup, system: Mount[], ownFolder: string) {
  const { workspace, paths } = setup;
  const root = checkoutOf(setup);
  const realHome = isAbsolute(setup.env.HOME ?? "") ? resolve(setup.env.HOME ?? "") : SPARE_HOME;
  // At its usual path, `~/x` means the same to a command as to the policy.
  const taken = [root, ...THE_SANDBOXS_OWN, ...system.map(({ at }) => at)];
  const clashes = isInside(realHome, "/tmp") || taken.some((path) => isInside(path, realHome));
  const home = clashes ? SPARE_HOME : realHome;
  const holdsPrivate = (folder: string) => isInside(folder, home) || isInside(folder, "/tmp");

  const { homes, env } = findHomes(setup.baseEnv, workspace, root);
  // These folders are mounted as installs, whose many files are not searched for names to hide.
  const shownAnyway = homes.flatMap(({ shown }) => (clashes ? [] : shown));

  const ruled: Mount[] = [];
  const byRule = paths.outside
    .filter(({ path, access }) => access !== "read" || !shownAnyway.includes(path))
    .flatMap((rule) => ruleMounts(rule, paths, holdsPrivate));
  const writableFirst = byRule.toSorted((a, b) => Number(b.writable) - Number(a.writable));
  for (const mount of outermostFirst(writableFirst)) {
    const over = mountOver([...system, ...ruled], mount.at);
    const adds = !over || (mount.writable && !over.writable && mount.at === mount.from);
    if (adds && !isInside(workspace, mount.from) && !isInside(ownFolder, mount.from))
      ruled.push(mount);
  }
  const replaced = (path: string) => ruled.some(({ at }) => isInside(at, path));
  const gitHome = {
    at: replaced(home) ? SPARE_HOME : home,
    from: join(ownFolder, "home"),
    writable: true,
  };
  const privates: Mount[] = [{ at: "/tmp", from: join(ownFolder, "tmp"), writable: true }, gitHome];

  const checkout = [itself(workspace, true)];
  if (root !== workspace && !replaced(root)) checkout.push(itself(root));

  const shared = [realHome, realPath(realHome) ?? realHome].flatMap((folder) =>
    [".local", ".config", ".cache"].map((name) => join(folder, name)),
  );
  shared.push(root, ownFolder, "/tmp", "/opt", "/srv", "/var", "/run");
  const isShared = (folder: string) => shared.some((path) => isInside(folder, path));
  const placeOf = placer(setup.baseEnv, realHome, home);
  for (const found of homes) {
    const at = placeOf(found, found.path);
    if (at !== found.path || isShared(at) || !needsFolder(found, system, [...privates, ...ruled]))
      continue;
    privates.push({ at, from: join(ownFolder, `home-${privates.length}`), writable: true });
  }
  // A file tool may have written to /tmp before the first command.
  for (const { from } of privates) mkdirSync(from, { recursive: true });

  const mayShow = ({ from }: Mount) =>
    !isInside(root, from) && !isShared(from) && !paths.isHidden(from, true);
  const found = findInstalls(setup, { realHome, homes, placeOf, isShared });
  const installs: Mount[] = [];
  for (const mount of outermostFirst(found.mounts).filter(mayShow)) {
    const over = mountOver([...system, ...privates, ...checkout, ...ruled, ...installs], mount.at);
    if (!over || privates.includes(over)) installs.push(mount);
  }

  const grants = [...setup.settings.network, ...(setup.ruleGrants ?? [])];
  return {
    home,
    /** The private home. Where a rule shows the real one, it stands aside and serves git alone. */
    gitHome,
    /** `HOME`, `/tmp` and the toolchains' homes elsewhere. They last for the run. */
    privates: privates.filter(({ at }) => !replaced(at)),

    /** The workspace, and the repository around it. */
    checkout,
    /** By the policy's rules on paths outside the workspace. */
    ruled,
    installs,
    /** To be written, but not through to the runner. */
    caches: cachesOf(homes, placeOf, ruled, readGrants(grants).hosts.length > 0).filter(mayShow),

    /** What the toolchains must be told. */
    env,
    /** Files with credentials that would be seen along with the system or an install. */
    credentials: [...found.credentials, ...systemCredentials()],
  };
}

function ruleMounts(
  { path, access, isFolder }: PathRules["outside"][number],
  paths: PathRules,
  holdsPrivate: (folder: string) => boolean,
): Mount[] {
  if (access === "deny" || THE_SANDBOXS_OWN.some((own) => isInside(own, path))) return [];
  const writable = access === "write";
  const allows = (file: string) =>
    writable ? paths.canWrite(file) || paths.isScratch(file) : paths.canRead(file);
  const allowsAll = (folder: string) => allows(join(folder, "any", "file"));

  // `~/*.txt` must not show the whole home, and `/tmp/**` to read must leave `/tmp` writable.
  if (path === "/" || (holdsPrivate(path) && !(writable && allowsAll(path)))) {
    return entriesOf(path)
      .filter((entry) => !entry.isSymbolicLink())
      .map((entry) => join(path, entry.name))
      .filter((child) => child !== "/run" && (allows(child) || allowsAll(child)))
      .flatMap((child) => ruleMounts({ path: child, access }, paths, holdsPrivate));
  }
  if (writable && isFolder) makeFolder(path);
  const real = realPath(path) ?? path;
  const mount = itself(real, writable);
  return real === path ? [mount] : [mount, { ...mount, at: path }];
}

/** Only what exists can be mounted. Where we may not make it, a command could not either. */
function makeFolder(path: string): void {
  let existing = path;
  while (!fileKind(existing)) existing = dirname(existing);
  if (fileKind(existing) === "folder" && permits(existing, constants.W_OK)) {
    mkdirSync(path, { recursive: true });
  }
}
