import { constants } from "node:os";
import type { Provider } from "../model/options.js";
import { inertText } from "../output/inert.js";
import { ceilingsOf, loadPolicy } from "../policy/load.js";
import { ConfigError } from "../protocol/ending.js";
import { createMask } from "../secrets/mask.js";
import { isFolder, realPath } from "../util/disk.js";
import { secretsAt } from "../wiring/config.js";
import { findRepository } from "../workspace/git/repository.js";
import { checkRunner } from "./checks.js";
import { compare } from "./compare.js";

export interface DoctorOptions {
  cwd: string;
  provider: Provider;
  policy?: string;
  var?: Record<string, string>;
  compare?: string;
}

/** Gives the exit code. */
export async function doctor(options: DoctorOptions): Promise<number> {
  const workspace = realPath(options.cwd);
  if (!workspace || !isFolder(workspace)) {
    throw new ConfigError("usage", `--cwd ${options.cwd} is not a folder. Name the workspace.`);
  }
  const { compare: command, provider, var: vars } = options;
  const repository = await findRepository(workspace);
  const ceilings = ceilingsOf(undefined, process.env);
  const policy = await loadPolicy(options.policy, { cwd: workspace, vars, ceilings });
  const place = { workspace, repository, root: repository?.root ?? workspace };
  const secrets = await secretsAt(place, process.env, policy.settings.unmask);
  const mask = createMask([...secrets.keys()]);
  const say = (text: string) => void process.stdout.write(`${inertText(mask(text))}\n`);
  if (command === undefined) return checkRunner({ workspace, repository, policy, provider }, say);

  // The command has a process group of its own, which a signal to ours does not reach.
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => stop.abort(128 + constants.signals[name]));
  }
  const [env, signal] = [process.env as Record<string, string>, stop.signal];
  return compare({ command, policy, vars, workspace, repository, env, mask, signal }, say).catch(
    (error: unknown) => (signal.aborted ? Number(signal.reason) : Promise.reject(error)),
  );
}
