import { resolve } from "node:path";
import { plural } from "../util/text.js";
import type { ProjectContext } from "./project.js";

const NAMES_ITS_FOLDER = /^(.+?)\/(?:(?:agents|claude|claude\.local)\.md$|\.(?:claude|agents)\/)/i;

/** Lines on all that a run could load. `files` are the workspace's, relative to it. */
export async function inventory(
  { instructions, local, skills, commands, agents }: ProjectContext,
  workspace: string,
  files: readonly string[],
): Promise<string[]> {
  const later = [...local.rules];
  const below = files.filter((file) => !/^\.(claude|agents)\//.test(file));
  for (const folder of new Set(below.flatMap((file) => NAMES_ITS_FOLDER.exec(file)?.[1] ?? []))) {
    later.push(...(await local.downTo(resolve(workspace, folder))).instructions);
  }
  const kinds = [
    ["instruction file", "", instructions.map(({ file }) => file)],
    ["instruction file", " on demand", [...new Set(later.map(({ file }) => file))]],
    ["skill", "", skills.map(({ name }) => name)],
    ["command", "", commands.map(({ name }) => `/${name}`)],
    ["sub-agent", "", agents.map(({ name }) => name)],
  ] as const;
  return kinds
    .filter(([, , names]) => names.length > 0)
    .map(([noun, when, names]) => `${plural(names.length, noun)}${when}: ${names.join(", ")}`);
}
