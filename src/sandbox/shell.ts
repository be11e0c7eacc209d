import { childEnvironment } from "../process/environment.js";
import { programFinder, searchPath } from "../process/programs.js";
import { ConfigError } from "../protocol/ending.js";
import type { Shell } from "../protocol/shell.js";
import { type Isolation, probe } from "./bubblewrap/probe.js";
import type { Runner } from "./runner.js";
import type { ShellOptions, ShellSetup } from "./setup.js";

export const UNENFORCED =
  "an allowed command can use the network, read denied files and our own environment, and write anywhere, in plan mode too";

/** Probes the sandbox. All else waits for the first command, since many runs have none. */
export async function openShell(options: ShellOptions): Promise<Shell> {
  const baseEnv = childEnvironment(options.env, options.settings.env);
  const checkout = options.repository?.root ?? options.workspace;
  const path = baseEnv.PATH ?? "";
  const setup = {
    ...options,
    baseEnv,
    programFolders: searchPath(path, checkout),
    findProgram: programFinder(path, checkout),
  };
  const isolation = await chooseIsolation(setup);
  // A grant that cannot be kept is refused now, before a model call is paid for.
  if (isolation && options.settings.network.length > 0) {
    (await import("./network/network.js")).forwardedPorts(options.settings.network);
  }
  let runner: Promise<Runner> | undefined;
  return {
    kind: isolation ? "bubblewrap" : "none",
    envNames: Object.keys(baseEnv).sort(),
    async run(command, commandOptions) {
      runner ??= import("./runner.js").then(({ Runner }) => new Runner(setup, isolation));
      return (await runner).run(command, commandOptions);
    },
    close: async () => (await runner)?.close(),
  };
}

async function chooseIsolation(setup: ShellSetup): Promise<Isolation | undefined> {
  if (setup.settings.sandbox === "off") return undefined;
  const found = await probe(setup.findProgram);
  if ("bwrap" in found) return found;
  if (setup.settings.sandbox === "required") {
    throw new ConfigError(
      "sandbox",
      `The policy requires a sandbox, but ${found.problem}. ${found.fix}`,
    );
  }
  setup.warn(
    "no_sandbox",
    `Commands run without a sandbox, because ${found.problem}: ${UNENFORCED}. ${found.fix}`,
  );
  return undefined;
}
