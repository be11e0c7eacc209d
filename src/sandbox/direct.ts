import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { namedVariables } from "../process/environment.js";
import { configValue, type Setting } from "../process/git-config.js";
import { belongsToAnother } from "../util/disk.js";
import { PROXY_VARIABLES } from "../util/proxy.js";
import { DEFAULT_IDENTITY, NO_UPKEEP, readConfig } from "./git/config.js";
import { gitExcludes } from "./git/excludes.js";
import { hiddenHistories } from "./git/search.js";
import { BASH_FLAGS, type Launcher } from "./launcher.js";
import type { ShellSetup } from "./setup.js";

/** Starts commands as they are, where there is no sandbox. */
export async function directLauncher(setup: ShellSetup): Promise<Launcher> {
  const [history] = setup.settings.sandbox === "off" ? [] : await hiddenHistories(setup);
  const gitVariables = gitByVariables(setup);
  const fresh: Record<string, string> =
    setup.copies.length > 0 ? { TMPDIR: mkdtempSync(join(setup.ownFolder, "tmp-")) } : {};
  return {
    async launch({ bash, command, env, grants, readOnly }) {
      // Nothing closes `.git` here, so a commit after another command needs its author too.
      const git = await gitVariables(grants.gitWrite || (!readOnly && /\bgit\b/.test(command)));
      const proxies = grants.network.length > 0 ? namedVariables(setup.env, PROXY_VARIABLES) : {};
      // These commands only read, so they can be led to objects that lack the hidden files.
      const hiding = history && {
        GIT_OBJECT_DIRECTORY: await history.objects(),
        GIT_INDEX_FILE: await history.skippingCopy(join(history.repository.gitDir, "index")),
      };
      return {
        program: {
          file: bash,
          args: [...BASH_FLAGS, command, "bash"],
          cwd: setup.workspace,
          env: { ...git, ...proxies, ...env, ...fresh, ...hiding },
        },
        finish: () => [],
      };
    },
  };
}

function gitByVariables(setup: ShellSetup) {
  const { repository } = setup;
  // Git refuses another user's checkout, and a job container's usually is.
  const trust =
    repository && [repository.root, repository.gitDir].some(belongsToAnother)
      ? [{ key: "safe.directory", value: repository.root }]
      : [];
  let forWriting: ReturnType<typeof commitVariables> | undefined;
  return async (writes: boolean) => {
    if (!writes) return asVariables(trust);
    forWriting ??= commitVariables(setup, trust);
    const { variables, excludes } = await forWriting;
    excludes.refresh();
    return variables;
  };
}

async function commitVariables(setup: ShellSetup, trust: Setting[]) {
  const config = await readConfig(setup, setup.repository?.gitDir);
  const excludes = gitExcludes(setup, config);
  const settings = [...trust, ...NO_UPKEEP, { key: "core.excludesfile", value: excludes.file }];
  return { variables: { ...identityVariables(config), ...asVariables(settings) }, excludes };
}

/** Whom git's config names, else ourselves: git refuses to commit for nobody. */
function identityVariables(config: Setting[]): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [field, fallback] of Object.entries(DEFAULT_IDENTITY)) {
    const value = configValue(config, `user.${field}`) ?? fallback;
    variables[`GIT_AUTHOR_${field.toUpperCase()}`] = value;
    variables[`GIT_COMMITTER_${field.toUpperCase()}`] = value;
  }
  return variables;
}

function asVariables(settings: Setting[]): Record<string, string> {
  if (settings.length === 0) return {};
  const pairs = settings.flatMap(({ key, value }, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(settings.length), ...Object.fromEntries(pairs) };
}
