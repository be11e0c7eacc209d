/** Has the proof compile native code from the patch, with no network. */
import { globSync } from "tinyglobby";
import { shellWord } from "../util/text.js";
import { inFolder, type Part, type Project } from "./detect.js";
import type { Plan } from "./plan.js";

const NODE_GYP = `npm exec -c 'node-gyp rebuild --nodedir="$(dirname "$(node -p process.execPath)")/.."'`;
const CONFIGURES = /(?<=(^|[&;(] |\\n)(\w+=\S+ )*cmake)(?= (?!-(-[biv]|[EP])))/gm;
/** A copy loses its build folders, but not a hidden one. */
const DOWNLOADS = '"$(git rev-parse --show-toplevel)"/.cmake-deps';

/** An install compiles an extension once, before there is a patch. */
export function addRebuild(plan: Plan, part: Part): void {
  const { extension } = part;
  // Tox builds the package at each run.
  if (!extension || plan.tests.every((test) => /\btox\b/.test(test))) return;
  if (part.language === "node") {
    plan.setup.unshift(inFolder(part, NODE_GYP));
    return;
  }
  const used = JSON.stringify([plan.steps, plan.tests]);
  const runner = /\b(poetry|pdm) run /.exec(used)?.[0] ?? "";
  const pip = /\buv (sync|run|venv)/.test(used) ? "uv pip" : `${runner}pip`;
  // An editable build leaves the binary among the sources. The packages' folder is read-only.
  const build = `${pip} install --no-index --no-deps --no-build-isolation --target "$(mktemp -d)" -e .`;
  plan.warm(inFolder(part, `${pip} install ${extension.needs.map(shellWord).join(" ")}`));
  plan.setup.unshift(inFolder(part, build));
  if (extension.isInPlace) return;
  plan.doubts.push(
    "The tests may import a compiled extension from outside the checkout, which no patch reaches. Have `setup` build it where they find it, or take its sources out of the policy's write rule.",
  );
}

/** FetchContent downloads in a build of its own, which refuses a second generator even after `--fresh`. */
export function keepCmakeDownloads(plan: Plan, { top }: Project): void {
  const configures = (command: string) => command.match(CONFIGURES);
  if (![...plan.setup, ...plan.prove].some(configures)) return;
  const files = globSync("**/{CMakeLists.txt,*.cmake}", { cwd: top.path("."), deep: 3 });
  if (!files.some((file) => top.read(file).includes("FetchContent_Declare"))) return;
  const kept = ` -DFETCHCONTENT_BASE_DIR=${DOWNLOADS}`;
  const offline = (it: string) =>
    it.replace(CONFIGURES, `${kept} -DFETCHCONTENT_FULLY_DISCONNECTED=ON`);
  const online = (it: string) =>
    configures(it) ? `rm -rf ${DOWNLOADS}/*-subbuild; ${it.replace(CONFIGURES, kept)}` : it;
  for (const step of plan.steps) if (step.name) step.run = `${step.run}`.replace(/.+/g, online);
  plan.setup = plan.setup.map(offline);
  plan.prove = plan.prove.map(offline);
}
