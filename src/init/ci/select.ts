/** Chooses what to take of each job. A check is taken, repeats one that is, or is named with a reason. */
import { dirname } from "node:path";
import { isInside } from "../../util/paths.js";
import { oneLine } from "../../util/text.js";
import type { Project } from "../detect.js";
import type { Plan } from "../plan.js";
import { disturbing, doubtsOf, repeatsIn, whyApart, withCleanBuild } from "./apart.js";
import { type Item, isCheck, isWork, type SortedJob, sortJob } from "./job.js";
import { addJob, STEERS } from "./merge.js";
import { quoted } from "./rewrite.js";
import type { Call } from "./shell/roles.js";
import type { Script } from "./shell/statements.js";
import { javaOf, onEachJava, onOwnTools, toolchainOf, VERSION } from "./toolchains.js";
import { MAY_FAIL, readJobs } from "./workflows.js";

/** Such a job judges no change, unless it is the only one that tests. */
const NO_JUDGE = /downstream|codeql|codspeed|\bperf(ormance)?\b|commit-?lint|^bench[\w-]*\.ya?ml/i;

/** Such a job does not lead, as it runs the tests in an unusual way. */
const UNUSUAL =
  /miri|valgrind|sanit|[atm]san\b|nightly|canary|msrv|minim|old|legacy|lowest|compat|cross|wasm|android|native|e2e|browser|example|external|cover|pypy|\b(bun|deno)\b/i;
/** Packages that are only added, at no given version, may turn on tests that are skipped without. */
const ADDS = /^(\S+ -m |uv )?(pip3?|npm) install(?!.* --(pre|no-deps))( [\w.,"'[\]-]+)+$/;
const BUILDS_IN_FOLDER = /^(cmake|meson (setup|compile)|ninja|\S*\/configure)\b/;
const LEAVES_NO_BUILD = /^(cargo (?!(\+\S+ )?(update|gen))|go |mkdir )/;
/** The runner has all that these images have, once the browsers are installed. */
const LIKE_THE_RUNNER = /playwright|^node:(?!.*alpine)/;
const MAIN_WORKFLOW = /^(ci|tests?|main|build)\b/i;
const MAIN = /job (tests?|unit.*|build|ci|linux|ubuntu)$/i;

/** These variables change only what is printed or fetched. */
const COSMETIC = /COLOR|VERBOSE|BACKTRACE|INCREMENTAL|TOKEN|^(PIP|COVERALLS)_|^CI$/;

/** With so many different commands, a matrix mostly checks the same sources for each platform. */
const MANY_COMMANDS = 24;
const TARGET = /[[, ](?!wasm|x86_64)\w+-(unknown|none|linux)-/;
const OWN_PLATFORM = /x86_64-unknown-linux-gnu|linux.(amd64|x64)|(amd64|x64).linux/;

type Omission = { job: SortedJob; text: string };

export function addCi(plan: Plan, { root, top }: Project): void {
  const { jobs, faults } = readJobs(root);
  const workspace = top.path(".");
  const sorted = jobs.map((job) => sortJob(job, root.path(".")));
  // Tests may leave the checkout on purpose, unless CI keeps it in a folder that they name.
  const isOurs = (job: SortedJob, cwd = workspace) =>
    isInside(workspace, cwd) || !(job.checkout.path || isInside(root.path("."), cwd));
  const work = (job: SortedJob) =>
    job.items
      .filter(isWork)
      .filter(({ commands }) => commands.some(({ cwds }) => isOurs(job, cwds[0])));
  const tests = (job: SortedJob) => !job.obstacle && work(job).some(({ role }) => role === "test");
  // Jobs that may fail are all that some projects have.
  if (!sorted.some(tests))
    for (const job of sorted) if (job.obstacle === MAY_FAIL) job.obstacle = undefined;
  // The tests of macOS stand in where Linux has none.
  const foreign = sorted.some((job) => tests(job) && !job.system) ? /./ : /^(?!.*macos)./i;
  const here = sorted.filter((job) => !foreign.test(job.system));
  for (const job of here) job.obstacle ??= whyOneOfMany(job, here) ?? whyOutside(work(job), root);
  const rank = (job: SortedJob, ifTests: number) => oddness(job) + (tests(job) ? ifTests : 0);
  const [lead, ...others] = here.toSorted((a, b) => rank(a, -32) - rank(b, -32));
  // Linters come next, as the other tests may leave or change files.
  const rest = others.toSorted((a, b) => rank(a, 4) - rank(b, 4));

  const configures = (job: SortedJob) => work(job).some((it) => withCleanBuild(it) !== it);

  const seen = new Set<string>();
  const taken: SortedJob[] = [];
  const left: Omission[] = [];
  for (const job of lead ? [lead, ...rest] : []) {
    const [first] = taken;
    const scripts = job.items.filter((item) => item.role !== "action");
    const isSeen = (item: Script) => seen.has(keyOf(item, (first ?? job).env));
    const reason = job.obstacle ?? (first || !tests(job) ? whyNotBeside(job) : undefined);
    const fresh = reason ? [] : unseen(work(job), isSeen);
    const provides = !reason && scripts.length > 0 && !scripts.some(isWork);
    const other = reason ? [] : scripts.filter((item) => !isSeen(item));
    const adds = tests(job) && other.length > 0 && other.every(({ text }) => ADDS.test(text));
    const old = disturbing(job, first, top);
    const apart = first && fresh.length > 0 && whyApart(job, first, old);
    if (apart) {
      left.push({ job, text: `: ${apart}` });
    } else if (fresh.length > 0 || provides || adds) {
      job.left.push(...old.map((it) => `${quoted(it.text)}: it would change the tests' packages`));
      const unwanted: Item[] = scripts.filter((it) => isWork(it) && !fresh.includes(it));
      const wanted = job.items.filter((it) => !unwanted.includes(it));
      const sharesBuild = first || here.some((it) => it !== job && configures(it));
      const onJava = onEachJava(wanted);
      const repeats = repeatsIn(onJava);
      for (const { text } of repeats)
        job.left.push(`${quoted(text)} before its last set-up step: all set-up runs first`);
      const ordered = onJava.filter((it) => ![...repeats, ...old].some((each) => each === it));
      const items = sharesBuild ? ordered.map(withCleanBuild) : ordered;
      const own = first ? onOwnTools(items, job, first, top) : items;
      addJob(plan, job, own, !first);
      for (const item of scripts) seen.add(keyOf(item, (first ?? job).env));
      const isNeeded = (it: Script) =>
        scripts.slice(scripts.indexOf(it)).some((later) => fresh.includes(later));
      for (const gap of [...job.gaps, ...old.filter(isNeeded).map((it) => quoted(it.text))])
        plan.doubts.push(`The checks of ${job.where} may need ${gap}, which is not taken.`);
      if (job.system)
        plan.doubts.push("The tests are taken from a job for macOS, but run on Linux.");
      plan.watched.set(job.workflow.name, job.workflow.onPush);
      taken.push({ ...job, items: own });
    } else if (reason || (work(job).length === 0 && (job.items.some(isWork) || !job.left[0]))) {
      const lack = job.items.some(isWork) ? "it runs outside this folder" : "it has no check";
      left.push({ job, text: `: ${reason ?? lack}` });
    } else if (work(job).length > 0) {
      const after = other[0] ? `, but after ${quoted(other[0].text)}` : "";
      if (after || !taken.some(({ where }) => where === job.where))
        left.push({ job, text: `: versions aside, it repeats what is taken${after}` });
    }
    if (!reason) left.push(...job.left.map((text) => ({ job, text: `, ${text}` })));
    plan.lacksChecks ||= Boolean(reason?.startsWith("it calls") && !job.isAside && !job.isGate);
  }
  plan.doubts.push(...taken.flatMap((job) => doubtsOf(job, taken, plan)));
  plan.left.push(...left.map((it) => withEntries(it, left, here)));
  const elsewhere = sorted.filter((job) => !here.some(({ where }) => where === job.where));
  plan.left.push(...faults, ...elsewhere.map((job) => `${job.where}: it runs on ${job.system}`));
  if (plan.tests.length === 0) watchBuilds(plan, sorted);
}

function oddness(job: SortedJob): number {
  return (
    (job.isAside || NO_JUDGE.test(job.where) || UNUSUAL.test(job.where) ? 16 : 0) +
    (job.container ? 8 : 0) +
    (toolchainOf(job) === "stable" ? 0 : 5) +
    (MAIN.test(job.where) ? 0 : /job (test|unit)\S*$/i.test(job.where) ? 1 : 2) +
    (MAIN_WORKFLOW.test(job.where) ? 0 : 1)
  );
}

/** A project that is tested only where the proof cannot run still has a build to watch. */
function watchBuilds(plan: Plan, jobs: SortedJob[]): void {
  const plain = jobs.filter((job) => !job.isAside && !NO_JUDGE.test(job.where));
  const main = plain.filter(({ where }) => MAIN.test(where));
  const builds = main.length + plan.watched.size > 0 ? main : plain;
  for (const { workflow } of builds) plan.watched.set(workflow.name, workflow.onPush);
}

/** Names the entries of the matrix, unless the same holds for all, so no job reads as taken and not. */
function withEntries({ job, text }: Omission, left: Omission[], jobs: SortedJob[]): string {
  const alike = left.filter((it) => it.job.where === job.where && it.text === text);
  const entries = new Set(alike.map((it) => it.job.entry));
  const isAll = jobs.every(({ where, entry }) => where !== job.where || entries.has(entry));
  return job.where + (isAll ? "" : ` ${oneLine([...entries].join(" "), 70)}`) + text;
}

/** Each entry that runs tests here is kept, as it may have a share of them. */
function whyOneOfMany(job: SortedJob, jobs: SortedJob[]): string | undefined {
  const entries = jobs.filter(({ where }) => where === job.where);
  const work = entries.flatMap(({ items }) => items.filter(isWork));
  const hasOwn = entries.some(({ entry }) => OWN_PLATFORM.test(entry));
  const isForeign = hasOwn && TARGET.test(job.entry);
  if (isForeign && job.items.some(({ role }) => role === "test"))
    return "it tests another platform";
  if (work.some(({ role }) => role === "test")) return undefined;
  if (new Set(work.map((item) => keyOf(item, {}))).size < MANY_COMMANDS) return undefined;
  const usable = entries.filter(({ obstacle }) => !obstacle);
  const kept = usable.find(({ entry }) => OWN_PLATFORM.test(entry)) ?? usable[0];
  if (job === kept) return undefined;
  return `of ${entries.length} such entries, only ${kept?.entry} is taken`;
}

/** The sandbox cannot write to the checkout's parent. */
function whyOutside(work: Script[], root: Project["root"]): string | undefined {
  const writes = ({ role, cwds }: Call) => role === "chore" && cwds[0] === dirname(root.path("."));
  const item = work.find(({ commands }) => commands.some(writes));
  return item && `${quoted(item.text)} works in the folder above the checkout`;
}

/** Why a job cannot be added to the one that tests. */
function whyNotBeside(job: SortedJob): string | undefined {
  if (NO_JUDGE.test(job.where)) return "it seems to have a special purpose";
  if (job.publishes && !job.onPullRequest) return "it deploys or publishes";
  if (job.container && !LIKE_THE_RUNNER.test(job.container)) return "it runs in a container";
  if (/^ubuntu-(1|20)/.test(job.runsOn)) return `GitHub has retired ${job.runsOn}`;
  return Number(javaOf(job)) < 8 ? "its Java is too old for today's set-up action" : job.lacks;
}

/** What follows a new build judges that build, so it is new too. Cargo and Go build for themselves. */
function unseen(work: Script[], isSeen: (item: Script) => boolean): Script[] {
  let isRebuilt = false;
  const fresh = work.filter((item) => {
    const isNew = isRebuilt || !isSeen(item);
    isRebuilt ||= isNew && !isCheck(item) && !LEAVES_NO_BUILD.test(item.text);
    return isNew;
  });
  // Another job may have had the build folder since.
  const prepares = (it: Script) => it.role === "chore" || BUILDS_IN_FOLDER.test(it.text);
  const last = work.findLastIndex((it) => fresh.includes(it));
  return work.filter((it, at) => fresh.includes(it) || (prepares(it) && at < last));
}

/** The same for two statements only if nothing but a version sets them apart. */
function keyOf({ folder, state, text, env }: Script, shared: Script["env"]): string {
  const inParts = /shard|split|partition|group[= ]\d/i.test(text + Object.keys(env));
  const blank = (value = "") => (inParts ? value : value.replace(VERSION, "#"));
  const matters = (name: string) => STEERS.test(name) || blank(env[name]) !== blank(shared[name]);
  const own = Object.entries(env).filter(([name]) => matters(name) && !COSMETIC.test(name));
  return blank([folder, ...state, text, ...own.sort().flat()].join(" ").replace(/\s+/g, " "));
}
