import { anyOf } from "../util/text.js";
import { namesSecret } from "./names.js";
import { isInOwnName } from "./own-names.js";
import { isMaskable, urlCredentials } from "./values.js";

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

/** The secrets that a named value is, or holds. */
export function secretsIn(name: string, value: string): string[] {
  const inUrls = urlCredentials(value);
  if (!namesSecret(name, value)) return inUrls;
  const afterScheme = value.replace(/^(?:Bearer|Basic|token) +/i, "");
  return [value, afterScheme, ...inUrls, ...jsonSecrets(value)];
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
