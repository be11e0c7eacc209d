/** What tox and nox run, as far as their own files say. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { isUnknown } from "./expressions.js";
import type { Statement } from "./shell/statements.js";
import type { CiJob } from "./workflows.js";

/** The section in which tox-gh or tox-gh-actions maps each Python to its environments. */
const MAPPING = /^\[(tool\.tox\.)?gh(-actions|\.python)?\]/;
/** A name in a row of that section, unless it starts with a version or has braces. */
const MAPPED = /(?<=\d["']? *[:=][^#\n]*)(?<![\w.{-])(?!py(py)?(\d|\b))[a-z][\w.-]*(?![\w.{}-])/g;
const MAPS_VERSION = /[:=].*(\bpy(py)?(\d|\b)|\d\.\d|\{)/;
/** A call that names no environment. With `-f py310`, it runs those of one Python. */
const BARE_TOX =
  /^((?:.*(?:-m|run|uvx) )?tox(?: run)?)(?!.* (?:-[em]|--notest|-f(?! ?["']?(?:py|\$))))( -.*[^\\\n])?$/gm;
const SECTION_NAME = /^\[(?:testenv:|[\w.]*env\.|(?![\w.]*env))(\w+)/;
const ENV_LIST = /^env_?list *=.*(\n[ \t]+.*)*/m;
/** As in `py310-mypy` or `py{39,310}-lint`. */
const FOR_PYTHONS = /\bpy\{?(3[\d., ]+)\}?-([a-z]+|flake8)(?![\w{-])/g;
const BARE_NOX =
  /^((?:.*(?:-m|run|uvx) )?nox)(?!.* (?:-[setkl]|--(?:session|tags|install-only)))(?: -.*[^\\\n])?$/gm;
const PINNED_SESSION =
  /^@[\w.]*session\((?![^)]*(?:default=False|name=))[^)]*python=\[?["']([\d.]+)["']\]?(?!, *["'])[,)].*\ndef (\w+)/gm;

/** Empty if the job sets up none. */
export function pythonOf({ steps }: CiJob): string {
  return `${steps.flatMap((it) => it.with["python-version"] ?? []).at(-1) ?? ""}`;
}

function sectionsIn(folder: string): string[] {
  const files = ["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"];
  return files.flatMap((name) => textOrEmpty(join(folder, name)).split(/^(?=\[[a-z])/m));
}

/** Spells out what only this Python runs, as a call that differs only in its Python is taken once. */
export function withEnvironments(
  script: string,
  env: CiJob["env"],
  python: string,
  folder: string,
): string {
  const chosen = env.TOXENV ?? env.TOX_ENV;
  const spellTox = (line: string, tox: string, flags = "") => {
    if (chosen && !isUnknown(chosen)) return `${tox} -e ${chosen}${flags}`;
    const sections = sectionsIn(folder);
    const [rest, mapped] = / -f/.test(flags)
      ? [[line], []]
      : splitByMapping(line, python, sections);
    // With the plugin on, tox refuses the environments of another Python.
    const own = [...mapped, ...pinnedEnvironments(python, sections)];
    return [...rest, ...own.map((name) => `GITHUB_ACTIONS= ${tox} -e ${name}`)].join("\n");
  };
  const spellNox = (line: string, nox: string) =>
    [line, ...pinnedSessions(python, folder).map((name) => `${nox} -s ${name}`)].join("\n");
  return script.replace(BARE_TOX, spellTox).replace(BARE_NOX, spellNox);
}

/** Those that are named for this Python, and that the newest does not run too. */
function pinnedEnvironments(python: string, sections: string[]): string[] {
  const lists = sections.map((it) => (MAPPING.test(it) ? it : ENV_LIST.exec(it)?.[0]));
  const listed = lists.join("\n").replaceAll(".", "");
  const newest = Math.max(...(listed.match(/(?<!\d)3\d\d?(?!\d)/g) ?? []).map(Number));
  const named = [...listed.matchAll(FOR_PYTHONS)];
  const kindsOf = (tag: string) =>
    named.flatMap(([, tags = "", kind = ""]) => (tags.split(/\D/).includes(tag) ? kind : []));
  const tag = python.split(".", 2).join("");
  const own = kindsOf(tag).filter((kind) => !kindsOf(`${newest}`).includes(kind));
  const spelled = lists.join().includes(`py${python}`) ? python : tag;
  return [...new Set(own)].map((kind) => `py${spelled}-${kind}`);
}

function pinnedSessions(python: string, folder: string): string[] {
  const noxfile = textOrEmpty(join(folder, "noxfile.py"));
  const usual = /options\.sessions *= *[[(][^\])]*/.exec(noxfile)?.[0];
  return [...noxfile.matchAll(PINNED_SESSION)].flatMap(([, version, name = ""]) =>
    version === python && (usual ?? name).includes(name) ? name : [],
  );
}

/** The call for the usual tests, and the environments that the mapping has for this Python, or all if it has no row. */
function splitByMapping(line: string, python: string, sections: string[]): [string[], string[]] {
  const mapping = sections.find((section) => MAPPING.test(section)) ?? "";
  // A mapping may outlive an environment, and tox would run the usual tests under that name.
  const exists = (name: string) => sections.some((it) => it !== mapping && it.includes(name));
  const row = mapping.split("\n").find((it) => /[\d.]+t?/.exec(it)?.[0] === python) ?? mapping;
  const own = [...new Set(row.match(MAPPED))].filter(exists);
  const skip = [...new Set(mapping.match(MAPPED))].join("|");
  // Tox fails if it skips every environment.
  if (skip && MAPS_VERSION.test(row)) return [[`TOX_SKIP_ENV='(${skip})$' ${line}`], own];
  return [own.length > 0 ? [] : [line], own];
}

/** The lines of tox's settings that hold for the environments that a statement runs. */
export function toxSettings({ text: command, commands }: Statement): string[] {
  const folder = commands[0]?.cwds[0] ?? "";
  const sections = /^(?!TOX_SKIP).*\btox\b(?!.* -[fm])/.test(command) ? sectionsIn(folder) : [];
  const listed = / -e *(\S+)/.exec(command) ?? /^env_?list *=([^=]*)/m.exec(sections.join(""));
  const holds = (name?: string) => !name || listed?.[1]?.split(/\W/).includes(name);
  const own = sections.filter((section) => holds(SECTION_NAME.exec(section)?.[1])).join("");
  // TOML may give each word of a command a line.
  const lines = own.replace(/(?<=["'}],)\n\s+/g, " ").split("\n");
  return lines.filter((line) => holds(/^\s*(\w+(?=: )|#|- )/.exec(line)?.[1]));
}
