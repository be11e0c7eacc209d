/** The toolchains outside the system folders, without the credentials that lie beside them. */

import { readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { CERTIFICATE_VARIABLES } from "../../process/environment.js";
import { mayHoldCredentials } from "../../secrets/names.js";
import type { FoundHome } from "../../toolchains/homes.js";
import { PROGRAM_VARIABLES } from "../../toolchains/table.js";
import { entriesOf, fileKind, realPath, textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import type { ShellSetup } from "../setup.js";
import type { PlaceOf } from "./caches.js";
import type { Mount } from "./mounts.js";

const PROGRAM_FOLDERS = ["bin", "sbin", "shims", "condabin"];

/** With one of these beside it, a folder of programs is part of an install that they need. */
const INSTALL_PARTS = ["lib", "lib64", "libexec", "conf", "versions", "installs", "pyvenv.cfg"];

const CREDENTIAL_FILES = [
  "credentials",
  "credentials.toml",
  "credentials.json",
  "auth.json",
  ".env",
  ".netrc",
];

/** These files hold settings that the install needs, and only sometimes a login. */
const SETTINGS_FILES = [".npmrc", "etc/npmrc", "pip.conf", ".condarc", "config.toml"];

/** These folders have many links, and only a few lead out of the system. */
const SYSTEM_PROGRAMS = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

const MAX_LINK_HOPS = 8;

export interface Places {
  realHome: string;
  homes: FoundHome[];
  placeOf: PlaceOf;
  /** Whether a folder holds much else, so that it is never shown for a program's sake. */
  isShared(folder: string): boolean;
}

export function findInstalls(
  { baseEnv: env, programFolders, repository, workspace, run }: ShellSetup,
  { realHome, homes, placeOf, isShared }: Places,
): { mounts: Mount[]; credentials: string[] } {
  const checkout = repository?.root ?? workspace;
  const wanted = new Map<string, string>();
  const roots = new Set<string>();

  const show = (path: string | undefined, at = path) => {
    const real = path && isAbsolute(path) ? realPath(path) : undefined;
    // What the checkout links to is the choice of whoever wrote the checkout.
    if (!real || !path || !at || isShared(real) || isInside(checkout, path)) return;
    if (at === path) wanted.set(real, real);
    wanted.set(resolve(at), real);
  };
  const installAround = (folder: string) => {
    const root = dirname(folder);
    if (!PROGRAM_FOLDERS.includes(basename(folder)) || isShared(root)) return undefined;
    if (!roots.has(root) && !INSTALL_PARTS.some((part) => fileKind(join(root, part))))
      return undefined;
    if (root === env.CARGO_HOME) return undefined;
    roots.add(root);
    return root;
  };
  const showProgram = (file: string, hops = 0) => {
    if (isInside(checkout, file)) return;
    const isLink = fileKind(file) === "link";
    // A script of an npm package needs the rest of that package, and its dependencies.
    const packages = /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
    const around = () => installAround(dirname(file)) ?? packages ?? folderNeededBy(file);
    if (hops > 0 || !isLink) show(around() ?? file);
    if (isLink && hops < MAX_LINK_HOPS) {
      showProgram(resolve(realPath(dirname(file)) ?? "/", readlinkSync(file)), hops + 1);
    }
  };

  showProgram(process.execPath);
  for (const folder of programFolders) {
    if (SYSTEM_PROGRAMS.includes(folder) || !fileKind(folder)) continue;
    const real = realPath(folder) ?? folder;
    show(installAround(folder) ?? folder);
    if (real !== folder) show(installAround(real));
    if (folder === join(realHome, ".local/bin")) show(join(realHome, ".local/lib"));
    for (const entry of entriesOf(folder)) {
      if (entry.isSymbolicLink()) showProgram(join(folder, entry.name));
    }
  }
  run.linksIntoOpt ??= linksIntoOpt();
  for (const link of run.linksIntoOpt) showProgram(link);
  for (const file of PROGRAM_VARIABLES.flatMap((name) => env[name] ?? [])) {
    if (isAbsolute(file)) showProgram(file);
  }
  for (const name of CERTIFICATE_VARIABLES) show(env[name]);
  for (const folder of env.LD_LIBRARY_PATH?.split(":") ?? []) show(folder);
  for (const home of homes) {
    for (const part of home.shown) show(part, placeOf(home, part));
    if (home.wanted || home.shown.includes(home.path)) roots.add(home.path);
  }
  // Rust's images keep it there, among the system's files.
  roots.add("/usr/local/cargo");

  return {
    mounts: Array.from(wanted, ([at, from]) => ({ at, from })),
    credentials: [...roots].flatMap((root) => [
      ...CREDENTIAL_FILES.map((name) => join(root, name)).filter(
        (file) => textOrEmpty(file) !== "",
      ),
      ...SETTINGS_FILES.map((name) => join(root, name)).filter((file) =>
        mayHoldCredentials(textOrEmpty(file)),
      ),
    ]),
  };
}

function linksIntoOpt(): string[] {
  return SYSTEM_PROGRAMS.filter((folder) => fileKind(folder) === "folder").flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => entry.isSymbolicLink())
      .map(({ name }) => join(folder, name))
      .filter((link) => readlinkSync(link).includes("/") && realPath(link)?.startsWith("/opt/")),
  );
}

/** A program in `/opt`, such as Chrome, needs the files beside it, and so does .NET's. */
function folderNeededBy(file: string): string | undefined {
  if (basename(file) === "dotnet" && fileKind(join(file, "../host/fxr"))) return dirname(file);
  return /^\/opt\/.+(?=\/)/.exec(file)?.[0];
}

/** Root owns these, and so reads them without any capability. Most containers have none. */
export function systemCredentials(): string[] {
  const shadows = ["/etc/shadow", "/etc/shadow-"].filter((file) => textOrEmpty(file).includes("$"));
  const keyFolders = ["/etc/ssh", "/etc/ssl/private"].filter((folder) =>
    entriesOf(folder).some(({ name }) => textOrEmpty(join(folder, name)).includes("PRIVATE KEY")),
  );
  return [...shadows, ...keyFolders];
}
