/** Makes the commit in an empty repository of our own, so that nothing of a checkout can run. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix, resolve } from "node:path";
import { namedVariables } from "../../process/environment.js";
import { GIT_CONFIG_VARIABLES } from "../../process/git-config.js";
import { programFinder, runProgram, searchPath } from "../../process/programs.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { PROXY_VARIABLES } from "../../util/proxy.js";
import { listOf, oneLine } from "../../util/text.js";
import type { Environment } from "../../util/variables.js";
import { MERGE_TREE } from "../../workspace/git/git.js";
import { type FileChanges, signTree } from "../api/repository.js";
import { type GitHub, GitHubError, Refusal } from "../client.js";
import type { Job } from "./job.js";

const CONNECTION_VARIABLES = [...PROXY_VARIABLES, "GIT_SSL_*", "SSL_CERT_*", "SSH_AUTH_SOCK"];
const TIMEOUT_MS = 600_000;
/** How far below a branch's tip we look for a commit that an earlier attempt pushed. */
const SEARCH_DEPTH = 20;
const STAGED = ["diff-index", "--cached", "--name-only", "-z"];
/** A file's new mode, which is all zeros if it was deleted, its new blob and its path. */
const DIFF_ENTRY = /:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g;
const MAX_SIGNED_BYTES = 25 * 2 ** 20;

type Git = (args: readonly string[], env?: Environment, input?: Buffer) => Promise<Buffer>;

/** A run's patch on the commit where the run began. */
export class Staging {
  private constructor(
    private readonly git: Git,
    private readonly remote: string,
    readonly parent: string,
    /** The second parent, if the run merged its base. */
    readonly merged: string | null,
    private readonly tree: string,
  ) {}

  static async with<T>(
    job: Job,
    parent: string,
    use: (staging: Staging) => Promise<T>,
  ): Promise<T> {
    const { merged } = job.run;
    const folder = mkdtempSync(join(tmpdir(), "checkrein-publish-"));
    try {
      const { git, remote } = await openRepository(folder, job.github, job.env);
      // A merge is checked by making it again, which takes the history.
      const wanted = merged ? ["--", remote, parent, merged] : ["--depth=1", "--", remote, parent];
      await git(["fetch", "--no-tags", ...wanted]).catch((error) => {
        if (!/not our ref|unadvertised/.test(messageOf(error))) throw error;
        const commits = merged ? `${parent} and merged ${merged}, one of` : `${parent},`;
        throw new Refusal(`The run began on the commit ${commits} which GitHub does not have.`);
      });
      await git(["read-tree", parent]);
      const flags = ["--cached", "--whitespace=nowarn", ...(merged ? ["--allow-empty"] : [])];
      await git(["apply", ...flags, resolve(job.patch)]).catch((error) => {
        const cause = job.run.warnings.find(({ code }) => code === "dirty_start")?.message;
        throw new Refusal(`The patch does not apply to ${parent}. ${cause ?? messageOf(error)}`);
      });
      await refuseFiltered(git, merged ? await checkMerge(git, job, parent, merged) : parent);
      const tree = String(await git(["write-tree"])).trim();
      return await use(new Staging(git, remote, parent, merged, tree));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  private get parents(): string[] {
    return this.merged ? [this.parent, this.merged] : [this.parent];
  }

  async tipOf(branch: string): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const rows = String(await this.git(["ls-remote", "--", this.remote, ref])).split("\n");
    return rows.find((row) => row.split("\t")[1] === ref)?.split("\t")[0];
  }

  /** The commit, at or below `tip`, that is this very change. */
  async findBelow(tip: string): Promise<string | undefined> {
    await this.git(["fetch", `--depth=${SEARCH_DEPTH}`, "--no-tags", "--", this.remote, tip]);
    const rows = String(await this.git(["rev-list", "--format=%H %T %P", tip])).split("\n");
    return rows
      .find((row) => row.endsWith(` ${this.tree} ${this.parents.join(" ")}`))
      ?.split(" ")[0];
  }

  /** Gives the new commit, or nothing if the branch is no longer at `tip`. */
  async push(
    branch: string,
    tip: string | undefined,
    { message, name, email }: { message: string; name: string; email: string },
    signer?: GitHub,
  ): Promise<string | undefined> {
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email };
    const env = { ...author, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
    const parents = this.parents.flatMap((parent) => ["-p", parent]);
    const made = await this.git(["commit-tree", this.tree, ...parents, "-m", message], env);
    const unsigned = String(made).trim();
    const commit = signer ? await this.signed(signer, unsigned, message) : unsigned;
    // The tip is the commit's parent, so nothing is ever forced. The lease only adds that a branch
    // which was just rewound or deleted is left alone.
    const lease = `--force-with-lease=refs/heads/${branch}:${tip ?? ""}`;
    return this.git(["push", lease, "--", this.remote, `${commit}:refs/heads/${branch}`]).then(
      () => commit,
      (error) => {
        if (/stale info|cannot lock ref|failed to update ref/.test(messageOf(error)))
          return undefined;
        throw rejection(branch, messageOf(error)) ?? error;
      },
    );
  }

  /** GitHub gets the files through a ref that is no branch, and makes the same commit again. */
  private async signed(github: GitHub, unsigned: string, message: string): Promise<string> {
    const ref = `refs/checkrein/${randomUUID()}`;
    await this.git(["push", "--", this.remote, `${unsigned}:${ref}`]);
    const commit = await signTree(github, {
      message,
      tree: this.tree,
      parents: this.parents,
    }).finally(() => this.git(["push", "--", this.remote, `:${ref}`]));
    await this.git(["fetch", "--no-tags", "--", this.remote, commit]);
    return commit;
  }

  /**
   * The files of a commit that GitHub makes, and so signs, under any token. Nothing for what that
   * API cannot store: a merge, an executable file, a link or a large change.
   */
  async fileChanges(): Promise<FileChanges | undefined> {
    if (this.merged) return undefined;
    const listed = String(await this.git(["diff-tree", "-r", "-z", this.parent, this.tree]));
    const changes: FileChanges = { additions: [], deletions: [] };
    let size = 0;
    for (const [, mode, id = "", path = ""] of listed.matchAll(DIFF_ENTRY)) {
      if (mode === "000000") {
        changes.deletions.push({ path });
        continue;
      }
      const bytes = await this.git(["cat-file", "blob", id]);
      size += bytes.length;
      if (mode !== "100644" || size > MAX_SIGNED_BYTES) return undefined;
      changes.additions.push({ path, contents: bytes.toString("base64") });
    }
    return changes;
  }
}

/** Why GitHub took no push, and the way out. Nothing if the cause is unknown. */
function rejection(branch: string, said: string): Error | undefined {
  if (/create or update workflow/.test(said)) {
    return new Refusal(
      `The token may not push ${branch}, whose workflow files differ from the default branch's. If one changed there meanwhile, start a new run.`,
    );
  }
  if (/Permission to .* denied|error: 403/.test(said)) {
    const fix = "The token may not push. Give the job `contents: write`.";
    return new GitHubError(`${said} ${fix}`, 403, fix);
  }
  if (!/remote rejected/.test(said)) return undefined;
  const rule = /remote: (.*?) To \S+ !/.exec(said)?.[1]?.replaceAll("remote: ", "") ?? "";
  return new Refusal(
    `A rule of the repository rejects the push to ${branch}: "${oneLine(rule, 300)}". Exempt the token from it, or meet it with --branch or --sign or --signoff.`,
  );
}

/**
 * The model could write to its checkout's objects, so only GitHub's say what the base brought. Gives
 * the tree of git's own merge.
 */
async function checkMerge(git: Git, { run }: Job, parent: string, merged: string): Promise<string> {
  const merge = await git([...MERGE_TREE, parent, merged]);
  const [tree = "", ...conflicts] = String(merge).split("\0");
  const known = new Set([
    ...conflicts,
    ...run.changed_files.map((path) => posix.join(run.repo_prefix, path)),
  ]);
  const staged = String(await git([...STAGED, tree])).split("\0");
  const foreign = staged.filter((path) => path !== "" && !known.has(path));
  if (foreign.length === 0) return tree;
  throw new Refusal(`Neither the merge nor the run's own changes explain ${listOf(foreign)}.`);
}

/** No filter runs here, so such a file would be committed whole, or unencrypted. */
async function refuseFiltered(git: Git, before: string): Promise<void> {
  const listed = await git([...STAGED, "--diff-filter=d", before]);
  const answers = await git(["check-attr", "--cached", "--stdin", "-z", "filter"], {}, listed);
  const filtered = String(answers).matchAll(/([^\0]+)\0filter\0(?:lfs|git-crypt)/g);
  const paths = Array.from(filtered, ([, path = ""]) => path);
  if (paths.length === 0) return;
  throw new Refusal(
    `Git LFS or git-crypt must store ${listOf(paths)}. Apply the patch in a checkout, and commit it there.`,
  );
}

/** The remote is the checkout's `origin`. Without a checkout, it is the workflow's repository. */
async function openRepository(
  folder: string,
  { serverUrl, repo, token }: GitHub,
  ours: Environment,
): Promise<{ git: Git; remote: string }> {
  const program = programFinder(ours.PATH ?? "", process.cwd())("git");
  if (!program) throw new ConfigError("usage", "Publishing code needs git on PATH.");
  const basics = {
    ...namedVariables(ours, [...GIT_CONFIG_VARIABLES, ...CONNECTION_VARIABLES]),
    PATH: searchPath(ours.PATH ?? "", process.cwd()).join(":"),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "https:http:ssh:file",
  };
  const asked = ["config", "--get", "remote.origin.url"];
  const origin = String(
    (await runProgram(program, asked, { env: basics, accepts: () => true })).stdout,
  ).trim();
  const remote = origin || `${serverUrl}/${repo.owner}/${repo.repo}.git`;

  // The token goes to GitHub's own host only, and is on no command line.
  const AUTHORIZATION = `Authorization: basic ${btoa(`x-access-token:${token}`)}`;
  const settings = [
    `--config-env=http.${serverUrl}/.extraheader=AUTHORIZATION`,
    ...["-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"],
  ];
  const git: Git = async (args, extra, input) => {
    const env = { ...basics, ...extra, AUTHORIZATION, GIT_DIR: folder };
    const accepts = (code: number) => code === 1 && args[0] === "merge-tree";
    const options = { cwd: folder, env, input, timeoutMs: TIMEOUT_MS, accepts };
    const { stdout } = await runProgram(program, [...settings, ...args], options).catch((error) => {
      throw new GitHubError(`git ${args[0]} failed: ${oneLine(messageOf(error), 1000)}`);
    });
    return stdout;
  };
  await git(["init", "--bare", "--template="]);
  return { git, remote: existsSync(remote) ? resolve(remote) : remote };
}
