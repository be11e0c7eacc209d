/** Keeps what a flag or a slash command names within the ceiling, as the model's calls are. */
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ConfigError } from "../../protocol/ending.js";
import { statIfThere } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { foldersUp, isInside } from "../../util/paths.js";
import { createCanUseTool } from "../can-use-tool.js";
import { pathRules } from "../paths/path-rules.js";
import type { Policy } from "../policy.js";

/** Where a ceiling's paths start, which `--cwd` must not move. Nothing if that cannot be told. */
export function ceilingRoot(workspace: string): string | undefined {
  const here = process.cwd();
  const isRepository = (folder: string): boolean => existsSync(join(folder, ".git"));
  const holds = (folder?: string) => (folder && isInside(folder, workspace) ? folder : undefined);
  return (
    holds(foldersUp(here).find(isRepository)) ??
    foldersUp(workspace).findLast(isRepository) ??
    holds(here)
  );
}

export type Reach = ReturnType<typeof reachOf>;

/** Each check throws a `ConfigError` if the ceiling refuses. `flag` is how the user gave the value. */
export function reachOf({ settings }: Policy, ceiling: Policy, runnerTemp = tmpdir()) {
  const paths = pathRules(ceiling);
  const canUse = createCanUseTool(ceiling, { sandboxed: () => settings.sandbox !== "off" });
  const namesOf = (file: string): string[] => [resolve(file), resolveLinks(file)];
  /** Earlier steps of a job leave their files in a temporary folder, so flags may read there. */
  const isTemporary = (path: string): boolean =>
    !isInside(ceiling.root, path) &&
    [tmpdir(), runnerTemp].some((folder) => isInside(resolveLinks(folder), path));
  function refuse(flag: string, value: string, why: string): never {
    throw new ConfigError("policy", `The ceiling refuses ${flag} ${value}. ${why}`);
  }
  return {
    enter(flag: string, folder: string) {
      const real = resolveLinks(folder);
      if (!ceilingRoot(real)) refuse(flag, folder, "Name a checkout, or a folder below this one.");
      if (paths.isHidden(real, true)) refuse(flag, folder, "It denies reading that folder.");
    },
    read(flag: string, file: string) {
      const real = resolveLinks(file);
      const isPipe = statIfThere(file)?.isFile() === false;
      const isHidden = namesOf(file).some((path) => paths.isHidden(path, false));
      if (isHidden || !(isPipe || isTemporary(real) || paths.canRead(real))) {
        refuse(flag, file, "Name a file that it lets the model read, or a temporary one.");
      }
    },
    write(flag: string, file: string) {
      if (namesOf(file).some((path) => paths.isSealed(path, false))) {
        refuse(flag, file, "It denies writing there. Choose another path.");
      }
    },
    replace(flag: string, file: string) {
      const real = resolveLinks(file);
      if (statIfThere(file)?.isFile() && !isTemporary(real) && !paths.canWrite(real)) {
        refuse(flag, file, "It does not allow changing that file. Name a new or temporary one.");
      }
    },
    run(flag: string, command: string) {
      const { decision, reason } = canUse("Bash", { command });
      if (decision === "deny") refuse(flag, JSON.stringify(command), reason ?? "");
    },
  };
}
