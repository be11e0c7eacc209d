import { join } from "node:path";
import { oneLine } from "../protocol/text.js";
import { planFilesystem } from "./filesystem.js";
import type { Isolation } from "./isolation.js";
import type { Launch, Launcher } from "./launcher.js";
import { openNetwork } from "./network.js";
import type { ShellSetup } from "./shell.js";

const LEFTOVERS = "checkrein: leftovers";

/**
 * The sandbox's first process. When it exits, the kernel kills all the others, so after TERM it
 * waits for them. Only it and the bridge keep our stderr: a command's own goes with its stdout.
 */
const init = (start: string) => `trap 'stopped=1' TERM
${start}
status=$?
while [ "\${stopped-}" ] && kill -s 0 -- -1 2>/dev/null; do sleep 0.02; done
kill -s 0 -- -1 2>/dev/null && echo '${LEFTOVERS}' >&2
exit $status`;

const DIRECT = '"$@" 2>&1';

/** Node's options are meant for the command, and the bridge hands them on. */
const BRIDGED = 'COMMAND_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= "$@"';

/** These steer the loader, so bubblewrap itself, which starts outside the sandbox, never gets them. */
const LOADER_VARIABLE = /^(LD_|GCONV_PATH$|LOCPATH$)/;

const REPORTS: Launch["reports"] = {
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
  const filesystem = await planFilesystem(setup, isolation.systemPaths, ownFolder, signal);
  const { home } = filesystem;
  const moved = { CARGO_HOME: ".cargo", GOPATH: "go", GOMODCACHE: "go/pkg/mod" };
  const places: Record<string, string> = { HOME: home, TMPDIR: "/tmp" };
  for (const [name, path] of Object.entries(moved)) {
    if (name in setup.baseEnv) places[name] = join(home, path);
  }

  return async ({ argv, env, grants }) => {
    const network = await openNetwork(grants.network, setup.env, ownFolder);
    const mounts = filesystem.mount({
      readOnly: setup.planMode(),
      gitWrite: grants.gitWrite,
      extra: network.mounts,
    });
    const variables = Object.entries({ ...env, ...places, ...network.env });
    const forLoader = variables.filter(([name]) => LOADER_VARIABLE.test(name));
    return {
      file: isolation.bwrap,
      // Not by --setenv: arguments are open to every user of the machine.
      env: Object.fromEntries(variables.filter((variable) => !forLoader.includes(variable))),
      args: [
        ...isolation.args,
        ...network.args,
        ...mounts.args,
        ...forLoader.flatMap((variable) => ["--setenv", ...variable]),
        // A write to any other place must fail, not vanish with the sandbox.
        ...["--remount-ro", "/"],
        ...["--chdir", setup.workspace, "--json-status-fd", "3", "--", "/bin/sh", "-c"],
        ...[init(network.bridge.length > 0 ? BRIDGED : DIRECT), "sandbox"],
        ...network.bridge,
        ...argv,
      ],
      reports: REPORTS,
      finish(output, failed) {
        network.close();
        mounts.finish();
        return network.notes(output, failed);
      },
    };
  };
}
