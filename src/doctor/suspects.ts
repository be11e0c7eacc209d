/** The paths and hosts that a failed command may have missed. */
import { dirname, join, normalize } from "node:path";
import type { CommandResult } from "../protocol/shell.js";
import { fileKind, pathsIn } from "../util/disk.js";
import { foldersBetween, isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";
import { type Gap, gapsOf } from "./gaps.js";

const PATH_IN_TEXT = /(?<![\w/.:])~?(?:\/[\w.@+-]+)+/g;
const WRITE_REFUSED = /read-only file system|EROFS/i;

/** These folders hold unrelated things, so only their entries are ever asked for. */
const SHARED = ["/opt", "/srv", "/var/lib", "/var/cache", "/usr/local", "/home", "/mnt", "/tmp"];
const SHARED_IN_HOME = [".config", ".cache", ".local/share"];

/** No policy is advised to open the kernel's files, or the runner's sockets. */
const NEVER = ["/proc", "/dev", "/run", "/var/run"];

const MAX_PATHS = 200;

export class Suspects {
  readonly #home: string;
  readonly #checkout: string;
  readonly #shared: string[];

  constructor(env: Environment, checkout: string) {
    this.#home = env.HOME ?? "/";
    this.#checkout = checkout;
    const folders = [...SHARED, ...SHARED_IN_HOME.map((name) => join(this.#home, name))];
    this.#shared = [...folders, dirname(checkout), env.TMPDIR ?? "/tmp"];
  }

  /** The paths outside the checkout that a text names and that exist. */
  pathsIn(text: string): string[] {
    const paths = (text.match(PATH_IN_TEXT) ?? []).map((path) =>
      normalize(path.replace(/^~/, () => this.#home).replace(/\.+$/, "")),
    );
    return [...new Set(paths)].filter((path) => this.#mayOpen(path)).slice(0, MAX_PATHS);
  }

  /** A program that misses one file of an install will miss the next one too. */
  installAround(path: string): string {
    return foldersBetween("/", path).findLast((folder) => this.#mayOpen(folder)) ?? path;
  }

  /** For a command that names nothing: where programs usually keep their files. */
  usualPlaces(): string[] {
    const folders = [this.#home, ...SHARED_IN_HOME.map((name) => join(this.#home, name)), "/opt"];
    const paths = folders.flatMap((folder) => pathsIn(folder));
    return paths.filter((path) => this.#mayOpen(path)).slice(0, MAX_PATHS);
  }

  /** The folders in which the command could not write. */
  unwritable({ output }: CommandResult): Gap[] {
    const refusals = output.split("\n").filter((line) => WRITE_REFUSED.test(line));
    return gapsOf("scratch", this.pathsIn(refusals.join("\n")));
  }

  #mayOpen(path: string): boolean {
    return (
      !this.#shared.some((folder) => isInside(path, folder)) &&
      ![this.#checkout, ...NEVER].some((folder) => isInside(folder, path)) &&
      fileKind(path) !== undefined
    );
  }
}
