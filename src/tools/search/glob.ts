import picomatch from "picomatch";
import * as z from "zod/mini";
import type { Tool } from "../../protocol/tool.js";
import { resolvePath } from "../../util/paths.js";
import { defineTool } from "../define.js";
import type { FileToolOptions } from "../files/file-access.js";
import { firstReadable, globFilter, page, ripgrep, searchArea, searchFiles } from "./ripgrep.js";

const MAX_FILES = 500;

export function globTool(options: FileToolOptions): Tool {
  const { workspace } = options;
  return defineTool({
    name: "Glob",
    description: "List files by a pattern such as src/**/*.ts. Skips what git ignores.",
    readOnly: true,
    input: z.object({ pattern: z.string().check(z.minLength(1)), path: z.optional(z.string()) }),
    async run({ pattern, path = "." }, { signal }) {
      const { root, glob } = startOf(pattern, resolvePath(workspace, path));
      const area = searchArea(root, options);
      if (!area) return "No files match.";
      const list = (...args: string[]) => ripgrep(["--files", ...args], workspace, signal);
      const listed = await searchFiles(list, /([^\0]+)\0/g, area.root, options);
      const found = [...listed.keys()].filter(globFilter(glob, area.tops));
      const { files, more } = firstReadable(found, MAX_FILES, area);
      if (files.length === 0) return "No files match.";
      return page(files.map(area.show), more, "Narrow the pattern or the path.");
    },
  });
}

/** A pattern that starts with `/`, `~/` or `../` names the folder to search itself. */
function startOf(pattern: string, folder: string): { root: string; glob: string } {
  if (!/^(?:~|\.\.)?\//.test(pattern)) return { root: folder, glob: pattern };
  const { base, glob } = picomatch.scan(pattern, { unescape: true });
  return { root: resolvePath(folder, base), glob: glob ? `./${glob}` : "*" };
}
