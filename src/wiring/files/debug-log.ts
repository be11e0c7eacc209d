import { appendFileSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../protocol/ending.js";
import type { JsonObject } from "../../protocol/messages.js";
import { mapStrings } from "../../util/text.js";
import type { RunContext } from "../lifecycle/context.js";

export interface DebugLog {
  /** Without `--debug-log`, a file in the temporary folder, made when it is first asked for. */
  path(): string;
  write(entry: JsonObject): void;
}

export function openDebugLog({ options, secrets, abort }: RunContext): DebugLog {
  let chosen = options.debugLog;
  const path = (): string => {
    chosen ??= join(mkdtempSync(join(tmpdir(), "checkrein-debug-")), "debug.ndjson");
    return chosen;
  };
  return {
    path,
    // Logging never throws, since the logged reply must still be billed.
    write(entry) {
      try {
        appendFileSync(path(), `${JSON.stringify(mapStrings(entry, secrets.mask))}\n`);
      } catch (error) {
        const message = `Cannot write the debug log: ${messageOf(error)}. Give --debug-log another path.`;
        abort({ reason: "input", message });
      }
    },
  };
}
