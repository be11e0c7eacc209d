import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";
import { gitIn } from "./git.js";

/** Keys and values in git's order: of two with one key, the later counts. */
export type GitConfig = readonly (readonly [key: string, value: string])[];

const known = new WeakMap<Repository, Promise<GitConfig>>();

/** Git's config from every scope, read once: what a command makes of it later never counts. */
export function gitConfig(repository: Repository): Promise<GitConfig> {
  const config = known.get(repository) ?? readConfig(repository);
  known.set(repository, config);
  return config;
}

export function configValue(config: GitConfig, key: string): string | undefined {
  return config.findLast(([name]) => name === key)?.[1];
}

async function readConfig(repository: Repository): Promise<GitConfig> {
  try {
    const { stdout } = await gitIn(repository, ["config", "--list", "-z"]);
    const entries = stdout.toString().split("\0").slice(0, -1);
    return entries.map((entry) => {
      const [key = "", ...lines] = entry.split("\n");
      return [key, lines.length === 0 ? "true" : lines.join("\n")];
    });
  } catch (error) {
    throw new ConfigError(
      "input",
      `Git cannot read the config of ${repository.root} (${messageOf(error)}). Fix it, so that "git config --list" works there.`,
    );
  }
}
