import { type ConfigEntry, readGitConfig } from "../../process/git-config.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";

const known = new WeakMap<Repository, Promise<ConfigEntry[]>>();

/** Git's config from every scope, read once: what a command makes of it later never counts. */
export function gitConfig(repository: Repository): Promise<ConfigEntry[]> {
  const config = known.get(repository) ?? readConfig(repository);
  known.set(repository, config);
  return config;
}

async function readConfig(repository: Repository): Promise<ConfigEntry[]> {
  try {
    return await readGitConfig(repository.git, repository.gitDir, process.env);
  } catch (error) {
    throw new ConfigError(
      "input",
      `Git cannot read the config of ${repository.root} (${messageOf(error)}). Fix it, so that "git config --list" works there.`,
    );
  }
}
