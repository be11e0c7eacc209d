/** The files that a run writes itself. Until its set-up is sound, none of them loses a byte. */

import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { makeFolder } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { isInside } from "../../util/paths.js";
import type { Teardown } from "../lifecycle/teardown.js";
import { INPUTS, type Named, namedBy } from "../options/files.js";
import type { RunOptions } from "../options/table.js";

const OUTPUTS = ["patch", "debugLog"] as const;
const STDOUT: Named = { flag: "stdout", file: "/dev/stdout" };

/** Iterates over their real paths. No tool may write one, and none is a part of the changes. */
export class OwnFiles implements Iterable<string> {
  readonly #paths: string[];

  /** Throws if writing one would destroy another file of the run, or of the user. */
  constructor(
    private readonly options: RunOptions,
    others: { root: string; policyFiles: readonly string[] },
  ) {
    this.#paths = checkedPaths(options, others);
  }

  [Symbol.iterator](): Iterator<string> {
    return this.#paths.values();
  }

  /** Makes those that are missing: the sandbox can keep a command only from a file that exists. */
  create(teardown: Teardown): void {
    const { memory } = this.options;
    const newMemory = memory !== undefined && fs.existsSync(memory) ? undefined : memory;
    for (const each of namedBy({ ...this.options, memory: newMemory }, ...OUTPUTS, "memory")) {
      writing(each, () => {
        makeFolder(dirname(each.file));
        fs.appendFileSync(each.file, "");
      });
    }
    // A run that keeps no note, as in plan mode, leaves no file behind.
    if (!newMemory) return;
    teardown.defer("stop", async () => {
      const { removeEmptyMemory } = await import("../../context/memory.js");
      if (statOf(newMemory)?.size === 0n) removeEmptyMemory(newMemory);
    });
  }

  /** What an earlier run wrote must not pass for this one's, even after a kill. */
  emptyOutputs(): void {
    for (const each of namedBy(this.options, ...OUTPUTS))
      writing(each, () => fs.writeFileSync(each.file, ""));
  }

  /** For `/save`. The outputs may still be empty, and would later be written over the session. */
  addSaved(file: string, write: () => void): void {
    refuseClash({ flag: "/save", file }, [...namedBy(this.options, ...OUTPUTS, "memory"), STDOUT]);
    write();
    this.#paths.push(resolveLinks(file));
  }
}

function checkedPaths(
  options: RunOptions,
  { root, policyFiles }: { root: string; policyFiles: readonly string[] },
): string[] {
  const { session, resume } = options;
  const forks = session !== undefined && resume !== undefined && !isSameFile(session, resume);
  const written = namedBy(
    options,
    session === undefined ? "resume" : "session",
    "memory",
    ...OUTPUTS,
  );
  if (written.length === 0) return [];
  const taken = [
    ...namedBy(options, ...INPUTS, "replay"),
    ...policyFiles.map((file) => ({ flag: "the policy", file })),
    ...(forks ? namedBy(options, "resume") : []),
    STDOUT,
  ].filter(({ file }) => file !== "-");

  for (const { flag, file } of written) {
    if (file === "-") {
      throw new ConfigError("usage", `${flag} cannot be -: stdout holds only events. Name a file.`);
    }
    // Whoever wrote the checkout could aim such a link at any file of the runner.
    if (isInside(root, resolve(file)) && statOf(file, fs.lstatSync)?.isSymbolicLink()) {
      const message = `${flag} ${file} is a symbolic link in the checkout. Name the file itself.`;
      throw new ConfigError("input", message);
    }
    refuseClash({ flag, file }, taken);
    taken.push({ flag, file });
  }
  return [...written, ...namedBy(options, "resume")].map(({ file }) => resolveLinks(file));
}

function refuseClash({ flag, file }: Named, taken: readonly Named[]): void {
  const other = taken.find((each) => isSameFile(each.file, file));
  if (!other || statOf(file)?.isCharacterDevice()) return;
  const message = `${flag} ${file} would write over the file of ${other.flag}. Give ${flag} another file.`;
  throw new ConfigError("usage", message);
}

/** By any of its names, and also where it does not exist yet. */
export function isSameFile(a: string, b: string): boolean {
  const [first, second] = [statOf(a), statOf(b)];
  if (!first || !second) return resolveLinks(a) === resolveLinks(b);
  return first.dev === second.dev && first.ino === second.ino;
}

function writing({ flag, file }: Named, write: () => void): void {
  // Opening a named pipe waits for its reader, and closing it sends that reader away.
  if (statOf(file)?.isFIFO()) return;
  try {
    write();
  } catch (error) {
    const message = `Cannot write ${flag} ${file}: ${messageOf(error)}. Choose another path.`;
    throw new ConfigError("input", message);
  }
}

/** Whoever opens a path that cannot be looked at tells why. */
function statOf(file: string, stat = fs.statSync): fs.BigIntStats | undefined {
  return orUndefined(() => stat(file, { bigint: true }));
}
