import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

export default async function buildFirst() {
  execFileSync(process.execPath, ["scripts/build.js", "--code-only"], { stdio: "inherit" });
  // vitest.config.js has the tests import these files in place of the source.
  rmSync(".compiled", { recursive: true, force: true });
  await build({
    entryPoints: ["src/**/*.ts"],
    outdir: ".compiled",
    target: "node20.20",
    sourcemap: true,
    sourcesContent: false,
  });
}
