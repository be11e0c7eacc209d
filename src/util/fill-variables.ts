/** Fills `${NAME}` and `${NAME:-default}`, in one pass. Throws for a variable that is not set. */
export function fillFromEnvironment(text: string, env: Record<string, string | undefined>): string {
  return text.replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (_, name: string, usual?: string) => {
    const own = Object.hasOwn(env, name) ? env[name] : undefined;
    const value = usual === undefined ? own : own || usual;
    if (value !== undefined) return value;
    throw new Error(`the variable ${name} is not set. Set it, or write \${${name}:-default}.`);
  });
}

export function fillValues(
  values: Record<string, string>,
  env: Record<string, string | undefined>,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, fillFromEnvironment(value, env)]),
  );
}
