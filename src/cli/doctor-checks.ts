import { createModel } from "../model/anthropic.js";
import type { Provider } from "../model/options.js";
import { loadPolicy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { type FindProgram, programFinder, runProgram } from "../process/programs.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { Repository } from "../protocol/workspace.js";
import { ownershipProblem } from "../sandbox/bubblewrap/ownership.js";
import { probe } from "../sandbox/bubblewrap/probe.js";
import { installCommand } from "../sandbox/bubblewrap/remedy.js";
import { openShell, UNENFORCED } from "../sandbox/shell.js";
import { findSecrets } from "../secrets/find.js";
import { createMask } from "../secrets/mask.js";
import { fileKind, realPath } from "../util/disk.js";
import { oneLine } from "../util/text.js";
import { findRepository } from "../workspace/git/repository.js";

export interface DoctorOptions {
  cwd: string;
  provider: Provider;
}

const TIMEOUT_MS = 60_000;

interface Verdict {
  state: "ok" | "note" | "missing";
  detail: string;
  fix?: string;
}

interface Runner extends DoctorOptions {
  repository: Repository | undefined;
  findProgram: FindProgram;
}

const CHECKS = { sandbox, shell, git, repository, search, credentials };

/** Prints a line for each check, and gives the exit code. Changes nothing and sends nothing. */
export async function doctor(options: DoctorOptions): Promise<number> {
  const cwd = realPath(options.cwd);
  if (!cwd || fileKind(cwd) !== "folder") {
    throw new ConfigError("usage", `--cwd ${options.cwd} is not a folder. Name the workspace.`);
  }
  const repository = await findRepository(cwd);
  const findProgram = programFinder(process.env.PATH ?? "", repository?.root ?? cwd);
  const runner = { ...options, cwd, repository, findProgram };
  const mask = createMask(findSecrets(process.env, []));
  let exitCode = 0;
  for (const [name, check] of Object.entries(CHECKS)) {
    const { state, detail, fix } = await check(runner).catch(
      (error: unknown): Verdict => ({ state: "missing", detail: messageOf(error) }),
    );
    const lines = [`${state.padEnd(9)}${name.padEnd(13)}${detail}`];
    if (fix) lines.push(`${"".padEnd(22)}${fix}`);
    process.stdout.write(mask(`${lines.join("\n")}\n`));
    if (state === "missing") exitCode = 1;
  }
  return exitCode;
}

async function sandbox({ cwd, findProgram }: Runner): Promise<Verdict> {
  const found = await probe(findProgram);
  if (!("bwrap" in found)) {
    return { state: "missing", detail: `${found.problem}, so ${UNENFORCED}`, fix: found.fix };
  }
  const version = await versionOf(found.bwrap);
  const ownership = ownershipProblem(cwd);
  if (!ownership) return { state: "ok", detail: version };
  return { state: "note", detail: `${version}, but ${ownership.problem}`, fix: ownership.fix };
}

/** Runs one command the way that a run with no policy would, with all of its mounts. */
async function shell({ cwd, repository }: Runner): Promise<Verdict> {
  const policy = await loadPolicy(undefined, { cwd });
  const opened = await openShell({
    workspace: cwd,
    repository,
    settings: policy.settings,
    paths: pathRules(policy),
    planMode: () => true,
    env: process.env,
    mask: (text) => text,
    warn() {},
  });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const result = await opened.run('echo "bash $BASH_VERSION"', { signal }).finally(opened.close);
  const detail = oneLine(result.sandboxFault ?? result.output, 500) || "bash did not answer";
  return { state: result.exitCode === 0 ? "ok" : "missing", detail };
}

async function git({ findProgram }: Runner): Promise<Verdict> {
  const program = findProgram("git");
  if (program) return { state: "ok", detail: await versionOf(program) };
  return {
    state: "missing",
    detail: "git is not installed, so what commands change cannot be checked",
    fix: `Install it: ${installCommand("git")}`,
  };
}

async function repository({ cwd, repository }: Runner): Promise<Verdict> {
  if (repository) return { state: "ok", detail: repository.root };
  return {
    state: "note",
    detail: `none around ${cwd}: only the file tools' writes are known`,
    fix: "Run in a git checkout to use --patch, --require-changes and --trusted-ref.",
  };
}

async function search(): Promise<Verdict> {
  try {
    return { state: "ok", detail: await versionOf((await import("@vscode/ripgrep")).rgPath) };
  } catch (error) {
    return {
      state: "missing",
      detail: `ripgrep does not start (${oneLine(messageOf(error), 200)})`,
      fix: "Install checkrein again, with its optional dependencies: npm install --include=optional",
    };
  }
}

async function credentials({ provider }: Runner): Promise<Verdict> {
  await createModel({ provider });
  return { state: "ok", detail: `set up for ${provider}; not tried against the service` };
}

async function versionOf(program: string): Promise<string> {
  const { stdout } = await runProgram(program, ["--version"]);
  return String(stdout).split("\n")[0] ?? "";
}
