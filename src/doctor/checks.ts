import { createModel } from "../model/anthropic.js";
import type { Provider } from "../model/options.js";
import type { Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { type FindProgram, programFinder, runProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import { where } from "../protocol/permission.js";
import { textsToFill } from "../protocol/settings.js";
import type { Repository } from "../protocol/workspace.js";
import { ownershipProblem } from "../sandbox/bubblewrap/ownership.js";
import { probe } from "../sandbox/bubblewrap/probe.js";
import { installCommand } from "../sandbox/bubblewrap/remedy.js";
import { openShell } from "../sandbox/shell.js";
import { firstLine, oneLine } from "../util/text.js";
import { unsetIn } from "../util/variables.js";
import { describeProject } from "../wiring/input/project.js";
import { sandboxNeeds } from "../wiring/shell.js";

const TIMEOUT_MS = 60_000;

interface Verdict {
  state: "ok" | "note" | "missing";
  detail: string;
  fix?: string | string[];
}

interface Subject {
  workspace: string;
  repository: Repository | undefined;
  policy: Policy;
  provider: Provider;
}

type Runner = Subject & { findProgram: FindProgram };

type NamedCheck = [name: string, check: (runner: Runner) => Promise<Verdict>];

const CHECKS = { sandbox, shell, git, repository, search, credentials };

/** Prints a line for each check, and gives the exit code. Changes nothing and sends nothing. */
export async function checkRunner(subject: Subject, say: (text: string) => void): Promise<number> {
  const checkout = subject.repository?.root ?? subject.workspace;
  const runner = { ...subject, findProgram: programFinder(process.env.PATH ?? "", checkout) };
  const row = (state: Verdict["state"], name: string, detail: string): void =>
    say(`${state.padEnd(9)}${name.padEnd(13)}${detail}`);
  let exitCode = 0;
  for (const [name, check] of [...Object.entries(CHECKS), ...policyChecks(subject)]) {
    const { state, detail, fix } = await check(runner).catch(
      (error: unknown): Verdict => ({ state: "missing", detail: messageOf(error) }),
    );
    row(state, name, detail);
    for (const line of [fix].flat()) if (line) say(`${"".padEnd(22)}${line}`);
    if (state === "missing") exitCode = 1;
  }
  const { loaded, leftOut } = await describeProject({
    ...subject,
    paths: pathRules(subject.policy),
  });
  for (const line of loaded) row("ok", "project", line);
  for (const line of leftOut) row("note", "project", line);
  return exitCode;
}

async function sandbox(runner: Runner): Promise<Verdict> {
  const { workspace, policy, findProgram } = runner;
  const found = await probe(findProgram);
  if (!("bwrap" in found)) {
    // Where a run would be refused, this throws its message.
    const { kind, close } = await open(runner);
    await close();
    const { problem, fix } = found;
    if (kind !== "landlock" || policy.files.length === 0) {
      return { state: "missing", detail: problem, fix };
    }
    return { state: "note", detail: `Landlock, which confines less, because ${problem}`, fix };
  }
  const version = await versionOf(found.bwrap);
  const ownership = ownershipProblem(workspace);
  if (!ownership) return { state: "ok", detail: version };
  return { state: "note", detail: `${version}, but ${ownership.problem}`, fix: ownership.fix };
}

function open({ workspace, repository, policy }: Runner) {
  return openShell({
    workspace,
    repository,
    ...sandboxNeeds(policy),
    paths: pathRules(policy),
    planMode: () => true,
    env: process.env,
    mask: (text) => text,
    warn() {},
  });
}

/** Runs one command the way that a run would, with all of its mounts. */
async function shell(runner: Runner): Promise<Verdict> {
  const opened = await open(runner);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const [result, overlays] = await Promise.all([
    opened.run('echo "bash $BASH_VERSION"', { signal }),
    opened.overlays(),
  ]).finally(opened.close);
  const detail = oneLine(result.sandboxFault ?? result.output, 500) || "bash did not answer";
  if (result.exitCode !== 0) return { state: "missing", detail };
  if (overlays || opened.kind !== "bubblewrap") return { state: "ok", detail };
  return {
    state: "ok",
    detail: `${detail}, with no overlays: caches and proofs are copied, which is slower`,
    fix: "Overlays need bubblewrap 0.11, and a TMPDIR that is no overlay itself.",
  };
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

/** One for each hook and server. None is started, since that could change or send something. */
function policyChecks({ policy, workspace }: Subject): NamedCheck[] {
  const env = { ...process.env, CLAUDE_PROJECT_DIR: workspace };
  const check =
    (label: string, texts: string[], optional: boolean) => async (): Promise<Verdict> => {
      const unset = unsetIn(texts, env).join(", ");
      if (!unset) return { state: "ok", detail: `${label}; not started` };
      const detail = `${label} needs ${unset}, which this environment lacks`;
      if (optional) return { state: "note", detail: `${detail}, so a run goes on without it` };
      return {
        state: "missing",
        detail,
        fix: "Set that in the job, or give a default in the policy.",
      };
    };
  const { hooks, mcp } = policy.settings;
  return [
    ...hooks.map(
      (hook): NamedCheck => [
        "hook",
        check(`${hook.event} at ${where(hook.at)}`, Object.values(hook.env), false),
      ],
    ),
    ...mcp.map(
      (server): NamedCheck => [
        "mcp",
        check(`${server.name} at ${where(server.at)}`, textsToFill(server), server.optional),
      ],
    ),
  ];
}

async function versionOf(program: string): Promise<string> {
  const { stdout } = await runProgram(program, ["--version"]);
  return firstLine(String(stdout));
}
