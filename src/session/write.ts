import { closeSync, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { JournalEntry } from "../protocol/journal.js";
import { firstBytes, makeFolder } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { replaceFile } from "../util/save-file.js";
import { decodeText, type Mask, mapStrings } from "../util/text.js";

export const SESSION_VERSION = 1;

export type SessionWriter = ReturnType<typeof writing>;

/** Starts a session file. It replaces an earlier session, and no other kind of file. */
export function startSession(file: string, mask: Mask): SessionWriter {
  const header = { type: "session", version: SESSION_VERSION, created: new Date().toISOString() };
  return writing(file, mask, () => {
    if (holdsSomethingElse(file)) throw new Error("it is not a session file. Choose another name");
    makeFolder(dirname(file));
    writeFileSync(file, `${JSON.stringify(header)}\n`);
  });
}

/** Appends to a session file. `repaired` is its text where the bytes cannot be appended to. */
export function continueSession(file: string, repaired: string | undefined, mask: Mask) {
  return writing(file, mask, () => {
    if (repaired !== undefined) replaceFile(resolveLinks(file), Buffer.from(repaired));
  });
}

function writing(file: string, mask: Mask, prepare: () => void) {
  const orConfigError = <T>(write: () => T): T => {
    try {
      return write();
    } catch (error) {
      throw new ConfigError("input", `Cannot write the session to ${file}: ${messageOf(error)}.`);
    }
  };
  orConfigError(prepare);
  const descriptor = orConfigError(() => openSync(file, "a"));
  let isTorn = false;
  /** Returns once the line is written, so that a kill cannot lose a step that was acted on. */
  function append(entry: JournalEntry): void {
    const line = `${JSON.stringify(mapStrings(entry, mask))}\n`;
    isTorn = true;
    orConfigError(() => writeFileSync(descriptor, line));
    isTorn = false;
  }
  return {
    append,
    /** Half a line can be read only as the file's end, so `last` never follows one. */
    close(last?: JournalEntry) {
      try {
        if (last && !isTorn) append(last);
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

function holdsSomethingElse(file: string): boolean {
  if (!existsSync(file) || statSync(file).size === 0) return false;
  return !/^\s*\{\s*"type":\s*"session"/.test(decodeText(firstBytes(file)));
}
