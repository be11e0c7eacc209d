import { createMask } from "../../src/secrets/mask.js";
import { editTool } from "../../src/tools/files/edit.js";
import { readTool } from "../../src/tools/files/read.js";
import { writeTool } from "../../src/tools/files/write.js";
import { globTool } from "../../src/tools/search/glob.js";
import { grepTool } from "../../src/tools/search/grep.js";

/** The file tools on a project, as functions of their input. `written` is what they reported. */
export function fileTools(
  project,
  { canRead = () => true, secrets = [], locate = undefined } = {},
) {
  const written = [];
  const options = {
    workspace: project.dir,
    paths: { canRead, canWrite: canRead },
    locate,
    onWrite: (path) => written.push(path),
  };
  const context = { signal: new AbortController().signal, mask: createMask(secrets) };
  const [read, grep, glob, write, edit] = [readTool, grepTool, globTool, writeTool, editTool].map(
    (make) => async (input) => make(options).run(input, context),
  );
  return { read, grep, glob, write, edit, written };
}

/** The header of a PNG image. */
export function png(width, height, size = 33) {
  const bytes = Buffer.alloc(size);
  bytes.write("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes;
}

export const utf16le = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
export const utf16be = (text) => utf16le(text).swap16();
