/** Takes the checks with which a package's script starts, if a later command bars the whole. */
import { orUndefined } from "../../../util/or-undefined.js";
import { roleByWords } from "./roles.js";
import { packageScript } from "./scripts.js";
import { statementsOf } from "./statements.js";

const RUNS_SCRIPT = /^(?:npm|pnpm|yarn|bun) (?:run )?([\w:.-]+)$/;
/** With these, a part of a script may mean something else on its own. */
const NO_CHAIN = /\|\||;|\b(cd|export) |["'(][^"')\n]*&&/;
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
  return script.replace(/^\S.*/gm, (line) => {
    const links = linksOf(line, []);
    const at = links.length > 1 ? links.findIndex(isBarred) : 0;
    const taken = links.slice(0, Math.max(at, 0));
    if (!taken.some((link) => has(link, /test|lint/))) return line;
    const path = taken.every((link) => RUNS_SCRIPT.test(link)) ? [] : [WITH_PROGRAMS];
    // What follows the barred command may need it, so they stay one statement.
    return [...path, ...taken, `( ${links.slice(at).join(" && ")} )`].join("\n");
  });
}
