import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const REFERENCE = "node_modules/@modelcontextprotocol/server-everything/dist";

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
  await bundleReferenceServer();
}

/** Many tests start MCP's reference server, which loads in half the time as one file. */
function bundleReferenceServer() {
  return build({
    entryPoints: [`${REFERENCE}/index.js`],
    outfile: ".compiled/reference-server.js",
    bundle: true,
    platform: "node",
    format: "esm",
    // It finds its instructions from here.
    define: { "import.meta.url": JSON.stringify(pathToFileURL(`${REFERENCE}/resources/index.js`)) },
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
}
