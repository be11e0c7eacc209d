import { relative } from "node:path";
import { ConfigError } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import type { PathRules } from "../../protocol/permission.js";
import type { Changes, ChangeTracker } from "../../protocol/workspace.js";
import { resolveLinks } from "../../util/links.js";

export function trackToolWrites(workspace: string, paths: PathRules, warn: Warn): ChangeTracker {
  warn(
    "no_git",
    "The workspace is not in a git repository, or git is not installed. Only the writes of Write and Edit are known: what commands change is neither listed nor checked against the policy.",
  );
  const written = new Set<string>();
  const root = resolveLinks(workspace);
  const known = (): Changes => {
    const changed = [...written].filter((path) => !paths.isScratch(path));
    // The policy judged each of these writes before it was made.
    return { changed: changed.map((path) => relative(root, path)).sort(), violations: [] };
  };
  return {
    ready: Promise.resolve(),
    noteWrite: (path) => void written.add(resolveLinks(path)),
    known,
    current: async () => known(),
    excluding: async (work) => ({ result: await work(), wrote: [] }),
    async finish(patchFile) {
      if (patchFile === undefined) return known();
      throw new ConfigError("usage", '--patch needs a git repository. Run "git init" first.');
    },
  };
}
