/** The versions of files that commits hold, and which of them a file had before it was moved. */

export interface Version {
  commit: string;
  id: string;
  name: string;
  /** `A` is added, and `D` is deleted. */
  status: string;
}

type Git = (args: string[], input: string) => Promise<string>;

const DIFF = ["diff-tree", "--stdin", "-r", "--raw", "-z"];

const lines = (commits: Iterable<string>): string => `${[...commits].join("\n")}\n`;
const commitsOf = (versions: Version[]) => new Set(versions.map(({ commit }) => commit));

export async function versionsIn(git: Git, commits: string[]): Promise<Version[]> {
  const raw = await git([...DIFF, "-c", "--root"], lines(commits));
  const records = raw.matchAll(/(\w+)\0|:[^\0]* (\w+) ([A-Z]+)\0([^\0]*)\0/g);
  const versions: Version[] = [];
  let commit = "";
  for (const [, header, id = "", status = "", name = ""] of records) {
    if (header) commit = header;
    else versions.push({ commit, id, name, status });
  }
  return versions;
}

/** What the files of `later` held under their former names, which `git log -p` would print. */
export async function beforeMoves(git: Git, all: Version[], later: Version[]): Promise<Version[]> {
  const known = new Set(later);
  const others = all.filter((version) => !known.has(version));
  const deleting = commitsOf(others.filter(({ status }) => status === "D"));
  const added = later.filter(({ status, commit }) => status === "A" && deleting.has(commit));
  if (added.length === 0) return [];
  const renames = (flag: string) =>
    git([...DIFF, flag, "--diff-filter=R"], lines(commitsOf(added)));
  // A partial clone may lack the contents that a likeness is judged by.
  const raw = await renames("-M").catch(() => renames("-M100%"));
  const commitOf = new Map(added.map(({ id, name, commit }) => [`${id} ${name}`, commit]));
  const [names, moves] = [new Set<string>(), new Set<string>()];
  for (const [, id, from = "", to] of raw.matchAll(/ (\w+) R\d+\0([^\0]*)\0([^\0]*)\0/g)) {
    const commit = commitOf.get(`${id} ${to}`);
    if (!commit) continue;
    names.add(from);
    moves.add(commit);
  }
  if (moves.size === 0) return [];
  // After a move, the former name may be another file's.
  const before = new Set((await git(["rev-list", "--stdin"], lines(moves))).split("\n"));
  const earlier = others.filter(({ name, commit }) => names.has(name) && before.has(commit));
  return [...earlier, ...(await beforeMoves(git, others, earlier))];
}
