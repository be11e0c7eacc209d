import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { JsonObject } from "../protocol/messages.js";
import { type Mask, mapStrings } from "../protocol/text.js";

export interface DebugLog {
  /** Without `--debug-log`, a file in the temporary folder, made when it is first asked for. */
  path(): string;
  write(entry: JsonObject): void;
}

export function openDebugLog(file: string | undefined, mask: Mask): DebugLog {
  if (file !== undefined) emptyFile(file, "--debug-log");
  let chosen = file;
  const path = (): string => {
    chosen ??= join(mkdtempSync(join(tmpdir(), "checkrein-debug-")), "debug.ndjson");
    return chosen;
  };
  return {
    path,
    write: (entry) => appendFileSync(path(), `${JSON.stringify(mapStrings(entry, mask))}\n`),
  };
}

/** Finds out before any money is spent whether an output can be written. */
export function emptyFile(file: string, flag: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, "");
  } catch (error) {
    throw new ConfigError(
      "input",
      `Cannot write ${flag} ${file}: ${messageOf(error)}. Choose another path.`,
    );
  }
}
