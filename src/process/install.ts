/** The files of our own install that a run opens late, and uses outside the sandbox or to judge. */
import { cpSync, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const INSTALL = resolve(fileURLToPath(new URL("../..", import.meta.url)));

/** It lasts as long as the process, since traces and summaries are written after the teardown. */
let copy: string | undefined;

export function installedFile(name: string): string {
  return join(copy ?? INSTALL, name);
}

/** For scripts/build/set-aside.js, which moves packages that few runs need into such files. */
export function requireAside(name: string): unknown {
  return createRequire(import.meta.url)(installedFile(`dist/cli/${name}.cjs`));
}

const installedRipgrep = async () => (await import("@vscode/ripgrep")).rgPath;

export async function ripgrepPath(): Promise<string> {
  return copy ? installedFile("rg") : installedRipgrep();
}

/** From now on the files come from a copy, as the model could write over the install. */
export async function copyInstall(newFolder: () => string): Promise<void> {
  // Without ripgrep, only a search fails.
  const ripgrep = await installedRipgrep().catch(() => undefined);
  if (copy && existsSync(copy)) return;
  const folder = newFolder();
  for (const part of ["dist/cli", "probes"].filter((each) => existsSync(join(INSTALL, each)))) {
    cpSync(join(INSTALL, part), join(folder, part), { recursive: true });
  }
  if (ripgrep) cpSync(ripgrep, join(folder, "rg"));
  copy = folder;
}
