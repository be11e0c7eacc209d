import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { namedVariables } from "../../process/environment.js";
import type { Mask } from "../../util/text.js";
import { findProgram } from "../disk.js";
import type { ShellSetup } from "../shell.js";

export const DEFAULT_IDENTITY = { name: "checkrein", email: "checkrein@localhost" };

/** Git's upkeep goes on in the background, where we would kill it and leave its locks behind. */
export const NO_UPKEEP: Setting[] = [
  { key: "maintenance.auto", value: "false" },
  { key: "gc.auto", value: "0" },
];

const CONFIG_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_*SYSTEM"];
const SECRET_KEY = /^credential\.|\.(extraheader|cookiefile|sslkey)$|(token|secret|pass(word)?)$/;
const URL_LOGIN = /(?<=https?:\/\/)[^\s/]*@/gi;

export interface Setting {
  key: string;
  value: string;
}

export interface ConfigEntry extends Setting {
  scope: string;
  file: string;
}

/** All that git would read for this repository, with the files that it includes. */
export async function readConfig(
  setup: ShellSetup,
  gitDir: string | undefined,
): Promise<ConfigEntry[]> {
  const git = findProgram("git", setup.programFolders);
  if (!git) return [];
  const args = ["config", "--list", "-z", "--show-scope", "--show-origin"];
  const { stdout } = await promisify(execFile)(git, args, {
    cwd: "/",
    // A repository that is named is read whoever owns it.
    env: { ...namedVariables(setup.env, CONFIG_VARIABLES), GIT_DIR: gitDir },
    maxBuffer: 64 * 1024 * 1024,
    timeout: 30_000,
  });
  const entries = stdout.matchAll(/([^\0]*)\0(?:file:)?([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g);
  return Array.from(entries, ([, scope = "", file = "", key = "", value = "true"]) => ({
    scope,
    file,
    key,
    value,
  }));
}

export function holdsCredential({ key, value }: Setting, mask: Mask): boolean {
  const text = `${key} ${value}`;
  return SECRET_KEY.test(key) || mask(text).replace(URL_LOGIN, "") !== text;
}

/** An address keeps all but its login. Any other setting with a credential is dropped. */
export function withoutCredentials(settings: Setting[], mask: Mask): Setting[] {
  return settings
    .map(({ key, value }) => ({ key, value: value.replace(URL_LOGIN, "") }))
    .filter((setting) => !holdsCredential(setting, mask));
}

/** A config file. Includes are left out, since their settings are already among the others. */
export function formatConfig(settings: Setting[]): string {
  const quote = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = settings
    .filter(({ key }) => !/^include(if)?\./.test(key))
    .map(({ key, value }) => {
      const [section, ...rest] = key.split(".");
      const name = rest.pop();
      const subsection = rest.length > 0 ? ` ${quote(rest.join("."))}` : "";
      return `[${section}${subsection}]\n\t${name} = ${quote(value)}\n`;
    });
  return lines.join("");
}
