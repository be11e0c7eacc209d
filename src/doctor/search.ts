/** Finds the least that a command needs to pass in the sandbox, by trying. */
import type { CommandResult } from "../protocol/shell.js";
import { pathsIn } from "../util/disk.js";
import { fewest, type Gap, gapsOf } from "./gaps.js";
import type { Suspects } from "./suspects.js";

/** A grant that reaches nothing. With any grant there is a proxy, which names whom it refuses. */
const PROXY_ALONE: Gap = { kind: "network", value: "nothing.invalid" };

/** For what goes round the proxy, and under Landlock for a server on any free port. */
const WHOLE_NETWORK: Gap = { kind: "network", value: "all" };

const MAX_ROUNDS = 10;
const MAX_ENTRIES = 64;

export interface Search {
  /** The command, and the values of the variables: both may name paths. */
  clues: string;
  /** The dropped variables and hidden files. */
  known: Gap[];
  suspects: Suspects;
  /** Runs the command in the sandbox with these gaps closed. */
  trial(gaps: readonly Gap[]): Promise<CommandResult>;
  /** The paths that a command cannot see. */
  unseen(paths: string[]): Promise<string[]>;
}

/** Nothing, if it fails whatever it is given. */
export async function findGaps(search: Search): Promise<Gap[] | undefined> {
  const passes = async (gaps: readonly Gap[]) => (await search.trial(gaps)).exitCode === 0;
  const enough = await widen(search);
  if (!enough) return undefined;
  let gaps = await fewest(enough, passes);
  for (const folder of gaps.filter(({ kind }) => kind === "read")) {
    const others = gaps.filter((gap) => gap !== folder);
    gaps = [...others, await narrow(folder, (some) => passes([...others, ...some]))];
  }
  return (await passes(gaps)) ? gaps : undefined;
}

/** Gives the command what it asks for, and then what it might want, until it passes. */
async function widen({ clues, known, suspects, trial, unseen }: Search) {
  const gaps = [...known];
  const add = (more: Gap[]) => {
    const before = gaps.length;
    for (const gap of more) {
      if (!gaps.some(({ kind, value }) => kind === gap.kind && value === gap.value)) gaps.push(gap);
    }
    return gaps.length > before;
  };
  const toRead = async (paths: string[]) =>
    gapsOf(
      "read",
      (await unseen(paths)).map((path) => suspects.installAround(path)),
    );
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const result = await trial(gaps);
    if (result.exitCode === 0) return gaps;
    const named = await toRead(suspects.pathsIn(result.output));
    const grew =
      add([...gapsOf("network", result.lacked ?? []), ...named, ...suspects.unwritable(result)]) ||
      add([PROXY_ALONE, ...(await toRead(suspects.pathsIn(clues)))]) ||
      add(await toRead(suspects.usualPlaces())) ||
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
    const [first, second] = [
      entries.slice(0, entries.length >> 1),
      entries.slice(entries.length >> 1),
    ];
    if (await passes(first)) entries = first;
    else if (await passes(second)) entries = second;
    else return gap;
  }
  const [only] = entries;
  return only && (await passes([only])) ? narrow(only, passes) : gap;
}
