import { namedVariables, PROXY_VARIABLES } from "./environment.js";
import { DEFAULT_IDENTITY, readConfig } from "./git-config.js";
import { BASH_FLAGS, type Launcher } from "./launcher.js";
import type { ShellSetup } from "./shell.js";

/** Starts commands as they are, where there is no sandbox. */
export function directLauncher(setup: ShellSetup): Launcher {
  let identity: Promise<Record<string, string>> | undefined;
  return async ({ bash, command, env, grants }) => {
    if (grants.gitWrite) identity ??= commitIdentity(setup);
    const proxies = grants.network.length > 0 ? namedVariables(setup.env, PROXY_VARIABLES) : {};
    return {
      program: {
        file: bash,
        args: [...BASH_FLAGS, command, "bash"],
        cwd: setup.workspace,
        env: { ...(grants.gitWrite ? await identity : {}), ...proxies, ...env },
      },
      finish: () => [],
    };
  };
}

/** Whom git's config names, else ourselves: git refuses to commit for nobody. */
async function commitIdentity(setup: ShellSetup): Promise<Record<string, string>> {
  const config = await readConfig(setup, setup.repository?.gitDir);
  const variables: Record<string, string> = {};
  for (const [field, fallback] of Object.entries(DEFAULT_IDENTITY)) {
    const value = config.findLast(({ key }) => key === `user.${field}`)?.value ?? fallback;
    variables[`GIT_AUTHOR_${field.toUpperCase()}`] = value;
    variables[`GIT_COMMITTER_${field.toUpperCase()}`] = value;
  }
  return variables;
}
