/** What the rows of the compiled languages share. */

import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installedFile } from "../../../process/install.js";
import { listFolders } from "../../../toolchains/projects.js";
import { shellWord } from "../../../util/text.js";
import { attachProbe } from "../probes.js";
import type { SharedPath, Site } from "../runner.js";
import type { Order } from "../shim/run.js";

/** Whether a project with such a file lies in the workspace or near its top. */
export function hasProject({ start, prefix }: Site, manifest: RegExp): boolean {
  return listFolders(join(start, prefix)).some(({ files }) =>
    files.some((file) => manifest.test(file)),
  );
}

/**
 * Gives the prelude that puts a shim before `program`. Its `script` runs with the shim off PATH, so
 * a test that starts the same program is not watched. If `script` ends, the program runs as called.
 */
export function shimProgram(folder: SharedPath, program: string, script: string): string {
  const bin = shellWord(`${folder.seenAs}/bin:`);
  mkdirSync(join(folder.path, "bin"));
  const shim = `#!/bin/sh
bin=${bin} shimmed=$PATH
while [ "$PATH" != "\${PATH#*"$bin"}" ]; do PATH=\${PATH%%"$bin"*}\${PATH#*"$bin"}; done
real=$(command -v ${program})
${script}
PATH=$shimmed exec "$real" "$@"
`;
  writeFileSync(join(folder.path, "bin", program), shim, { mode: 0o755 });
  return `if command -v ${program} >/dev/null; then PATH=${bin}$PATH; fi`;
}

/** Has `runners/shim` run each call of `program` whose words match the shell pattern `calls`. */
export function attachShim(site: Site, program: string, calls: string, sources: RegExp) {
  const { folder, root, only, onlyFiles } = site;
  const order: Order = {
    root: root.seenAs,
    only: only && {
      selectors: only.map(({ selector }) => selector ?? ""),
      files: onlyFiles.filter((file) => sources.test(file)),
    },
  };
  writeFileSync(join(folder.path, "order.json"), JSON.stringify(order));
  copyFileSync(installedFile("dist/cli/shim.cjs"), join(folder.path, "shim.cjs"));
  const node = [process.execPath, join(folder.seenAs, "shim.cjs")].map(shellWord).join(" ");
  const shim = `env NODE_OPTIONS= ${node} ${program} "\${NODE_OPTIONS-}"`;
  const leave = shellWord(join(folder.seenAs, "../probes/leave.sh"));
  const script = `case " $* " in ${calls}) . ${leave}; exec ${shim} "$real" "$@" ;; esac`;
  const { read } = attachProbe({ ...site, only: undefined });
  return { prelude: shimProgram(folder, program, script), read, shim };
}
