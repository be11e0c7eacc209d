/** One job has one default toolchain, and that is the tests'. Other jobs name their own. */
import type { Folder } from "../stacks/stack.js";
import { pythonOf } from "./environments.js";
import { type Item, isAction, isWork, type SortedJob } from "./job.js";
import { TOX } from "./offline.js";
import { commandLines, runs, type Script, statementsOf } from "./shell/statements.js";

/** A version of a toolchain, a compiler or a system. `v4` is a name, and `1` a switch. */
export const VERSION =
  /\b((py(py|thon)?|graalpy|gcc|clang|ubuntu|(jdk|java|node|net)(?=-?\d))(\+\+)?-?[\d.]*t?|g\+\+(-\d+)?|(?![0-3](?![\d.]))\d+(\.[\dx]+)*t?(-(dev|rc|alpha|beta|canary|exp)[\w.-]*)?|(old)?stable|beta|nightly(-[\d-]+)?|latest)(?!\w)/gi;

const ACTION = /rust-toolchain|setup-rust/;
const CHOOSES = /\brustup (?:default|override (?:set|add)) (\S+)/g;
const INSTALLER_CHOOSES = /--default-toolchain[ =](?!none)(\S+)/g;
/** Where there is a lockfile, these flags choose nothing. */
const OLDEST_CRATES = /^cargo (?!.*update).* -Z ?(direct-)?minimal-versions/;
export const DEPENDS_ON_PYTHON =
  /^(python\S* -\w*m )?(mypy|stubtest|pyright|pytype|pylint|pytest|unittest)\b/;
const USES_PYTHON = /\b(pip3?|python[\d.]*|[tn]ox|hatch|pre-commit|make)\b/;
const UV_CHOICE = /(?<=^uv (?:run|sync) (?:.* )?--(?:python|resolution)[= ])[\w.-]+/g;
const NAME = /^(stable|beta|nightly[\d-]*|1\.\d+(\.\d+)?)/;

export function toolchainOf({ items, pinnedRust = "stable" }: SortedJob): string {
  const named = items.flatMap((item) => {
    if (item.role !== "action") {
      const text = item.text.replace(/\$\{?(\w+)\}?/g, (_, name) => item.env[name] ?? "");
      const choices = (pattern: RegExp) => [...text.replace(/["']/g, "").matchAll(pattern)];
      return [INSTALLER_CHOOSES, CHOOSES].flatMap(choices).map(([, name]) => name);
    }
    const ref = item.uses.replace(/.*@/, "").replace(/^(miri|clippy)$/, "nightly");
    const { toolchain, channel, "rust-version": version } = item.with;
    return ACTION.test(item.uses) ? (toolchain ?? channel ?? version ?? ref) : [];
  });
  // An action that is pinned by its hash does not tell, but these commands do.
  const isUnstable = /cargo (miri|udeps|docs-rs|[^+"][^"]* -Z)/.test(JSON.stringify(items));
  return NAME.exec(`${named.at(-1)}`)?.[0] ?? (isUnstable ? "nightly" : pinnedRust);
}

export function javaOf({ items }: Pick<SortedJob, "items">): string | undefined {
  return /"java-version":"?(?:1\.)?(\d+)[\w.]*[",}]/.exec(JSON.stringify(items))?.[1];
}

export function onOwnTools(items: Item[], job: SortedJob, first: SortedJob, top: Folder): Item[] {
  const onPython = onOwnPython(withOwnLockfile(items, job, top), job, first);
  return onToolchain(inOwnVenv(onPython, first), job, first);
}

/** An old Cargo may not read the lockfile that the tests' Cargo wrote, so it makes its own. */
function withOwnLockfile(items: Item[], job: SortedJob, top: Folder): Item[] {
  const cargo = toolchainOf(job).startsWith("1.") ? /^cargo / : /^cargo \+1\./;
  const resolves = (text: string) => cargo.test(text) || OLDEST_CRATES.test(text);
  const user = items.find((it): it is Script => isWork(it) && resolves(it.text));
  if (!user || top.nearest("Cargo.lock")) return items;
  if (/Cargo\.lock|generate-lockfile/.test(JSON.stringify(job.steps))) return items;
  const removal = statementsOf("rm -f Cargo.lock", top.path("."));
  const added = removal.map((it) => ({ ...user, ...it, original: "a checkout of its own" }));
  return items.toSpliced(items.indexOf(user), 0, ...added);
}

function onJava(item: Item, java: string | undefined): Item {
  if (item.role === "action" || !java || item.state[0]?.includes("$JAVA_HOME_")) return item;
  return { ...item, state: [`export JAVA_HOME=$JAVA_HOME_${java}_X64`, ...item.state] };
}

/** In a job that changes its JDK between steps, each statement names the one that it has in CI. */
export function onEachJava(items: Item[]): Item[] {
  const chosen = items.map((item) => javaOf({ items: [item] }));
  if (new Set(chosen.filter(Boolean)).size < 2) return items;
  return items.map((item, at) => onJava(item, chosen.slice(0, at).findLast(Boolean)));
}

/** Each Python has packages of its own, so a job keeps its version unless a tool shares `.venv`. */
function onOwnPython(items: Item[], job: SortedJob, first: SortedJob): Item[] {
  const [own, usual] = [pythonOf(job), pythonOf(first)];
  const sharesVenv = items.some((it) => runs(it, /(?<!tox-)\b(uvx?|poetry|pdm|venv|virtualenv)\b/));
  const needsIt = items.filter(isWork).some((it) => runs(it, DEPENDS_ON_PYTHON) || runs(it, TOX));
  if (!/^3\.\d+$/.test(own) || own === usual || sharesVenv || !needsIt) return items;
  const choice = `export PATH="$(dirname "$(command -v python${own})"):$PATH"`;
  return items.map((it) => {
    if (isAction(it) || !(isWork(it) || runs(it, USES_PYTHON))) return it;
    // Tox would make its build environment anew for each Python, which needs the network.
    const env = runs(it, TOX) ? { ...it.env, TOX_WORK_DIR: `.tox/${own}` } : it.env;
    return { ...it, env, state: [choice, ...it.state] };
  });
}

/** Offline, uv runs whatever `.venv` last held, so a job that asks for other versions gets its own. */
function inOwnVenv(items: Item[], first: SortedJob): Item[] {
  const choiceOf = (all: Item[]) => {
    const lines = all.flatMap((it) => (isAction(it) ? [] : commandLines(it)));
    return [...new Set(lines.flatMap((line) => line.match(UV_CHOICE) ?? []))].join("-");
  };
  const choice = choiceOf(items);
  if (!choice || choice === choiceOf(first.items)) return items;
  const UV_PROJECT_ENVIRONMENT = `.venv-${choice}`;
  return items.map((it) => ({ ...it, env: { ...it.env, UV_PROJECT_ENVIRONMENT } }));
}

export function choosesPython(item: Item): string | undefined {
  return isAction(item) ? undefined : item.state.find((it) => it.includes("command -v python"));
}

function onToolchain(items: Item[], job: SortedJob, first: SortedJob): Item[] {
  const name = toolchainOf(job);
  const java = javaOf(job);
  if (java && java !== (javaOf(first) ?? java)) return items.map((it) => onJava(it, java));
  const installing = items.flatMap((item): Item | [] => {
    if (item.role === "action") return item;
    const text = item.text
      .replace(CHOOSES, "rustup toolchain install $1")
      .replace(INSTALLER_CHOOSES, "--default-toolchain none");
    return item.text.replace(CHOOSES, "") ? { ...item, text } : [];
  });
  if (name === toolchainOf(first)) return installing;
  const actions = items.filter(isAction).filter((it) => ACTION.test(it.uses));
  const listed = (...keys: string[]) =>
    actions.flatMap((it) => keys.flatMap((key) => `${it.with[key] ?? ""}`.match(/[\w.-]+/g) ?? []));
  const miri = actions.some((it) => it.uses.endsWith("@miri")) ? ["miri", "rust-src"] : [];
  // An old Rust may lack these, and its install would then fail the job.
  const isUsed = (word: string) =>
    !name.startsWith("1.") || items.some((it) => runs(it, RegExp(word)));
  const usual = ["rustfmt", "clippy"].filter((it) => isUsed(it.replace("rust", "")));
  const components = [...new Set([...usual, ...miri, ...listed("components")])];
  const targets = listed("target", "targets").map((target) => ` -t ${target}`);
  const text = `rustup toolchain install ${name}${components[0] ? ` -c ${components}` : ""}${targets.join("")}`;
  const others = installing
    .filter((it) => !(isAction(it) && actions.includes(it)))
    .map((it) => ({ ...it, env: { ...it.env, RUSTUP_TOOLCHAIN: name } }));
  const place = { folder: "", shell: undefined, state: [], env: {} };
  return [{ ...place, role: "install", text, commands: [] }, ...others];
}
