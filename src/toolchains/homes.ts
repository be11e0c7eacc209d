/** Where the toolchains keep things on this runner, and which parts commands are to have. */
import { userInfo } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { mayHoldCredentials } from "../secrets/names.js";
import { isFolder, textOrEmpty } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { foldersBetween, isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";
import { listFolder, listFolders, uses } from "./projects.js";
import { type Home, TOOLCHAINS, XDG_FOLDERS } from "./table.js";

export interface FoundHome {
  path: string;
  row: Home;
  /** Where a toolchain would look for it below another `HOME`, with no variable to lead it. */
  inHome: string | undefined;
  /** Whether a command will look for it: the project uses its toolchain, or a variable names it. */
  wanted: boolean;
  /** To be read. Like `caches`, these are absolute paths that exist. */
  shown: string[];
  /** To be written, without harm to the runner's own. */
  caches: string[];
}

/**
 * `env` is what commands get. Homes inside the checkout need nothing, and are left out. Also gives
 * the options that the project's toolchains need in a sandbox, after those that `env` has.
 */
export function findHomes(env: Environment, workspace: string, checkout: string) {
  const above = workspace === checkout ? [] : [checkout, ...foldersBetween(checkout, workspace)];
  const listings = [...listFolders(workspace), ...above.map((folder) => listFolder(folder, "."))];
  const found = { homes: [] as FoundHome[], env: {} as Record<string, string> };
  const add = (home: Home, used: boolean) => {
    const path = placeOf(home, env);
    if (!path || isInside(checkout, path)) return;
    const { variable } = home;
    const parts = (names: string[] = []) => names.map((name) => join(path, name));
    const settings = parts(used ? home.settings : []).filter((file) => {
      const text = textOrEmpty(file);
      return text !== "" && !mayHoldCredentials(text);
    });
    found.homes.push({
      path,
      row: home,
      inHome: belowHome(home.path),
      wanted: used || Boolean(variable && env[variable]),
      shown: [...parts(home.shown).filter(isFolder), ...settings],
      caches: parts(used ? home.caches : []).filter(isFolder),
    });
  };
  for (const variable of Object.keys(XDG_FOLDERS)) add({ variable, path: variable }, false);
  for (const toolchain of Object.values(TOOLCHAINS)) {
    const used = listings.some((listing) => uses(listing, toolchain));
    for (const home of toolchain.homes) add(home, used);
    for (const [name, option] of Object.entries((used && toolchain.options) || {})) {
      found.env[name] = `${env[name] ?? ""} ${option}`.trim();
    }
  }
  return found;
}

function placeOf({ path, variable, ofAccount }: Home, env: Environment): string | undefined {
  // GOPATH may be a list, and Go writes to its first folder.
  const moved = variable && env[variable]?.split(":")[0];
  if (moved) return isAbsolute(moved) ? resolve(moved) : undefined;
  if (!path || isAbsolute(path)) return path;
  const home = ofAccount ? orUndefined(() => userInfo().homedir) : env.HOME;
  const [start = "", ...rest] = path.split("/");
  const place = env[start] ? join(env[start], ...rest) : join(home ?? "", belowHome(path) ?? "");
  return isAbsolute(place) ? place : undefined;
}

function belowHome(path: string | undefined): string | undefined {
  if (!path || isAbsolute(path)) return undefined;
  return path.replace(/^[^/]+/, (start) => XDG_FOLDERS[start] ?? ".");
}
