import { readFile, stat } from "node:fs/promises";
import * as z from "zod/mini";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { JournalEntry } from "../protocol/journal.js";
import type { Message } from "../protocol/messages.js";
import { describeIssues, IN_ENGLISH } from "../util/schema-issues.js";
import { decodeText } from "../util/text.js";
import { entrySchema } from "./format.js";
import { SESSION_VERSION } from "./write.js";

const MAX_FILE_BYTES = 256 * 2 ** 20;
const MAX_LINE_CHARS = 48 * 2 ** 20;

export interface Session {
  entries: JournalEntry[];
  /** The number of a last line that a kill left unfinished. It is no part of `entries`. */
  tornLine?: number;
  /** The file's text, where its bytes are not whole lines of plain UTF-8. */
  repaired?: string;
}

export async function readSession(file: string): Promise<Session> {
  const bytes = await readBytes(file);
  const text = decodeText(bytes);
  const lines = text.split("\n");
  const session: Session = { entries: [] };
  const openCalls = new Set<string>();
  let hasHeader = false;
  for (const [index, line] of lines.entries()) {
    if (line.trim() === "") continue;
    try {
      if (line.length > MAX_LINE_CHARS) throw new Error("the line is over the limit of 48 MiB");
      const value: unknown = JSON.parse(line);
      if (hasHeader) session.entries.push(entryOf(value, openCalls));
      else checkHeader(value);
      hasHeader = true;
    } catch (error) {
      const isTorn = hasHeader && index === lines.length - 1 && error instanceof SyntaxError;
      if (isTorn) session.tornLine = index + 1;
      else throw damaged(`${file}:${index + 1}`, error);
    }
  }
  if (!hasHeader) throw damaged(`${file}:1`, "the file is empty");

  const whole = `${(session.tornLine ? lines.slice(0, -1) : lines).join("\n").trimEnd()}\n`;
  if (!bytes.equals(Buffer.from(whole))) session.repaired = whole;
  return session;
}

async function readBytes(file: string): Promise<Buffer> {
  try {
    if ((await stat(file)).size > MAX_FILE_BYTES)
      throw new Error("it is over the limit of 256 MiB");
    return await readFile(file);
  } catch (error) {
    const message = `Cannot read the session ${file}: ${messageOf(error)}. Give a file that --session wrote.`;
    throw new ConfigError("input", message);
  }
}

function checkHeader(value: unknown): void {
  const { type, version } = (value ?? {}) as { type?: unknown; version?: unknown };
  if (type !== "session" || typeof version !== "number") {
    throw new Error('it does not start with {"type":"session","version":…}');
  }
  if (version !== SESSION_VERSION) {
    const message = `the session has format version ${version}, and this checkrein reads version ${SESSION_VERSION}. Upgrade checkrein`;
    throw new RangeError(message);
  }
}

/** The value itself, not zod's copy: blocks go back to the API with every field that they had. */
function entryOf(value: unknown, openCalls: Set<string>): JournalEntry {
  const parsed = z.safeParse(entrySchema, value, IN_ENGLISH);
  if (!parsed.success) throw new Error(describeIssues(parsed.error));
  const entry = value as JournalEntry;
  if (entry.type === "message") pairCalls(entry.message, openCalls);
  if (entry.type === "history") {
    openCalls.clear();
    for (const message of entry.messages) pairCalls(message, openCalls);
  }
  return entry;
}

/** A lost line leaves valid JSON behind, but a history that the API would refuse. */
function pairCalls({ role, content }: Message, openCalls: Set<string>): void {
  for (const [index, block] of content.entries()) {
    if (block.type === "tool_result") {
      if (!openCalls.delete(block.tool_use_id)) throw new Error("a result answers no open call");
    } else if (openCalls.size > 0 && (role === "user" || index === 0)) {
      throw new Error(`the call ${[...openCalls][0]} before it has no result`);
    }
    if (block.type === "tool_use") openCalls.add(block.id);
  }
}

function damaged(place: string, error: unknown): ConfigError {
  if (error instanceof RangeError) return new ConfigError("input", `${place}: ${error.message}.`);
  const cause = error instanceof SyntaxError ? "the line is not JSON" : messageOf(error);
  const message = `${place}: not a sound session file: ${cause}. Restore it, or keep only the lines before this one.`;
  return new ConfigError("input", message);
}
