/** Finds the least that a command needs to pass in the sandbox, by trying. */

import { dirname, join, normalize } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { fileKind, pathsIn } from "../util/disk.js";
import { foldersBetween, isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";
import { fewest, type Gap, gapsOf } from "./gaps.js";
import type { Trials } from "./trials.js";

/** A grant that reaches nothing. With any grant there is a proxy, which names whom it refuses. */
const PROXY_ALONE: Gap = { kind: "network", value: "nothing.invalid" };

/** For what goes round the proxy, and under Landlock for a server on any free port. */
const WHOLE_NETWORK: Gap = { kind: "network", value: "all" };

/** Under Landlock it is the runner's own, and no error names it. */
const SHARED_MEMORY: Gap = { kind: "scratch", value: "/dev/shm" };

const MAX_ROUNDS = 10;
const MAX_ENTRIES = 64;

/** `known` are the dropped variables and hidden files. Nothing, if it fails whatever it is given. */
export async function findGaps(trials: Trials, known: Gap[]): Promise<Gap[] | undefined> {
  const passes = async (gaps: readonly Gap[]) => (await trials.inside(gaps)).exitCode === 0;
  const enough = await widen(trials, known);
  if (!enough) return undefined;
  let gaps = await fewest(enough, passes);
  for (const folder of gaps.filter(({ kind }) => kind === "read")) {
    const others = gaps.filter((gap) => gap !== folder);
    gaps = [...others, await narrow(folder, (some) => passes([...others, ...some]))];
  }
  return (await passes(gaps)) ? gaps : undefined;
}

/** Gives the command what it asks for, and then what it might want, until it passes. */
async function widen(trials: Trials, known: Gap[]) {
  const { command, env, repository, workspace } = trials.comparison;
  const suspects = suspectsOutside(repository?.root ?? workspace, env);
  // The command and the variables' values may name paths.
  const values = known.flatMap(({ kind, value }) => (kind === "env" ? env[value] : []));
  const clues = [command, ...values].join("\n");
  const gaps = [...known];
  const add = (more: Gap[]) => {
    const before = gaps.length;
    for (const gap of more) if (!gaps.some((each) => isDeepStrictEqual(each, gap))) gaps.push(gap);
    return gaps.length > before;
  };
  const toRead = async (paths: string[]) =>
    gapsOf("read", (await trials.unseen(paths)).map(suspects.installAround));
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const result = await trials.inside(gaps);
    if (result.exitCode === 0) return gaps;
    const named = await toRead(suspects.namedIn(result.output));
    const refusals = result.output.split("\n").filter((line) => WRITE_REFUSED.test(line));
    const unwritable = gapsOf("scratch", suspects.namedIn(refusals.join("\n")));
    const grew =
      add([...gapsOf("network", result.lacked ?? []), ...named, ...unwritable]) ||
      add([PROXY_ALONE, ...(await toRead(suspects.namedIn(clues)))]) ||
      add(await toRead(suspects.usualPlaces())) ||
      add([SHARED_MEMORY, ...localPortsIn(`${clues}\n${result.output}`)]) ||
      add([WHOLE_NETWORK]);
    if (!grew) break;
  }
  return undefined;
}

/** Goes down from a folder for as long as one of its entries is enough. */
async function narrow(gap: Gap, passes: (some: Gap[]) => Promise<boolean>): Promise<Gap> {
  let entries = gapsOf("read", pathsIn(gap.value));
  if (entries.length === 0 || entries.length > MAX_ENTRIES) return gap;
  while (entries.length > 1) {
    const half = entries.length >> 1;
    const [first, second] = [entries.slice(0, half), entries.slice(half)];
    if (await passes(first)) entries = first;
    else if (await passes(second)) entries = second;
    else return gap;
  }
  const [only] = entries;
  return only && (await passes([only])) ? narrow(only, passes) : gap;
}

/** Landlock does not tell which port it refused. No grant can name one below 1024. */
function localPortsIn(text: string): Gap[] {
  const ports = text.match(/(?<=(?:localhost|127\.0\.0\.1)(?::| port ))\d+/g) ?? [];
  const grantable = ports.map(Number).filter((port) => port >= 1024 && port < 2 ** 16);
  return grantable.map((port) => ({ kind: "network", value: `localhost:${port}` }));
}

const PATH_IN_TEXT = /(?<![\w/.:])~?(?:\/[\w.@+-]+)+/g;
const WRITE_REFUSED = /read-only file system|EROFS/i;

/** These folders hold unrelated things, so only their entries are ever asked for. */
const SHARED = ["/opt", "/srv", "/var/lib", "/var/cache", "/usr/local", "/home", "/mnt", "/tmp"];
const SHARED_IN_HOME = [".config", ".cache", ".local/share"];

/** No policy is advised to open the kernel's files, or the runner's sockets. */
const NEVER = ["/proc", "/dev", "/run", "/var/run"];

const MAX_PATHS = 200;

/** The paths outside the checkout that a failed command may have missed. */
function suspectsOutside(checkout: string, { HOME: home = "/", TMPDIR = "/tmp" }: Environment) {
  const inHome = SHARED_IN_HOME.map((name) => join(home, name));
  const shared = [...SHARED, ...inHome, dirname(checkout), TMPDIR];
  const mayOpen = (path: string): boolean =>
    !shared.some((folder) => isInside(path, folder)) &&
    ![checkout, ...NEVER].some((folder) => isInside(folder, path)) &&
    fileKind(path) !== undefined;
  const openable = (paths: string[]) => [...new Set(paths)].filter(mayOpen).slice(0, MAX_PATHS);
  const absolute = (path: string) => normalize(path.replace(/^~/, () => home).replace(/\.+$/, ""));
  return {
    namedIn: (text: string) => openable((text.match(PATH_IN_TEXT) ?? []).map(absolute)),
    /** A program that misses one file of an install will miss the next one too. */
    installAround: (path: string) => foldersBetween("/", path).findLast(mayOpen) ?? path,
    /** For a command that names nothing: where programs usually keep their files. */
    usualPlaces: () => openable([home, ...inHome, "/opt"].flatMap((folder) => pathsIn(folder))),
  };
}
