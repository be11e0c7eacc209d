import { type ConfigEntry, readGitConfig, type Setting } from "../../process/git-config.js";
import { gitSettingNamesSecret } from "../../secrets/names.js";
import type { Mask } from "../../util/text.js";
import type { ShellSetup } from "../setup.js";

export const DEFAULT_IDENTITY = { name: "checkrein", email: "checkrein@localhost" };

/** Git's upkeep goes on in the background, where we would kill it and leave its locks behind. */
export const NO_UPKEEP: Setting[] = [
  { key: "maintenance.auto", value: "false" },
  { key: "gc.auto", value: "0" },
];

const LEADS_TO_SECRET = /^credential\.|\.(extraheader|cookiefile|sslkey)$/;
const URL_LOGIN = /(?<=https?:\/\/)[^\s/]*@/gi;

/** All that git would read for this repository, with the files that it includes. */
export async function readConfig(
  setup: ShellSetup,
  gitDir: string | undefined,
): Promise<ConfigEntry[]> {
  const git = setup.findProgram("git");
  return git ? readGitConfig(git, gitDir, setup.env) : [];
}

export function holdsCredential({ key, value }: Setting, mask: Mask): boolean {
  const text = `${key} ${value}`;
  return (
    LEADS_TO_SECRET.test(key) ||
    gitSettingNamesSecret(key, value) ||
    mask(text).replace(URL_LOGIN, "") !== text
  );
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
