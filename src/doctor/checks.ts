import { createModel } from "../model/anthropic.js";
import type { Provider } from "../model/options.js";
import type { Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { type FindProgram, programFinder, runProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import type { Repository } from "../protocol/workspace.js";
import { ownershipProblem } from "../sandbox/bubblewrap/ownership.js";
import { probe } from "../sandbox/bubblewrap/probe.js";
import { installCommand } from "../sandbox/bubblewrap/remedy.js";
import { openShell, UNENFORCED } from "../sandbox/shell.js";
import { oneLine } from "../util/text.js";

const TIMEOUT_MS = 60_000;

interface Verdict {
  state: "ok" | "note" | "missing";
  detail: string;
  fix?: string;
}

interface Subject {
  workspace: string;
  repository: Repository | undefined;
  policy: Policy;
  provider: Provider;
}

type Runner = Subject & { findProgram: FindProgram };

const CHECKS = { sandbox, shell, git, repository, search, credentials };

/** Prints a line for each check, and gives the exit code. Changes nothing and sends nothing. */
export async function checkRunner(subject: Subject, say: (text: string) => void): Promise<number> {
  const checkout = subject.repository?.root ?? subject.workspace;
  const runner = { ...subject, findProgram: programFinder(process.env.PATH ?? "", checkout) };
  let exitCode = 0;
  for (const [name, check] of Object.entries(CHECKS)) {
    const { state, detail, fix } = await check(runner).catch(
      (error: unknown): Verdict => ({ state: "missing", detail: messageOf(error) }),
    );
    say(`${state.padEnd(9)}${name.padEnd(13)}${detail}`);
    if (fix) say(`${"".padEnd(22)}${fix}`);
    if (state === "missing") exitCode = 1;
  }
  return exitCode;
}

async function sandbox({ workspace, findProgram }: Runner): Promise<Verdict> {
  const found = await probe(findProgram);
  if (!("bwrap" in found)) {
    return { state: "missing", detail: `${found.problem}, so ${UNENFORCED}`, fix: found.fix };
  }
  const version = await versionOf(found.bwrap);
  const ownership = ownershipProblem(workspace);
  if (!ownership) return { state: "ok", detail: version };
  return { state: "note", detail: `${version}, but ${ownership.problem}`, fix: ownership.fix };
}

/** Runs one command the way that a run would, with all of its mounts. */
async function shell({ workspace, repository, policy }: Runner): Promise<Verdict> {
  const opened = await openShell({
    workspace,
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

async function repository({ workspace, repository }: Runner): Promise<Verdict> {
  if (repository) return { state: "ok", detail: repository.root };
  return {
    state: "note",
    detail: `none around ${workspace}: only the file tools' writes are known`,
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
