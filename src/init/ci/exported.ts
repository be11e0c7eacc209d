/** What the context `env` holds once steps have written to GITHUB_ENV. */

const WRITES = /^(.*)\becho (\w+)=(.*?) *>> *\$\{?GITHUB_ENV\b/gm;
const COMPUTED = /[$`]/;

/** A value that is computed, or written under a condition, is left out as unknown. */
export function afterSteps(
  env: object | undefined,
  steps: { run?: string | undefined }[],
): Record<string, string> {
  const known: Record<string, string> = { ...env };
  const script = steps.map(({ run }) => run ?? "").join("\n");
  const writes = script.replace(/["']/g, "").matchAll(WRITES);
  for (const [, before, name = "", value = ""] of writes) {
    if (before || COMPUTED.test(value)) delete known[name];
    else known[name] = value;
  }
  return known;
}
