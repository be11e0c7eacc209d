/** Fills a release's node_modules, so that its actions need no registry. */
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { notices } from "../build/notices.js";

/** Those of GitHub's runners. */
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/** npm's own record names the registry. koffi serves Landlock alone, and is never compiled here. */
const UNNEEDED = /\.package-lock\.json$|koffi-darwin|koffi\/(doc|lib|vendor)$|\.(cc|hh|inc|S|asm)$/;

/** ripgrep and koffi at their locked versions, with the binaries of every platform. */
export function installNatives(modules, scratch) {
  for (const file of ["package.json", "package-lock.json"]) cpSync(file, join(scratch, file));
  for (const [os, cpu] of PLATFORMS.map((platform) => platform.split("-"))) {
    const flags = ["--omit=dev", "--omit=peer", "--ignore-scripts", "--no-audit", "--no-fund"];
    execFileSync("npm", ["ci", "--silent", `--os=${os}`, `--cpu=${cpu}`, ...flags], {
      cwd: scratch,
      stdio: [0, 2, 2],
    });
    const filter = (file) => !UNNEEDED.test(file);
    cpSync(join(scratch, "node_modules"), modules, { recursive: true, filter });
  }
}

/** Each as one file, since thousands of small ones would be slow to unpack. */
export async function bundleCloudSdks(modules, names) {
  for (const name of names) {
    const { metafile } = await build({
      stdin: { contents: `export * from "${name}";`, resolveDir: "." },
      outfile: join(modules, name, "index.js"),
      bundle: true,
      platform: "node",
      target: "node20",
      minifyWhitespace: true,
      legalComments: "none",
      metafile: true,
      logLevel: "warning",
    });
    writeFileSync(join(modules, name, "package.json"), JSON.stringify({ name, type: "commonjs" }));
    writeFileSync(join(modules, name, "NOTICES.txt"), notices([metafile]));
  }
}
