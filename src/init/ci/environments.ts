/** What tox and nox run, as far as their own files say. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";

const TOX_FILES = ["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"];
/** A section of an INI or TOML file starts at the margin. */
const SECTION_START = /^(?=\[[a-z])/m;
/** The section in which tox-gh or tox-gh-actions maps each Python to its environments. */
const MAPPING = /^\[(tool\.tox\.)?gh(-actions|\.python)?\]/;
const MAPPED = /^[\s"']*(\d\.\d+)["']? *[:=](.*)/gm;
const ONLY_A_VERSION = /^(py(py)?)?[\d.]*t?$/;

/** A call that leaves it to the version of Python what runs. */
const TOX_BY_VERSION = /^((?:.*(?:-m|run|uvx) )?tox(?: run| r)?)(?!.* -[efm])(?: -.*)?$/;
const NOX_BY_VERSION = /^(.*\bnox)(?!.* (?:-s|-e|--session)).* (?:-p|--python)[ =]["']?([\d.]+)/;
const PINNED_SESSION = /session\(python=\[?["']([\d.]+)["']\]?\)\s+def (\w+)/g;

function toxSections(folder: string): string[] {
  return TOX_FILES.flatMap((name) => textOrEmpty(join(folder, name)).split(SECTION_START));
}

/** A command for each environment or session that `command` runs on this Python alone. */
export function onlyOnPython(command: string, python: string, folder: string): string[] {
  const [, nox, asked] = NOX_BY_VERSION.exec(command) ?? [];
  if (nox) {
    const sessions = [...textOrEmpty(join(folder, "noxfile.py")).matchAll(PINNED_SESSION)];
    return sessions.flatMap(([, version, name]) => (version === asked ? `${nox} -s ${name}` : []));
  }
  const tox = TOX_BY_VERSION.exec(command)?.[1];
  const mapping = tox ? toxSections(folder).find((section) => MAPPING.test(section)) : undefined;
  const row = [...(mapping ?? "").matchAll(MAPPED)].find(([, version]) => version === python);
  // A name in braces stands for several, and those are the same on each Python.
  const names = row?.[2]?.replace(/#.*|\S*\{.*?\}\S*/g, "").match(/[\w.-]+/g) ?? [];
  // A mapping may outlive an environment, and tox would run the usual tests under that name.
  const rest = toxSections(folder).filter((section) => section !== mapping);
  const own = names.filter((name) => !ONLY_A_VERSION.test(name) && `${rest}`.includes(name));
  return own.map((name) => `${tox} -e ${name}`);
}

/** The settings of the tox environments that `command` names, but for lines of other factors. */
export function toxSettings(command: string, folder: string): string {
  const names = /\btox\b.* -e *(\S+)/.exec(command)?.[1]?.split(",") ?? [];
  const settings = names.flatMap((name) => {
    const factors = name.split("-");
    const defines = (section: string) => {
      const head = /^\[(?:testenv:|(?:tool\.tox\.)?env\.)(.*)\]/.exec(section)?.[1];
      return factors.every((factor) => head?.split(/[^\w.]/).includes(factor));
    };
    const applies = (line: string) => factors.includes(/^\s+(\w+): /.exec(line)?.[1] ?? "");
    const lines = toxSections(folder).filter(defines).join("").split("\n");
    return lines.filter((line) => applies(line) || !/^\s+\w+: |^\s*#/.test(line));
  });
  return settings.join("\n");
}
