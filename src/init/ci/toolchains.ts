/** One job has one default toolchain, and that is the tests'. Other jobs name their own. */
import type { Folder } from "../stacks/stack.js";
import { type Item, isWork, type Script, type SortedJob } from "./job.js";
import { statementsOf } from "./statements.js";

const ACTION = /rust-toolchain|setup-rust/;
const CHOOSES = /\brustup (?:default|override (?:set|add)) (\S+)/g;
const NAME = /^(stable|beta|nightly[\d-]*|1\.\d+(\.\d+)?)/;

export function toolchainOf({ items }: SortedJob): string {
  const named = items.flatMap((item) => {
    if (item.role !== "action") {
      const text = item.text.replace(/\$\{?(\w+)\}?/g, (_, name) => item.env[name] ?? "");
      return [...text.replace(/["']/g, "").matchAll(CHOOSES)].map(([, name]) => name);
    }
    const ref = item.uses.replace(/.*@/, "").replace(/^(miri|clippy)$/, "nightly");
    const { toolchain, channel, "rust-version": version } = item.with;
    return ACTION.test(item.uses) ? (toolchain ?? channel ?? version ?? ref) : [];
  });
  // An action that is pinned by its hash does not tell, but these commands do.
  const isUnstable = /cargo (miri|udeps|docs-rs|[^+"][^"]* -Z)/.test(JSON.stringify(items));
  return NAME.exec(`${named.at(-1)}`)?.[0] ?? (isUnstable ? "nightly" : "stable");
}

export function javaOf({ items }: SortedJob): string | undefined {
  return /"java-version":"?(?:1\.)?(\d+)[\w.]*[",}]/.exec(JSON.stringify(items))?.[1];
}

/** An old Cargo may not read the lockfile that the tests' Cargo wrote, so it makes its own. */
export function withOwnLockfile(items: Item[], job: SortedJob, top: Folder): Item[] {
  const cargo = toolchainOf(job).startsWith("1.") ? /^cargo / : /^cargo \+1\./;
  const user = items.find((it): it is Script => isWork(it) && cargo.test(it.text));
  if (!user || top.nearest("Cargo.lock")) return items;
  if (/Cargo\.lock|generate-lockfile/.test(JSON.stringify(job.steps))) return items;
  const removal = statementsOf("rm -f Cargo.lock", top.path(".")).map((it) => ({ ...user, ...it }));
  return items.toSpliced(items.indexOf(user), 0, ...removal);
}

export function onToolchain(items: Item[], job: SortedJob, first: SortedJob): Item[] {
  const name = toolchainOf(job);
  const java = javaOf(job);
  if (java && java !== (javaOf(first) ?? java)) {
    const home = `export JAVA_HOME=$JAVA_HOME_${java}_X64`;
    return items.map((it) => (it.role === "action" ? it : { ...it, state: [home, ...it.state] }));
  }
  const installing = items.flatMap((item): Item | [] => {
    if (item.role === "action") return item;
    const text = item.text.replace(CHOOSES, "rustup toolchain install $1");
    return item.text.replace(CHOOSES, "") ? { ...item, text } : [];
  });
  if (name === toolchainOf(first)) return installing;
  const actions = items.filter((it) => it.role === "action" && ACTION.test(it.uses));
  const listed = (...keys: string[]) =>
    actions.flatMap((it) => keys.flatMap((key) => Object(it).with[key]?.match(/[\w.-]+/g) ?? []));
  const miri = actions.some((it) => Object(it).uses.endsWith("@miri")) ? ["miri", "rust-src"] : [];
  const components = new Set(["rustfmt", "clippy", ...miri, ...listed("components")]);
  const targets = listed("target", "targets").map((target) => ` -t ${target}`);
  const text = `rustup toolchain install ${name} -c ${[...components]}${targets.join("")}`;
  const others = installing
    .filter((it) => !actions.includes(it))
    .map((it) => ({ ...it, env: { ...it.env, RUSTUP_TOOLCHAIN: name } }));
  const place = { folder: "", shell: undefined, state: [], env: {} };
  return [{ ...place, role: "install", text, commands: [] }, ...others];
}
