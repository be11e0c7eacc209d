import { orUndefined } from "../util/or-undefined.js";
import { anyOf } from "../util/text.js";
import type { Environment } from "../util/variables.js";
import { namesSecret } from "./names.js";
import { isInOwnName } from "./own-names.js";
import { isMaskable, urlCredentials } from "./values.js";

/** Each secret value, with the variable or the file that it comes from. */
export type FoundSecrets = Map<string, string>;

/** The secrets among our own variables. `unmask` holds names, with `*` as the wildcard. */
export function secretsInVariables(env: Environment, unmask: readonly string[]): FoundSecrets {
  const exempt = anyOf(unmask);
  const found: FoundSecrets = new Map();
  for (const [name, value] of Object.entries(env)) {
    for (const secret of value && !exempt.test(name) ? secretsIn(name, value.trim()) : []) {
      if (isMaskable(secret) && !isInOwnName(secret)) found.set(secret, name);
    }
  }
  return found;
}

/** The secrets that a named value is, or holds. */
export function secretsIn(name: string, value: string): string[] {
  // OpenTelemetry's variables hold `name=value` pairs, with a collector's key among them.
  if (/^OTEL_\w+_HEADERS$/.test(name)) {
    const headers = new URLSearchParams(value.replaceAll("+", "%2B").replaceAll(",", "&"));
    return [...headers.values()].flatMap((header) => secretsIn("token", header.trim()));
  }
  const inUrls = urlCredentials(value);
  if (!namesSecret(name, value)) return inUrls;
  const afterScheme = value.replace(/^(?:Bearer|Basic|token) +/i, "");
  return [value, afterScheme, ...inUrls, ...jsonSecrets(value)];
}

/** The secret fields of a credentials file that was put into a variable whole. */
export function jsonSecrets(value: string): string[] {
  if (!value.startsWith("{")) return [];
  const found: string[] = [];
  const collect = (key: string, item: unknown) => {
    if (typeof item === "string") found.push(...secretsIn(key, item.trim()));
    return item;
  };
  // A value that is not JSON is masked as it stands.
  orUndefined(() => JSON.parse(value, collect));
  return found;
}
