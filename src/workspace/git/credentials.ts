import type { Repository } from "../../protocol/workspace.js";
import { gitSettingNamesSecret, namesSecret } from "../../secrets/names.js";
import { isMaskable, urlCredentials } from "../../secrets/values.js";
import { gitConfig } from "./git.js";

/** The secret values in git's config, such as the token that a CI checkout leaves there. */
export async function gitCredentials(repository: Repository | undefined): Promise<string[]> {
  if (!repository) return [];
  const found = (await gitConfig(repository)).flatMap(({ key, value }) => [
    ...urlCredentials(key),
    ...urlCredentials(value),
    ...credentialsOf(key, value),
  ]);
  return [...new Set(found.filter(isMaskable))];
}

function credentialsOf(key: string, value: string): string[] {
  if (key.endsWith(".extraheader")) return headerCredentials(value);
  if (/^credential\..*helper$/.test(key)) return value.match(/(?<=password=)[^\s"';$]+/g) ?? [];
  return gitSettingNamesSecret(key, value) ? [value] : [];
}

function headerCredentials(header: string): string[] {
  const [, name = "", scheme = "", token] =
    /^([\w-]+):\s*(?:(\w+) +)?(.+)/.exec(header.trim()) ?? [];
  if (token === undefined || !namesSecret(name, token)) return [];
  if (scheme.toLowerCase() !== "basic") return [token];
  const [user = "", ...rest] = Buffer.from(token, "base64").toString().split(":");
  const password = rest.join(":");
  return [token, password === "" || password === "x-oauth-basic" ? user : password];
}
