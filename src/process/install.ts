/** The files of our own install that a run opens late, and uses outside the sandbox or to judge. */
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const INSTALL = resolve(fileURLToPath(new URL("../..", import.meta.url)));

const OPENED_LATE = ["dist/cli", "probes", "bin/landlock.cjs"];

/** The command's bundle and its code cache, which are read at the start. */
const OPENED_AT_START = /\/dist\/cli\/main\.[^/]+$/;

/** Most of a package's files are TypeScript and source maps, or belong to the packages below it. */
const NEVER_LOADED = /\.(map|[cm]?ts)$|\/node_modules$/;

const ownRequire = createRequire(import.meta.url);

/** It lasts as long as the process, since traces and summaries are written after the teardown. */
let copy: string | undefined;

export function installedFile(name: string): string {
  return join(copy ?? INSTALL, name);
}

/** For scripts/build/set-aside.js, which moves packages that few runs need into such files. */
export function requireAside(name: string): unknown {
  return ownRequire(installedFile(`dist/cli/${name}.cjs`));
}

/** The main file of a package outside our bundles. Ask for it before any command has run. */
export function installedPackage(name: string): string {
  const main = ownRequire.resolve(name);
  if (!copy) return main;
  copyPackage(name, INSTALL, join(copy, "packages"));
  return join(copy, "packages", main);
}

const installedRipgrep = async () => (await import("@vscode/ripgrep")).rgPath;

export async function ripgrepPath(): Promise<string> {
  return copy ? installedFile("rg") : installedRipgrep();
}

/** From this call on, not only once it resolves, the files come from a copy of the install. */
export async function copyInstall(newFolder: () => string): Promise<void> {
  if (copy && existsSync(copy)) return;
  const folder = newFolder();
  const filter = (file: string) => !OPENED_AT_START.test(file);
  for (const part of OPENED_LATE.filter((each) => existsSync(join(INSTALL, each)))) {
    cpSync(join(INSTALL, part), join(folder, part), { recursive: true, filter });
  }
  copy = folder;
  // Without ripgrep, only a search fails.
  const ripgrep = await installedRipgrep().catch(() => undefined);
  if (ripgrep) cpSync(ripgrep, join(folder, "rg"));
}

/**
 * Copies a package and all that it depends on, each to its real path below `root`. A link gives
 * each dependent the version that it had, whichever package manager laid them out.
 */
function copyPackage(name: string, dependent: string, root: string): void {
  const manifest = createRequire(join(dependent, "package.json"))
    .resolve.paths(name)
    ?.map((folder) => join(folder, name, "package.json"))
    .find(existsSync);
  // An optional dependency may be absent.
  if (!manifest) return;
  const real = realpathSync(dirname(manifest));
  const target = join(root, real);
  if (!existsSync(join(target, "package.json"))) {
    const filter = (file: string) => !NEVER_LOADED.test(file);
    cpSync(real, target, { recursive: true, dereference: true, filter });
    const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(
      readFileSync(manifest, "utf8"),
    );
    const needed = { ...dependencies, ...optionalDependencies, ...peerDependencies };
    for (const each of Object.keys(needed)) copyPackage(each, real, root);
  }
  const link = join(root, dependent, "node_modules", name);
  if (existsSync(link)) return;
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(target, link);
}
