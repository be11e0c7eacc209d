/** Sorts the steps of one job into set-up, builds and checks. */
import { basename, join, relative } from "node:path";
import { messageOf } from "../../protocol/ending.js";
import { textOrEmpty } from "../../util/disk.js";
import { firstLine, shellWord } from "../../util/text.js";
import { asSteps, EMULATES, IGNORED, SETS_UP } from "./actions.js";
import { pythonOf, toxSettings, withEnvironments } from "./environments.js";
import { isFixedExport, withoutFixedExports } from "./exported.js";
import { isUnknown, needsSecret } from "./expressions.js";
import { forProof, originalOf, quoted } from "./rewrite.js";
import { REASONS, roleByWords } from "./shell/roles.js";
import { installsItself, textOf } from "./shell/scripts.js";
import { asOneIfShared, inSequence, repeatable, staysInShell } from "./shell/shared.js";
import { onlyCompares, type Script, type Statement, statementsOf } from "./shell/statements.js";
import type { CiJob, CiStep } from "./workflows.js";

type Action = { role: "action"; uses: string; with: Record<string, unknown>; env: Script["env"] };
export type Item = Script | Action;

export interface SortedJob extends CiJob {
  checkout: Record<string, unknown>;
  items: Item[];
  /** Each step that is not taken, with the reason. */
  left: string[];
  publishes: boolean;
  /** Whether it is there for something else, so that only what is surely a check is taken. */
  isAside: boolean;
  /** Set-up that it cannot have. Only the job that tests is taken all the same. */
  lacks?: string;
  /** Each step that is not taken though it seems to prepare a later check. */
  gaps: string[];
  /** Whether a build is not taken, so that the tests after it would have nothing to run. */
  lostBuild?: boolean;
  /** Whether a step has logged in, so that the later ones may use its credentials. */
  hasLogin?: boolean;
  /** The version that the project's file gives to a job that chooses none. */
  pinnedRust: string | undefined;
}

const ASIDE =
  /release|deploy|publish|pages|secur|semgrep|snyk|audit|bench|size|fuzz|docker|label|changelog|\bdocs?\b|document|site|update/i;

/** These mend what they find, or their failure is thrown away. */
const NEVER_FAILS =
  /\|\| *(true|:|exit 0|echo [^;&]*)$|^(?!.*(check|diff|dry-run|verify|exit|\|))(go ?fmt|cargo (\+\S+ )?fmt|(black|isort|ruff format|dotnet format)\b|.*(--write|format.sarif|clang-format.* -i|[: ]fix$))/s;

/** A check works without these secrets, which only lift a rate limit or send a report. */
const OPTIONAL =
  /^(GH|GITHUB)_|DEVELOCITY|GRADLE_|TURBO_|NX_|CRATES_IO|CODECOV|COVERA(LLS|GE)|CODACY|CODE_?CLIMATE|CC_TEST_REPORTER|DEEPSOURCE|QLTY|SONAR/;
const JOB_TOKEN = /secrets\.GITHUB_TOKEN|github\.token/;

const LOST_SET_UP =
  /(set ?up|start|build).*: it needs Docker|^[^"`]*(setup|build).*: (it needs|init)|second checkout/i;
const PREPARING_STEP = /\b(set[ -]?up|start|launch|install|prepare|build|download|npm ci)\b/i;
const UNNEEDED = /^it (seems only to report|runs only)/;
const INSTALLING_STEP = /^(set ?up|install) /i;
const REACHES_OUT = /docker|aws|azure|google|pages|login|ssh/i;
const STARTING_STEP = /^(start|launch)\b/i;
const GENERATES = /generate|codegen|tidy|\bgen\b|^(p?npm|yarn) (run )?build/;
const OF_THE_DOCS = /\b(docs?|html)$|sphinx|mkdocs/;
const EMULATED = "it emulates another platform";
/** A job with such a script cannot be taken at all. */
const BARS_JOB: [RegExp, string][] = [
  [/qemu-user/, EMULATED],
  [/cargo ndk|cargo (run|test) .*--target[= ]\w+-apple/, "it builds for another platform"],
  [/sudo mount /, "it mounts a file system"],
];
const ADDS_PACKED = /\b(p?npm|yarn|bun) (add|i|install) .*\.tgz/;
/** The checkout can do that, and `--unshallow` fails once it has. */
const FETCHES_HISTORY = /^git fetch .*--(unshallow|tags)\b[^|;&]*$/;
const SERVES_NONE = "no check that is taken follows it";
const FOR_ANOTHER_END = "its job seems to have another purpose than checking";
const NO_CHECKOUT = "it needs a second checkout";
const FROM_ANOTHER_JOB = "its files come from another job";
const ONLY_A_RUN = "it has an expression whose value only a run knows";
const BUILDS_ITSELF = /^(\w+=\S+ )*(cargo|go|\S*mvnw?|\S*gradlew?) /;
const OF_A_RUN =
  /\$UNKNOWN|GITHUB_(BASE_|HEAD_)?REF|GITHUB_EVENT|git diff[^|\n]*(origin|\w\.\.|[\^~])/;
const ORDINARY_WORKFLOW = /^.*\b(build|ci|tests?)\b.*, /;
const TESTING_JOB = /job (unit.?)?tests?$/i;
const OPAQUE = /^(\w+=\S+ )*((ba)?sh |pwsh )?[\w.]*\/\S+|\b(poe|just|task|invoke|xtask) /;
const PROVIDING_JOB = /job (install|deps|prepare)/;
const PUBLISHING_ACTION = /publish|deploy|release|changesets|github-pages|gh-pages/i;
const OPTIONAL_INPUT = /token$|develocity|encryption|build-scan|dependency-graph/i;
const SENDS_IN_TOX =
  /^(commands *= *(codacy|codecov|coveralls)|\s*(codecov(cli)?|coveralls) [a-z-]|.*twine upload)/;
const PUBLISHING_STEP = /^(deploy|publish|release|upload)/i;
const FUZZING_STEP = /^(run )?fuzz(?!.*test)/i;
const PRINTING_STEP = /^(show|print|display|debug|dump|list)/i;
/** Unless its program is a toolchain's, such a command may test that the project starts. */
const SMOKE_TEST =
  /^(?!(\S+ -m )?(node|p?npm|yarn|bun|deno|python|pip|uv|poetry|tox|go|cargo|rust(c|up)|java|mvn|ruby|bundle|gem|php|dotnet|c?make|gcc|g\+\+|clang|git|docker)[\d.+-]* --).* --(help|version)$/;
/** Without these inputs an action fails, or leaves the runner's old version. */
const NEEDED_VERSIONS = { toolchain: "stable", "go-version": "stable", "java-version": "21" };
const LOGS_IN = /configure-aws-credentials|google-github-actions\/auth|azure\/login|vault-action/i;
const UNPACKS = /^(tar -?x|unzip )/;
const NAMES_COMMAND = /^(args|arguments|command|script)$/;
const VAGUE_VERB = /^(configure|build|ensure|update(?! (dep|pack|sub)))/i;

export function isCheck({ role }: Pick<Item, "role">): boolean {
  return role === "test" || role === "lint";
}

export function isAction(item: Item): item is Action {
  return item.role === "action";
}

export function isWork(item: Item): item is Script {
  return item.role !== "action" && item.role !== "install";
}

export function sortJob(job: CiJob, root: string): SortedJob {
  const isAside = ASIDE.test(job.where.replace(ORDINARY_WORKFLOW, ""));
  const empty = { checkout: {}, items: [], left: [], gaps: [], publishes: false };
  const pin = ["", ".toml"].map((end) => textOrEmpty(join(root, `rust-toolchain${end}`))).join("");
  const pinnedRust = /^(?:channel *= *["'])?(1\.[\d.]+|nightly[\d-]*)/m.exec(pin)?.[1];
  const sorted: SortedJob = { ...job, ...empty, isAside, pinnedRust };
  const gaps: { name: string; at: number }[] = [];
  for (const step of withBrowsers(job).flatMap((it) => asSteps(it, root))) {
    const reason =
      step.obstacle ??
      (step.uses ? addAction(sorted, step, step.uses) : addScript(sorted, step, root));
    const label = step.uses?.split("@")[0] ?? quoted(firstLine(step.run?.trim() ?? ""));
    if (!reason || IGNORED.test(`${step.uses}`)) continue;
    const name = step.name && step.run ? `"${step.name}"` : label;
    const told = `${name}: ${reason}`;
    sorted.left.push(told);
    const startsService = step.uses && !step.obstacle && STARTING_STEP.test(`${step.name}`);
    const isLost = startsService || LOST_SET_UP.test(told);
    if (isLost && !sorted.items.some(isCheck)) sorted.lacks ??= told;
    const prepares = !UNNEEDED.test(reason) && PREPARING_STEP.test(`${step.name} ${label}`);
    if (isLost || prepares) gaps.push({ name, at: sorted.items.length });
  }
  const beforeChecks = gaps.filter(({ at }) => sorted.items.slice(at).some(isCheck));
  sorted.gaps = beforeChecks.map(({ name }) => name);
  settleRoles(sorted);
  return sorted;
}

/** Playwright's image has the browsers, which the runner must install before the last script. */
function withBrowsers({ steps, container }: CiJob): CiStep[] {
  const at = steps.findLastIndex(({ run }) => run);
  if (!container.includes("playwright") || at < 0) return steps;
  const run = "npx playwright install --with-deps";
  return steps.toSpliced(at, 0, { run, env: {}, with: {}, action: "the container" });
}

/** A program that init does not know prepares the install that follows it, or else can fail the job. */
function settleRoles(job: SortedJob): void {
  const { items } = job;
  const isPlain = !job.isAside && !job.publishes;
  const neverFails = ({ text, isTied }: Script) => !isTied && NEVER_FAILS.test(text);
  const mayJudge = (it: Script) =>
    !neverFails(it) && !installsItself(it.text) && /test|lint|build|other/.test(it.role);
  const isSure = (it: Script) =>
    isCheck(it) || /^cargo/.test(it.text) || (it.role === "build" && job.onPullRequest);
  const judges = (item: Item) => isWork(item) && mayJudge(item) && (isPlain || isSure(item));
  // A job that only installs fills a cache for the others.
  const provides = PROVIDING_JOB.test(job.where) && !items.some(judges);
  const last = provides ? items.length : items.findLastIndex(judges);
  const early = items.findIndex(({ role }, at) => role === "build" || at === last);
  const installed = items.slice(0, early).findLastIndex(({ role }) => /install|action/.test(role));
  const firstCheck = items.findIndex(isCheck);
  job.items = items.filter((item, at) => {
    if (item.role === "action") {
      const input = Object.keys(item.with).find((name) => NAMES_COMMAND.test(name));
      if (input && at > last)
        job.left.push(`${item.uses.split("@")[0]}: init does not read its \`${input}\``);
      return at < last;
    }
    const isIdle = item.role === "lint" && neverFails(item);
    if (at > last || isIdle) {
      const reason = mayJudge(item) ? FOR_ANOTHER_END : SERVES_NONE;
      job.left.push(`${quoted(item.text)}: ${neverFails(item) ? "it cannot fail" : reason}`);
    } else if (item.role === "other" && firstCheck >= 0 && at > firstCheck) item.role = "lint";
    else if (item.role === "build" && OF_THE_DOCS.test(item.text)) item.role = "lint";
    else if (item.role === "other") item.role = at < installed ? "install" : "build";
    return at <= last && !isIdle;
  });
  // A task runner or a script may hide the tests, but the job's name tells.
  const final = job.items.at(-1);
  const hidesTests = TESTING_JOB.test(job.where) && !items.some(({ role }) => role === "test");
  if (hidesTests && final && isWork(final) && OPAQUE.test(final.text)) final.role = "test";
}

/** Gives the reason if the step is not taken, as does `addScript`. */
function addAction(job: SortedJob, step: CiStep, uses: string): string | undefined {
  // An action's token defaults to the job's own, and a shared cache is not needed.
  const inputs = Object.entries(step.with).filter(
    ([name, value]) => !OPTIONAL_INPUT.test(name) && !JOB_TOKEN.test(`${value}`),
  );
  job.publishes ||= PUBLISHING_ACTION.test(uses);
  job.hasLogin ||= LOGS_IN.test(uses);
  if (uses.includes("download-artifact")) {
    const isReport = /cov/i.test(JSON.stringify([job.where, step.with]));
    if (isReport) job.obstacle ??= "it joins the reports of other jobs";
    return FROM_ANOTHER_JOB;
  }
  if (EMULATES.test(uses)) job.obstacle ??= EMULATED;
  if (/^actions\/checkout@/.test(uses)) {
    const isSecond = step.with.repository || job.checkout.path || job.checkout.ref;
    if (isSecond) return NO_CHECKOUT;
    job.checkout = step.with;
  } else if (!IGNORED.test(uses)) {
    if (needsSecret(inputs)) return "it needs a secret";
    const installs = ({ run }: CiStep) => uses.includes(`-${run?.match(/^[\w-]{4,}/)?.[0]}@`);
    const isNamed = INSTALLING_STEP.test(`${step.name}`) && !REACHES_OUT.test(uses);
    const setsUp = SETS_UP.test(uses) || isNamed || job.steps.some(installs);
    if (!setsUp || isUnknown(uses)) return "init knows no command for it";
    const known = inputs.filter(([, value]) => value !== undefined && !isUnknown(value));
    const given = Object.fromEntries(known);
    const readsGoMod = job.steps.some(({ run }) => run?.includes("go.mod"));
    if (readsGoMod && isUnknown(step.with["go-version"])) given["go-version-file"] = "go.mod";
    for (const [name, usual] of Object.entries(NEEDED_VERSIONS)) {
      if (!isUnknown(step.with[name]) || given[`${name}-file`]) continue;
      given[name] = /nightly|miri/i.test(JSON.stringify(step.with)) ? "nightly" : usual;
      job.left.push(`its \`${name}\`: only a run knows it, so it is ${given[name]}`);
    }
    job.items.push({ role: "action", uses, with: given, env: step.env });
  }
  return undefined;
}

/** Why a statement of this step cannot be taken. */
function obstacleOf(statement: Statement, step: CiStep, job: SortedJob): string | undefined {
  const { text, role } = statement;
  const values = Object.entries(step.env).filter(([key]) => text.split(/\W/).includes(key));
  // A variable of the whole job counts only if the statement names it.
  const own = Object.entries(step.env).filter(([key, value]) => value !== job.env[key]);
  const needed = own.filter(([key, value]) => !OPTIONAL.test(key) && !JOB_TOKEN.test(value));
  const toxSends = toxSettings(statement).some((line) => SENDS_IN_TOX.test(line));
  if (role === "publish" || toxSends) return REASONS.publish + hiddenCause(statement);
  const hasSecret = needsSecret([values, role === "other" ? own : needed]);
  if (hasSecret || job.hasLogin || text.includes("$A_SECRET")) return "it needs a secret";
  const before = job.steps.slice(0, job.steps.indexOf(step)).at(-1);
  if (UNPACKS.test(text) && before?.uses?.includes("download-artifact")) return FROM_ANOTHER_JOB;
  if (OF_A_RUN.test(text) || isUnknown(values)) return ONLY_A_RUN;
  if (role === "test" && job.lostBuild && !BUILDS_ITSELF.test(text))
    return "its build is not taken";
  return REASONS[role]?.concat(hiddenCause(statement));
}

/** Names the command that bars a statement, if only one of its scripts shows it. */
function hiddenCause({ role, text, commands }: Statement): string {
  const words = commands.findLast((it) => it.role === role)?.words ?? [];
  const isShown = words.every((word) => text.includes(word.text));
  return isShown ? "" : `, by way of ${quoted(textOf(words))}`;
}

function addScript(job: SortedJob, step: CiStep, root: string): string | undefined {
  const { shell, env, name = "" } = step;
  const inWorkspace = (at: unknown) => join("/", `${at ?? ""}`.replace("$GITHUB_WORKSPACE", ""));
  const folder = relative(inWorkspace(job.checkout.path), inWorkspace(step["working-directory"]));
  const cwd = join(root, folder);
  const rewritten = (script: string) =>
    withEnvironments(forProof(script, env, job.container !== "", cwd), env, pythonOf(job), cwd);
  const run = rewritten(step.run ?? "");
  if (shell && !/^(ba)?sh\b/.test(basename(shell))) return `it is written for ${shell}`;
  if (isUnknown(folder)) return ONLY_A_RUN;
  if (job.steps.some((it) => it.with.repository && it.with.path === folder)) return NO_CHECKOUT;
  job.obstacle ??= BARS_JOB.find(([pattern]) => pattern.test(run))?.[1];
  if (ADDS_PACKED.test(run) && job.steps.some((it) => it.uses?.includes("download-artifact")))
    job.obstacle ??= "it installs a package that another job packs";
  let statements: Statement[];
  try {
    const acts = ({ role, text, isTied }: Statement) =>
      (role !== "print" || isTied) && !isFixedExport(text);
    const all = statementsOf(run, cwd);
    statements = all.filter(acts);
    for (const { text } of all.filter((it) => !acts(it) && SMOKE_TEST.test(it.text)))
      job.left.push(`${quoted(text)}: it seems only to print`);
  } catch (error) {
    return messageOf(error);
  }

  // Our checkout keeps no credentials for such a step to use.
  const onlyGit = statements.every(({ role, text }) => role === "state" || /^git /.test(text));
  if (onlyGit && run.includes("submodule update")) {
    job.checkout = { ...job.checkout, submodules: "recursive" };
    return undefined;
  }

  if (statements.some(({ text }) => FETCHES_HISTORY.test(text)))
    job.checkout = { ...job.checkout, "fetch-depth": 0 };
  statements = statements.filter(({ text }) => !FETCHES_HISTORY.test(text));

  const saysPublish = PUBLISHING_STEP.test(name) ? REASONS.publish : undefined;
  const obstacles = statements.map((it) => {
    const reason = obstacleOf(it, step, job);
    job.lostBuild ||= it.role === "build" && Boolean(reason);
    return reason;
  });
  const obstacle = saysPublish ?? obstacles.find(Boolean);
  const sending = [obstacle, ...obstacles].filter((it) => it?.startsWith(REASONS.publish));
  job.publishes ||= sending.length > 0 && !/cov/i.test(run + sending);
  if (obstacle) {
    const end = lastThatHolds(statements, obstacles);
    if (end < 0) return obstacle;
    statements = statements.filter(({ text }, at) => {
      const reason = obstacles[at] ?? (at > end ? SERVES_NONE : undefined);
      if (reason) job.left.push(`${quoted(text)}: ${reason}`);
      return !reason;
    });
  }

  const mayPrint = PRINTING_STEP.test(name) || /always\(\)/.test(`${step.if}`);
  const onlyPrints = mayPrint && statements.length > 0 && !statements.some(tells);
  if (FUZZING_STEP.test(name) || onlyPrints) return REASONS.aside;
  statements = withServedRoles(statements, name, job.items);
  const acting = statements.filter(({ role }) => role !== "state");
  const commands = acting.flatMap((it) => it.commands);
  if (acting[0] && !obstacle && acting.every(({ role }) => role === "install"))
    statements = [{ role: "install", text: withoutFixedExports(run).trim(), commands }];
  const state: string[] = [];
  for (const statement of asOneIfShared(statements.map(repeatable))) {
    const original = step.action ?? originalOf(statement.text, step.run ?? "", rewritten);
    const item = { ...statement, folder, shell, env, state: [...state], original };
    if (item.role === "state") state.push(item.text);
    else if (onlyCompares(item)) addVerdict(job, item);
    else if (item.role === "diff") job.items.push({ ...item, role: "lint" });
    else if (item.role !== "print") job.items.push(item);
  }
  return undefined;
}

/** The checks before an obstacle, and after one that they do not depend on, still hold. Else -1. */
function lastThatHolds(statements: Statement[], obstacles: (string | undefined)[]): number {
  const breaks = statements.findIndex((it, at) => obstacles[at] && staysInShell(it));
  const kept = statements.filter((_, at) => !obstacles[at] && (breaks < 0 || at < breaks));
  const last = kept.findLast((it) => isCheck(it) || it.isTied);
  return last && kept.some(isCheck) ? statements.indexOf(last) : -1;
}

function tells({ role }: Statement): boolean {
  return !/other|chore|state|print/.test(role);
}

/** A statement that tells nothing serves the next that does. Failing that, the step's name tells. */
function withServedRoles(statements: Statement[], name: string, earlier: Item[]): Statement[] {
  return statements.map((it, at) => {
    const before = statements.slice(0, at);
    const served = statements.slice(at).find(tells)?.role;
    // A chore after an install in its step, such as unpacking a download, is part of that.
    const isOwn = it.role === "chore" && !it.text.startsWith("cargo ");
    if (isOwn && (served ?? before.findLast(tells)?.role) === "install")
      return { ...it, role: "install" };
    const isBuilt = [...earlier, ...before].some((each) => each.role === "build");
    if (isBuilt && /^(make|ninja|meson) (.* )?install$/.test(it.text) && !it.commands[1])
      return { ...it, role: "build" };
    if (it.role !== "other") return it;
    const runsItself = name.toLowerCase() === `run ${it.text.split(" ")[0]}` ? "lint" : it.role;
    const role = served ?? roleByWords(name.replace(VAGUE_VERB, "")) ?? runsItself;
    // What follows a build may need it, so it moves to the installs only if it surely is one.
    return role === "install" && isBuilt ? it : { ...it, role };
  });
}

/** Each command starts from a commit of its own, so each that may write gets the comparison. */
function addVerdict(job: SortedJob, verdict: Script): void {
  const mayWrite = (it: Script) =>
    isCheck(it) || GENERATES.test(it.text) || it === job.items.at(-1);
  const judged = job.items.filter(isWork).filter(mayWrite);
  if (judged.length === 0) job.left.push(`${quoted(verdict.text)}: it judges only the set-up`);
  for (const item of judged) {
    const hasMoved = item.folder !== verdict.folder || /\bcd /.test(`${item.state} ${item.text}`);
    const back = hasMoved ? [`cd "$GITHUB_WORKSPACE"/${shellWord(verdict.folder || ".")}`] : [];
    item.text = inSequence([item.text, ...back, ...verdict.state, verdict.text]);
    item.commands = [...item.commands, ...verdict.commands];
    item.role = item.role === "test" ? "test" : "lint";
    item.isTied = true;
  }
}
