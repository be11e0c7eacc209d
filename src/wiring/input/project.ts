import { createCommands } from "../../commands/built-in.js";
import { loadProjectContext, type ProjectContext } from "../../context/project.js";
import { offersTool } from "../../policy/offer.js";
import { PathIndex } from "../../policy/paths/path-index.js";
import { pathRules } from "../../policy/paths/path-rules.js";
import type { Policy } from "../../policy/policy.js";
import type { Warn } from "../../protocol/events.js";
import type { Repository } from "../../protocol/workspace.js";
import { resolveLinks } from "../../util/links.js";
import { isInside } from "../../util/paths.js";
import { decodeText } from "../../util/text.js";
import { diskFiles } from "../../workspace/files.js";
import { gitIn } from "../../workspace/git/git.js";
import type { ConfiguredRun } from "../config.js";

type ProjectPlace = Pick<ConfiguredRun, "workspace" | "root" | "files" | "policy" | "paths">;

/** For `agent doctor`: what a run here would load, and the warnings that it would give. */
export async function describeProject(
  subject: Pick<ConfiguredRun, "workspace" | "repository" | "policy" | "paths">,
): Promise<{ loaded: string[]; leftOut: string[] }> {
  const { workspace, repository } = subject;
  const leftOut: string[] = [];
  const warn: Warn = (_, message) => void leftOut.push(message);
  const place = { ...subject, root: repository?.root ?? workspace, files: diskFiles };
  const project = await loadProject(place, { fromRef: false, sessionId: "", warn });
  createCommands([...project.commands, ...project.skills], warn);
  const { inventory } = await import("../../context/inventory.js");
  const files = repository ? await filesInWorkspace(repository) : [];
  return { loaded: await inventory(project, workspace, files), leftOut };
}

async function filesInWorkspace(repository: Repository): Promise<string[]> {
  const { prefix } = repository;
  const { stdout } = await gitIn(repository, ["ls-files", "-zco", "--exclude-standard"]);
  const files = stdout.toString().split("\0");
  return files.flatMap((file) => (file.startsWith(prefix) ? file.slice(prefix.length) : []));
}

export function loadProject(
  place: ProjectPlace,
  { fromRef, sessionId, warn }: { fromRef: boolean; sessionId: string; warn: Warn },
): Promise<ProjectContext> {
  const { workspace, root, files, policy } = place;
  const byName = fromRef && pathRules(policy, { ignoresLinks: true });
  return loadProjectContext({
    ...{ workspace, root, files, warn },
    // What the checkout has made a link of must not decide which of a trusted ref's files count.
    canRead: (path) =>
      (byName ? !byName.isHidden(path, false) : mayInstruct(path, place)) &&
      ceilingsName(policy, path),
    variables: { CLAUDE_PROJECT_DIR: workspace, CLAUDE_SESSION_ID: sessionId },
    policy: {
      ...policy.settings,
      offers: (name) => offersTool(policy, name),
      async text() {
        // A policy may have come through a pipe, which cannot be read again.
        const all = policy.files.map((file) => files.read(file, 2 ** 20).catch(() => undefined));
        return (await Promise.all(all)).map((bytes) => bytes && decodeText(bytes)).join("\n");
      },
    },
  });
}

/** Above the workspace no `**` reaches, so there a file counts unless a rule hides it. */
function mayInstruct(path: string, { workspace, root, paths }: ProjectPlace): boolean {
  if (paths.canRead(path)) return true;
  const isAbove = (file: string): boolean => isInside(root, file) && !isInside(workspace, file);
  const real = resolveLinks(path);
  return [path, real].every((file) => isAbove(file) && !paths.isHidden(file, false));
}

/** Neither `--trusted-ref` nor `--cwd` opens a file that no allow of a ceiling names. */
function ceilingsName({ ceiling }: Policy, path: string): boolean {
  if (!ceiling) return true;
  return (
    !!new PathIndex(ceiling.allow.paths, ceiling.root).find(path) && ceilingsName(ceiling, path)
  );
}
