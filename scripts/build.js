// Bundles lie two folders deep, as source files do, so one relative URL finds `presets/` from both.
import { execSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { lightHeaders } from "./build/light-headers.js";
import { notices } from "./build/notices.js";
import { documentOptions } from "./build/option-docs.js";
import { privateZod } from "./build/private-zod.js";
import { setAside } from "./build/set-aside.js";

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
  external: ["bedrock", "vertex", "foundry"].map((cloud) => `@anthropic-ai/${cloud}-sdk`),
};

const rare = setAside({
  ajv: /^ajv/,
  mcp: /^@modelcontextprotocol\//,
  otel: /^@opentelemetry\/[b-z]/,
  octokit: /^@octokit\//,
  mdast: /^(mdast-|micromark|unist-)/,
  html: /^(turndown|@exodus\/bytes\/encoding\.js)/,
  toml: /^smol-toml$/,
  xml: /^saxes$/,
  undici: /^undici$/,
  proxy: /^proxy-chain$/,
});

/** CommonJS in one file: only that can start from a V8 code cache, and it needs no ESM loader. */
async function buildCommand() {
  rmSync("dist/cli", { recursive: true, force: true });
  const script = {
    ...common,
    format: "cjs",
    supported: { "dynamic-import": false },
    // Source and code cache stay in memory for the whole run, and short names shrink both.
    minifyIdentifiers: true,
    define: { "import.meta.url": "__fileUrl" },
    banner: {
      js: '"use strict";const __fileUrl=require("node:url").pathToFileURL(__filename).href;',
    },
  };
  const main = await build({
    ...script,
    entryPoints: ["src/cli/main.ts"],
    write: false,
    plugins: [lightHeaders, rare.plugin],
  });
  mkdirSync("dist/cli", { recursive: true });
  writeFileSync("dist/cli/main.cjs", asFunction(main.outputFiles[0].text));
  const aside = await Promise.all(
    rare.entries("dist/cli").map((entry) => build({ ...script, ...entry, plugins: [privateZod] })),
  );
  // The proof copies it to where the commands can run it.
  await build({
    ...script,
    entryPoints: ["src/proof/runners/shim/main.ts"],
    outfile: "dist/cli/shim.cjs",
  });
  const caching = spawnSync(process.execPath, ["scripts/code-cache.cjs"], { encoding: "utf8" });
  if (caching.status !== 0) {
    console.warn(
      `The command works, but its code cache failed.\n${caching.stdout}${caching.stderr}`,
    );
  }
  return [main, ...aside];
}

/** The form that bin/bundle.js runs. esbuild escapes what is not ASCII, but not in patterns. */
function asFunction(code) {
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `(function(require,__filename,__dirname){${code.replace(/[\u0080-\uffff]/g, escaped)}})`;
}

/** One file too, so that no code is imported from an install that the model has written over. */
function buildLibrary() {
  rmSync("dist/library", { recursive: true, force: true });
  return build({
    ...common,
    entryPoints: ["src/index.ts"],
    outdir: "dist/library",
    format: "esm",
    external: [...common.external, "@vscode/ripgrep"],
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
    plugins: [lightHeaders, privateZod, rare.plugin],
  });
}

/** Only the declarations that the library's entry point leads to. */
function writeTypes() {
  rmSync("dist/types", { recursive: true, force: true });
  const tsc = (flags) => execSync(`npx --no-install tsc ${flags}`, { stdio: [0, "pipe", 2] });
  tsc("--noEmit false --declaration --emitDeclarationOnly --rootDir src --outDir dist/types >&2");
  const listed = tsc("--ignoreConfig --module nodenext --listFilesOnly dist/types/index.d.ts");
  const used = new Set(
    String(listed)
      .split("\n")
      .map((file) => resolve(file)),
  );
  for (const name of readdirSync("dist/types", { recursive: true })) {
    const file = resolve("dist/types", name);
    if (file.endsWith(".d.ts") && !used.has(file)) rmSync(file);
  }
}

// The library loads the files that the command's build has set aside, so the two go together.
const builds = [...(await buildCommand()), await buildLibrary()];
if (!process.argv.includes("--code-only")) {
  writeTypes();
  await documentOptions();
  writeFileSync("dist/NOTICES.txt", notices(builds.map(({ metafile }) => metafile)));
}
