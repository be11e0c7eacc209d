import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { interleaved, median, withSpread } from "../figures.js";
import { fewRuns, settings } from "../settings.js";
import { emptyFolder } from "../workspace.js";

const MOST_MS = 2000;

const run = (cwd, [program, ...args], env = process.env) =>
  execFileSync(program, args, { cwd, env, stdio: [0, "pipe", 2] });

export async function install() {
  const archive = archiveOfRelease();
  const [fitting, other, theirs] = await interleaved(
    fewRuns,
    timed(readyAction(archive)),
    timed(readyAction(archive, "--exclude=*.cache")),
    timed(installPeer),
  );
  const row = (name, ours, most) => {
    const ratio = median(ours) / median(theirs);
    return {
      cells: [name, withSpread(ours), withSpread(theirs), ratio.toFixed(2), most ?? ""],
      holds: ratio <= (most ?? Infinity) && median(ours) <= MOST_MS,
    };
  };
  return {
    title: `From nothing to a command that can run, in at most ${MOST_MS} ms, ${fewRuns} runs each`,
    columns: ["", "The action, ms", "`npm install` of Claude Code, ms", "Ratio", "At most"],
    rows: [
      row("On the Node that made the release", fitting, 0.1),
      row("On another, which records its own code cache", other),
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

const readyAction =
  (archive, ...tarFlags) =>
  (folder) => {
    run(folder, ["tar", "-xzf", archive, ...tarFlags]);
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
