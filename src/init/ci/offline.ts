/** What a tool needs if it is to judge a patch in the sandbox, which has no network. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { toxSettings } from "./environments.js";
import type { Item } from "./job.js";
import { INSTALLS_ITSELF, installsItself } from "./shell/scripts.js";
import { commandLines, runs, type Script } from "./shell/statements.js";

/** These fetch what they need when they first run, so they run once before the sandbox. */
export const FETCHES_LATE =
  /(^|[ /])(tox|nox|hatch|pre-commit|prek|uvx?|npx|dlx|cargo|wasm-pack|go|golangci-lint|mvnw?|gradlew?|sbt|dotnet|deno|mix|swift|make|just|pyright|pip3?|pwsh)( |$)/;

/** These ask the network each time. */
const DOWNLOADS =
  /^(curl|wget|sudo|apt(-get)?|nvm|bazel\w*|nix(-\w+)?|pipx run|(p?npm|pip3?|yarn|bun|poetry|pdm|pipenv|composer) (i|ci|install)|npm link)( |$)|^npx .*@latest|^git clone|\btry-repo |\btest[:_-](external|live|network|online)\b|check-manifest|linkcheck|-m (build|pip install)\b/;
/** Once the caches are filled, pip finds these installed. */
const NAMED_PACKAGES = /pip3? install( -[Urq]| --upgrade| \w[\w./=<>-]*)+$/;
/** These ask a registry even if the caches are full. */
const ASKS_REGISTRY =
  /\blerna bootstrap|^cargo (\+\S+ )?(package|msrv)(?!.*--(offline|list))( |$)|\bpublish .*--dry-run/;
/** With `-W`, Sphinx fails if intersphinx gets no answer. */
const STRICT_SPHINX = /sphinx\b.*[ "']-[a-z]*W/;
const MKDOCS_FETCHES = /objects\.inv|- (social|privacy)\b/;
const FETCH_CALL = /(?<![\w.])(fetch|https\.get)\(/;
const QUOTED_URL = /["'`]https:\/\//;
const QUOTED_INSTALL = /\(["'`](p?npm|yarn) (ci|install)\b/;

/** These install a copy of a Python package, which no patch reaches. The sources must come first. */
const INSTALLS_COPY =
  /(^|[ /])nox( |$)|pip3? install (?!.*(-e|--editable) )(.* )?\.\/?([[ ]|$)|setup\.py install|--no-editable/;
const SOURCES_FIRST = 'export PYTHONPATH="$PWD/src:$PWD:$PYTHONPATH"';
const OWN_FIRST = 'own="$GITHUB_WORKSPACE/.installed/usr/local" && export PATH="$own/bin:$PATH"';

export const TOX = /(^|[ /])tox( |$)/;
/** Tox installs the project in each copy. With a wheel, unlike an sdist, that needs no network. */
export const AS_WHEEL =
  "testenv.package=wheel;env_run_base.package=wheel;tool.tox.env_run_base.package=wheel";
/** Javadoc fetches the sites that it links to. A POM's default goal may call it. */
const RUNS_JAVADOC = /^(\.\/)?mvnw?(?=( -\S+)*$| .*javadoc:)/;
/** Go asks its proxy about a program with a version, even if it has that. */
const CACHE_AS_PROXY = "export GOPROXY=file://$(go env GOMODCACHE)/cache/download GOSUMDB=off";

const OFFLINE: [RegExp, Script["env"]][] = [
  [/^uvx? |\buv\W+build\b/, { UV_NO_SYNC: "1", UV_OFFLINE: "1" }],
  [/pip3? install/, { PIP_NO_INDEX: "1" }],
  [/^cargo .*(update|generate-lockfile|minimal-versions|semver)/, { CARGO_NET_OFFLINE: "true" }],
];

/** What a statement runs itself, and what it has tox run. */
function calledLines(item: Script): string[] {
  return [...commandLines(item), ...toxSettings(item)];
}

/** npx asks the registry about a program that is no dependency, even if it has that in its cache. */
function fetchesProgram({ words, cwds: [cwd = ""] }: Script["commands"][number]): boolean {
  const [program, name] = words.flatMap(({ text }) => (text.startsWith("-") ? [] : text));
  // The package typescript brings `tsc`.
  if (program !== "npx" || !name || name === "tsc") return false;
  return !textOrEmpty(join(cwd, "package.json")).includes(name);
}

/** The statement as it fills the caches. */
export function online(item: Script): Script {
  const env = { ...item.env, GITHUB_ACTIONS: "true" };
  if (!runs(item, TOX)) return runs(item, /GITHUB_ACTIONS/) ? { ...item, env } : item;
  const TOX_OVERRIDE = [item.env.TOX_OVERRIDE ?? [], AS_WHEEL].flat().join(";");
  // A plugin picks the environments only if it sees GITHUB_ACTIONS.
  return { ...item, env: { ...env, TOX_OVERRIDE } };
}

/** The statement as the proof runs it. */
export function offline(item: Script, ofItsJob: Item[]): Script {
  const lines = calledLines(item);
  const used = OFFLINE.filter(([tool]) => lines.some((line) => tool.test(line)));
  const added = used.map(([, env]) => env);
  if (item.commands.some(fetchesProgram)) added.push({ npm_config_offline: "true" });
  const text = item.text
    .replace(RUNS_JAVADOC, "$& -Dmaven.javadoc.offline")
    .replace(/\bgem install(?= .*\.gem\b)/, "$& --local")
    .replace(/\bsudo(?= (c?make|ninja|meson) )/, 'DESTDIR="$own/../.."')
    // With -R, nox keeps its environments.
    .replace(/(?<=^|(?<!--with|--from) )nox(?= |$)/, "nox -R");
  const state = runs(item, /^go (run|install) .*@/) ? [CACHE_AS_PROXY] : [];
  if (ofItsJob.some((it) => runs(it, INSTALLS_COPY))) state.push(SOURCES_FIRST);
  for (const [variables, install] of Object.entries(INSTALLS_ITSELF))
    if (ofItsJob.some((it) => it.role !== "install" && runs(it, install)))
      state.push(`${OWN_FIRST} ${variables}`);
  const env = Object.assign({}, online(item).env, ...added);
  return { ...item, env, state: [...state, ...item.state], text };
}

/** A package's script may call a helper that fetches fixtures or packages. */
function fetchesFiles({ words, cwds: [cwd = ""] }: Script["commands"][number]): boolean {
  const [program, file] = words.map(({ text }) => text);
  if (program === "mkdocs") return MKDOCS_FETCHES.test(textOrEmpty(join(cwd, "mkdocs.yml")));
  const source = program === "node" && file ? textOrEmpty(join(cwd, file)) : "";
  return (FETCH_CALL.test(source) && QUOTED_URL.test(source)) || QUOTED_INSTALL.test(source);
}

export function downloads(item: Script): boolean {
  const lines = calledLines(item).filter((it) => item.role !== "build" || !installsItself(it));
  const conf = textOrEmpty(join(item.commands[0]?.cwds[0] ?? "", "docs/conf.py"));
  if (/^$|intersphinx/.test(conf) && lines.some((line) => STRICT_SPHINX.test(line))) return true;
  if (item.commands.some(fetchesFiles)) return true;
  const open = lines.filter((it) => runs(item, /(v|virtual)env /) || !NAMED_PACKAGES.test(it));
  return open.some((line) => DOWNLOADS.test(line) || ASKS_REGISTRY.test(line));
}
