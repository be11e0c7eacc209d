/** What may have made a command fail in the sandbox that passes outside it. */
import { join } from "node:path";
import { namedVariables } from "../process/environment.js";
import { shellWord } from "../util/text.js";
import type { Environment } from "../util/variables.js";
import { listFolders } from "./projects.js";

const MAX_NAMED = 5;
const WORD = /[\w.-]+/g;

/** Tests find their services and their tools by such variables. The runner's own are no cause. */
const USUAL_VARIABLE = /_(URL|URI|DSN|HOST|PORT|HOME|ENV|MODULE)$|^PG[A-Z]+$/;
const RUNNERS_OWN = /^(GITHUB|RUNNER|ACTIONS|CI|GITLAB|CHECKREIN|OTEL)_/;

export interface Failure {
  command: string;
  output: string;
  workspace: string;
  /** Our own variables. */
  env: Environment;
  /** The variables that the command got. */
  envNames: readonly string[];
  isHidden(path: string, isFolder: boolean): boolean;
}

/** For people: it names variables and files, and never shows what they hold. */
export function sandboxHint(failure: Failure): string {
  const words = new Set(`${failure.command}\n${failure.output}`.match(WORD));
  const likeliest = (names: string[], usual: (name: string) => boolean) => {
    const isNamed = (name: string) => words.has(name.split("/").at(-1) ?? name);
    const ranked = new Set([...names.filter(isNamed), ...names.filter(usual)]);
    return [...ranked].slice(0, MAX_NAMED).join(", ");
  };
  const hidden = listFolders(failure.workspace)
    .flatMap(({ path, files }) => files.map((name) => join(path, name)))
    .filter((path) => failure.isHidden(join(failure.workspace, path), false));
  const files = likeliest(hidden, (path) => /(^|\/)\.env/.test(path));
  // npm shows each script that it runs after a `>`.
  const scripts = [failure.command, ...(failure.output.match(/^> .*/gm) ?? [])].join("\n");
  const isSet = (name: string) => new RegExp(`\\b${name}=(?!\\S*\\$\\{?${name}\\b)`).test(scripts);
  const variables = likeliest(
    droppedVariables(failure).filter((name) => name.length > 2 && !isSet(name)),
    (name) => USUAL_VARIABLE.test(name) && !RUNNERS_OWN.test(name),
  );
  return [
    files && `The sandbox shows these files blank: ${files}.`,
    variables && `The policy's \`env\` does not pass on ${variables}.`,
    `If the command passes outside the sandbox, \`agent doctor --compare ${shellWord(failure.command)} --policy FILE\` finds what it lacks.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The variables that a policy could pass on, and that bash does not set anew. */
export function droppedVariables({ env, envNames }: Pick<Failure, "env" | "envNames">): string[] {
  return Object.keys(namedVariables(env, ["*"]))
    .filter((name) => /^[A-Za-z_]\w*$/.test(name) && !/^(_|PWD|OLDPWD|SHELL)$/.test(name))
    .filter((name) => !envNames.includes(name))
    .sort();
}
