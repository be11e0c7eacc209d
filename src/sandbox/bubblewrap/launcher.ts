import { join } from "node:path";
import { oneLine } from "../../util/text.js";
import { BASH_FLAGS, type Launcher, type ProcessSpec } from "../launcher.js";
import { openNetwork } from "../network/network.js";
import type { ShellSetup } from "../setup.js";
import { planFilesystem } from "./filesystem.js";
import { LEFTOVERS, RUN_BRIDGED, RUN_MANY, RUN_ONE } from "./init.js";
import { ownershipProblem } from "./ownership.js";
import type { Isolation } from "./probe.js";

/** These steer the loader, so bubblewrap itself, which starts outside the sandbox, never gets them. */
const LOADER_VARIABLE = /^(LD_|GCONV_PATH$|LOCPATH$)/;

const REPORTS: ProcessSpec["reports"] = {
  innerGroup(status) {
    const pid = /"child-pid": *(\d+)/.exec(status)?.[1];
    return pid === undefined ? undefined : Number(pid);
  },
  fault(status, stderr) {
    // bubblewrap reports an exit code only for a command that it has really started.
    if (status.includes('"exit-code"')) return /^bridge: (.*)/m.exec(stderr)?.[1];
    return oneLine(stderr, 500) || "bubblewrap ended before the command did";
  },
  leftovers: (stderr) => stderr.includes(LEFTOVERS),
};

export async function bubblewrapLauncher(
  setup: ShellSetup,
  isolation: Isolation,
  ownFolder: string,
  signal: AbortSignal,
): Promise<Launcher> {
  const ownership = ownershipProblem(setup.workspace);
  if (ownership) {
    setup.warn(
      "sandbox_mounts",
      `Commands may fail, because ${ownership.problem}. ${ownership.fix}`,
    );
  }
  const filesystem = await planFilesystem(setup, isolation.systemPaths, ownFolder, signal);
  const { home, gitHome } = filesystem;
  const moved = { CARGO_HOME: ".cargo", GOPATH: "go", GOMODCACHE: "go/pkg/mod" };
  const places: Record<string, string> = { HOME: home, TMPDIR: "/tmp" };
  if (gitHome !== home) places.GIT_CONFIG_GLOBAL = join(gitHome, ".gitconfig");
  for (const [name, path] of Object.entries(moved)) {
    if (name in setup.baseEnv) places[name] = join(home, path);
  }

  return async ({ bash, command, env, grants, readOnly }) => {
    const network = await openNetwork(grants.network, setup.env, ownFolder);
    const mounts = filesystem.mount({
      readOnly: setup.planMode(),
      gitWrite: grants.gitWrite,
      extra: network.mounts,
    });
    const variables = Object.entries({ ...env, ...places, ...network.env });
    const forLoader = variables.filter(([name]) => LOADER_VARIABLE.test(name));
    const sandbox = (init: string[]): ProcessSpec => ({
      file: isolation.bwrap,
      cwd: "/",
      // Not by --setenv: arguments are open to every user of the machine.
      env: Object.fromEntries(variables.filter((variable) => !forLoader.includes(variable))),
      args: [
        ...isolation.args,
        ...network.args,
        ...mounts.args,
        ...forLoader.flatMap((variable) => ["--setenv", ...variable]),
        // A write to any other place must fail, not vanish with the sandbox.
        ...["--remount-ro", "/"],
        ...["--chdir", setup.workspace, "--json-status-fd", "3", "--", ...init],
      ],
      reports: REPORTS,
    });
    const shell = [bash, ...BASH_FLAGS];
    const script = network.bridge.length > 0 ? RUN_BRIDGED : RUN_ONE;
    const granted = grants.gitWrite || grants.env.length + grants.network.length > 0;
    return {
      program: sandbox([
        "/bin/sh",
        "-c",
        script,
        "init",
        ...network.bridge,
        ...shell,
        command,
        "bash",
      ]),
      shared:
        readOnly && !granted
          ? { key: mounts.identity(), program: sandbox([...shell, RUN_MANY, "init", ...shell]) }
          : undefined,
      finish(output, failed) {
        network.close();
        mounts.finish();
        return network.notes(output, failed);
      },
    };
  };
}
