import { ConfigError } from "../protocol/ending.js";

export type Environment = Readonly<Record<string, string | undefined>>;

/** A CI system sets the variable of a missing secret to nothing, so blank means unset. */
export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

/** The message never repeats the value, which may hold a password. */
export function address(env: Environment, name: string): string | undefined {
  const value = variable(env, name);
  if (value === undefined || isHttpUrl(value)) return value;
  throw new ConfigError("usage", `${name} is not a URL. Write it as https://host or http://host.`);
}

const PLACEHOLDER = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

function ownValue(env: Environment, name: string): string | undefined {
  return Object.hasOwn(env, name) ? env[name] : undefined;
}

/** The variables that `texts` name with no default, and that `env` lacks. */
export function unsetIn(texts: readonly string[], env: Environment): string[] {
  const needed = texts
    .flatMap((text) => [...text.matchAll(PLACEHOLDER)])
    .flatMap(([, name, usual]) => (name && usual === undefined ? name : []));
  return [...new Set(needed)].filter((name) => ownValue(env, name) === undefined);
}

/** Names all that are missing at once, since each try costs a CI run. */
export function requireVariables(texts: readonly string[], env: Environment): void {
  const unset = unsetIn(texts, env);
  if (unset.length === 0) return;
  const problem =
    unset.length === 1
      ? `the variable ${unset[0]} is not set. Set it`
      : `the variables ${unset.join(", ")} are not set. Set them`;
  throw new Error(`${problem}, or write \${${unset[0]}:-default}.`);
}

/** Fills `${NAME}` and `${NAME:-default}`, in one pass. Throws for a variable that is not set. */
export function fillFromEnvironment(text: string, env: Environment): string {
  requireVariables([text], env);
  return text.replace(PLACEHOLDER, (_, name: string, usual = "") => ownValue(env, name) || usual);
}

export function fillValues(
  values: Record<string, string>,
  env: Environment,
): Record<string, string> {
  requireVariables(Object.values(values), env);
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, fillFromEnvironment(value, env)]),
  );
}
