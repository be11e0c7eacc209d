// `npm run bench`: prepares with the network, then measures without it. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command } from "commander";
import { build } from "esbuild";

const PEER = { name: "@anthropic-ai/claude-code", version: "2.1.358" };
const ROOT = join(import.meta.dirname, "..");

/** Each exported function of a file in `parts/` is one. */
const PARTS = Object.fromEntries(
  readdirSync(join(ROOT, "bench/parts")).flatMap((file) =>
    [
      ...readFileSync(join(ROOT, "bench/parts", file), "utf8").matchAll(
        /^export (?:async function|function|const) (\w+)/gm,
      ),
    ].map(([, name]) => [name, file]),
  ),
);
const WITH_PEER = ["peer", "bill", "install"];
/** It times npm, and runs nothing of the peer's. */
const WITH_NETWORK = "install";

const program = new Command("npm run bench --")
  .addArgument(
    new Argument("[parts...]", "what to measure; by default all").choices(Object.keys(PARTS)),
  )
  .option("--runs <n>", "runs behind each median; growth and memory take a third of them", "15")
  .option("--commands <file>", 'for `policy`: JSON Lines with a "command" each')
  .parse();
const parts = program.args.length > 0 ? program.args : Object.keys(PARTS);
const { runs, commands = join(ROOT, "../shared/data/agent-commands.jsonl") } = program.opts();
if (!/^[1-9]\d*$/.test(runs)) program.error("--runs must be a whole number above 0");
for (const tool of ["bwrap", "time", "git"]) {
  if (spawnSync(tool, ["--version"]).status === 0) continue;
  program.error("The benchmark needs Linux and: apt-get install bubblewrap time git");
}

execFileSync(process.execPath, ["scripts/build.js"], { cwd: ROOT, stdio: "inherit" });
const peer = parts.some((part) => WITH_PEER.includes(part)) ? installedPeer() : undefined;

const settings = { root: ROOT, runs: Number(runs), peer, commands: resolve(commands) };
const onlyLoopback = ["bwrap", "--unshare-net", "--dev-bind", "/", "/", "--die-with-parent"];
await measure(
  parts.filter((part) => part !== WITH_NETWORK),
  onlyLoopback,
);
await measure(
  parts.filter((part) => part === WITH_NETWORK),
  [],
);

async function measure(names, wrapper) {
  if (names.length === 0) return;
  // The fake API and the policy are TypeScript, which Node 20 cannot run.
  const outfile = join(ROOT, "bench/.build/measure.js");
  await build({
    stdin: {
      resolveDir: join(ROOT, "bench"),
      contents: `${names.map((name) => `import { ${name} } from "./parts/${PARTS[name]}";`).join("")}
        import { measure } from "./measure.js";
        await measure([${names}], { offline: ${wrapper.length > 0} });`,
    },
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
  });
  const [first, ...rest] = [...wrapper, process.execPath, outfile, JSON.stringify(settings)];
  if (spawnSync(first, rest, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
}

/** The peer's own program. No install script runs, so none of its code ever has a network. */
function installedPeer() {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const prefix = join(cache, "checkrein-bench", `claude-code-${PEER.version}`);
  const program = join(prefix, "node_modules", `${PEER.name}-linux-${process.arch}`, "claude");
  if (!existsSync(program)) {
    const install = ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"];
    execFileSync("npm", [...install, `${PEER.name}@${PEER.version}`], { stdio: [0, 2, 2] });
  }
  return { ...PEER, program };
}
