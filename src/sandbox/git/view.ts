/** The repository as git sees it from inside the sandbox. */

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ConfigEntry, gitDirsIn, type Setting } from "../../process/git-config.js";
import type { Repository } from "../../protocol/workspace.js";
import { mayHoldCredentials } from "../../secrets/names.js";
import { fileKind, realPath, textOrEmpty } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { isInside } from "../../util/paths.js";
import { itself, type Mount } from "../bubblewrap/mounts.js";
import type { Placeholders } from "../bubblewrap/placeholders.js";
import type { ProtectedPaths } from "../bubblewrap/protected-paths.js";
import type { ShellSetup } from "../setup.js";
import {
  DEFAULT_IDENTITY,
  formatConfig,
  holdsCredential,
  NO_UPKEEP,
  readConfig,
  withoutCredentials,
} from "./config.js";
import { gitExcludes } from "./excludes.js";
import { borrowedObjects } from "./folders.js";

/** The files of a git folder that decide what git runs outside the sandbox, and what we mount. */
const CONTROLS = ["config", "config.worktree", "commondir", "hooks", "objects/info/alternates"];

/** What is carried over from the user's own config. Signing, say, would fail without its keys. */
const PERSONAL = /^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|filter\.lfs\..*)$/;

const EXCLUDES = "/run/gitignore";

export async function viewGit(
  setup: ShellSetup,
  guards: ProtectedPaths,
  placeholders: Placeholders,
  home: Mount,
  hidesObjects: boolean,
) {
  const { repository, workspace, paths, mask } = setup;
  const ownDirs = repository ? gitDirsIn(repository.commonDir) : [];
  const otherDirs = [...ownDirs, ...guards.gitDirs.flatMap(gitDirsIn)].filter((dir) => {
    const text = textOrEmpty(join(dir, "config")) + textOrEmpty(join(dir, "config.worktree"));
    return (
      dir !== repository?.commonDir &&
      (mayHoldCredentials(text) || /include/i.test(text) || mask(text) !== text)
    );
  });
  setup.run.gitConfig ??= readConfig(setup, repository?.gitDir);
  const entries = await setup.run.gitConfig;
  writeFileSync(join(home.from, ".gitconfig"), formatConfig(personalSettings(entries)));

  const configs = new Map<string, Setting[]>();
  const clean = (found: ConfigEntry[], dirs: { gitDir: string; commonDir: string }) => {
    const secret = found.filter((entry) => holdsCredential(entry, mask));
    for (const file of new Set(secret.map((entry) => entry.file))) {
      const own = found.filter((entry) => entry.file === file);
      configs.set(realPath(file) ?? file, withoutCredentials(own, mask));
    }
    const scope = (name: string) => found.filter((entry) => entry.scope === name);
    configs.set(join(dirs.commonDir, "config"), withoutCredentials(scope("local"), mask));
    configs.set(join(dirs.gitDir, "config.worktree"), withoutCredentials(scope("worktree"), mask));
  };
  for (const dir of new Set(otherDirs)) {
    // A config that git cannot read, as in a test's fixture, is shown empty.
    clean(await readConfig(setup, dir).catch(() => []), { gitDir: dir, commonDir: dir });
  }
  if (repository) {
    clean(entries, repository);
    const file = join(repository.commonDir, "config");
    const lifted = isInside(workspace, file) && paths.canRead(file);
    const settings = lifted ? entries.filter(({ scope }) => scope === "local") : configs.get(file);
    configs.set(file, [
      ...(settings ?? []),
      ...NO_UPKEEP,
      // A branch's upstream would go into the config, which is read-only.
      { key: "branch.autosetupmerge", value: "false" },
      { key: "core.excludesfile", value: EXCLUDES },
      // Otherwise a sparse checkout would not go on skipping the hidden files, since they are there.
      { key: "sparse.expectfilesoutsideofpatterns", value: "true" },
    ]);
  }

  const excludes = gitExcludes(setup, entries, guards.hidden);
  const controlPaths = ownDirs.flatMap((dir) => CONTROLS.map((name) => join(dir, name)));
  const borrowed =
    repository && !hidesObjects
      ? borrowedObjects(repository.commonDir).map((it) => itself(it))
      : [];
  const refs = join(repository?.commonDir ?? "/", "refs");
  return {
    /** The repository's git folder, and the object stores that it borrows from. */
    areas: (writable: boolean) =>
      repository ? [itself(repository.commonDir, writable), ...borrowed] : [],
    /** Config files without their credentials. */
    configs: [...configs]
      .filter(([file]) => fileKind(file) === "file")
      .map(([file, settings]) => placeholders.withText(file, formatConfig(settings))),
    lfs: repository ? lfsFolder(repository, setup.ownFolder) : [],
    excludes: () => (excludes.refresh() ? [{ at: EXCLUDES, from: excludes.file }] : []),
    /** What stays read-only while the git folder is writable. */
    controls() {
      if (repository && !fileKind(join(repository.commonDir, "hooks"))) {
        mkdirSync(join(repository.commonDir, "hooks"));
      }
      return controlPaths.filter(fileKind);
    },
    /** Removes the controls that a command made where there were none to mount. */
    removeNewControls(known: readonly string[]) {
      for (const path of controlPaths) {
        if (!known.includes(path)) rmSync(path, { recursive: true, force: true });
      }
    },
    /** The policy has lifted the protection of `.git`. */
    unprotected: isInside(workspace, refs) && paths.canWrite(refs) && !paths.isSealed(refs, true),
  };
}

/** Git LFS writes in the git folder even to compare a file. This gives it a place of its own. */
function lfsFolder({ root, commonDir }: Repository, ownFolder: string): Mount[] {
  const [at, from] = [join(commonDir, "lfs"), join(ownFolder, "lfs")];
  if (!fileKind(at) && !textOrEmpty(join(root, ".gitattributes")).includes("filter=lfs")) return [];
  for (const folder of [at, from]) orUndefined(() => mkdirSync(folder));
  return [{ at, from, writable: true }];
}

export function personalSettings(entries: ConfigEntry[]): Setting[] {
  return [
    // The checkout often belongs to another user than a container's.
    { key: "safe.directory", value: "*" },
    { key: "user.name", value: DEFAULT_IDENTITY.name },
    { key: "user.email", value: DEFAULT_IDENTITY.email },
    ...entries.filter(({ scope, key }) => /^(system|global)$/.test(scope) && PERSONAL.test(key)),
  ];
}
