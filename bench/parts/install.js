import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { interleaved, median, withSpread } from "../figures.js";
import { fewRuns, settings } from "../settings.js";
import { emptyFolder } from "../workspace.js";

const run = (cwd, [program, ...args], env = process.env) =>
  execFileSync(program, args, { cwd, env, stdio: [0, "pipe", 2] });

export async function install() {
  const archive = archiveOfRelease();
  const [ours, theirs] = await interleaved(
    fewRuns,
    timed(readyAction(archive)),
    timed(installPeer),
  );
  const ratio = median(ours) / median(theirs);
  return {
    title: `From nothing to a command that can run, ${fewRuns} runs each`,
    columns: ["", "The action", `\`npm install\` of Claude Code`, "Ratio", "At most"],
    rows: [
      {
        cells: ["ms", withSpread(ours), withSpread(theirs), ratio.toFixed(2), "0.1, and 2 s"],
        holds: ratio <= 0.1 && median(ours) <= 2000,
      },
    ],
  };
}

/** A release of HEAD, in the form in which a runner gets an action. */
function archiveOfRelease() {
  const clone = emptyFolder();
  run(clone, ["git", "clone", "--quiet", "--no-tags", settings.root, "."]);
  run(clone, ["git", "config", "user.name", "Bench"]);
  run(clone, ["git", "config", "user.email", "bench@example.com"]);
  symlinkSync(join(settings.root, "node_modules"), join(clone, "node_modules"));
  run(clone, [process.execPath, "scripts/release.js"]);
  const tag = String(run(clone, ["git", "tag"])).trim();
  run(clone, ["git", "archive", "--output", "action.tar.gz", tag]);
  return join(clone, "action.tar.gz");
}

const readyAction = (archive) => (folder) => {
  run(folder, ["tar", "-xzf", archive]);
  const files = { GITHUB_OUTPUT: join(folder, "output"), GITHUB_PATH: join(folder, "path") };
  run(folder, ["bash", "action/install.sh"], {
    PATH: process.env.PATH,
    RUNNER_TEMP: folder,
    ...files,
  });
};

/** With an empty cache, as on a new runner. */
function installPeer(folder) {
  const { name, version } = settings.peer;
  const flags = [
    "--prefix",
    ".",
    "--cache",
    "cache",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  ];
  run(folder, ["npm", "install", ...flags, `${name}@${version}`]);
}

const timed = (work) => () => {
  const folder = emptyFolder();
  const started = performance.now();
  work(folder);
  return performance.now() - started;
};
