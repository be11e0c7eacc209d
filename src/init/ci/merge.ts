/** Makes one job of the project's own: the one that tests, and each that checks something more. */
import { join } from "node:path";
import { nameOf, type ShellCommand } from "../../policy/shell/line.js";
import { installNeeds } from "../../toolchains/for-policy.js";
import { textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { mapStrings } from "../../util/text.js";
import type { Project } from "../detect.js";
import type { Plan } from "../plan.js";
import { isUnknown } from "./expressions.js";
import { asLine, type Item, isCheck, quoted, type SortedJob, sortJob } from "./job.js";
import { onLocalhost, portsOf, servicesOf } from "./services.js";
import { purposeOf } from "./statements.js";
import { readJobs } from "./workflows.js";

/** A job or workflow of such a name is taken only if no other one tests. */
const SPECIAL =
  /release|deploy|publish|pages|codeql|secur|audit|autofix|bench|perf|size|fuzz|miri|valgrind|sanit|[atm]san\b|nightly|canary|msrv|minim|oldest|lowest|compat|reproduc|downstream|cross|wasm|android|native|docker|e2e|browser|example|external|outdated|cover/i;
const DOCS = /\bdocs?\b|document/i;
const RUST_CHANNEL =
  /(?<=toolchain@|toolchain":"|rustup (default|override set) )(nightly|beta)[\d-]*/;
const MAIN = /job (tests?|unit.*|build|ci|linux|ubuntu)$/i;
const BUILDS = /job (build|compile|type.*)$/i;

/** These fetch what they need when they first run, which they cannot do in the sandbox. */
const FETCHES_LATE =
  /(^|[ /])(tox|nox|hatch|pre-commit|prek|uvx?|npx|dlx|cargo|go|golangci-lint|mvnw?|gradlew?|sbt|dotnet|deno|mix|swift|make|just)( |$)/;

/** These ask the network each time, so a full cache does not help. */
const DOWNLOADS =
  /^(curl|wget|bazel\w*|pipx run|uv build|(p?npm|pip3?) (i|ci|install))( |$)|^(go|npx) .*@latest|check-manifest|linkcheck|-m (build|pip install)\b/;

/** Tox installs the project in each copy. With a wheel, unlike an sdist, that needs no network. */
const FOR_TOX = {
  // A plugin picks the environments only if it sees GITHUB_ACTIONS.
  GITHUB_ACTIONS: "true",
  TOX_OVERRIDE:
    "testenv.package=wheel;env_run_base.package=wheel;tool.tox.env_run_base.package=wheel",
};
const UV_OFFLINE = { UV_NO_SYNC: "1", UV_OFFLINE: "1" };

/** These install a copy of a Python package, which no patch reaches. The sources must come first. */
const INSTALLS_COPY =
  /(^|[ /])nox( |$)|pip3? install (?!.*(-e|--editable) )(.* )?(\.\/?([[ ]|$)|dist\/)|setup\.py install|--no-editable/;
const SOURCES_FIRST = 'export PYTHONPATH="$PWD/src:$PWD:$PYTHONPATH"';

const CHECKOUT_OPTIONS = ["submodules", "lfs", "fetch-depth", "fetch-tags"];

export function addCi(plan: Plan, { root, top }: Project): void {
  const { jobs, faults } = readJobs(root);
  const workspace = top.path(".");
  const sorted = jobs.map((job) => sortJob(job, root.path(".")));
  const isOurs = (item: Item) =>
    item.role !== "action" &&
    item.commands.some(({ cwds: [cwd] }) => isInside(workspace, cwd ?? workspace));
  const work = (job: SortedJob) =>
    job.items.filter((item) => (isCheck(item) || item.role === "build") && isOurs(item));
  const tests = (job: SortedJob) => !job.obstacle && work(job).some(({ role }) => role === "test");
  const isSpecial = (job: SortedJob) => {
    const name = plan.watched.has(job.workflow.name) ? job.where.replace(/.*, /, "") : job.where;
    const lints = !job.publishes && work(job).some(({ role }) => role === "lint");
    return SPECIAL.test(name) || (DOCS.test(name) && !lints);
  };
  const rank = (job: SortedJob) =>
    (tests(job) ? 0 : 8) +
    (isSpecial(job) ? 4 : 0) +
    (job.hasContainer ? 2 : 0) +
    (MAIN.test(job.where) ? 0 : 1);

  const purposes = new Set<string>();
  const reasons = new Map<string, string>();
  const taken = new Set<string>();
  for (const job of sorted.toSorted((a, b) => rank(a) - rank(b))) {
    const checks = work(job).filter(isCheck);
    const own = (checks.length > 0 ? checks : work(job)).flatMap((item) =>
      item.role === "action" ? [] : purposeOf(item),
    );
    const isFirst = taken.size === 0 && tests(job);
    const channel = isFirst ? undefined : RUST_CHANNEL.exec(JSON.stringify(job.steps))?.[0];
    const reason =
      job.obstacle ||
      (own.length === 0 && (job.left[0] ?? "it has no check that init knows")) ||
      (checks.length === 0 && job.publishes && "it deploys or publishes") ||
      (!isFirst && isSpecial(job) && "it seems to have a special purpose") ||
      (checks.length === 0 &&
        !(BUILDS.test(job.where) && plan.setup.length === 0) &&
        "it only builds") ||
      (!isFirst && /^ubuntu-(1|20)/.test(job.runsOn) && `GitHub has retired ${job.runsOn}`) ||
      (channel &&
        !own.every((it) => /cargo (fmt|clippy)/.test(it)) &&
        `it needs Rust's ${channel}`) ||
      (!isFirst && job.hasContainer && "it runs in a container") ||
      (own.every((purpose) => purposes.has(purpose)) && "it is a variant of what is taken");
    if (reason) {
      if (!reasons.has(job.where) || !job.obstacle) reasons.set(job.where, reason);
      continue;
    }
    const isWanted = (item: Item) =>
      item.role === "action" || !isCheck(item) || (isOurs(item) && !purposes.has(purposeOf(item)));
    const items = job.items.filter(isWanted);
    addJob(plan, job, channel ? onChannel(items, channel) : items, taken.size === 0);
    // A check also stands for the scripts that it runs.
    const inner = checks.flatMap((item) =>
      item.role === "action"
        ? []
        : item.commands.map((it) => purposeOf({ ...item, commands: [it] })),
    );
    for (const purpose of [...own, ...inner]) purposes.add(purpose);
    plan.watched.set(job.workflow.name, job.workflow.onPush);
    taken.add(job.where);
  }
  const others = [...reasons].filter(([where]) => !taken.has(where));
  plan.left.push(...faults, ...others.map(([where, reason]) => `${where}: ${reason}`));
  // A project that is tested only where the proof cannot run still has a build to watch.
  const plain = sorted.filter((job) => !isSpecial(job));
  const main = plain.filter(({ where }) => MAIN.test(where));
  const builds = main.length + plan.watched.size > 0 ? main : plain;
  for (const { workflow } of plan.tests.length > 0 ? [] : builds) {
    plan.watched.set(workflow.name, workflow.onPush);
  }
}

/** One job has one default toolchain, and that is the tests'. */
function onChannel(items: Item[], channel: string): Item[] {
  const text = `rustup toolchain install ${channel} -c rustfmt,clippy`;
  const place = { folder: "", shell: undefined, state: [], env: {} };
  return [
    { ...place, role: "install", text, commands: [] },
    ...items
      .filter((it) => !(it.role === "action" ? it.uses : it.text).match(/toolchain|rustup /))
      .map((it) => ({ ...it, env: { ...it.env, RUSTUP_TOOLCHAIN: channel } })),
  ];
}

function runs(item: Item, pattern: RegExp): boolean {
  const textOf = ({ words }: ShellCommand) => words.map(({ text }) => text).join(" ");
  return item.role !== "action" && item.commands.some((it) => pattern.test(textOf(it)));
}

function addJob(plan: Plan, job: SortedJob, items: Item[], isFirst: boolean): void {
  // Where CI checks out into a folder, its workspace lies outside our checkout.
  const isOutside = (value: string) => job.checkout.path && value.includes("$GITHUB_WORKSPACE");
  const known = (env: Record<string, string>) =>
    Object.entries(env).flatMap(([name, value]): [string, string][] =>
      isUnknown(value) || !/^\w+$/.test(name) || isOutside(value)
        ? []
        : [[name, onLocalhost(name, value, job)]],
    );
  if (isFirst) {
    // A job's `env` cannot use the context `runner`.
    plan.env = Object.fromEntries(
      known(job.env)
        .filter(([, value]) => !value.includes("$RUNNER_TEMP"))
        .map(forWorkflow),
    );
    if (/^ubuntu-2[2-9]\.04$/.test(job.runsOn)) plan.runsOn = job.runsOn;
    if (job.hasContainer)
      job.left.push("its container: the sandbox works best on the runner itself");
  }
  const shared = plan.env;
  const ownEnv = (item: Item) =>
    known(item.env).filter(([name, value]) => shared[name] !== forWorkflow(value));
  for (const name of CHECKOUT_OPTIONS) {
    if (name in job.checkout && !isUnknown(job.checkout[name]))
      plan.checkout[name] ??= job.checkout[name];
  }
  const services = servicesOf(job);
  for (const [name, service] of services) plan.services[name] ??= forWorkflow(service);
  plan.ports.push(...portsOf(job, services));
  const told = services.map(([name]) => `the service ${name}`);

  const hasCopy = items.some((item) => runs(item, INSTALLS_COPY));
  let isBuilt = false;
  for (const item of items) {
    const env = ownEnv(item).length > 0 ? forWorkflow(Object.fromEntries(ownEnv(item))) : undefined;
    if (item.role === "action") {
      if (addAction(plan, item, env, forWorkflow(item.with)))
        told.push(item.uses.split("@")[0] ?? "");
      continue;
    }
    const line = asLine(item, ownEnv(item), plan.prefix);
    plan.variables.push(...variablesOf(item));
    const builds: boolean = item.role === "build" || (item.role === "other" && isBuilt);
    if (builds || isCheck(item)) {
      const TOX_OVERRIDE = [item.env.TOX_OVERRIDE ?? [], FOR_TOX.TOX_OVERRIDE].flat().join(";");
      const first = [
        ...ownEnv(item),
        ...Object.entries(runs(item, /(^|[ /])tox( |$)/) ? { ...FOR_TOX, TOX_OVERRIDE } : {}),
      ];
      const later = [...first, ...Object.entries(runs(item, /^uvx? /) ? UV_OFFLINE : {})];
      const state = hasCopy ? [SOURCES_FIRST, ...item.state] : item.state;
      // With -R, nox keeps its environments.
      const offline = asLine({ ...item, state }, later, plan.prefix).replace(
        /(?<=(?<!--with|--from) )nox(?= |$)/,
        "nox -R",
      );
      if (builds && plan.setup.includes(offline)) continue;
      (builds ? plan.setup : plan.prove).push(offline);
      isBuilt ||= builds;
      const ini =
        runs(item, /\btox\b(?!.* -e)/) && join(item.commands[0]?.cwds[0] ?? "", "tox.ini");
      if (runs(item, DOWNLOADS) || (ini && DOWNLOADS.test(textOrEmpty(ini))))
        plan.doubts.push(
          `${quoted(item.text)} seems to download as it runs. Add its hosts to the policy's \`network\`, or take it out.`,
        );
      if (item.role === "test") plan.tests.push(offline);
      if (builds || runs(item, FETCHES_LATE)) plan.warm(asLine(item, first, plan.prefix));
    } else {
      const step = {
        run: [...item.state, item.text].join("\n"),
        "working-directory": item.folder || undefined,
        shell: item.shell === "bash" ? undefined : item.shell,
        env,
      };
      if (
        plan.steps.some(
          (other) =>
            other.run === step.run && other["working-directory"] === step["working-directory"],
        )
      )
        continue;
      plan.steps.push(step);
      if (item.commands.some(({ words }) => nameOf(words).startsWith("docker"))) {
        plan.doubts.push(
          "A step starts containers. Check that the policy's `network` has each port.",
        );
      }
      const isInstall = ({ words }: ShellCommand) => installNeeds(words.map(({ text }) => text));
      if (item.commands.some(isInstall) && !item.text.includes("sudo")) plan.installs.push(line);
    }
    told.push(quoted(item.text));
  }
  const unknown = Object.keys(job.env).filter((name) => isUnknown(job.env[name]));
  if (unknown.length > 0)
    job.left.push(`${unknown.join(", ")}: a secret, or a value that only a run knows`);
  plan.taken.push(`${job.where}: ${told.join(", ")}`);
  plan.left.push(...job.left.map((text) => `${job.where}, ${text}`));
}

/** No shell expands a step's inputs and variables. */
function forWorkflow<T>(value: T): T {
  return mapStrings(value, (text) =>
    text
      .replaceAll("$GITHUB_WORKSPACE", `\${{ github.workspace }}`)
      .replaceAll("$RUNNER_TEMP", `\${{ runner.temp }}`),
  );
}

/** One job can have one version of a toolchain: the first holds, with the components and targets of all. */
function addAction(
  plan: Plan,
  { uses }: { uses: string },
  env: object | undefined,
  inputs: Record<string, unknown>,
): boolean {
  const identity = (name = "", given: Record<string, unknown> = {}) =>
    name.includes("install-action") ? name + given.tool : name.split("@")[0];
  const earlier = plan.steps.find(
    (step) => identity(step.uses, step.with) === identity(uses, inputs),
  );
  if (!earlier)
    plan.steps.push({ uses, with: Object.keys(inputs).length > 0 ? inputs : undefined, env });
  for (const key of ["components", "target", "targets"]) {
    if (!earlier || !inputs[key]) continue;
    const all = `${earlier.with?.[key] ?? ""},${inputs[key]}`.match(/[\w.-]+/g);
    earlier.with = { ...earlier.with, [key]: [...new Set(all)].join(", ") };
  }
  return !earlier;
}

/** The variables that a check reads, or that a step sets for later ones. */
function variablesOf(item: Exclude<Item, { role: "action" }>): string[] {
  const pattern = item.text.includes("GITHUB_ENV")
    ? /\b[A-Z]\w*(?==)/g
    : isCheck(item) && /(?<=\$\{?)[A-Z]\w*/g;
  const names = (pattern && [...item.state, item.text].join().match(pattern)) || [];
  return names.filter((name) => !/^(HOME|PATH|PWD|GITHUB_.*|RUNNER_.*)$/.test(name));
}
