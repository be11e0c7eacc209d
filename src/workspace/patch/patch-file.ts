/** The file that `--apply` names, which an editor or a shell may have saved anew. */

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";
import { encodingOf, oneLine } from "../../util/text.js";
import { type PrivateGit, withPrivateGit } from "../git/private-git.js";

const HEAD_BYTES = 65_536;
/** Git takes an empty line for blank context, of which a hunk ends in three at most. */
const TRIMMED_END = Buffer.from("\n\n\n\n");
const REMAKE = "Use the patch as it was written, or make it with `git diff --binary --output=FILE`";

/** Gives `apply` the patch as git wrote it. Any failure is bad input, and names its cause. */
export async function usePatchFile<T>(
  repository: Repository,
  file: string,
  apply: (patch: Buffer) => Promise<T>,
): Promise<T> {
  const refusal = (why: string) => new ConfigError("input", `--apply ${file}: ${why}.`);
  if (!existsSync(file)) throw refusal("there is no such file");
  const saved = await readFile(file).catch((error) => Promise.reject(refusal(messageOf(error))));
  const { patch, marks } = mended(saved);
  const isTrue = (git: PrivateGit) => givesItsBlobs(git, patch);
  if (marks.length > 0 && !(await withPrivateGit(repository, [repository], isTrue))) {
    throw refusal(`it was saved with ${marks.join(" and ")}, and is no longer whole. ${REMAKE}`);
  }
  return apply(patch).catch((error: unknown) => {
    if (error instanceof ConfigError) throw error;
    const said = oneLine(messageOf(error), 400);
    throw refusal(
      /corrupt|No valid patches|unrecognized input|without header/.test(said)
        ? `it is not a whole patch (${said}). ${REMAKE}`
        : `it does not apply to this checkout (${said}). Check out the commit that it was made on`,
    );
  });
}

/** `marks` are the changes that were undone, and that may have lost something. */
function mended(saved: Buffer): { patch: Buffer; marks: string[] } {
  const encoding = encodingOf(saved);
  const marks = encoding === "utf-8" ? [] : ["UTF-16"];
  let patch = marks.length > 0 ? Buffer.from(new TextDecoder(encoding).decode(saved)) : saved;
  if (patch.toString("utf8", 0, 3) === "\ufeff") patch = patch.subarray(3);
  // The lines of a file may end in CRLF, but git's own never do.
  if (/^(?:diff --git|---) .*(\r?)\n/m.exec(patch.toString("latin1", 0, HEAD_BYTES))?.[1]) {
    patch = Buffer.from(patch.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
    marks.push("CRLF");
  }
  if (patch.length === 0 || patch.at(-1) === 10) return { patch, marks };
  return { patch: Buffer.concat([patch, TRIMMED_END]), marks: [...marks, "no final newline"] };
}

/** Whether the blobs that it names before become those that it names after, where git has the first. */
async function givesItsBlobs(git: PrivateGit, input: Buffer): Promise<boolean> {
  const apply = (flag: string) =>
    git
      .run(["apply", "--whitespace=nowarn", flag], { input })
      .then(Boolean)
      .catch(() => false);
  if (!(await apply(`--build-fake-ancestor=${join(git.dir, "index")}`))) return true;
  if (!(await apply("--cached"))) return false;
  const listed = String((await git.run(["ls-files", "--stage"])).stdout);
  const named = input.toString("latin1").matchAll(/^index \w+\.\.(?!0+\b)(\w+)/gm);
  return [...named].every(([, id]) => listed.includes(` ${id}`));
}
