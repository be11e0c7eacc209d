/** Sorts the steps of one job into set-up, builds and checks. */
import { basename, join, relative } from "node:path";
import { messageOf } from "../../protocol/ending.js";
import { firstLine } from "../../util/text.js";
import { asSteps, EMULATES, IGNORED, SETS_UP } from "./actions.js";
import { pythonOf, withEnvironments } from "./environments.js";
import { isUnknown, needsSecret } from "./expressions.js";
import { runs } from "./offline.js";
import { asCommitted, asOneIfCompared, forProof, quoted } from "./rewrite.js";
import { asOneIfShared, makersFor, repeatable, staysInShell } from "./shared.js";
import { REASONS, roleByWords, type Script, type Statement, statementsOf } from "./statements.js";
import type { CiJob, CiStep } from "./workflows.js";

export type Item =
  Script | { role: "action"; uses: string; with: Record<string, unknown>; env: Script["env"] };

export interface SortedJob extends CiJob {
  checkout: Record<string, unknown>;
  /** The fixed values that its steps pass on, which must not reach other jobs. */
  exported: Script["env"];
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
}

const ASIDE =
  /release|deploy|publish|pages|secur|audit|bench|size|fuzz|docker|label|changelog|\bdocs?\b|document|site|update/i;

/** These mend what they find, or their failure is thrown away. */
const NEVER_FAILS =
  /\|\| *(true|:|exit 0|echo [^;&]*)$|^(?!.*(check|diff|dry-run|verify|exit|\|))(go(fmt| fmt| mod tidy$)|cargo (\+\S+ )?fmt|(black|isort|ruff format|dotnet format)\b|.*(--write|format.sarif|clang-format.* -i|[: ]fix$))/s;

/** A check works without these secrets, which only lift a rate limit or send a report. */
const OPTIONAL = /^(GH|GITHUB)_|DEVELOCITY|GRADLE_|TURBO_|NX_|CRATES_IO/;
const FOR_COVERAGE = /CODECOV|COVERA(LLS|GE)|CODACY|CODE_?CLIMATE|CC_TEST_REPORTER|DEEPSOURCE|QLTY/;

const LOST_SET_UP =
  /(set ?up|start|build).*: it needs Docker|^[^"`]*(setup|build).*: (it needs|init)|second checkout/i;
const PREPARING_STEP = /\b(set[ -]?up|start|launch|install|prepare|build|download)\b/i;
const STARTING_STEP = /^(start|launch)\b/i;
const DOWNLOAD = /^(curl|wget) /;
const UNPACKING = /^(tar|unzip|gunzip|xz|chmod|mv) /;
const ONLY_A_RUN = "it has an expression whose value only a run knows";
const BUILDS_ITSELF = /^(\w+=\S+ )*(cargo|go|\S*mvnw?|\S*gradlew?) /;
const OF_A_RUN = /\$UNKNOWN|GITHUB_(BASE_|HEAD_)?REF|GITHUB_EVENT/;
const EXPORT = /^echo (\w+)=([^$`\n]*?) *>> *\$\{?GITHUB_ENV\}?$/;
/** A step often adds to the compiler's flags, and that may turn on more tests. */
const FLAGS = /\$\{?(\w*FLAGS)\b\}?/g;
/** The folder of a program that is called by its path. */
const PROGRAM_FOLDER = /^(?:\.\/)?(\w[\w.-]*)\//;
const ORDINARY_WORKFLOW = /^.*\b(build|ci|tests?)\b.*, /;
const PROVIDING_JOB = /job (install|deps|prepare)/;
const PUBLISHING_ACTION = /publish|deploy|release|changesets|github-pages|gh-pages/i;
const OPTIONAL_INPUT = /token$|develocity|encryption/i;
const PUBLISHING_STEP = /^(deploy|publish|release|upload)/i;
const FUZZING_STEP = /^(run )?fuzz/i;
const PRINTING_STEP = /^(show|print|display|debug|dump|list)/i;
const VAGUE_VERB = /^(configure|build|ensure)/i;

export function isCheck({ role }: Pick<Item, "role">): boolean {
  return role === "test" || role === "lint";
}

export function isWork(item: Item): item is Script {
  return item.role !== "action" && item.role !== "install";
}

export function sortJob(job: CiJob, root: string): SortedJob {
  const isAside = ASIDE.test(job.where.replace(ORDINARY_WORKFLOW, ""));
  const empty = { checkout: {}, exported: {}, items: [], left: [], gaps: [], publishes: false };
  const sorted: SortedJob = { ...job, ...empty, isAside };
  const gaps: { name: string; at: number }[] = [];
  for (const written of job.steps.flatMap(asSteps)) {
    const step = { ...written, env: { ...written.env, ...sorted.exported } };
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
    const prepares = reason !== REASONS.aside && PREPARING_STEP.test(`${step.name} ${label}`);
    if (isLost || prepares) gaps.push({ name, at: sorted.items.length });
  }
  const beforeChecks = gaps.filter(({ at }) => sorted.items.slice(at).some(isCheck));
  sorted.gaps = beforeChecks.map(({ name }) => name);
  settleRoles(sorted);
  return sorted;
}

/** A program that init does not know prepares the install that follows it, or else can fail the job. */
function settleRoles(job: SortedJob): void {
  const { items } = job;
  const isPlain = !job.isAside && !job.publishes;
  const judges = (item: Item) =>
    item.role !== "action" &&
    !NEVER_FAILS.test(item.text) &&
    (isCheck(item) || /^cargo/.test(item.text) || isPlain) &&
    /test|lint|build|other/.test(item.role);
  // A job that only installs fills a cache for the others.
  const provides = PROVIDING_JOB.test(job.where) && !items.some(judges);
  const last = provides ? items.length : items.findLastIndex(judges);
  const installed = items.slice(0, last).findLastIndex(({ role }) => /install|action/.test(role));
  const firstCheck = items.findIndex(isCheck);
  job.items = items.filter((item, at) => {
    if (item.role === "action") return at < last;
    const isIdle = item.role === "lint" && NEVER_FAILS.test(item.text);
    if (at > last || isIdle) {
      const reason = NEVER_FAILS.test(item.text) ? "it cannot fail" : "it seems to serve no check";
      job.left.push(`${quoted(item.text)}: ${reason}`);
    } else if (item.role === "other" && firstCheck >= 0 && at > firstCheck) item.role = "lint";
    else if (item.role === "other") item.role = at < installed ? "install" : "build";
    return at <= last && !isIdle;
  });
}

/** Gives the reason if the step is not taken, as does `addScript`. */
function addAction(job: SortedJob, step: CiStep, uses: string): string | undefined {
  // An action's token defaults to the job's own, and a shared cache is not needed.
  const inputs = Object.entries(step.with).filter(([name]) => !OPTIONAL_INPUT.test(name));
  job.publishes ||= PUBLISHING_ACTION.test(uses);
  if (uses.includes("download-artifact") && /cov/i.test(JSON.stringify([job.where, step.with])))
    job.obstacle ??= "it joins the reports of other jobs";
  if (EMULATES.test(uses)) job.obstacle ??= "it emulates another platform";
  if (/^actions\/checkout@/.test(uses)) {
    const isSecond = step.with.repository || job.checkout.path || job.checkout.ref;
    if (isSecond) return "it needs a second checkout";
    job.checkout = step.with;
  } else if (!IGNORED.test(uses)) {
    if (needsSecret(inputs)) return "it needs a secret";
    const installs = ({ run }: CiStep) => uses.includes(`-${run?.match(/^[\w-]{4,}/)?.[0]}@`);
    const setsUp = SETS_UP.test(uses) || job.steps.some(installs);
    if (!setsUp || isUnknown(uses)) return "init knows no command for it";
    const known = inputs.filter(([, value]) => value !== undefined && !isUnknown(value));
    job.items.push({ role: "action", uses, with: Object.fromEntries(known), env: step.env });
  }
  return undefined;
}

/** Why a statement of this step cannot be taken. */
function obstacleOf({ text, role }: Statement, step: CiStep, job: SortedJob): string | undefined {
  const values = Object.entries(step.env).filter(([key]) => text.split(/\W/).includes(key));
  // A variable of the whole job counts only if the statement names it.
  const isOptional = (key: string) => OPTIONAL.test(key) || FOR_COVERAGE.test(key);
  const own = Object.entries(step.env).filter(
    ([key, value]) => value !== job.env[key] && (role === "other" || !isOptional(key)),
  );
  if (role === "publish") return REASONS.publish;
  if (text.includes("$A_SECRET") || needsSecret([values, own])) return "it needs a secret";
  if (OF_A_RUN.test(text) || isUnknown(values)) return ONLY_A_RUN;
  if (role === "test" && job.lostBuild && !BUILDS_ITSELF.test(text))
    return "its build is not taken";
  return REASONS[role];
}

function addScript(job: SortedJob, step: CiStep, root: string): string | undefined {
  const { shell, env, name = "" } = step;
  const inWorkspace = (at: unknown) => join("/", `${at ?? ""}`.replace("$GITHUB_WORKSPACE", ""));
  const folder = relative(inWorkspace(job.checkout.path), inWorkspace(step["working-directory"]));
  const script = forProof(step, job.hasContainer);
  const run = withEnvironments(script, pythonOf(job), join(root, folder));
  if (shell && !/^(ba)?sh\b/.test(basename(shell))) return `it is written for ${shell}`;
  if (isUnknown(folder)) return ONLY_A_RUN;
  if (run.includes("sudo mount ")) job.obstacle ??= "it mounts a file system";
  let statements: Statement[];
  try {
    statements = statementsOf(run, join(root, folder)).filter(({ role, text }) => {
      const filled = text.replace(FLAGS, (_, name) => job.exported[name] ?? env[name] ?? "");
      const [, key, value = ""] = EXPORT.exec(filled.replace(/["']|\\(?= )/g, "")) ?? [];
      if (key) job.exported[key] = value.trim();
      return role !== "print" && !key;
    });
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
  statements = asCommitted(asOneIfCompared(statements));

  const saysPublish = PUBLISHING_STEP.test(name) ? REASONS.publish : undefined;
  const obstacles = statements.map((it) => {
    const reason = obstacleOf(it, step, job);
    job.lostBuild ||= it.role === "build" && Boolean(reason);
    return reason;
  });
  const obstacle = saysPublish ?? obstacles.find(Boolean);
  job.publishes ||= [obstacle, ...obstacles].includes(REASONS.publish) && !/cov/i.test(run);
  if (obstacle) {
    // The checks before the obstacle, and after one that they do not depend on, still hold.
    const breaks = statements.findIndex((it, at) => obstacles[at] && staysInShell(it));
    const before = breaks < 0 ? statements : statements.slice(0, breaks);
    const end = before.findLastIndex((it, at) => isCheck(it) && !obstacles[at]);
    if (end < 0) return obstacle;
    statements = statements.filter(({ text }, at) => {
      const reason = obstacles[at] ?? (at > end ? obstacle : undefined);
      if (reason) job.left.push(`${quoted(text)}: ${reason}`);
      return !reason;
    });
  }

  // A statement that tells nothing serves the next that does. Failing that, the step's name tells.
  const telling = statements.filter(({ role }) => !/other|chore|state/.test(role));
  if (FUZZING_STEP.test(name) || (!telling[0] && PRINTING_STEP.test(name))) return REASONS.aside;
  statements = statements.map((it, at) => {
    const earlier = [...job.items, ...statements.slice(0, at)];
    if (runsWhatWasBuilt(it, earlier)) return { ...it, role: "lint" };
    if (unpacksDownload(it, earlier)) return { ...it, role: "install" };
    const served = statements.slice(at).find((next) => telling.includes(next))?.role;
    const role = served ?? roleByWords(name.replace(VAGUE_VERB, "")) ?? it.role;
    const isVague = it.role === "other" || (it.role === "chore" && served === "install");
    return isVague ? { ...it, role } : it;
  });
  const acting = statements.filter(({ role }) => role !== "state");
  const commands = acting.flatMap((it) => it.commands);
  if (acting[0] && !obstacle && acting.every(({ role }) => role === "install"))
    statements = [{ role: "install", text: run.trim(), commands }];
  const state: string[] = [];
  for (const statement of asOneIfShared(statements.map(repeatable))) {
    const item = { ...statement, folder, shell, env, state: [...state] };
    if (item.role === "install") job.items.push(...makersFor(item, job.items.filter(isWork)));
    if (item.role === "state") state.push(item.text);
    else job.items.push(item);
  }
  return undefined;
}

/** The proof has no archive, so the unpacking stays with its download. */
function unpacksDownload({ text }: Statement, earlier: (Item | Statement)[]): boolean {
  const last = earlier.findLast(({ role }) => !/other|chore|state/.test(role));
  return UNPACKING.test(text) && last?.role === "install" && runs(last, DOWNLOAD);
}

/** A program from CMake's or Meson's build folder tries that build, whatever its step is called. */
function runsWhatWasBuilt({ role, text }: Statement, earlier: (Item | Statement)[]): boolean {
  const folder = PROGRAM_FOLDER.exec(text)?.[1];
  if (!folder || !/other|install|build/.test(role)) return false;
  const builds = earlier.flatMap((it) => (it.role === "build" ? it.text : []));
  return builds.some((it) => /^(cmake|meson) /.test(it) && it.split(/\s/).includes(folder));
}
