/** The mounts of each command, from what was found once for the run. */
import { rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { fileKind, identityOf, isRealPath } from "../../util/disk.js";
import { foldersBetween, isInside, outermost } from "../../util/paths.js";
import { inCopy, inTopLayer } from "../copy.js";
import { ourFiles } from "../git/excludes.js";
import type { History } from "../git/history.js";
import { objectsWithout } from "../git/objects.js";
import { allHistories, hiddenHistories } from "../git/search.js";
import { viewGit } from "../git/view.js";
import type { ShellSetup } from "../setup.js";
import { planLayout } from "./layout.js";
import { bindArguments, itself, type Mount, mountOver, pinArguments, shows } from "./mounts.js";
import { cacheLender } from "./overlays.js";
import { Placeholders } from "./placeholders.js";
import { findProtectedPaths, type ProtectedPaths, searchStarts } from "./protected-paths.js";

/** Each mount slows every command, and their cost grows faster than their number. */
const MAX_HIDDEN = 1000;
const MAX_SEALED = 100;

interface Call {
  readOnly: boolean;
  gitWrite: boolean;
  keepsCaches: boolean;
  extra: Mount[];
}

export async function planFilesystem(
  setup: ShellSetup,
  systemPaths: string[],
  signal: AbortSignal,
) {
  const { paths, repository, ownFolder, folder, logs, copies, whole, run } = setup;
  const system = systemPaths.map((path) => itself(path));
  const layout = planLayout(setup, system, ownFolder);
  const { privates, checkout, ruled, installs, gitHome } = layout;
  const lendCaches = await cacheLender(layout.caches, setup, signal);
  const all = [...system, ...privates, ...installs, ...ruled, ...layout.caches, ...checkout];

  const copied = copies.slice(1).map(({ at }) => itself(at, true));
  // A submodule's git folder lies in its parent's, where a rule would hide its objects.
  const searched = copied.filter(({ at }) => at !== repository?.commonDir);
  const starts = searchStarts([...checkout, ...ruled, ...searched], [...all, ...copied], paths);
  const search = async (stop: AbortSignal) => {
    const rules = whole ? withCommitted(paths, await hiddenHistories(setup)) : paths;
    return findProtectedPaths(starts, [...all, ...copied], rules, stop);
  };
  if (copies.length > 0 && !run.searches.has(whole)) run.searches.set(whole, search(run.signal));
  const [found] = await Promise.all([
    (copies.length > 0 && run.searches.get(whole)) || search(signal),
    hiddenHistories(setup),
  ]);
  const shown = whole ? await hiddenHistories(setup) : [];
  const histories = shown.length > 0 ? [] : await allHistories(setup, found);
  await Promise.all(histories.map((history) => history.objects()));
  const lenders = histories.map((history) => objectsWithout(history, setup));
  const placeholders = new Placeholders(ownFolder);
  const hidesObjects = histories.some((it) => it.repository.root === repository?.root);
  const git = await viewGit(setup, found, placeholders, gitHome, hidesObjects);

  const onDisk = (path: string) => inCopy(copies, path);
  const kindOf = (path: string) => fileKind(inTopLayer(copies, path)) ?? fileKind(onDisk(path));
  const visible = (path: string) => shows([...all, ...copied, ...git.areas(false)], path);
  const secrets = layout.credentials.filter((path) => visible(path) && isRealPath(path));
  // A copy may be of another commit, with hidden files that the workspace lacks.
  const committed = histories
    .flatMap(({ files, largeFiles }) => [...(copies.length > 0 ? files : []), ...largeFiles])
    .filter((path) => kindOf(path) === "file");
  const { hidden, sealed } = withinLimits(
    { ...found, hidden: outermost([...found.hidden, ...committed]) },
    setup,
  );
  const blanks = outermost([...hidden, ...secrets])
    .filter((path) => !isInside(folder, path))
    .map((path) => placeholders.blank(path, kindOf(path) === "folder"));
  // An earlier step may have written real secrets into a committed file.
  for (const history of shown) {
    for (const [at, text] of await history.originals())
      blanks.push(placeholders.withText(at, text));
  }
  if (visible(folder)) blanks.push(placeholders.holding(folder, logs.folder));
  const isBlank = (path: string) => blanks.some(({ at }) => isInside(at, path));
  const covers = [...blanks, ...git.configs.filter(({ at }) => visible(at) && !isBlank(at))];
  // In a linked worktree, `.git` is a file that names the git folder.
  const gitLink = repository ? [join(repository.root, ".git")] : [];
  // Whoever could write to a redirected stdout could forge the result.
  const seals = () =>
    [...new Set([...sealed, ...gitLink, ...ourFiles(setup).filter(visible)])].filter(
      (path) => path !== repository?.commonDir && !isInside(folder, path),
    );
  /** A copy takes the place of every writable mount in it, and is the source of all others. */
  const withCopies = (mounts: Mount[]): Mount[] => [
    ...copies.map((copy) => ({ ...copy, writable: true })),
    ...mounts
      .filter(
        ({ at, writable }) => onDisk(at) === at || (!writable && at === repository?.commonDir),
      )
      .map((mount) => ({ ...mount, from: onDisk(mount.from) })),
  ];

  const env: Record<string, string> = { ...layout.env, HOME: layout.home, TMPDIR: "/tmp" };
  if (gitHome.at !== layout.home) env.GIT_CONFIG_GLOBAL = join(gitHome.at, ".gitconfig");
  return {
    /** Tell programs where `HOME` and the like are. */
    env,
    hidden,
    async mount({ readOnly, gitWrite, keepsCaches, extra }: Call) {
      const gitWritable = !readOnly && (gitWrite || git.unprotected);
      // No git outside the sandbox reads a copy's config or hooks.
      const writesRealGit = gitWritable && copies.length === 0;
      const loans = await Promise.all(lenders.map((lend) => lend(writesRealGit)));
      const objects = loans.flatMap(({ mounts }) => mounts);
      const controls = writesRealGit ? git.controls() : [];
      const outside = [...installs, ...ruled.filter(({ from }) => isRealPath(from))];
      // The model decides what its logs hold, so a clean copy must not see them.
      if (copies.length === 0) outside.push(itself(logs.folder));
      const real = withCopies([...outside, ...checkout, ...git.areas(gitWritable)]).filter(
        ({ from }) => checkout.some(({ at }) => at === from) || fileKind(from),
      );
      const lent = lendCaches(keepsCaches);
      const areas = [
        ...privates,
        ...(readOnly ? real.map((mount) => ({ ...mount, writable: false })) : real),
        ...lent.mounts,
      ];

      // To mount on a path that has gone would create it.
      const covered = covers.filter(({ at, from }) => kindOf(at) === fileKind(from));
      const locked = [...seals(), ...controls]
        .filter((at) => !mountOver(objects, at))
        .map((at) => ({ at, from: onDisk(at) }))
        .filter(
          (lock) => mountOver([...areas, ...covered], lock.at)?.writable && isRealPath(lock.from),
        );
      const guards = [...locked, ...covered, ...objects];
      const lfs = gitWritable ? [] : git.lfs.filter(({ at }) => fileKind(onDisk(at)) === "folder");
      const reached = areas.filter((area) => !privates.includes(area));
      for (const { at, from } of reached) clearMountPoint(areas, privates, at, from);
      const args = [
        ...pinArguments(reached, [...guards, ...real.filter(({ at }) => at !== logs.folder)]),
        ...bindArguments([...areas, ...guards, ...lfs, ...git.excludes(), ...extra]),
      ];
      const mounted = [...guards.map(({ at }) => at), ...real.map(({ from }) => from)];
      return {
        args,
        gitWritable,
        /** Changes with the mounts, and when a mounted path is replaced, which undoes its mount. */
        identity: () => [...args, ...mounted.map(identityOf)].join("\0"),
        async finish() {
          lent.giveBack();
          if (writesRealGit) git.removeNewControls(controls);
          await Promise.all(loans.map((loan) => loan.giveBack()));
        },
      };
    },
  };
}

/** Rules that hide no tracked file. In a hidden folder with one, each other entry is hidden alone. */
function withCommitted(paths: PathRules, histories: History[]): PathRules {
  const tracked = histories.flatMap((history) => [...history.tracked.keys()]);
  const shown = new Set(tracked.flatMap((file) => [file, ...foldersBetween("/", file)]));
  return {
    ...paths,
    isHidden: (path, isFolder) => !shown.has(path) && paths.isHidden(path, isFolder),
  };
}

function withinLimits({ hidden, sealed }: ProtectedPaths, { workspace, warn }: ShellSetup) {
  if (hidden.length > MAX_HIDDEN) {
    throw new Error(
      `the policy hides ${hidden.length} separate paths, such as ${relative(workspace, hidden.at(-1) ?? "")}, and at most ${MAX_HIDDEN} can be mounted. Deny their folders instead`,
    );
  }
  if (sealed.length > MAX_SEALED) {
    warn(
      "sandbox_mounts",
      `The policy denies writing to ${sealed.length} separate paths. The ${MAX_SEALED} shallowest are read-only to commands; a change to another is a violation afterwards. Deny their folders to seal them all.`,
    );
  }
  return { hidden, sealed: sealed.slice(0, MAX_SEALED) };
}

/** A command may leave a link in a private folder just where bubblewrap makes its mount points. */
function clearMountPoint(areas: Mount[], privates: Mount[], at: string, from: string): void {
  const outer = mountOver(
    areas.filter((area) => area.at !== at),
    at,
  );
  if (!outer || !privates.includes(outer)) return;
  for (const path of [...foldersBetween(outer.at, at).reverse(), at]) {
    const onRunner = outer.from + path.slice(outer.at.length);
    const kind = fileKind(onRunner);
    if (kind && kind !== (path === at ? fileKind(from) : "folder")) {
      rmSync(onRunner, { recursive: true });
    }
  }
}
