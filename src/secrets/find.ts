import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { anyOf } from "../util/text.js";
import { isInOwnName } from "./own-names.js";
import { isMaskable, urlCredentials } from "./values.js";

const SECRET_NAME =
  /TOKEN(?!IZ)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|KEYS?(?![A-Z])|(?:^|_)(?:PASS|PAT|AUTH|AUTHORIZATION|CREDS)(?![A-Z])|_PWD$/;

/** The secret values among our own variables. `unmask` holds names, with `*` as the wildcard. */
export function findSecrets(
  env: Record<string, string | undefined>,
  unmask: readonly string[],
): string[] {
  const exempt = anyOf(unmask);
  const found = Object.entries(env).flatMap(([name, value]) =>
    value && !exempt.test(name) ? secretsIn(name, value.trim()) : [],
  );
  return [...new Set(found.filter((value) => isMaskable(value) && !isInOwnName(value)))];
}

function secretsIn(name: string, value: string): string[] {
  const words = name.replace(/([a-z])([A-Z])|-/g, "$1_$2").toUpperCase();
  const inUrls = urlCredentials(value);
  if (!SECRET_NAME.test(words) || onlyLooksSecret(words, value)) return inUrls;
  const afterScheme = value.replace(/^(?:Bearer|Basic|token) +/i, "");
  return [value, afterScheme, ...inUrls, ...jsonSecrets(value)];
}

/** A variable that says where a secret is, or counts tokens, holds none. */
function onlyLooksSecret(name: string, value: string): boolean {
  if (/_(?:FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_/.test(name)) return !value.includes("\n");
  if (/_(?:URL|URI|ENDPOINT)$/.test(name)) {
    return !/HOOK|SECRET_UR/.test(name) && /^https?:\/\/[^\s@?]+$/.test(value);
  }
  if (name.includes("TOKENS")) return /^\d+$/.test(value);
  return isAbsolute(value) && existsSync(value);
}

/** The secret fields of a credentials file that was put into a variable whole. */
function jsonSecrets(value: string): string[] {
  if (!value.startsWith("{")) return [];
  const found: string[] = [];
  try {
    JSON.parse(value, (key, item: unknown) => {
      if (typeof item === "string") found.push(...secretsIn(key, item.trim()));
      return item;
    });
  } catch {
    // It is not JSON, and is masked as it stands.
  }
  return found;
}
