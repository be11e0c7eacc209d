/** In CI each job has its own machine. Keeps joined jobs apart, and names those that may still clash. */
import { shellWord } from "../../util/text.js";
import type { Plan } from "../plan.js";
import type { Step } from "../stacks/stack.js";
import { type Item, isCheck, isWork, type SortedJob } from "./job.js";
import { commandLines, runs } from "./offline.js";
import { quoted } from "./rewrite.js";
import type { Script } from "./statements.js";

const CMAKE = /^cmake(?![\s\\]+-(-[bi]|[EP])|.* --fresh)/;
const MESON = /^(\w+=\S+ )*meson setup\b/;
const AUTOTOOLS = /^(\w+=\S+ )*\.[./]*\/configure\b[^|;&]*$/;
const LANGUAGE_INPUT = /^(python|node|go|java)-version$/;
const ANY_PATCH = /(\.x)+$/;
/** The commands that change each set of packages, of which the joined job has only one. */
const MANAGERS = [
  /^(\S+ -m |uv )?pip3? (un)?install|^(uv|poetry|pdm) (sync|install|add|remove)/,
  /^(p?npm|yarn|bun) (?!.*(-g|global)\b)(ci|i|(un)?install|add|remove|rm|up\w*)\b/,
];
/** Such an install does more than add what is missing. */
const REPLACES =
  / (uninstall|remove|rm|--(pre|exact|omit|prod|production|force-reinstall|resolution))\b|\w(==|<|~=)[\d=]|\w@[\d^~a-z]/;

export function configures({ items, obstacle, system }: SortedJob): boolean {
  return !obstacle && !system && items.some((item) => withCleanBuild(item) !== item);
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

/** Each Python, Node or Go that the steps set up, as in "node 22". */
function versionsOf(items: Item[]): string[] {
  const inputs = items.flatMap((it) => (it.role === "action" ? Object.entries(it.with) : []));
  const versions = inputs.filter(([key]) => LANGUAGE_INPUT.test(key) && key !== "java-version");
  return [...new Set(versions.map(([key, value]) => `${key.replace("-version", "")} ${value}`))];
}

/** No variable chooses a Python, Node or Go, so what a job repeats on another version runs once. */
export function onOneVersion(items: Item[], job: SortedJob, plan: Plan): Item[] {
  const all = versionsOf(items);
  const tool = (version: string) => version.split(" ")[0];
  const changed = all.filter((one) => all.some((it) => it !== one && tool(it) === tool(one)));
  if (changed.length === 0) return items;
  plan.doubts.push(
    `${job.where} sets up ${changed.join(", then ")}. Here its commands all run on one version.`,
  );
  const keys = items.map((it) => JSON.stringify(it));
  return items.filter((it, at) => !isCheck(it) || keys.indexOf(JSON.stringify(it)) === at);
}

/** The joined job has one Go and one Node, so a job that asks for another does not get it. */
export function replacedVersions({ items, where }: SortedJob, plan: Plan): string[] {
  const actions = items.filter((it) => it.role === "action");
  return ["Go", "Node"].flatMap((language) => {
    const key = `${language.toLowerCase()}-version`;
    const versionIn = (steps: Step[]) =>
      steps.flatMap((it) => it.with?.[key] ?? it.with?.[`${key}-file`] ?? []).map(String)[0];
    const [own, joined] = [versionIn(actions), versionIn(plan.steps)];
    if (!own || !joined || own.replace(ANY_PATCH, "") === joined.replace(ANY_PATCH, "")) return [];
    return `${where} takes its ${language} from \`${own}\`. Check that it passes on \`${joined}\`.`;
  });
}

export function clashes(jobs: SortedJob[]): string[] {
  const overPackages = MANAGERS.flatMap((it) =>
    jobs.flatMap((job) => packageClashes(job, jobs, it)),
  );
  return [...jobs.flatMap((job) => toolchainClashes(job, jobs)), ...overPackages];
}

function clash(job: SortedJob, other: SortedJob, what: string): string {
  const second = other.where === job.where ? "another entry of its matrix" : other.where;
  return `Joined into one job, ${job.where} and ${second} may clash over ${what}.`;
}

/** Where two actions set up one language, the later one becomes the default of every job. */
function toolchainClashes(job: SortedJob, jobs: SortedJob[]): string[] {
  const setUps = ({ items }: SortedJob) => items.filter((it) => it.role === "action");
  return setUps(job).flatMap(({ uses, with: inputs }) => {
    const [action = ""] = uses.split("@");
    const key = Object.keys(inputs).find((it) => LANGUAGE_INPUT.test(it)) ?? "";
    const other = jobs.find((each) => setUps(each).some((it) => key in it.with));
    const earlier = other && other !== job ? setUps(other) : [];
    // Two JDKs of one version may still be of different makes.
    const isSame = (given: unknown) => key !== "java-version" && `${given}` === `${inputs[key]}`;
    const agrees = earlier.some((it) => it.uses.startsWith(action) || isSame(it.with[key]));
    return other && earlier[0] && !agrees ? clash(job, other, `the ${key} of ${action}`) : [];
  });
}

/** All installs run before all checks, so one that removes or replaces a package reaches them all. */
function packageClashes(job: SortedJob, jobs: SortedJob[], manager: RegExp): string[] {
  const installs = ({ items }: SortedJob) =>
    items.filter((it): it is Script => it.role === "install" && runs(it, manager));
  return installs(job).flatMap((install) => {
    const lines = commandLines(install);
    if (!lines.some((line) => manager.test(line) && REPLACES.test(line))) return [];
    const other = jobs.find((each) => {
      const beside = installs(each).filter(({ folder }) => folder === install.folder);
      return beside.length > 0 && beside.every(({ text }) => text !== install.text);
    });
    const told = quoted(install.text);
    if (other) return clash(job, other, told);
    const isLate = job.items.slice(0, job.items.indexOf(install)).some(isCheck);
    return isLate ? `${job.where} runs ${told} between its checks. Here it runs first.` : [];
  });
}
