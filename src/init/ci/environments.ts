/** What tox runs, as far as its own files say. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";

/** The section in which tox-gh or tox-gh-actions maps each Python to its environments. */
const MAPPING = /^\[(tool\.tox\.)?gh(-actions|\.python)?\]/;
/** A name in a row of that section, unless it starts with a version or has braces. */
const MAPPED = /(?<=\d["']? *[:=][^#\n]*)(?<![\w.{-])(?!py(py)?(\d|\b))[a-z][\w.-]*(?![\w.{}-])/g;
const MAPS_VERSION = /[:=].*(\bpy(py)?(\d|\b)|\d\.\d|\{)/;
/** A call that leaves it to the version of Python what runs. */
const BARE = /^((?:.*(?:-m|run|uvx) )?tox(?: run)?)(?!.* (?:-[efm]|--notest))(?: -.*[^\\\n])?$/gm;
const SECTION_NAME = /^\[(?:testenv:|[\w.]*env\.|(?![\w.]*env))(\w+)/;

function sectionsIn(folder: string): string[] {
  const files = ["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"];
  return files.flatMap((name) => textOrEmpty(join(folder, name)).split(/^(?=\[[a-z])/m));
}

/** Gives a line to each environment that only this Python runs, or to each if it has no row. */
export function withEnvironments(script: string, python: string, folder: string): string {
  return script.replace(BARE, (line, tox) => {
    const sections = sectionsIn(folder);
    const mapping = sections.find((section) => MAPPING.test(section)) ?? "";
    // A mapping may outlive an environment, and tox would run the usual tests under that name.
    const exists = (name: string) => sections.some((it) => it !== mapping && it.includes(name));
    const row = mapping.split("\n").find((it) => /[\d.]+t?/.exec(it)?.[0] === python) ?? mapping;
    const own = [...new Set(row.match(MAPPED))].filter(exists);
    const skip = [...new Set(mapping.match(MAPPED))].join("|");
    // Tox fails if it skips every environment.
    const rest = skip && MAPS_VERSION.test(row) ? `TOX_SKIP_ENV='(${skip})$' ${line}` : [];
    // With the plugin on, tox refuses the environments of another Python.
    return [rest, own.map((name) => `GITHUB_ACTIONS= ${tox} -e ${name}`)].flat().join("\n") || line;
  });
}

/** The lines of tox's settings that hold for the environments that `command` runs. */
export function toxSettings(command: string, folder: string): string[] {
  const sections = /^(?!TOX_SKIP).*\btox\b(?!.* -[fm])/.test(command) ? sectionsIn(folder) : [];
  const listed = / -e *(\S+)/.exec(command) ?? /^env_?list *=([^=]*)/m.exec(sections.join(""));
  const holds = (name?: string) => !name || listed?.[1]?.split(/\W/).includes(name);
  const own = sections.filter((section) => holds(SECTION_NAME.exec(section)?.[1])).join("");
  return own.split("\n").filter((line) => holds(/^\s*(\w+(?=: )|#|- )/.exec(line)?.[1]));
}
