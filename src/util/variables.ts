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

/** Fills `${NAME}` and `${NAME:-default}`, in one pass. Throws for a variable that is not set. */
export function fillFromEnvironment(text: string, env: Environment): string {
  return text.replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (_, name: string, usual?: string) => {
    const own = Object.hasOwn(env, name) ? env[name] : undefined;
    const value = usual === undefined ? own : own || usual;
    if (value !== undefined) return value;
    throw new Error(`the variable ${name} is not set. Set it, or write \${${name}:-default}.`);
  });
}

export function fillValues(
  values: Record<string, string>,
  env: Environment,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, fillFromEnvironment(value, env)]),
  );
}
