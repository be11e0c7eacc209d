/** Follows a command into the project's own scripts. */
import { join, resolve } from "node:path";
import { analyse } from "../../../policy/shell/analyse.js";
import { nameOf, type ShellCommand } from "../../../policy/shell/line.js";
import { SHELLS } from "../../../policy/shell/wrappers.js";
import { goalsOf, MAKEFILES, rulesOf } from "../../../process/makefile.js";
import { textOrEmpty } from "../../../util/disk.js";
import { orUndefined } from "../../../util/or-undefined.js";

const AS_PROGRAM = /(?<=(^|[^\\]\n|[|&;])\s*(\w+=[^\s(]* +)*"?)\$(\{\w+\}|\w+|\([^()]*\)(?=\/))/g;

const SHEBANG = /^#!.*\b(ba)?sh\b/;

const JUSTFILES = ["justfile", "Justfile", ".justfile"];
const RECIPE_HEAD = /^@?([\w-]+)(?: (?:"[^"\n]*"|'[^'\n]*'|[^:"'\n])*)?:(?!=)(.*)/gm;

/** These install the project itself. The proof does so again, with the variables that lead to `$own`. */
export const INSTALLS_ITSELF = {
  'CARGO_INSTALL_ROOT="$own" CARGO_NET_OFFLINE=true': /^cargo (\+\S+ )?install .*--path/,
  'GOBIN="$own/bin"': /^go install( -\S+)*( \.|$)/,
  'GEM_PATH="$own:$(gem env path)" GEM_HOME="$own"': /^gem install .*\.gem\b|\brake install/,
  'npm_config_prefix="$own" npm_config_offline=true': /^p?npm (link|\w+ -g \.$|\w+ [^:]*\.tgz)/,
  'CMAKE_PREFIX_PATH="$own" CPATH="$own/include" {,LD_}LIBRARY_PATH="$own/lib"':
    /^sudo (c?make|ninja|meson) .*\binstall( |$)/,
};

export function installsItself(line: string): boolean {
  return Object.values(INSTALLS_ITSELF).some((pattern) => pattern.test(line));
}

/** The analysis leaves out a command whose program is named by a variable, so that gets a name. */
export function analysed(script: string, cwd: string) {
  const named = script.replace(/^\$\{\w+\}(?=\w)/gm, "").replace(AS_PROGRAM, "x");
  return analyse(named, cwd);
}

export function textOf(words: ShellCommand["words"]): string {
  return [nameOf(words), ...words.slice(1).map(({ text }) => text)].join(" ");
}

/** The commands of the shell script, the package's script or the recipe that this one runs. */
export function scriptsOf({ words, cwds: [cwd] }: ShellCommand): ShellCommand[] {
  return cwd ? analysed(scriptOf(words, cwd), cwd).commands : [];
}

function scriptOf(words: ShellCommand["words"], cwd: string): string {
  const program = nameOf(words);
  const wrapped = words.findIndex(({ text }) => /^(p?npm|yarn)$/.test(text));
  if (/^(nyc|c8|cross-env|xvfb-run|npx|dotenv|env|time)$/.test(program) && wrapped > 0)
    return textOf(words.slice(wrapped));
  const operands = words.slice(1).flatMap(({ text }) => (text.startsWith("-") ? [] : text));
  if (/^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|composer)$/.test(program)) {
    const names = program === "npm" && operands[0] === "ci" ? ["prepare"] : operands;
    return packageScript(names, cwd, program === "composer" ? "composer.json" : undefined);
  }
  if (program === "concurrently")
    return operands.join("\n").replace(/^(p?npm|yarn|bun):/gm, "$1 run ");
  const old = words.flatMap(({ text }) => (text.startsWith("--old-file=") ? text : []));
  if (program === "make" || program === "just") return recipesOf(program, operands, old, cwd);
  const path = SHELLS.has(program) ? operands[0] : words[0]?.text.match(/.*\/.*/)?.[0];
  const text = path && !/(gradle|mvn)w$/.test(path) ? textOrEmpty(resolve(cwd, path)) : "";
  return SHELLS.has(program) || /\.sh$/.test(program) || SHEBANG.test(text) ? text : "";
}

export function packageScript(names: string[], cwd: string, manifest = "package.json"): string {
  const text = textOrEmpty(join(cwd, manifest)).trim();
  const scripts = orUndefined(() => JSON.parse(text).scripts) ?? {};
  const withHooks = names.flatMap((name) => [`pre${name}`, name, `post${name}`]);
  return withHooks.flatMap((name) => scripts[name] ?? []).join("\n");
}

/** Without its parameters and expressions, a justfile reads as a Makefile. */
function asMakefile(justfile: string): string {
  return justfile
    .replace(/\{\{.*?\}\}/g, "")
    .replace(RECIPE_HEAD, (_, name, needs) => `${name}:${needs.replace(/"[^"]*"|[()&]/g, "")}`)
    .replace(/^ +/gm, "\t")
    .replaceAll("$", "$$$$");
}

export function rulesIn(cwd: string, program: string) {
  const names = program === "make" ? MAKEFILES : JUSTFILES;
  const text = names.map((it) => textOrEmpty(join(cwd, it))).find(Boolean) ?? "";
  return rulesOf(program === "make" ? text : asMakefile(text));
}

function recipesOf(program: string, operands: string[], old: string[], cwd: string): string {
  const rules = rulesIn(cwd, program);
  const targets = operands.filter((word) => !word.includes("="));
  const lines = (targets.length > 0 ? targets : goalsOf(rules, [])).flatMap((goal) => {
    const { needs = [], recipe = [] } = rules.get(goal) ?? {};
    const own = recipe.filter((line) => line !== "else");
    const due = needs.filter((need) => !old.includes(`--old-file=${need}`));
    return due.length > 0 ? [[program, ...due, ...old].join(" "), ...own] : own;
  });
  // The name of a variable that is not set here may still tell what it runs.
  return lines.join("\n").replace(/\$\{(\w+)\}/g, "$1");
}
