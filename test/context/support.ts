import { loadProjectContext } from "../../src/context/project.js";
import { diskFiles } from "../../src/workspace/files.js";

/** What a run in `cwd` would take from the project, with its `prompt` and its `warnings`. */
export async function load(project, { cwd = "", policy = {}, ...options } = {}) {
  const warnings = [];
  const context = await loadProjectContext({
    workspace: project.path(cwd),
    root: project.dir,
    files: diskFiles,
    canRead: () => true,
    warn: (_, message) => warnings.push(message),
    variables: {},
    policy: { hooks: [], mcp: [], text: async () => "", offers: () => true, ...policy },
    ...options,
  });
  const prompt = context.instructions.map(({ text }) => text).join("\n\n");
  return { ...context, prompt, warnings };
}
