// Lets `npm test` and `npm run demo` work on a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const run = (command) => execSync(command, { stdio: [0, 2, 2] });

if (!existsSync("node_modules/esbuild")) run("npm ci --include=dev");
if (!existsSync("dist/cli")) run("npm run build --silent");
