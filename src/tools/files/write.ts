import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import type { Tool } from "../../protocol/tool.js";
import { statIfThere } from "../../util/disk.js";
import { resolvePath } from "../../util/paths.js";
import { saveFile } from "../../util/save-file.js";
import { plural } from "../../util/text.js";
import { defineTool } from "../define.js";
import { type FileToolOptions, regularFile } from "./file-access.js";

export function writeTool({ workspace, onWrite }: FileToolOptions): Tool {
  return defineTool({
    name: "Write",
    description: "Create or replace a file, and any missing folders.",
    input: z.object({ file_path: z.string().check(z.minLength(1)), content: z.string() }),
    run({ file_path: name, content }) {
      if (name.endsWith("/")) throw new Error(`${name} names a folder. Give a file's path.`);
      const path = resolvePath(workspace, name);
      const found = statIfThere(path);
      const old = found && regularFile(found, name);
      const bytes = Buffer.from(content);
      if (old?.size === bytes.length && bytes.equals(readFileSync(path))) {
        return `${name} already has this content.`;
      }
      onWrite(saveFile(path, bytes));
      return `${old ? "Replaced" : "Created"} ${name} (${plural(bytes.length, "byte")}).`;
    },
  });
}
