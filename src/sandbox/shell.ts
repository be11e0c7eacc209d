import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { childEnvironment } from "../process/environment.js";
import { programFinder, searchPath } from "../process/programs.js";
import type { Shell } from "../protocol/shell.js";
import { overlaysWork } from "./bubblewrap/probe.js";
import { chooseIsolation, historiesOf } from "./choose.js";
import { setupOnCopy } from "./copy.js";
import { Logs } from "./output/logs.js";
import { locate, makeTempFolder, removeFolder } from "./own-folder.js";
import { keepInstallFromModel } from "./own-install.js";
import type { Runner } from "./runner.js";
import { checkoutOf, type ShellOptions, type ShellSetup } from "./setup.js";

/** The sandbox owns these, or they change what bash and git make of a command that was judged. */
const RESERVED_VARIABLE =
  /^(HOME|TMPDIR|ENV|BASH.*|SHELLOPTS|SHLVL|IFS|CDPATH|GLOBIGNORE|PS4|GIT_(CONFIG.*|DIR|WORK_TREE))$|_PROXY$/i;

/** Probes the sandbox. All else waits for the first command, since many runs have none. */
export async function openShell(options: ShellOptions): Promise<Shell> {
  const baseEnv = childEnvironment(options.env, options.settings.env);
  const checkout = checkoutOf(options);
  const findProgram = programFinder(baseEnv.PATH ?? "", checkout);
  const { path: folder, remove } = makeTempFolder(options.env, checkout);
  const closed = new AbortController();
  // Each nested repository is searched by programs that listen, and past ten Node would warn.
  setMaxListeners(0, closed.signal);
  const release = () => {
    closed.abort();
    remove();
  };
  let overlays: Promise<boolean> | undefined;
  const setup: ShellSetup = {
    ...options,
    baseEnv,
    programFolders: searchPath(baseEnv.PATH ?? "", checkout),
    findProgram,
    isolation: undefined,
    overlays() {
      const { isolation } = setup;
      if (isolation && "bwrap" in isolation) overlays ??= overlaysWork(isolation, folder);
      return overlays ?? Promise.resolve(false);
    },
    folder,
    ownFolder: join(folder, "shell"),
    logs: new Logs(join(folder, "logs")),
    copies: [],
    whole: false,
    run: { signal: closed.signal, searches: new Map() },
  };
  try {
    await keepInstallFromModel(options, checkout);
    setup.isolation = await chooseIsolation(setup);
    return shellOf(setup, release);
  } catch (error) {
    release();
    throw error;
  }
}

function shellOf(setup: ShellSetup, removeOwn: () => void): Shell {
  const { isolation, baseEnv } = setup;
  const bwrap = isolation && "bwrap" in isolation ? isolation.bwrap : undefined;
  const tmp = join(setup.ownFolder, "tmp");
  const onCopies = new Set<Shell>();
  let copiesMade = 0;
  let loading: Promise<Runner> | undefined;
  let runner: Runner | undefined;
  let closed = false;
  const load = () => {
    loading ??= import("./runner.js").then(({ Runner }) => {
      runner = new Runner(setup);
      return runner;
    });
    return loading;
  };
  return {
    kind: bwrap ? "bubblewrap" : isolation ? "landlock" : "none",
    get envNames() {
      return Object.keys(baseEnv).sort();
    },
    folder: setup.folder,
    tmp: { path: tmp, seenAs: bwrap ? "/tmp" : tmp },
    bwrap,
    async run(command, options) {
      if (closed) return { output: "", exitCode: null, timedOut: false, notes: [] };
      return (await load()).run(command, options);
    },
    stopJob: async (id) => (await load()).jobs.stop(id),
    stopJobs: async () => runner?.jobs.stopAll(),
    news: () => runner?.jobs.news() ?? [],
    locate: (path) => locate(setup, path),
    setVariables(variables) {
      const refused = Object.keys(variables).filter((name) => RESERVED_VARIABLE.test(name));
      for (const [name, value] of Object.entries(variables)) {
        if (!refused.includes(name)) baseEnv[name] = value;
      }
      setup.programFolders = searchPath(baseEnv.PATH ?? "", checkoutOf(setup));
      return refused;
    },
    hiddenPaths: async () => (await runner?.hiddenPaths()) ?? [],
    overlays: setup.overlays,
    onCopy(copies, { whole = false } = {}) {
      const ownFolder = `${setup.ownFolder}-${++copiesMade}`;
      const shell = shellOf({ ...setupOnCopy(setup, copies), ownFolder, whole }, () => {
        onCopies.delete(shell);
        removeFolder(ownFolder);
      });
      onCopies.add(shell);
      return shell;
    },
    hidesCommitted: async () => bwrap !== undefined && (await historiesOf(setup)).length > 0,
    sharesService(grants) {
      const network = [...setup.settings.network, ...(grants?.network ?? [])];
      // A granted host is taken for a registry, unless Landlock opens its port on every address.
      const isShared = (grant: string) => !bwrap || /^(all$|localhost\b|127\.)/i.test(grant);
      return !isolation || network.some(isShared);
    },
    async renew() {
      await (await loading)?.close();
      loading = runner = undefined;
      removeFolder(setup.ownFolder);
    },
    async close() {
      closed = true;
      await Promise.all([(await loading)?.close(), ...[...onCopies].map((it) => it.close())]);
      removeOwn();
    },
  };
}
