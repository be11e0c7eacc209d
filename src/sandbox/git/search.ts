/** Finds the repositories whose commits hold a hidden file. */
import { join } from "node:path";
import { runProgram } from "../../process/programs.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";
import { isFolder } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { oneLine } from "../../util/text.js";
import type { ProtectedPaths } from "../bubblewrap/protected-paths.js";
import type { ShellSetup } from "../setup.js";
import { repositoriesIn } from "./folders.js";
import { History } from "./history.js";

const DOT_ENV = ["-z", "--", ":(icase)*.env*"];

/**
 * The histories that hold a hidden file, of the checkout and its submodules. They are found once,
 * before any command: a later search would trust what the model has written into `.git`.
 */
export function hiddenHistories(setup: ShellSetup): Promise<History[]> {
  setup.run.histories ??= searchAll(setup, repositoriesIn(setup.repository, []));
  return setup.run.histories;
}

/** As `hiddenHistories`, with the inner repositories and hidden links that were found on the disk. */
export function allHistories(setup: ShellSetup, found: ProtectedPaths): Promise<History[]> {
  const { paths, repository, run } = setup;
  const find = async () => {
    const repositories = repositoriesIn(repository, found.gitDirs);
    const targets = found.hidden.filter((path) => !paths.isHidden(path, isFolder(path)));
    if (targets.length === 0) {
      const inner = repositories.slice(repositoriesIn(repository, []).length);
      return [...(await hiddenHistories(setup)), ...(await searchAll(setup, inner))];
    }
    const isHidden = (path: string) =>
      paths.isHidden(path, false) || targets.some((target) => isInside(target, path));
    const readDenies = [...paths.readDenies, ...targets];
    return searchAll({ ...setup, paths: { ...paths, isHidden, readDenies } }, repositories);
  };
  run.allHistories ??= find();
  return run.allHistories;
}

/** Every policy protects `.env`, so only a repository that ever had one pays for a scan. */
async function holdsDotEnv({ paths, run }: ShellSetup, { git, root, gitDir }: Repository) {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root };
  const options = { cwd: "/", env, timeoutMs: 0, signal: run.signal };
  const local = ["-c", "core.fsmonitor=", "-c", "protocol.allow=never"];
  const log = ["log", "--all", "--full-history", "--format=", "--name-only", "--no-renames"];
  const lists = await Promise.all([
    runProgram(git, [...local, "ls-files", ...DOT_ENV], options),
    // A partial clone may lack old trees, and then no command can read their files either.
    runProgram(git, [...local, ...log, ...DOT_ENV], { ...options, accepts: () => true }),
  ]);
  return lists
    .flatMap(({ stdout }) => String(stdout).split("\0"))
    .some((name) => name !== "" && paths.isHidden(join(root, name), false));
}

async function searchAll(setup: ShellSetup, repositories: Repository[]): Promise<History[]> {
  const found = await Promise.all(repositories.map((repository) => search(setup, repository)));
  return found.filter((history) => history !== undefined);
}

async function search(setup: ShellSetup, repository: Repository): Promise<History | undefined> {
  const { root, gitDir } = repository;
  const isDenied = (start: string) => isInside(start, root) || isInside(root, start);
  try {
    if (!setup.paths.readDenies.some(isDenied) && !(await holdsDotEnv(setup, repository))) return;
    const history = new History(setup, repository);
    await history.scan();
    return history.files.size > 0 ? history : undefined;
  } catch (error) {
    throw new ConfigError(
      "sandbox",
      `Denied files cannot be hidden, because git cannot read ${gitDir} (${oneLine(messageOf(error), 200)}). Check the project out anew, with all of its trees.`,
    );
  }
}
