import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { watchTests } from "../../../src/proof/runners/watch.js";
import { folder } from "../../support/project.js";

/** Where .ci/install.sh puts the runners. */
export const TOOLS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "checkrein-ci");

/** Runs a command as a trial does. `outcomes` has each test's status, or its kind of failure. */
export async function watched(project, command, { env = {}, ...options } = {}) {
  const shared = ({ dir }) => ({ path: dir, seenAs: dir });
  const place = { tmp: shared(folder()), root: shared(project), start: project.dir, prefix: "" };
  const watch = watchTests({ ...place, ...options });
  const ran = await shell(project, `${watch.prelude}\n${command}`, env);
  const run = await watch.read();
  const outcomes = run.tests.map(
    ({ file, name, status, failure, isStandIn, wasRetried }) =>
      `${file}: ${isStandIn ? "(stand-in)" : name}: ${failure?.kind ?? status}${wasRetried ? " on a retry" : ""}`,
  );
  const named = (name) => run.tests.filter((test) => test.name.endsWith(name));
  return { ...run, ...ran, outcomes: outcomes.sort(), named };
}

export async function shell(project, command, env = {}) {
  const { exitCode, all } = await execa("bash", ["-c", command], {
    cwd: project.dir,
    env: { PATH: process.env.PATH, HOME: homedir(), NO_COLOR: "1", CI: "1", ...env },
    extendEnv: false,
    stdin: "ignore",
    reject: false,
    all: true,
  });
  return { exitCode, output: all };
}
