/** In CI each job has its own machine. Keeps joined jobs apart, and names those that may still clash. */
import { shellWord } from "../../util/text.js";
import type { Plan } from "../plan.js";
import type { Folder, Step } from "../stacks/stack.js";
import { pythonOf } from "./environments.js";
import { type Item, isAction, isCheck, isWork, type SortedJob } from "./job.js";
import { quoted } from "./rewrite.js";
import { commandLines, runs, type Script } from "./shell/statements.js";
import { choosesPython, DEPENDS_ON_PYTHON, toolchainOf } from "./toolchains.js";

const CMAKE = /^(\w+=\S+ |emcmake |scan-build\S* )*cmake(?![\s\\]+-(-[bi]|[EP])|.* --fresh)/;
const MESON = /^(\w+=\S+ )*meson setup\b/;
const AUTOTOOLS = /^(\w+=\S+ )*\.[./]*\/configure\b[^|;&]*$/;
/** The checks whose findings depend on the version that runs them. Tox and its like choose their own. */
const DEPENDS_ON_VERSION = { Go: /./, Node: /./, Python: DEPENDS_ON_PYTHON };
const EXACT_SYNC = /^uv sync(?!.* --inexact)/;
const RUBY = /"ruby-version":"?([\w.-]+)/;
const ANY_PATCH = /(\.x)+$/;
/** The commands that change each set of packages, of which the joined job has only one. */
const MANAGERS = [
  /^(\S+ -m |uv )?pip3? (un)?install|^(uv|poetry|pdm) (sync|install|add|remove)/,
  /^(p?npm|yarn|bun|deno) (?!.*(-g|global)\b)(ci|i|(un)?install|add|remove|rm|up\w*)\b/,
];
/** Such an install does more than add what is missing. */
const REPLACES =
  / (uninstall|remove|rm|--(pre|exact|omit|prod|production|force-reinstall|resolution|no-save))\b|\w(==|<|~=)[\d=]|\w@[\d^~a-z]/;

/** Such an install takes packages away, or goes back to old ones. */
const REMOVES = / (uninstall|remove|rm|--omit|--prod|--production)\b|\blowest/;
const NPM_PIN = /(?<=^(p?npm|yarn|bun) .*)(?<= )@?[\w./-]+(?=@)/g;

/** All installs run first, so one that follows a check must leave that check's packages alone. */
export function disturbing(job: SortedJob, first: SortedJob | undefined, top: Folder): Script[] {
  const tested = job.items.findIndex(({ role }) => role === "test");
  const installed = job.items.findIndex((item) => MANAGERS.some((it) => runs(item, it)));
  const usual = first?.items.flatMap((it) => (it.role === "install" ? commandLines(it) : [])) ?? [];
  const manager = usual.map(nodeManagerOf).find(Boolean);
  const isForeign = (line: string) => manager && (nodeManagerOf(line) ?? manager) !== manager;
  return job.items.filter((item, at): item is Script => {
    const isLate = tested >= 0 && at > tested;
    const followsCheck = job.items.slice(installed, at).some(isCheck);
    if (item.role !== "install" || !(first || isLate || followsCheck)) return false;
    const isTheirs = (name: string) =>
      isLate || (first && top.read("package.json").includes(`"${name}":`));
    const lines = commandLines(item).filter((line) => !usual.includes(line));
    const own = lines.filter((line) => MANAGERS.some((it) => it.test(line)));
    const disturbs = (line: string) =>
      REMOVES.test(line) ||
      line.match(NPM_PIN)?.some(isTheirs) ||
      (!item.folder && isForeign(line));
    return own.length > 0 && own.every(disturbs);
  });
}

/** Why the checks of a further job would not mean what they do in CI. `lost` are installs not taken. */
export function whyApart(job: SortedJob, first: SortedJob, [lost]: Script[]): string | undefined {
  if (/^([\d.]+t|(pypy|graal)\S*)$/.test(pythonOf(job))) return "it runs on another kind of Python";
  const isUnstable = job.items.some((it) => runs(it, /^cargo -Z/));
  if (isUnstable && !toolchainOf(job).startsWith("nightly")) return "it changes its Rust midway";
  const [ruby, usual] = [job, first].map((it) => RUBY.exec(JSON.stringify(it.items))?.[1]);
  const isOwn = job.env.BUNDLE_GEMFILE && job.env.BUNDLE_GEMFILE !== first.env.BUNDLE_GEMFILE;
  if (isOwn && ruby && ruby !== usual) return `its bundle is for Ruby ${ruby}`;
  const edits = job.items.some((it) => runs(it, /^sed -i/));
  return lost && edits ? `its checks need ${quoted(lost.text)}, which is not taken` : undefined;
}

/** Two of these cannot share a `node_modules`. */
function nodeManagerOf(line: string): string | undefined {
  return /^(p?npm|yarn|deno)(?=( ci| i| install)( -[^g]\S*)*$)(?!.*global)/.exec(line)?.[0];
}

/** A second sync or environment would remove what the earlier checks need. */
export function onlyAdding(script: string): string {
  return script
    .replace(/\buv sync\b(?!.* --inexact)/g, "$& --inexact")
    .replace(/\buv venv\b(?!.* --allow-existing)/g, "$& --allow-existing")
    .replace(/\bpoetry (?:sync\b|install(.*) --sync\b)/g, "poetry install$1");
}

export function withOnlyAdding(items: Item[], isFirst: boolean): Item[] {
  return items.map((item, at) => {
    if (item.role !== "install" || (isFirst && !items.slice(0, at).some(isCheck))) return item;
    const text = onlyAdding(item.text);
    return text === item.text ? item : { ...item, text, original: quoted(item.text) };
  });
}

/** A build folder would keep the compiler, options and objects of the job that had it before. */
export function withCleanBuild(item: Item): Item {
  if (!isWork(item)) return item;
  const { text } = item;
  if (CMAKE.test(text)) return { ...item, text: text.replace(CMAKE, "$& --fresh") };
  if (AUTOTOOLS.test(text)) return { ...item, text: `${text} && make clean` };
  const folder = MESON.test(text) && mesonFolder(item);
  if (!folder) return item;
  // Meson's own `--wipe` keeps the earlier options.
  return { ...item, state: [...item.state, `rm -rf ${shellWord(folder)}/meson-private`] };
}

function mesonFolder({ commands }: Script): string | undefined {
  const words = commands[0]?.words.slice(2).map(({ text }) => text) ?? [];
  const operands = words.filter((word) => !/^-|[=$]/.test(word));
  const mayBeValue = (word: string) => /^-[^=]*$/.test(words[words.indexOf(word) - 1] ?? "");
  return operands.find((word) => !mayBeValue(word)) ?? operands.at(-1);
}

/** All set-up runs first, so a check that a job repeats on other versions or packages runs once. */
export function repeatsIn(items: Item[]): Script[] {
  const keys = items.map((it) => JSON.stringify(it));
  return items.filter((item, at): item is Script => {
    const since = items.slice(keys.indexOf(`${keys[at]}`), at);
    const isChanged = since.some(({ role }) => role === "build" || role === "chore");
    return isCheck(item) && !since.every(isWork) && !isChanged;
  });
}

export function doubtsOf(job: SortedJob, jobs: SortedJob[], plan: Plan): string[] {
  const adds = plan.steps.some(({ run }) => run?.includes("--inexact"));
  const syncs = job.items.filter(isWork).filter((it) => adds && runs(it, EXACT_SYNC));
  const told = syncs.map(({ text }) => `${quoted(text)} runs \`uv sync\`, which removes packages.`);
  return [...clashes(job, jobs), ...replacedVersions(job, plan), ...told];
}

/** The joined job has one default version of each language: the last that its last action names. */
function replacedVersions({ items, where }: SortedJob, plan: Plan): string[] {
  return Object.entries(DEPENDS_ON_VERSION).flatMap(([language, pattern]) => {
    const key = `${language.toLowerCase()}-version`;
    const versionsIn = (steps: Step[]) =>
      steps
        .flatMap((it) => it.with?.[key] ?? it.with?.[`${key}-file`] ?? [])
        .map(String)
        .filter(Boolean);
    const joined = versionsIn(plan.steps).join("\n").trim().split("\n").at(-1);
    const isLost = (own: string) => own.replace(ANY_PATCH, "") !== joined?.replace(ANY_PATCH, "");
    const lost = versionsIn(items.filter(isAction)).filter(isLost);
    if (language === "Python" && items.some(choosesPython)) return [];
    if (!joined || !items.some((it) => isWork(it) && runs(it, pattern))) return [];
    return lost.map(
      (own) =>
        `${where} takes its ${language} from \`${own}\`. Check that it passes on \`${joined}\`.`,
    );
  });
}

/** All installs run before all checks, so one that replaces a package reaches them all. */
function clashes(job: SortedJob, jobs: SortedJob[]): string[] {
  return job.items.flatMap((install, at) => {
    if (install.role !== "install") return [];
    const lines = commandLines(install).filter((line) => REPLACES.test(line));
    const manager = MANAGERS.find((it) => lines.some((line) => it.test(line)));
    if (!manager) return [];
    const other = jobs.find(({ items }) => {
      const beside = items.filter(
        (it): it is Script =>
          it.role === "install" &&
          it.folder === install.folder &&
          runs(it, manager) &&
          choosesPython(it) === choosesPython(install),
      );
      return beside.length > 0 && beside.every(({ text }) => text !== install.text);
    });
    const told = quoted(install.text);
    const second = other?.where === job.where ? "another entry of its matrix" : other?.where;
    if (other) return `Joined into one job, ${job.where} and ${second} may clash over ${told}.`;
    const isLate = job.items.slice(0, at).some(isCheck);
    return isLate ? `${job.where} runs ${told} between its checks. Here it runs first.` : [];
  });
}
