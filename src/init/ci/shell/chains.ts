/** Takes the checks out of a script or a target whose other parts cannot run in the sandbox. */
import { orUndefined } from "../../../util/or-undefined.js";
import { roleByWords } from "./roles.js";
import { packageScript, rulesIn } from "./scripts.js";
import { statementsOf } from "./statements.js";

const RUNS_SCRIPT = /^(?:npm|pnpm|yarn|bun) (?:run )?([\w:.-]+)$/;
/** With these, a part of a script may mean something else on its own. */
const NO_CHAIN = /\|\||;|\b(cd|export) |["'(][^"')\n]*&&/;
const RUNS_TARGET = /^((?:\w+=\S+ )*make) (\w[\w-]*)$/gm;
/** These install no copy of the project, which no patch would reach. */
const GETS_PACKAGES =
  /^((poetry|pdm) install|(p?npm|yarn) (ci|install))( -[^&;|]*)?$|^(\S+ -m )?pip3? install -r \S+$/;
const WITH_PROGRAMS = 'export PATH="$PWD/node_modules/.bin:$PATH"';

export function withChainsSplit(script: string, cwd: string): string {
  const has = (line: string, roles: RegExp) =>
    orUndefined(() => statementsOf(line, cwd))?.some(({ role }) => roles.test(role));
  const isBarred = (line: string) => has(line, /publish|outside/);
  const linksOf = (line: string, callers: string[]): string[] => {
    const name = RUNS_SCRIPT.exec(line)?.[1] ?? "";
    const own = /test|lint/.test(`${roleByWords(name)}`) ? packageScript([name], cwd) : "";
    if (!own || NO_CHAIN.test(own) || callers.includes(name) || !isBarred(line)) return [line];
    return own.split(/\s*(?:&&|\n)\s*/).flatMap((link) => linksOf(link, [...callers, name]));
  };
  if (/\b(cd|pushd) /.test(script)) return script;
  const apart = script.replace(RUNS_TARGET, (_, make, goal) => withInstallsApart(make, goal, cwd));
  return apart.replace(/^\S.*/gm, (line) => {
    const links = linksOf(line, []);
    const at = links.length > 1 ? links.findIndex(isBarred) : 0;
    const taken = links.slice(0, Math.max(at, 0));
    if (!taken.some((link) => has(link, /test|lint/))) return line;
    const path = taken.every((link) => RUNS_SCRIPT.test(link)) ? [] : [WITH_PROGRAMS];
    // What follows the barred command may need it, so they stay one statement.
    return [...path, ...taken, `( ${links.slice(at).join(" && ")} )`].join("\n");
  });
}

/** With `--old-file`, make takes a prerequisite to be done. */
function withInstallsApart(make: string, goal: string, cwd: string): string {
  const rules = rulesIn(cwd, "make");
  const reached = new Set(rules.get(goal)?.needs);
  for (const name of reached) for (const need of rules.get(name)?.needs ?? []) reached.add(need);
  const gets = (recipe: string[] = []) => recipe[0] && recipe.every((it) => GETS_PACKAGES.test(it));
  const installs = [...reached].filter((name) => gets(rules.get(name)?.recipe));
  const calls = [...installs, [goal, ...installs].join(" --old-file=")];
  return calls.map((call) => `${make} ${call}`).join("\n");
}
