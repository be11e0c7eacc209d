import { rmSync } from "node:fs";
import { build } from "esbuild";
import { lightHeaders } from "./light-headers.js";

rmSync("dist/cli", { recursive: true, force: true });

// Bundles lie two folders deep, as source files do, so one relative URL finds `presets/` from both.
await build({
  entryPoints: ["src/cli/main.ts"],
  outdir: "dist/cli",
  bundle: true,
  splitting: true,
  platform: "node",
  target: "node20",
  format: "esm",
  external: [
    "@vscode/ripgrep",
    "@anthropic-ai/bedrock-sdk",
    "@anthropic-ai/vertex-sdk",
    "@anthropic-ai/foundry-sdk",
  ],
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  plugins: [lightHeaders],
  logLevel: "warning",
});
