import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { ToolchainName } from "../../toolchains/table.js";

/** A folder that holds a project in one language. */
export interface Folder {
  /** From the repository's root: empty, or with a slash at its end. */
  prefix: string;
  /** Where its file is, for a message. */
  path(name: string): string;
  has(name: string): boolean;
  /** Empty if there is no such file. */
  read(name: string): string;
  /** The nearest of these files, here or above, by its path from the repository's root. */
  nearest(...names: string[]): string | undefined;
  /** The text of such a path. */
  readFromRoot(path: string | undefined): string;
}

/** A step of the workflow that `init` writes. */
export interface Step {
  name?: string;
  uses?: string;
  with?: Record<string, unknown> | undefined;
  run?: string;
  shell?: string | undefined;
  "working-directory"?: string | undefined;
  env?: object | undefined;
}

/** What a job needs for one project. Commands run in the project's folder. */
export interface Stack {
  toolchain: ToolchainName;
  /** Globs of the source files that may lie beside the manifest. */
  sources: string[];
  setup: Step[];
  /** Gets the tools themselves. */
  tools?: string[];
  /** Gets the locked dependencies. An upgrade is proved by running it again. */
  install: string[];
  /** Fills the caches, as the sandbox has no network and each proof starts from them. */
  warm?: string;
  /** Fetches what the manifest names, even if the sources do not compile. */
  fetch?: string[];
  /** Builds what the tests may run. */
  build?: string;
  /** A build that `install` runs by itself. */
  prepare?: string;
  /** Native code that `install` compiles: what its build needs, and whether it lands in the checkout. */
  extension?: { needs: string[]; isInPlace: boolean } | undefined;
  test?: string | undefined;
  /** Its scripts that check the style or the types. */
  linters?: string[];
  /** How to get each linter that is no dependency of the project's. */
  lintTools?: Record<string, string>;
  /** Manifests that hold more than dependencies, and may change since a lockfile guards those. */
  editable?: string[];
}

/** `.tool-versions`, if it pins this tool. */
export function toolVersions(folder: Folder, tool: string): string | undefined {
  const file = folder.nearest(".tool-versions");
  return new RegExp(`^${tool}\\s`, "m").test(folder.readFromRoot(file)) ? file : undefined;
}

export function parseManifest<T>(parse: (text: string) => T, text: string, file: string): T {
  try {
    return parse(text);
  } catch (error) {
    throw new ConfigError("input", `${file}: ${messageOf(error)}. Fix it, then run this again.`);
  }
}
