/** Plans a job from the project's CI, and guesses where that gives no tests. */
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { FETCHES_LATE } from "./ci/offline.js";
import { addCi } from "./ci/select.js";
import { isCounted, statementsOf } from "./ci/shell/statements.js";
import { inFolder, type Part, type Project } from "./detect.js";
import { addRebuild, keepCmakeDownloads } from "./native.js";
import { Plan } from "./plan.js";
import type { Step } from "./stacks/stack.js";

const STARTS_CONTAINERS =
  /testcontainers|dockertest|pytest-docker|dockerode|^docker(?=[=>~]=)|^(docker|podman) (run|build|compose)/m;

const PYTEST_SETTINGS = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"];
const NETWORK_MARKER =
  /^markers *=[\s\S]{0,2000}?(?<=^\s*["']?|[[,=] *["']?)(\w*(?:network|internet|online)\w*)[:"'\n]/m;

export function planFor(project: Project): Plan {
  const plan = new Plan(project.prefix);
  addCi(plan, project);
  if (plan.tests.length === 0) addGuess(plan, project);
  if (plan.lacksChecks) addLinters(plan, project);
  if (plan.prove.length > 0) for (const part of project.parts) addFetches(plan, part);
  addBaselines(plan);
  // An install may have built the project, and that output must not stand in for the patch.
  const prepare = project.parts.flatMap((it) => (it.prepare ? inFolder(it, it.prepare) : []));
  if (plan.setup.length === 0) plan.setup = prepare;
  for (const part of project.parts) addRebuild(plan, part);
  keepCmakeDownloads(plan, project);
  if (plan.tests.length > 0 && !plan.isCounted) {
    plan.doubts.push(
      "The tests name no runner that the proof knows. If a run says that it could not count them, have them write JUnit XML, and name that in `test-report`.",
    );
  }
  if (plan.prove.length > 0) doubtContainers(plan, project);
  doubtNetwork(plan, project);
  for (const port of plan.ports.filter((each) => Number(each) < 1024))
    plan.doubts.push(`The sandbox cannot reach port ${port}. Map that service to one above 1023.`);
  plan.ports = plan.ports.filter((port) => Number(port) >= 1024);
  return plan;
}

function doubtContainers(plan: Plan, { parts, top }: Project): void {
  const manifests = parts.flatMap((it) => it.dependencyFiles).filter((it) => !/lock|sum$/.test(it));
  const paths = globSync(manifests, { cwd: top.path("."), ignore: "**/node_modules" });
  const texts = [...plan.commands, ...paths.map((path) => top.read(path))];
  const [sign] = texts.flatMap((text) => STARTS_CONTAINERS.exec(text)?.[0] ?? []);
  if (!sign) return;
  plan.doubts.push(
    `Some checks seem to start containers (\`${sign}\`), and the sandbox has no Docker. Leave those out of \`prove\`, or give them \`services\`.`,
  );
}

function doubtNetwork(plan: Plan, { top }: Project): void {
  const settings = PYTEST_SETTINGS.map((name) => top.read(name)).join("\n");
  const marker = NETWORK_MARKER.exec(settings)?.[1];
  const commands = plan.commands.join("\n");
  if (!marker || `${commands} ${settings}`.includes(`not ${marker}`)) return;
  plan.doubts.push(
    `Tests marked \`${marker}\` may need a host. Add it to the policy's \`network\`, or leave them out with \`-m "not ${marker}"\`.`,
  );
}

/** On a red commit the checks stop early, and a script may hide which tool it calls. */
function addFetches(plan: Plan, part: Part): void {
  // Go's tools do not see to the modules below them.
  const modules = part.dependencyFiles.filter((path) => path.endsWith("go.mod")).map(dirname);
  for (const command of part.fetch ?? []) {
    if (modules.length > 1)
      plan.warm(`for dir in ${modules.join(" ")}; do (cd "$dir" && ${command}); done`);
    else if (!plan.installs.some((it) => it.startsWith(inFolder(part, command))))
      plan.warm(inFolder(part, command));
  }
}

/** Only a run knows the commit or the release that CI compares with, so the parent stands in. */
function addBaselines(plan: Plan): void {
  for (const [flag] of `${plan.prove}`.matchAll(/--(new-from|baseline)-rev[= ]HEAD~(?!\d)/g)) {
    plan.checkout["fetch-depth"] ??= 2;
    plan.doubts.push(
      `With \`${flag}\`, a check sees only the last commit and the patch, so it may pass where your CI fails. To see more, name an older commit.`,
    );
  }
}

function addGuess(plan: Plan, { parts, prefix, top }: Project): void {
  if (top.readFromRoot(top.nearest(".gitattributes")).includes("filter=lfs"))
    plan.checkout.lfs = true;
  if (top.nearest(".gitmodules")) plan.checkout.submodules = "recursive";
  for (const part of parts) {
    const { setup, tools = [], install, build, warm, test } = part;
    const action = (step: Step) => step.uses?.split("@")[0];
    plan.steps.push(...setup.filter((step) => !plan.steps.map(action).includes(action(step))));
    const run = [...tools, ...install].join("\n");
    const folder = part.folder === "." ? prefix : join(prefix, part.folder);
    if (run && !plan.steps.some((step) => step.run === run))
      plan.steps.push({ run, "working-directory": folder || undefined });
    plan.installs.push(...install.map((command) => inFolder(part, command)));
    if (build && test) plan.setup.push(inFolder(part, build));
    if (build && part.language === "cmake") plan.warm(inFolder(part, build));
    if (warm) plan.warm(inFolder(part, warm));
    if (test) plan.tests.push(inFolder(part, test));
    else plan.doubts.push(`No tests were found for ${part.language} in ${part.folder}.`);
  }
  if (plan.tests.length === 0 && /^test *:/m.test(top.read("Makefile")))
    plan.tests.push("make test");
  const reason =
    plan.prove.length > 0 ? "No command taken is surely a test" : "No workflow gave a test command";
  plan.prove.push(...plan.tests);
  plan.isCounted ||= plan.tests.some((test) => statementsOf(test, top.path(".")).some(isCounted));
  if (plan.tests.length === 0) return;
  plan.doubts.push(
    `${reason}, so this is a guess from the files: \`${[...plan.setup, ...plan.tests].join("`, `")}\`. Add any service, variable or linter that it lacks.`,
  );
}

/** A shared workflow mostly calls the project's own scripts by their usual names. */
function addLinters(plan: Plan, { parts, top }: Project): void {
  const own = parts.flatMap((part) => (part.linters ?? []).map((it) => inFolder(part, it)));
  if (/^lint *:/m.test(top.read("Makefile"))) own.push("make lint");
  const added = own.filter((it) => !`${plan.prove}`.includes(it.replace(/ -.*/, "")));
  const tools = parts.flatMap((part) => Object.entries(part.lintTools ?? {}));
  for (const [program, run] of tools) if (`${added}`.includes(program)) plan.steps.push({ run });
  for (const command of added.filter((it) => FETCHES_LATE.test(it))) plan.warm(command);
  plan.prove.push(...added);
  plan.doubts.push(...added.map((it) => `\`${it}\` is a guess at what the called workflow runs.`));
}
