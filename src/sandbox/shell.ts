import { join } from "node:path";
import { childEnvironment } from "../process/environment.js";
import { type FindProgram, programFinder, searchPath } from "../process/programs.js";
import { ConfigError } from "../protocol/ending.js";
import type { Shell } from "../protocol/shell.js";
import { overlaysWork, probe } from "./bubblewrap/probe.js";
import { setupOnCopy } from "./copy.js";
import { Logs } from "./output/logs.js";
import { locate, logsIn, makeTempFolder, removeFolder } from "./own-folder.js";
import type { Runner } from "./runner.js";
import type { ShellOptions, ShellSetup } from "./setup.js";

export const UNENFORCED =
  "an allowed command can use the network, read denied files and our own environment, and write anywhere, in plan mode too";

/** The sandbox owns these, or they change what bash and git make of a command that was judged. */
const RESERVED_VARIABLE =
  /^(HOME|TMPDIR|ENV|BASH.*|SHELLOPTS|SHLVL|IFS|CDPATH|GLOBIGNORE|PS4|GIT_(CONFIG.*|DIR|WORK_TREE))$|_PROXY$/i;

/** Probes the sandbox. All else waits for the first command, since many runs have none. */
export async function openShell(options: ShellOptions): Promise<Shell> {
  const baseEnv = childEnvironment(options.env, options.settings.env);
  const checkout = options.repository?.root ?? options.workspace;
  const findProgram = programFinder(baseEnv.PATH ?? "", checkout);
  const { path: folder, remove } = makeTempFolder(options.env, checkout);
  try {
    const isolation = await chooseIsolation(options, findProgram, folder);
    let overlays: Promise<boolean> | undefined;
    const setup: ShellSetup = {
      ...options,
      baseEnv,
      programFolders: searchPath(baseEnv.PATH ?? "", checkout),
      findProgram,
      isolation,
      overlays() {
        if (isolation && "bwrap" in isolation) overlays ??= overlaysWork(isolation, folder);
        return overlays ?? Promise.resolve(false);
      },
      folder,
      ownFolder: join(folder, "shell"),
      logs: new Logs(logsIn(folder)),
      copies: [],
      ofCopies: {},
    };
    return shellOf(setup, remove);
  } catch (error) {
    remove();
    throw error;
  }
}

function shellOf(setup: ShellSetup, removeOwn: () => void): Shell {
  const { isolation, baseEnv } = setup;
  const bwrap = isolation && "bwrap" in isolation ? isolation.bwrap : undefined;
  const tmp = join(setup.ownFolder, "tmp");
  const onCopies: Shell[] = [];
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
      const checkout = setup.repository?.root ?? setup.workspace;
      setup.programFolders = searchPath(baseEnv.PATH ?? "", checkout);
      return refused;
    },
    hiddenPaths: async () => (await runner?.hiddenPaths()) ?? [],
    overlays: setup.overlays,
    onCopy(copies) {
      const ownFolder = `${setup.ownFolder}-${onCopies.length + 1}`;
      const fresh = { ...setupOnCopy(setup, copies), ownFolder };
      const shell = shellOf(fresh, () => removeFolder(ownFolder));
      onCopies.push(shell);
      return shell;
    },
    async close() {
      closed = true;
      await Promise.all([(await loading)?.close(), ...onCopies.map((shell) => shell.close())]);
      removeOwn();
    },
  };
}

async function chooseIsolation(
  options: ShellOptions,
  findProgram: FindProgram,
  folder: string,
): Promise<ShellSetup["isolation"]> {
  const { sandbox, network } = options.settings;
  if (sandbox === "off") return undefined;
  const found = await probe(findProgram);
  if ("bwrap" in found) {
    // A grant that cannot be kept is refused now, before a model call is paid for.
    if (network.length > 0) (await import("./network/network.js")).forwardedPorts(network);
    return found;
  }
  if (sandbox === "confined") {
    return (await import("./landlock/probe.js")).requireLandlock(options, folder, found);
  }
  const fix = `${found.fix.replace(/\.$/, "")}. Where that cannot be, \`sandbox: confined\` falls back on Landlock.`;
  if (sandbox === "required") {
    throw new ConfigError("sandbox", `The policy requires a sandbox, but ${found.problem}. ${fix}`);
  }
  options.warn(
    "no_sandbox",
    `Commands run without a sandbox, because ${found.problem}: ${UNENFORCED}. ${fix}`,
  );
  return undefined;
}
