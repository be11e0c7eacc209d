/** `npm install checkrein` puts our own code where the model writes, so the run uses a copy. */
import { constants, writeFileSync } from "node:fs";
import { join } from "node:path";
import { copyInstall, INSTALL } from "../process/install.js";
import { permits } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { isInside } from "../util/paths.js";
import { makeTempFolder } from "./own-folder.js";
import { type ShellOptions, writtenOutside } from "./setup.js";

/** The install, and the packages beside it. */
const PACKAGES = /^.*?\/node_modules(?=\/)/.exec(INSTALL)?.[0] ?? INSTALL;

export async function keepInstallFromModel(options: ShellOptions, checkout: string) {
  const { env } = options;
  const writable = [checkout, ...writtenOutside(options)];
  const isOpen = (folder: string) =>
    writable.some((place) => isInside(place, folder) || isInside(folder, place));
  if (!isOpen(PACKAGES)) return;

  // The copy serves the process's later runs too, by when this run's own TMPDIR may be gone.
  const places = [process.env, env, { TMPDIR: env.RUNNER_TEMP }, { TMPDIR: "/var/tmp" }];
  function firstFolder(isFit: (folder: string) => boolean): string | undefined {
    for (const place of places) {
      const folder = orUndefined(() => makeTempFolder(place, checkout));
      if (folder && isFit(folder.path)) return folder.path;
      folder?.remove();
    }
    return undefined;
  }
  await copyInstall(
    () =>
      firstFolder((folder) => !isOpen(folder) && runsPrograms(folder)) ??
      firstFolder((folder) => !isOpen(folder)) ??
      makeTempFolder(env, checkout).path,
  );
}

/** A hardened runner mounts `/tmp` with `noexec`, and the copy holds ripgrep. */
function runsPrograms(folder: string): boolean {
  const file = join(folder, "program");
  writeFileSync(file, "", { mode: 0o700 });
  return permits(file, constants.X_OK);
}
