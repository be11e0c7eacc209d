/** Finds, once for a run, the links by which a deny may name a file that lies elsewhere. */
import { readlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { programFinder, runProgram } from "../../process/programs.js";
import { checkoutAround, entriesOf } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { isInside, pathBelow } from "../../util/paths.js";
import type { Link, Policy } from "../policy.js";
import { PathIndex, type PathRule } from "./path-index.js";
import { protections } from "./protections.js";

/** Their links lead to the project's own packages or to an interpreter, which no deny means. */
const SKIPPED = /(^|\/)(\.git|node_modules|site-packages|vendor|\.?venv)\//;

/** How many entries are looked at before git is asked, and where it cannot be. */
const QUICK_LOOK = 1000;
const LONG_LOOK = 20_000;

export async function findLinks(policy: Policy): Promise<Link[]> {
  const { workspace, root, unprotect, deny } = policy;
  const top = checkoutAround(root);
  const denies = [...protections(root, unprotect), ...deny.paths];
  const bases = denies.flatMap(({ pattern }) => pattern.base || []);
  const isOurs = (path: string) => isInside(top, path) && !SKIPPED.test(`${relative(top, path)}/`);
  const starts = [workspace, top, ...bases.map(resolveLinks).filter(isOurs)];
  const near = walk(starts, QUICK_LOOK);
  const guardsSecrets = deny.paths.some(({ kind }) => kind === "read");
  const far = near.isAll
    ? []
    : ((await knownToGit(top, guardsSecrets)) ?? walk(starts, LONG_LOOK).links);
  const links = [...new Set([...bases, ...near.links, ...far])].flatMap((at) =>
    targetsOf(at)
      // A link to a folder above would deny the whole project.
      .filter((target) => !isInside(target, at) && !isInside(target, workspace))
      // A `.env` that leads to its template makes no secret of that.
      .filter((target) => basename(target) !== ".env.example")
      .map((target) => ({ at, target })),
  );
  return links.length > 0 ? withoutUnmeant(links, denies, policy, top) : links;
}

/** A write deny does not mean what a build has linked into its folder, nor what an allow names. */
async function withoutUnmeant(
  links: Link[],
  denies: PathRule[],
  { root, allow }: Policy,
  top: string,
): Promise<Link[]> {
  const all = new PathIndex(denies, root);
  const reads = new PathIndex(
    denies.filter(({ kind }) => kind === "read"),
    root,
  );
  const forWriting = links.filter(({ at }) => all.find(at) && !reads.find(at));
  const folders = forWriting.map(({ at }) => dirname(at)).filter((it) => pathBelow(top, it));
  const listed = folders[0] && (await ask(top, ["check-ignore", "-z", "--stdin"], folders));
  const ignored = new Set(listed?.split("\0"));
  const named = allow.paths.flatMap(({ kind, pattern }) => (kind === "write" ? pattern.base : []));
  const unmeant = new Set(
    forWriting.filter(({ at, target }) => ignored.has(dirname(at)) || named.includes(target)),
  );
  return links.filter((link) => !unmeant.has(link));
}

/** The next step counts too: to replace a link on the way changes where the first one leads. */
function targetsOf(path: string): string[] {
  const next = orUndefined(() => resolve(resolveLinks(dirname(path)), readlinkSync(path)));
  return [...new Set([resolveLinks(path), next ?? []].flat())];
}

function walk(starts: string[], room: number): { links: string[]; isAll: boolean } {
  const links: string[] = [];
  const folders = new Set(starts);
  for (const folder of folders) {
    if (room < 0 && !starts.includes(folder)) return { links, isAll: false };
    for (const entry of entriesOf(folder)) {
      room--;
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) links.push(path);
      else if (entry.isDirectory() && !SKIPPED.test(`${entry.name}/`)) folders.add(path);
    }
  }
  return { links, isAll: true };
}

/** The tracked links, from the index. To list untracked files too, git reads each tracked folder. */
async function knownToGit(top: string, untracked: boolean): Promise<string[] | undefined> {
  const listed = await ask(top, ["ls-files", "-zst", ...(untracked ? ["-o", "--directory"] : [])]);
  if (listed === undefined) return undefined;
  return [...listed.matchAll(/(?:^|\0)(?:\? |. 120000 [^\t]*\t)([^\0]+)/g)]
    .map(([, name = ""]) => name)
    .filter((name) => !SKIPPED.test(name))
    .map((name) => resolve(top, name));
}

/** Gives nothing if git is missing or fails. */
async function ask(top: string, args: string[], paths: string[] = []): Promise<string | undefined> {
  const git = programFinder(process.env.PATH ?? "", top)("git");
  if (!git) return undefined;
  const local = ["-c", "core.fsmonitor=", "-c", "protocol.allow=never"];
  const env = { GIT_DIR: join(top, ".git"), GIT_WORK_TREE: top };
  const input = Buffer.from(paths.join("\0"));
  const running = runProgram(git, [...local, ...args], { cwd: top, env, input });
  return running.then(({ stdout }) => String(stdout)).catch(() => undefined);
}
