/** Reads what the user gives a run to work on. */

import { BUILT_IN_NAMES } from "../../commands/built-in.js";
import { parseCommand } from "../../commands/registry.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { type ImageBlock, textBlock, type UserBlock } from "../../protocol/messages.js";
import { imageBlock } from "../../tools/files/image.js";
import { type ByteSource, openInput, readUpTo } from "../../util/streams.js";
import { decodeText } from "../../util/text.js";
import type { RunContext } from "../lifecycle/context.js";

const MIB = 2 ** 20;
const MAX_TASK_BYTES = 2 * MIB;
/** In base64, this much still fits into the smallest request that a provider takes. */
const MAX_ATTACHED_BYTES = 14 * MIB;
const MAX_ATTACHED_TEXT_BYTES = 4 * MIB;
const MAX_ATTACHMENTS = 200;
/** In a request with more images than this, the API takes only small ones. */
const MAX_IMAGES = 20;

const CARRY_ON = "Go on with the task from where you stopped.";
const TASK_LIMIT = "a task is at most 2 MiB. Put data into --attach, or into the workspace";
const ATTACH_LESS = "Attach a part, or leave the file in the workspace for the model to search";

export interface Task {
  text: string;
  followUps: string[];
  attachments: UserBlock[];
}

export async function loadTask({ options, stdin }: RunContext): Promise<Task> {
  const file = options.task === "-" ? "-" : options.taskFile;
  const text =
    file === undefined
      ? (options.task ?? CARRY_ON)
      : textIn(await readWithin(file, stdin, MAX_TASK_BYTES, TASK_LIMIT), file, "text");
  if (text.trim() === "") reject("The task is empty. Say what to do, with --task or --task-file.");
  if (Buffer.byteLength(text) > MAX_TASK_BYTES) {
    reject("The task is over the limit of 2 MiB. Put data into --attach.");
  }
  const attachments = await readAttachments(options.attach ?? [], stdin);
  return { text, followUps: options.followUp ?? [], attachments };
}

/** If not, a missing key matters only once a command does call the model. */
export function surelyCallsModel({ text, followUps }: Task): boolean {
  return [text, ...followUps].some((each) => {
    const name = parseCommand(each)
      ?.name.toLowerCase()
      .replace(/^builtin:/, "");
    return name === undefined || name === "btw" || !BUILT_IN_NAMES.includes(name);
  });
}

async function readAttachments(files: string[], stdin: () => ByteSource): Promise<UserBlock[]> {
  const refuse = (limit: string) => reject(`Too much is attached: ${limit}. ${ATTACH_LESS}.`);
  if (files.length > MAX_ATTACHMENTS) refuse(`at most ${MAX_ATTACHMENTS} files`);
  const blocks: UserBlock[] = [];
  const used = { bytes: 0, text: 0, images: 0 };
  for (const file of files) {
    const limit = `attachments are at most 14 MiB together. ${ATTACH_LESS}`;
    const bytes = await readWithin(file, stdin, MAX_ATTACHED_BYTES - used.bytes, limit);
    used.bytes += bytes.length;
    const name = JSON.stringify(nameOf(file));
    const image = imageIn(bytes, file);
    if (image) {
      if (++used.images > MAX_IMAGES) refuse(`at most ${MAX_IMAGES} images`);
      blocks.push(textBlock(`The attachment ${name} is this image:`), image);
    } else {
      const text = textIn(bytes, file, "text, or a JPEG, PNG, GIF or WebP image");
      used.text += Buffer.byteLength(text);
      if (used.text > MAX_ATTACHED_TEXT_BYTES) refuse("at most 4 MiB of text together");
      // The data must not be able to close its own frame.
      const framed = text.replace(/<(?=\/?attachment)/gi, "&lt;");
      blocks.push(textBlock(`<attachment name=${name}>\n${framed}\n</attachment>`));
    }
  }
  return blocks;
}

async function readWithin(
  file: string,
  stdin: () => ByteSource,
  maxBytes: number,
  limit: string,
): Promise<Buffer> {
  const bytes = await readUpTo(openInput(file, stdin), maxBytes).catch((error: unknown) => {
    const fix = "Check the path: it is relative to the current folder, not to --cwd.";
    return reject(`Cannot read ${nameOf(file)}: ${messageOf(error)}. ${fix}`);
  });
  if (bytes.length <= maxBytes) return bytes;
  reject(`${nameOf(file)} is too large: ${limit}.`);
}

/** A log may hold a stray NUL. A binary file, or UTF-16 without a BOM, holds many. */
function textIn(bytes: Uint8Array, file: string, expected: string): string {
  const text = decodeText(bytes);
  const clean = text.replaceAll("\0", "");
  if (text.length - clean.length <= text.length / 1000) return clean;
  reject(`${nameOf(file)} is binary. Give ${expected}; save text as UTF-8.`);
}

function imageIn(bytes: Uint8Array, file: string): ImageBlock | undefined {
  try {
    return imageBlock(bytes, nameOf(file));
  } catch (error) {
    reject(messageOf(error));
  }
}

function reject(message: string): never {
  throw new ConfigError("input", message);
}

function nameOf(file: string): string {
  return file === "-" ? "stdin" : file;
}
