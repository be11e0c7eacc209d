/** Adds one of the project's jobs to the single job that init writes. */
import { join } from "node:path";
import { nameOf, type ShellCommand } from "../../policy/shell/line.js";
import { installNeeds } from "../../toolchains/for-policy.js";
import { fileKind, textOrEmpty } from "../../util/disk.js";
import { mapStrings } from "../../util/text.js";
import type { Plan } from "../plan.js";
import type { Step } from "../stacks/stack.js";
import { onlyAdding, withOnlyAdding } from "./apart.js";
import { isUnknown } from "./expressions.js";
import { type Item, isAction, isCheck, isWork, type SortedJob } from "./job.js";
import { AS_WHEEL, downloads, FETCHES_LATE, offline, online, TOX } from "./offline.js";
import { asLine, quoted } from "./rewrite.js";
import { composedPorts, onLocalhost, portsOf, servicesOf } from "./services.js";
import { ASKS_GIT } from "./shell/roles.js";
import { commandLines, isCounted, runs, type Script } from "./shell/statements.js";
import { VERSION } from "./toolchains.js";

const CHECKOUT_OPTIONS = ["submodules", "lfs", "fetch-depth", "fetch-tags"];

/** These actions can install one version beside another. The last to run gives the default. */
const SIDE_BY_SIDE = /^actions\/setup-(python|dotnet|java)@/;

/** These variables choose what is built or run, so one job's must not reach another's commands. */
export const STEERS = /FLAGS$|^(TOXENV|NOXSESSION|CC|CXX|GOOS|GOARCH|NODE_ENV|BUNDLE_GEMFILE)$/;

/** A job that changes the sources is one command that puts them back, as later checks need them. */
const EDITS =
  /^(sed -i|(rm|mv|cp|patch|git apply) (?!.*\b(build|dist|cov))|cargo .*(update|--remove-dev-deps|-Z))/;
const MAKES_FOLDER = /^(mkdir|git clone) /;
/** The proof has no empty folder and no changed mode of the checkout, so these run there too. */
const NOT_KEPT = /^(mkdir|chmod) /;
const APPENDS = />> *[\w.]/;
const DOWNLOADS =
  " seems to download as it runs. Add its hosts to the policy's `network`, or take it out.";
const APT = /\bapt(-get)? .*install/;
const GOLANGCI = /^golangci-lint /;
const NEWEST_GO_TOOL = /^go (install|run) \S+@latest/;
/** From 1.21 on, Go fetches the newer Go that a program needs. */
const OLD_GO = /^1\.(1\d|20)\b/;
/** A line of such a script may mean something else on its own. */
const HAS_STATE = /\b(cd|pushd|source|export|if|for|activate|uninstall|update)\b|^\w+=/m;
/** Such a script puts each version into the same place. */
const PIPED_INSTALLER = /^(curl|wget) (?!.*(llvm|rustup))[^|]*\|/;
/** Of the home folder, the sandbox shows the programs only if they are on PATH. */
const PROGRAMS_AT_HOME = /(?:\$HOME|\$\{HOME\}|~)(\/(?:[\w.-]+\/)*bin)\b/g;
/** A protected file cannot be put back, but neither can it have changed. */
const UNDO_LATER = `saved=$(mktemp) && git ls-files -coz --exclude-standard -x '!Cargo.lock' | tar -cf "$saved" --ignore-failed-read --null -T - && trap 'tar -xmf "$saved" 2>/dev/null || true' EXIT`;
/** It is a variable of the job, so that a command that is tried by hand commits nothing. */
const COMMIT_PATCH =
  "git add -A --ignore-errors || true; git -c core.hooksPath=/dev/null commit -q --allow-empty -m patch";

export function addJob(plan: Plan, job: SortedJob, written: Item[], isFirst: boolean): void {
  const items = withOnlyAdding(written, isFirst);
  const told = addSurroundings(plan, job, isFirst);
  const lineOf = (item: Script) => {
    const foreign = Object.keys(plan.env).filter((it) => STEERS.test(it) && !(it in item.env));
    const state = foreign.length > 0 ? [`unset ${foreign.join(" ")}`, ...item.state] : item.state;
    return asLine({ ...item, state }, ownEnv(plan, job, item), plan.prefix);
  };
  // In each command, so long a value would hide what it runs.
  if (items.some((item) => runs(item, TOX))) plan.env.TOX_OVERRIDE ??= AS_WHEEL;
  // The first job's edits before its checks are part of the build that all jobs share.
  const from = isFirst ? items.findIndex(isCheck) : 0;
  const isChore = (it: Script) => it.role === "chore" || (it.isTied && !runs(it, ASKS_GIT));
  const isEdit = (it: Script) => isChore(it) && (runs(it, EDITS) || APPENDS.test(it.text));
  const before = items.slice(0, from).filter(isWork);
  const early = before.filter(isEdit).find(changesCheckout);
  const isShared = !early || before.some(({ role }) => role === "build");
  const edit = isShared ? items.slice(from).filter(isWork).find(isEdit) : early;
  const apartFrom = !edit ? items.length : isFirst ? items.indexOf(edit) : 0;
  // All of `setup` runs first, so a build that follows a test, or is another job's, is a check.
  const judgesFrom = isFirst ? items.findIndex(({ role }) => role === "test") : 0;
  const uses = (name: string) => job.steps.some((step) => step.uses?.includes(name));
  const feeds = plan.needsArtifact && uses("upload-artifact");
  plan.needsArtifact ||= uses("download-artifact");
  const fed: string[] = [];
  const pending: string[] = [];
  const prove = (group: Script[], into: string[], isApart = false) => {
    // Before `&&`, a subshell would go on after a failure.
    const joined = (lines: string[]) =>
      isApart ? `${UNDO_LATER}; ( ${lines.join(" ); ( ")} )` : lines.join();
    // Without a lockfile, Cargo would ask the index.
    const dropsLockfile = (item: Script) => runs(item, /^rm .*Cargo\.lock/);
    const prefix = group.some(dropsLockfile) ? "export CARGO_NET_OFFLINE=true && " : "";
    const line = prefix + joined(group.map((it) => lineOf(onCommit(plan, offline(it, job.items)))));
    into.push(line);
    plan.commands.push(...group.flatMap(commandLines));
    if (group.some(({ role }) => role === "test")) plan.tests.push(line);
    plan.isCounted ||= group.some(isCounted);
    const fetches = group.some((it) => it.role === "build" || runs(it, FETCHES_LATE));
    if (fetches || group.some((it) => NOT_KEPT.test(it.text) || isEdit(it)))
      pending.push(joined(group.map((item) => lineOf(online(item)))));
    // A folder, a mode or an edit matters only to a later command that fetches.
    if (fetches) for (const command of pending.splice(0)) plan.warm(command);
  };

  const apart: Script[] = [];
  const installed = items.findLastIndex(({ role }) => role === "install");
  const inProof = (it: Item, at: number) => runs(it, at > installed ? NOT_KEPT : /^mkdir/);
  const begins = (it: Item) => isCheck(it) || it.role === "build" || it === early;
  const start = items.findIndex((it, at) => begins(it) || inProof(it, at));
  for (const [at, item] of items.entries()) {
    const env = mapOrNone(ownEnv(plan, job, item));
    if (item.role === "action") {
      const step = { uses: item.uses, with: mapOrNone(Object.entries(item.with)), env };
      if (addAction(plan, step)) told.push(item.uses.replace(/@.*/, ""));
      else if (item.with["bundler-cache"] && item.env.BUNDLE_GEMFILE !== plan.env.BUNDLE_GEMFILE)
        plan.steps.push({ run: "bundle install", env: { BUNDLE_GEMFILE: "Gemfile", ...env } });
      continue;
    }
    plan.variables.push(...variablesOf(item));
    // A later install may need the folder or the edit, and runs before the proof makes it.
    if (at < installed && item.role === "chore" && (early || runs(item, MAKES_FOLDER)))
      addInstall(plan, item, env, "");
    if (item.role === "install" || (at < start && at < apartFrom)) {
      if (!addInstall(plan, item, env, lineOf(item))) continue;
    } else if (at >= apartFrom) apart.push(item);
    else if (isCheck(item)) prove([item], plan.prove);
    else prove([item], feeds ? fed : at < judgesFrom ? plan.setup : plan.prove);
    if (early && at === installed && at > start) plan.steps.push({ run: "git restore :/" });
    if (item.role !== "install") addToPath(plan, item);
    if (item.role !== "install" && downloads(item)) plan.doubts.push(quoted(item.text) + DOWNLOADS);
    const { text } = item.role === "install" ? item : offline(item, []);
    const original = item.original ?? (text !== item.text && quoted(item.text));
    told.push(quoted(text) + (original ? ` (in place of ${original})` : ""));
  }
  if (apart.length > 0) prove(apart, plan.prove, true);
  plan.setup.unshift(...fed);
  chooseGo(plan, job, items);
  for (const [name, value] of items.flatMap(({ env }) => Object.entries(env)))
    if (isUnknown(value)) job.left.push(`${name}: a secret, or a value that only a run knows`);
  const isAgain = plan.taken.some((it) => it.startsWith(`${job.where}:`));
  plan.taken.push(`${job.where}${isAgain ? ` ${job.entry}` : ""}: ${told.join(", ")}`);
}

/** Filling the caches undoes such an edit, whereas a new file stays. */
function changesCheckout({ text, commands }: Script): boolean {
  const file = text.startsWith("cargo ") ? "Cargo.lock" : `${text.match(/[^\s"']+/g)?.at(-1)}`;
  return file.includes("*") || Boolean(fileKind(join(commands[0]?.cwds[0] ?? "", file)));
}

/** In CI, a check that asks git what has changed starts from a commit. */
function onCommit(plan: Plan, item: Script): Script {
  // A Makefile is read too roughly to tell which of its targets asks.
  const mayAsk = ({ words, cwds: [cwd = ""] }: ShellCommand) =>
    nameOf(words) === "make" &&
    /\bgit\b.* (diff|status)\b/.test(textOrEmpty(join(cwd, "Makefile")));
  if (!runs(item, ASKS_GIT) && !item.commands.some(mayAsk)) return item;
  plan.env.COMMIT_PATCH = COMMIT_PATCH;
  return { ...item, state: ['eval "$COMMIT_PATCH"', ...item.state] };
}

/** Takes the runner, variables, checkout and services. Gives what to tell of them. */
function addSurroundings(plan: Plan, job: SortedJob, isFirst: boolean): string[] {
  if (isFirst) {
    // A job's `env` cannot use the context `runner`.
    const env = ownEnv(plan, job, job).filter(([, value]) => !value.includes("$RUNNER_TEMP"));
    plan.env = mapOrNone(env) ?? {};
    if (/^ubuntu-2[2-9]\.04$/.test(job.runsOn)) plan.runsOn = job.runsOn;
    if (job.container) job.left.push("its container: the sandbox works best on the runner");
  } else if (job.runsOn !== (plan.runsOn ?? job.runsOn) && job.items.some((it) => runs(it, APT)))
    plan.doubts.push(`${job.where} runs on ${job.runsOn}. ${plan.runsOn} may lack its packages.`);
  for (const [name, value] of Object.entries(job.checkout))
    if (CHECKOUT_OPTIONS.includes(name) && !isUnknown(value)) plan.checkout[name] ??= value;
  const services = servicesOf(job);
  for (const [name, service] of services) plan.services[name] ??= forWorkflow(service);
  plan.ports.push(...portsOf(job, services));
  return services.map(([name]) => `the service ${name}`);
}

/** The known variables that the written job does not have already. */
function ownEnv(plan: Plan, job: SortedJob, { env }: Pick<Item, "env">): [string, string][] {
  // Where CI checks out into a folder, its workspace lies outside our checkout.
  const isOutside = (value: string) => job.checkout.path && value.includes("$GITHUB_WORKSPACE");
  return Object.entries(env)
    .filter(([name, value]) => !isUnknown(value) && /^\w+$/.test(name) && !isOutside(value))
    .map(([name, value]): [string, string] => [name, onLocalhost(name, value, job)])
    .filter(([name, value]) => plan.env[name] !== forWorkflow(value));
}

/** False if the job has that step already, as for `addAction`. */
function addInstall(plan: Plan, item: Script, env: object | undefined, line: string): boolean {
  const run = [...item.state, item.text].join("\n");
  const folder = item.folder || undefined;
  const isBeside = (step: Step) =>
    step["working-directory"] === folder &&
    Object(step.env).RUSTUP_TOOLCHAIN === Object(env).RUSTUP_TOOLCHAIN;
  const earlier = plan.steps.filter(isBeside).map((step) => installKey(step.run ?? ""));
  // One job may have in a single step what another has in several.
  const lines = earlier.flatMap((it) => (HAS_STATE.test(it) ? [] : it.split("\n")));
  const key = installKey(run);
  if (earlier.includes(key) || key.split("\n").every((it) => lines.includes(it))) return false;
  const shell = item.shell === "bash" ? undefined : item.shell;
  plan.steps.push({ run, "working-directory": folder, shell, env });
  const ports = composedPorts(item);
  plan.ports.push(...ports);
  if (!ports[0] && runs(item, /^docker/))
    plan.doubts.push("A step starts containers. Check that the policy's `network` has each port.");
  const isInstall = ({ words }: ShellCommand) => installNeeds(words.map(({ text }) => text));
  if (item.commands.some(isInstall) && !item.text.includes("sudo")) plan.installs.push(line);
  return true;
}

/** There is one Go, the newest that a job has, unless golangci-lint would fail on that. */
function chooseGo(plan: Plan, job: SortedJob, items: Item[]): void {
  const isGo = ({ uses }: Step) => uses?.startsWith("actions/setup-go@");
  const isOld = (step?: Step) => OLD_GO.test(`${step?.with?.["go-version"]}`);
  const step = plan.steps.find(isGo);
  const own = items.filter(isAction).find(isGo);
  const needsNew = items.some((it) => runs(it, NEWEST_GO_TOOL));
  const pins = items.some((it) => runs(it, GOLANGCI)) || (needsNew && isOld(step));
  const minorOf = (it?: Step) =>
    Number(/^1\.(\d+)[.\dx]*$/.exec(`${it?.with?.["go-version"]}`)?.[1]);
  const isNewer = minorOf(own) > minorOf(step) && !plan.commands.some((it) => GOLANGCI.test(it));
  if (step && own && (pins || isNewer)) step.with = forWorkflow(own.with);
  if (!step || !needsNew || !isOld(step)) return;
  step.with = { ...step.with, "go-version": "stable" };
  plan.doubts.push(`The tests run on stable Go, as the tools of ${job.where} need a new one.`);
}

function installKey(run: string): string {
  return PIPED_INSTALLER.test(run) ? run.replace(VERSION, "#") : onlyAdding(run);
}

function addToPath(plan: Plan, { state, text }: Script): void {
  for (const [, folder] of [...state, text].join().matchAll(PROGRAMS_AT_HOME)) {
    const run = `echo "$HOME${folder}" >> "$GITHUB_PATH"`;
    if (!plan.steps.some((step) => step.run === run)) plan.steps.push({ run });
  }
}

function mapOrNone<T>(entries: [string, T][]): Record<string, T> | undefined {
  return entries.length > 0 ? forWorkflow(Object.fromEntries(entries)) : undefined;
}

/** No shell expands a step's inputs and variables. */
function forWorkflow<T>(value: T): T {
  const asContext = (name: string) => `\${{ ${name.slice(1).toLowerCase().replace("_", ".")} }}`;
  return mapStrings(value, (text) => text.replace(/\$(GITHUB_WORKSPACE|RUNNER_TEMP)/g, asContext));
}

/** Of two versions of a toolchain the first holds. It gets the components and targets of both. */
function addAction(plan: Plan, step: Step): boolean {
  const identity = ({ uses = "", with: given }: Step) =>
    /install(-action)?@|apt-pkgs/.test(uses)
      ? uses + JSON.stringify(given)
      : uses.replace(/@.*|(?<=^pnpm).*/, "");
  const alike = plan.steps.filter((each) => identity(each) === identity(step));
  const [earlier] = alike;
  if (!earlier) {
    plan.steps.push(step);
    return true;
  }
  const version = `${SIDE_BY_SIDE.exec(`${step.uses}`)?.[1]}-version`;
  const versionOf = (it: Step) => `${it.with?.[version] ?? ""}`;
  if (versionOf(step) && !alike.map(versionOf).includes(versionOf(step))) {
    // A cache may need a tool that is installed later.
    const inputs = Object.entries(step.with ?? {}).filter(([key]) => !key.startsWith("cache"));
    plan.steps.splice(plan.steps.indexOf(earlier), 0, { ...step, with: mapOrNone(inputs) });
  }
  for (const key of ["components", "target", "targets"].filter((it) => step.with?.[it])) {
    const both = `${step.with?.[key]} ${earlier.with?.[key] ?? ""}`.match(/[^\s,]+/g);
    earlier.with = { ...earlier.with, [key]: [...new Set(both)].join(", ") };
  }
  return false;
}

/** The variables that a check or a build reads, or that a step sets for later ones. */
function variablesOf(item: Script): string[] {
  const pattern = item.text.includes("GITHUB_ENV")
    ? /\b[A-Z]\w*(?==)/g
    : isWork(item) && /(?<=\$\{?)[A-Z]\w*/g;
  const names = (pattern && [...item.state, item.text].join().match(pattern)) || [];
  return names.filter((name) => !/^(HOME|PATH|PWD|GITHUB_.*|RUNNER_.*)$/.test(name));
}
