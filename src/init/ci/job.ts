/** Sorts the steps of one job into set-up, builds and checks. */
import { basename, join, relative } from "node:path";
import { messageOf } from "../../protocol/ending.js";
import { firstLine, oneLine, shellWord } from "../../util/text.js";
import { asSteps, IGNORED, SETS_UP } from "./actions.js";
import { isUnknown, needsSecret } from "./expressions.js";
import { type Role, roleByWords, type Statement, statementsOf } from "./statements.js";
import type { CiJob, CiStep } from "./workflows.js";

/** A step that installs, or a statement that builds or checks, with the state that it runs in. */
export type Item = { env: Record<string, string> } & (
  | { role: "action"; uses: string; with: Record<string, unknown> }
  | (Statement & { folder: string; shell: string | undefined; state: string[] })
);

export interface SortedJob extends CiJob {
  checkout: Record<string, unknown>;
  items: Item[];
  /** Each step that is not taken, with the reason. */
  left: string[];
  publishes: boolean;
}

const REASONS: Partial<Record<Role, string>> = {
  publish: "it deploys or publishes",
  outside: "it needs Docker or the network",
  diff: "as written, it fails on any patch",
};

const SPECIAL_STEP = /^(run )?(fuzz|miri)|cargo (\+\S+ )?(h?fuzz|miri)|[tn]ox .*-[es] docs?$/i;

export function isCheck({ role }: Pick<Item, "role">): boolean {
  return role === "test" || role === "lint";
}

export function sortJob(job: CiJob, root: string): SortedJob {
  const sorted: SortedJob = { ...job, checkout: {}, items: [], left: [], publishes: false };
  for (const step of job.steps.flatMap(asSteps)) {
    const label = step.uses?.split("@")[0] ?? quoted(firstLine(step.run?.trim() ?? ""));
    const reason = step.uses ? addAction(sorted, step, step.uses) : addScript(sorted, step, root);
    if (reason) sorted.left.push(`${step.name && step.run ? `"${step.name}"` : label}: ${reason}`);
  }
  const last = sorted.items.findLastIndex((item) => isCheck(item) || item.role === "build");
  for (const item of sorted.items.splice(last + 1).reverse()) {
    if (item.role !== "action")
      sorted.left.push(`${quoted(item.text)}: it is no check that init knows`);
  }
  // All of `setup` runs first, so a build that follows a test or the last check becomes a check.
  const firstTest = sorted.items.findIndex(({ role }) => role === "test");
  const from = firstTest < 0 ? sorted.items.findLastIndex(isCheck) : firstTest;
  for (const item of from < 0 ? [] : sorted.items.slice(from)) {
    if (item.role === "build") item.role = "lint";
  }
  return sorted;
}

export function quoted(command: string): string {
  return `\`${oneLine(command.replaceAll("\\\n", "").replaceAll("\n", "; "), 70)}\``;
}

/** Gives the reason if the step is not taken, as does `addScript`. */
function addAction(job: SortedJob, step: CiStep, uses: string): string | undefined {
  // An action's token defaults to the job's own.
  const inputs = Object.entries(step.with).filter(([name]) => !/token$/i.test(name));
  job.publishes ||= /publish|deploy|release|pages/i.test(uses);
  if (/^actions\/checkout@/.test(uses)) {
    if (step.with.repository) return "it checks out another repository";
    job.checkout = step.with;
  } else if (!IGNORED.test(uses)) {
    if (needsSecret(inputs)) return "it needs a secret";
    if (!SETS_UP.test(uses) || isUnknown(uses)) return "it is no set-up action that init knows";
    const known = inputs.filter(([, value]) => value !== undefined && !isUnknown(value));
    job.items.push({ role: "action", uses, with: Object.fromEntries(known), env: step.env });
  }
  return undefined;
}

/** The tests must import the patch and no installed copy, and each make target has its own role. */
function forProof({ run = "", env: { TOXENV } }: CiStep): string {
  return run
    .replace(/(?<=^|-m |run )tox( run)?(?= -|$)(?!.* -e)/gm, (it) =>
      TOXENV ? `${it} -e ${TOXENV}` : it,
    )
    .replace(
      /(?<=\bpip3? install (?:[^\s&;|]+ )*)(?<!(?:-e|--editable) )(?=["']?\.(?:[[\s"']|$))/g,
      "-e ",
    )
    .replace(/^make(?: \w[\w-]*){2,}$/gm, (line) => line.replace(/(?<!^make) /g, "\nmake "));
}

function addScript(job: SortedJob, step: CiStep, root: string): string | undefined {
  const { shell, env, name = "" } = step;
  const run = forProof(step);
  const inWorkspace = (path: unknown) =>
    join("/", `${path ?? ""}`.replace("$GITHUB_WORKSPACE", ""));
  const folder = relative(inWorkspace(job.checkout.path), inWorkspace(step["working-directory"]));
  if (shell && !/^(ba)?sh\b/.test(basename(shell))) return `it is written for ${shell}`;
  // A variable of the whole job counts only if the script names it.
  const used = Object.entries(env).filter(
    ([key, value]) => value !== job.env[key] || run.includes(key),
  );
  if (needsSecret([run, used])) return "it needs a secret";
  if (isUnknown([run, folder]) || /GITHUB_(BASE|HEAD)_REF/.test(run))
    return "it has an expression whose value only a run knows";
  if (SPECIAL_STEP.test(name) || SPECIAL_STEP.test(run.trim().replace(/.*\n.*/s, "")))
    return "it seems to have a special purpose";
  let statements: Statement[];
  try {
    statements = statementsOf(run, join(root, folder)).filter(({ role }) => role !== "print");
  } catch (error) {
    return messageOf(error);
  }

  // Our checkout keeps no credentials for such a step to use.
  const onlyGit = statements.every(({ role, text }) => role === "state" || /^git /.test(text));
  if (onlyGit && run.includes("submodule update")) {
    job.checkout = { ...job.checkout, submodules: "recursive" };
    return undefined;
  }

  // A step that only compares is the verdict of the checks before it, and of the last command.
  let isUsed = false;
  for (const item of statements.length === 1 ? job.items : []) {
    if (item.role === "action" || !(isCheck(item) || item === job.items.at(-1))) continue;
    const [joined, apart] = asOneIfCompared([item, ...statements]);
    if (!apart) Object.assign(item, joined);
    isUsed ||= !apart;
  }
  if (isUsed) return undefined;
  statements = asOneIfCompared(statements);

  const saysPublish = /^(deploy|publish|release|upload)/i.test(name) ? "publish" : undefined;
  const obstacle = statements.find(({ role }) => REASONS[role])?.role ?? saysPublish;
  job.publishes ||= obstacle === "publish";
  if (obstacle)
    statements = statements.filter(
      ({ role }) => role === "test" || role === "state" || (role === "lint" && obstacle !== "diff"),
    );

  // A statement that tells nothing serves the next that does. Failing that, the step's name tells.
  const telling = statements.filter(({ role }) => role !== "other" && role !== "state");
  if (telling.length === 0 && /^(show|print|display|debug|dump|list)/i.test(name)) statements = [];
  if (telling[0] && telling.every(({ role }) => role === "install")) {
    statements = [
      { ...telling[0], text: run.trim(), commands: statements.flatMap((it) => it.commands) },
    ];
  }
  const state: string[] = [];
  for (const [at, statement] of statements.entries()) {
    const served = statements.slice(at).find((it) => telling.includes(it)) ?? telling.at(-1);
    const role =
      statement.role === "other"
        ? (served?.role ??
          roleByWords(name) ??
          (statement.text.startsWith("mkdir") ? "build" : "other"))
        : statement.role;
    // The folder may be there from the build that filled the caches.
    const text = statement.text.replace(/^mkdir (?!-)/, "mkdir -p ");
    if (role === "state") state.push(text);
    else job.items.push({ ...statement, text, role, folder, shell, env, state: [...state] });
  }
  return obstacle && REASONS[obstacle];
}

/** `git diff --exit-code` fails on any patch, so it becomes a comparison of before and after. */
function asOneIfCompared(statements: Statement[]): Statement[] {
  const start = statements.findLastIndex(({ role }) => role === "install") + 1;
  const [work, last] = [statements.slice(start, -1), statements.at(-1)];
  const isPlain = work.every(({ role, text }) => !REASONS[role] && !/(?<!\\)\n|\|\|/.test(text));
  const look = /^[^\n]*\bgit (diff|status)(?![^\n]*(origin|\.\.|\^|~))/;
  if (last?.role !== "diff" || !look.test(last.text)) return statements;
  const diff = `git diff${/ -- [\w./ -]*\w/.exec(last.text)?.[0] ?? ""}`;
  if (!isPlain || work.every(({ role }) => role === "state")) return statements;
  const steps = work.map(({ text }) => text).join(" && ");
  const text = `before=$(${diff}) && ${steps} && diff <(echo "$before") <(echo "$(${diff})")`;
  const role = work.some((it) => it.role === "test") ? "test" : "lint";
  const commands = work.flatMap((it) => (it.role === "state" ? [] : it.commands));
  return [...statements.slice(0, start), { text, role, commands }];
}

/** The variables that only a runner sets, with what stands for each in the proof. */
const STAND_INS = {
  GITHUB_WORKSPACE: "$(git rev-parse --show-toplevel)",
  RUNNER_TEMP: "$(mktemp -d)",
  GITHUB_STEP_SUMMARY: "/dev/null",
  GITHUB_OUTPUT: "/dev/null",
};

/** One line for the action's `prove` or `setup`, which starts in the folder `prefix`. */
export function asLine(
  item: Exclude<Item, { role: "action" }>,
  env: [string, string][],
  prefix: string,
): string {
  const value = (text: string) =>
    text
      .split("$GITHUB_WORKSPACE")
      .map((it) => it && shellWord(it))
      .join('"$GITHUB_WORKSPACE"');
  const folder = relative(join("/", prefix), join("/", item.folder));
  const parts = [
    ...(env.length > 0
      ? [`export ${env.map(([name, text]) => `${name}=${value(text)}`).join(" ")}`]
      : []),
    ...(folder ? [`cd ${shellWord(folder)}`] : []),
    ...item.state,
    item.text,
  ].map((part) => part.replace(/\s*\\\n\s*/g, " ").replace(/(?<=\||&&)\s*\n\s*/g, " "));
  const standIns = Object.entries(STAND_INS).filter(([name]) => parts.join().includes(name));
  const all = [...standIns.map(([name, text]) => `${name}=${text}`), ...parts];
  // After `&&`, an `||` would also hide a failure of what came before it.
  const line = all.join(/\|\||\n/.test(all.join()) ? "; " : " && ");
  return line.includes("\n")
    ? `eval $'${line.replace(/[\\']/g, "\\$&").replaceAll("\n", "\\n")}'`
    : line;
}
