import { resolve } from "node:path";
import { createModel } from "../model/anthropic.js";
import type { Provider } from "../model/options.js";
import type { Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import { ripgrepPath } from "../process/install.js";
import { type FindProgram, programFinder, runProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import { where } from "../protocol/permission.js";
import { textsToFill } from "../protocol/settings.js";
import type { Repository } from "../protocol/workspace.js";
import { ownershipProblem } from "../sandbox/bubblewrap/ownership.js";
import { probe } from "../sandbox/bubblewrap/probe.js";
import { installCommand } from "../sandbox/bubblewrap/remedy.js";
import { openShell } from "../sandbox/shell.js";
import { isFile } from "../util/disk.js";
import { firstLine, oneLine } from "../util/text.js";
import { fillFromEnvironment, unsetIn } from "../util/variables.js";
import { describeProject } from "../wiring/input/project.js";
import { sandboxNeeds } from "../wiring/shell.js";

const TIMEOUT_MS = 60_000;

interface Verdict {
  state: "ok" | "note" | "missing";
  detail: string;
  fix?: string | string[];
}

type Fix = Verdict["fix"];
const ok = (detail: string, fix?: Fix): Verdict => ({ state: "ok", detail, fix });
const note = (detail: string, fix?: Fix): Verdict => ({ state: "note", detail, fix });
const missing = (detail: string, fix?: Fix): Verdict => ({ state: "missing", detail, fix });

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
  const row = (name: string, { state, detail, fix }: Verdict): void => {
    say(`${state.padEnd(9)}${name.padEnd(13)}${detail}`);
    for (const line of [fix].flat()) if (line) say(`${"".padEnd(22)}${line}`);
    if (state === "missing") exitCode = 1;
  };
  for (const [name, check] of Object.entries(CHECKS)) {
    row(name, await check(runner).catch((error: unknown) => missing(messageOf(error))));
  }
  for (const [name, verdict] of policyChecks(subject)) row(name, verdict);
  const paths = pathRules(subject.policy);
  const { loaded, leftOut } = await describeProject({ ...subject, paths });
  for (const line of loaded) row("project", ok(line));
  for (const line of leftOut) row("project", note(line));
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
    if (kind !== "landlock" || !policy.sha256) return missing(problem, fix);
    return note(`Landlock, which confines less, because ${problem}`, fix);
  }
  const version = await versionOf(found.bwrap);
  const ownership = ownershipProblem(workspace);
  return ownership ? note(`${version}, but ${ownership.problem}`, ownership.fix) : ok(version);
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
  if (result.exitCode !== 0) return missing(detail);
  if (overlays || opened.kind !== "bubblewrap") return ok(detail);
  const fix = "Overlays need bubblewrap 0.11, and a TMPDIR that is no overlay itself.";
  return ok(`${detail}, with no overlays: caches and proofs are copied, which is slower`, fix);
}

async function git({ findProgram }: Runner): Promise<Verdict> {
  const program = findProgram("git");
  if (program) return ok(await versionOf(program));
  const fix = `Install it: ${installCommand("git")}`;
  return missing("git is not installed, so what commands change cannot be checked", fix);
}

async function repository({ workspace, repository }: Runner): Promise<Verdict> {
  if (repository) return ok(repository.root);
  const fix = "Run in a git checkout to use --patch, --require-changes and --trusted-ref.";
  return note(`none around ${workspace}: only the file tools' writes are known`, fix);
}

async function search(): Promise<Verdict> {
  try {
    return ok(await versionOf(await ripgrepPath()));
  } catch (error) {
    return missing(
      `ripgrep does not start (${oneLine(messageOf(error), 200)})`,
      "Install checkrein again, with its optional dependencies: npm install --include=optional",
    );
  }
}

async function credentials({ provider }: Runner): Promise<Verdict> {
  await createModel({ provider });
  return ok(`set up for ${provider}; not tried against the service`);
}

/** One for each hook and server. None is started, since that could change or send something. */
function* policyChecks({ policy, workspace }: Subject): Generator<[name: string, Verdict]> {
  const env = { ...process.env, CLAUDE_PROJECT_DIR: workspace };
  const check = (label: string, texts: string[], optional = false): Verdict => {
    const unset = unsetIn(texts, env).join(", ");
    if (!unset) return ok(`${label}; not started`);
    const detail = `${label} needs ${unset}, which this environment lacks`;
    if (optional) return note(`${detail}, so a run goes on without it`);
    return missing(detail, "Set that in the job, or give a default in the policy.");
  };
  for (const hook of policy.settings.hooks) {
    yield ["hook", check(`${hook.event} at ${where(hook.at)}`, Object.values(hook.env))];
  }
  for (const server of policy.settings.mcp) {
    const label = `${server.name} at ${where(server.at)}`;
    const verdict = check(label, textsToFill(server), server.optional);
    const program = verdict.state === "ok" && server.type === "stdio" && server.command;
    if (program && !isInstalled(fillFromEnvironment(program, env), workspace)) {
      const lacking = server.optional ? note : missing;
      yield ["mcp", lacking(`${label} needs ${program}, which is not installed`)];
    } else yield ["mcp", verdict];
  }
}

/** Unlike our own programs, a server's may lie in the checkout. */
function isInstalled(program: string, workspace: string): boolean {
  const folders = program.includes("/") ? ["."] : (process.env.PATH ?? "").split(":");
  return folders.some((folder) => isFile(resolve(workspace, folder, program)));
}

async function versionOf(program: string): Promise<string> {
  const { stdout } = await runProgram(program, ["--version"]);
  return firstLine(String(stdout));
}
