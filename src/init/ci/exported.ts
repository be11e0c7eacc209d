/** The values that steps pass on through GITHUB_ENV and GITHUB_OUTPUT. */
import { mapStrings } from "../../util/text.js";

type Written = { id?: string | undefined; run?: string | undefined };

const WRITES = /^(.*)\becho (["']?)([\w-]+)=(.*?)\2 *>> *"?\$\{?GITHUB_(ENV|OUTPUT)\b/gm;
/** A step often adds to the compiler's flags, and that may turn on more tests. */
const FLAGS = /\$\{?(\w*FLAGS)\b\}?/g;
const VARIABLE = /\$(?!\(|GITHUB_WORKSPACE|RUNNER_TEMP)|`/;
const QUOTING = /^["'](?=.*["']$)|(?<=^["'].*)["']$|\\(?= )/g;
const READS = /\$\{\{ *([\w.-]+) *\}\}/g;

/** Such a value goes to the commands of its own job, and must not reach other jobs. */
export function isFixedExport(text: string): boolean {
  return Object.keys(afterSteps({}, [{ run: text }])).length > 0 && !text.includes("\n");
}

export function withoutFixedExports(script: string): string {
  return script.replace(/^.+\n?/gm, (line) => (isFixedExport(line.trimEnd()) ? "" : line));
}

/** What the context `env` holds after these steps. A value that is computed is left out. */
export function afterSteps(env: object | undefined, steps: Written[]): Record<string, string> {
  const known: Record<string, string> = { ...env };
  for (const { name, key, value = "$(" } of steps.flatMap(writesOf)) {
    if (key.startsWith("steps.")) continue;
    if (value.includes("$(")) delete known[name];
    else known[name] = value.replace(FLAGS, (_, flags) => known[flags] ?? "").trim();
  }
  return known;
}

/** Fills in what earlier steps pass on. Only a script can compute a value again. */
export function withPassedOn<T extends Written>(step: T, earlier: Written[]): T {
  const writes = earlier.flatMap(writesOf);
  return mapStrings(step, (text) =>
    text.replace(READS, (written, key, at) => {
      const value = writes.findLast((it) => it.key === key)?.value ?? written;
      const isScript = text === step.run && text[at - 1] !== "'";
      return (value.includes("$(") ? isScript : key.startsWith("steps.")) ? value : written;
    }),
  );
}

/** A value is unknown if it has a condition, or needs its step's shell. */
function writesOf({ id, run = "" }: Written) {
  return [...run.matchAll(WRITES)].map(([, before, , name = "", text = "", file]) => {
    const isKnown = !before && !VARIABLE.test(text.replace(FLAGS, ""));
    const key = file === "ENV" ? `env.${name}` : `steps.${id}.outputs.${name}`;
    return { name, key, value: isKnown ? text.replace(QUOTING, "") : undefined };
  });
}
