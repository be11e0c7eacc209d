import type { Hash } from "node:crypto";
import * as fs from "node:fs";
import { TextDecoder } from "@exodus/bytes/encoding-lite.js";
import type { Repository } from "../../protocol/workspace.js";
import { decodeText, encodingOf, type Mask, SECRET_SPAN } from "../../util/text.js";
import { gitConfig } from "../git/git.js";
import { asText, type Name } from "../git/names.js";
import type { PrivateGit } from "../git/private-git.js";
import { withFilter } from "../git/private-git.js";
import { blobSizes, type GitSection } from "./git-diff.js";

/** One process gives this much of binary files, or one file if that is larger. */
const BATCH_BYTES = 8 * 2 ** 20;

/** The variables and files whose secrets occur in a text. */
type SourcesIn = (text: string) => string[];

export interface SecretSearch {
  mask: Mask;
  sourcesIn: SourcesIn;
}

export interface SecretFindings {
  /** The files that gained a secret, with where each secret comes from. */
  withheld: Map<Name, string[]>;
  /** The files whose patch shows a secret that they held before. */
  revealing: Map<Name, string[]>;
  /** The files in which a line with a secret gave way to its masked form. */
  masked: Name[];
}

/** The files that a filter such as git-crypt has decrypted. No filter runs here to encrypt them again. */
export async function decryptedFiles(git: PrivateGit, repository: Repository, names: Name[]) {
  const config = await gitConfig(repository);
  if (!config.some(({ key }) => /^filter\..*crypt.*\.clean$/.test(key))) return [];
  return withFilter(git, names, (filter) => filter.includes("crypt"));
}

/** `committedId` gives the blob that the commit has for a file. */
export async function secretsInSections(
  git: PrivateGit,
  file: string,
  sections: GitSection[],
  { mask, sourcesIn }: SecretSearch,
  committedId: (name: Name) => string | undefined,
): Promise<SecretFindings> {
  const masked: Name[] = [];
  const withheld = new Map<Name, string[]>();
  const revealing = new Map<Name, string[]>();
  const judge = (
    { name, oldId }: GitSection,
    added: string[],
    removed: string[],
    around: string[],
  ) => {
    // A line that is edited keeps the secret that it had.
    const gained = added.filter((source) => !removed.includes(source));
    if (!oldId) gained.push(...sourcesIn(asText(name)));
    if (gained.length > 0) withheld.set(name, [...new Set(gained)]);
    else if (removed.length + around.length > 0)
      revealing.set(name, [...new Set([...removed, ...around])]);
  };

  const binary: GitSection[] = [];
  const source = await fs.promises.open(file);
  try {
    for (const section of sections) {
      const bytes = Buffer.allocUnsafe(section.end - section.start);
      fs.readSync(source.fd, bytes, { position: section.start });
      if (bytes.includes("\nGIT binary patch\n")) binary.push(section);
      else {
        const lines = bytes.toString().split("\n");
        const marked = (marks: RegExp): string =>
          lines.flatMap((line) => (marks.test(line) ? line.slice(1) : [])).join("\n");
        const [added, removed] = [marked(/^\+/), marked(/^-/)];
        const lost = sourcesIn(removed);
        judge(section, sourcesIn(added), lost, sourcesIn(marked(/^[^+]/)));
        if (lost.length > 0 && gainsMask(removed, added, mask)) masked.push(section.name);
      }
    }
  } finally {
    await source.close();
  }

  // A binary patch is compressed, so the content itself is searched.
  const ids = binary.flatMap(({ oldId, newId }) => [oldId ?? [], newId ?? []].flat());
  const inBlobs = await searchBlobs(git, ids, sourcesIn);
  for (const section of binary) {
    judge(section, inBlobs.get(section.newId) ?? [], inBlobs.get(section.oldId) ?? [], []);
  }

  // A patch may show only what the commit shows too. A set-up step may have left a token in a file.
  const shown = [...revealing.keys()].flatMap((name) => committedId(name) ?? []);
  const committed = await searchBlobs(git, shown, sourcesIn);
  for (const [name, sources] of revealing) {
    const unknown = sources.filter((source) => !committed.get(committedId(name))?.includes(source));
    if (unknown.length === 0) continue;
    revealing.delete(name);
    withheld.set(name, unknown);
  }
  return { withheld, revealing, masked };
}

function gainsMask(removed: string, added: string, mask: Mask): boolean {
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const [were, are] = [new Set(linesOf(removed)), new Set(linesOf(added))];
  return linesOf(mask(removed)).some((line) => are.has(line) && !were.has(line));
}

/** Gives the secrets' sources and the blob id of a file that is read in chunks, and only once. */
export async function searchLargeFile(
  chunks: AsyncIterable<Buffer>,
  blob: Hash,
  sourcesIn: SourcesIn,
): Promise<{ id: string; sources: string[] }> {
  const found = new Set<string>();
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let tail = "";
  for await (const chunk of chunks) {
    blob.update(chunk);
    decoder ??= new TextDecoder(encodingOf(chunk));
    const text = tail + decoder.decode(chunk, { stream: true });
    for (const source of sourcesIn(text)) found.add(source);
    // A secret may lie across two chunks.
    tail = text.slice(-SECRET_SPAN);
  }
  return { id: blob.digest("hex"), sources: [...found] };
}

async function searchBlobs(git: PrivateGit, ids: string[], sourcesIn: SourcesIn) {
  const batches: [id: string, size: number][][] = [];
  let filled = Infinity;
  for (const [id, size] of await blobSizes(git, ids)) {
    if (filled + size > BATCH_BYTES) {
      batches.push([]);
      filled = 0;
    }
    batches.at(-1)?.push([id, size]);
    filled += size;
  }
  const found = new Map<string | undefined, string[]>();
  for (const batch of batches) {
    const input = Buffer.from(batch.map(([id]) => `${id}\n`).join(""));
    const { stdout } = await git.run(["cat-file", "--batch"], { input });
    let end = -1;
    for (const [id, size] of batch) {
      const start = stdout.indexOf("\n", end + 1) + 1;
      end = start + size;
      found.set(id, sourcesIn(decodeText(stdout.subarray(start, end))));
    }
  }
  return found;
}
