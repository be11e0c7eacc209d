import { signalGroup } from "../../process/group.js";
import { commandLine, RUN_BRIDGED, RUN_MANY, RUN_ONE } from "../init.js";
import { BASH_FLAGS, type Launcher, type ProcessSpec } from "../launcher.js";
import type { openLoopback } from "../network/loopback.js";
import { openNetwork, readGrants } from "../network/network.js";
import type { ShellSetup } from "../setup.js";
import { planFilesystem } from "./filesystem.js";
import { ownershipProblem } from "./ownership.js";
import type { Isolation } from "./probe.js";

const MET_READ_ONLY_GIT = /\.git\b.*Read-only file system/;
const NO_GIT_WRITE =
  "This call ran without write access to .git. A git command has it where a rule allows that command, in a call that holds no other kind and is no job.";
/** Git reports a protected file as busy or read-only, which does not say what to do instead. */
const GIT_HINTS = [
  [
    /could not write config file \S*\.git\/config: Device or resource busy/,
    "Git's config is protected. Commits already have an author, and `git -c NAME=VALUE` sets anything else.",
  ],
  [
    /unable to (unlink|create).*(Read-only file system|resource busy)[\s\S]*Merge with strategy/,
    'Git cannot replace a protected file, and need not: the patch takes it from the merged branch. Commit your own edits, if any. Then run `git merge -s ours --no-ff --no-commit BRANCH; git restore -s "$(git merge-tree --write-tree HEAD BRANCH | head -1)" :/`, pass over its errors on protected files, and resolve the conflict markers.',
  ],
  [
    /^(?![\s\S]*(Merge with strategy|Automatic merge))[\s\S]*unable to unlink .*: (Read-only file system|Device or resource busy)/,
    "Git cannot replace a protected file. `git checkout -f BRANCH` takes you back, and `git worktree add /tmp/NAME COMMIT` shows another commit.",
  ],
  [
    /(renaming|cannot move|cannot remove|failed to remove) .*: Device or resource busy/,
    "A protected file cannot be moved or removed, nor can a folder that holds one. Name the other files.",
  ],
] as const;
const APART =
  "Because of its network grant, this command has a localhost apart from that of the other jobs and commands.";

const REPORTS: ProcessSpec["reports"] = {
  signaller(status) {
    const pid = /"child-pid": *(\d+)\D/.exec(status)?.[1];
    return pid === undefined ? undefined : (signal) => signalGroup(Number(pid), signal);
  },
  fault(status, stderr) {
    // bubblewrap reports an exit code only if it saw the command to its end.
    return status.includes('"exit-code"') ? /^bridge: (.*)/m.exec(stderr)?.[1] : "";
  },
};

export async function bubblewrapLauncher(
  setup: ShellSetup,
  isolation: Isolation,
  signal: AbortSignal,
): Promise<Launcher> {
  const ownership = ownershipProblem(setup.workspace);
  if (ownership) {
    setup.warn(
      "sandbox_mounts",
      `Commands may fail, because ${ownership.problem}. ${ownership.fix}`,
    );
  }
  const filesystem = await planFilesystem(setup, isolation.systemPaths, signal);
  let loopback: ReturnType<typeof openLoopback> | undefined;
  const joinJobs = async (grants: readonly string[]) => {
    loopback ??= import("../network/loopback.js").then((module) =>
      module.openLoopback(setup, isolation.bwrap),
    );
    return (await loopback).join(grants);
  };

  const launch: Launcher["launch"] = async (call) => {
    const { bash, command, env, grants, readOnly, background } = call;
    // With `all` for every command, they meet on the runner's own loopback.
    const joins = call.withJobs && !readOnly && !readGrants(setup.settings.network).all;
    const joined = joins ? await joinJobs(grants.network) : undefined;
    const apart = joins && !joined ? [APART] : [];
    const network = joined ?? (await openNetwork(readGrants(grants.network), setup));
    if (background) setup.logs.open();
    const mounts = await filesystem.mount({
      readOnly: setup.planMode(),
      gitWrite: grants.gitWrite,
      keepsCaches: !readOnly && !background,
      extra: network.mounts,
    });
    const sandbox = (init: string[]): ProcessSpec => {
      const [file = "", ...args] = [
        ...[...network.prefix, isolation.bwrap, ...isolation.args],
        ...["--json-status-fd", "3", "--args", "4", "--", ...init],
      ];
      const variables = Object.entries({ ...env, ...filesystem.env, ...network.env });
      const options = [
        ...network.args,
        ...mounts.args,
        // Bubblewrap starts outside the sandbox, where a variable such as LD_PRELOAD must not act.
        ...variables.flatMap((variable) => ["--setenv", ...variable]),
        // A write to any other place must fail, not vanish with the sandbox.
        ...["--remount-ro", "/", "--chdir", setup.workspace],
      ];
      // A NUL ends an option, so what follows it would be read as the next.
      if (options.some((word) => word.includes("\0"))) throw new Error("a variable holds a NUL");
      return { file, args, options, cwd: "/", env: {}, reports: REPORTS };
    };
    const shell = [bash, ...BASH_FLAGS];
    const script = network.bridge.length > 0 ? RUN_BRIDGED : RUN_ONE;
    const init = ["/bin/sh", "-c", script, "init", ...network.bridge];
    const granted = grants.gitWrite || grants.env.length + grants.network.length > 0;
    const keyed = (program: ProcessSpec) => ({
      key: JSON.stringify([program, mounts.identity()]),
      program,
    });
    const own = sandbox([...init, ...shell]);
    // What such a command is lent lasts only until `finish`.
    const borrows = granted || call.withJobs || mounts.gitWritable;
    return {
      program: { ...own, input: commandLine(command) },
      shared:
        readOnly && !granted ? keyed(sandbox([...shell, RUN_MANY, "init", ...shell])) : undefined,
      spare: readOnly || borrows ? undefined : keyed(own),
      notes: apart,
      async finish(output, failed) {
        network.close();
        await mounts.finish();
        const metGit = !mounts.gitWritable && !setup.planMode() && MET_READ_ONLY_GIT.test(output);
        const notes = [...network.notes(output, failed), ...(failed ? apart : [])];
        const hints = GIT_HINTS.flatMap(([met, hint]) => (met.test(output) ? hint : []));
        if (mounts.gitWritable) return [...hints, ...notes];
        return metGit && !readOnly ? [NO_GIT_WRITE, ...notes] : notes;
      },
    };
  };
  return {
    launch,
    hidden: filesystem.hidden,
    close: async () => (await loopback?.catch(() => undefined))?.close(),
  };
}
