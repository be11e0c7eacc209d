import { lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { INSTALL } from "../process/install.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { Repository } from "../protocol/workspace.js";
import { isFolder } from "../util/disk.js";
import { oneLine, shellWord } from "../util/text.js";
import { gitIn } from "../workspace/git/git.js";
import { findRepository } from "../workspace/git/repository.js";
import { WORKFLOWS } from "./ci/workflows.js";
import { detectProject } from "./detect.js";
import { JOBS, type Job, type JobName, OPENS_PULL_REQUESTS } from "./jobs.js";
import { planFor } from "./planner.js";
import { policyFor } from "./policy.js";
import { fitWorkflow, PLAIN_WORKFLOW } from "./workflow.js";
import { yamlStyleOf } from "./yaml-style.js";

const PLACEHOLDER = "OWNER/checkrein";
const TEST_SETTINGS = /^\.env\.(test|testing|ci)$/;

/** Reading the index would start the monitor that the repository's config names. */
const LIST_IGNORED =
  "-c core.fsmonitor=false ls-files -z --others --ignored --exclude-standard --directory";

export interface InitOptions {
  cwd: string;
  action?: string | undefined;
  job?: JobName | undefined;
}

/** Writes a policy and a workflow, or neither. Gives what to tell the user. */
export async function init(options: InitOptions): Promise<string> {
  const { cwd, action: named = PLACEHOLDER } = options;
  const action = /^\.|@/.test(named) ? named : `${named}@v${manifest.version}`;
  if (!isFolder(cwd))
    throw new ConfigError("input", `--cwd ${cwd} is not a folder. Name the project's folder.`);
  const dir = realpathSync(cwd);
  const repository = await findRepository(dir);
  const root = repository?.root ?? dir;
  const tree = `HEAD:${repository?.prefix}`;
  const committed = await listed(repository, ["ls-tree", "-z", "--name-only", tree]);
  const ignored = await listed(repository, LIST_IGNORED.split(" "));
  const project = detectProject(dir, root, ignored, committed);
  const plan = planFor(project);
  const { prefix } = project;
  const job: Job | undefined = options.job && JOBS[options.job];
  const example = (name: string) =>
    readFileSync(join(INSTALL, `examples/${job?.example}/${name}`), "utf8");

  // GitHub looks for workflows only at the root, so each package's gets a name of its own.
  const name = ["agent", options.job, ...prefix.split(/[^\p{L}\p{N}]+/u)].filter(Boolean).join("-");
  const path = join(WORKFLOWS, `${name}.yml`);
  // Each job has a policy of its own, the first by the usual name. A deleted workflow's is kept.
  const [deleted = ""] = await listed(repository, ["cat-file", "-p", `HEAD:${path}`]);
  const earlier = /\bpolicy: (?:\S*\/)?([\w-]+\.yaml)/.exec(deleted)?.[1];
  const usual = job && project.top.has("ci.yaml") ? `ci-${options.job}.yaml` : "ci.yaml";
  const file = earlier ?? usual;
  const isKept = file === earlier && project.top.has(file);
  const upgrades = job?.changes === "dependencies";
  const readsOnly = job?.changes === "nothing";
  const template = job ? example("workflow.yml") : PLAIN_WORKFLOW;
  const escalates = /^ +escalate:/m.test(template);
  const testSettings = committed.filter((name) => TEST_SETTINGS.test(name));
  const beside = Object.entries({ policy: file, ...job?.files });
  const inputs = Object.fromEntries(beside.map(([input, each]) => [input, prefix + each]));

  const policy = relative(".", join(dir, file));
  const workflow = relative(".", join(root, path));
  const { laidOut, notes } = yamlStyleOf(project, plan);
  const files = {
    [policy]: laidOut(
      readsOnly
        ? example("ci.yaml")
        : policyFor(project, plan, { file, upgrades, escalates, testSettings }),
    ),
    [workflow]: laidOut(fitWorkflow(template, plan, { action, files: inputs, upgrades })),
  };
  for (const [, each] of beside.slice(1)) files[relative(".", join(dir, each))] = example(each);
  if (isKept) delete files[policy];
  writeAll(files);

  const paths = Object.keys(files).map((each) => resolve(each));
  const [unseen] = await listed(repository, [...LIST_IGNORED.split(" "), "--", ...paths]);
  const list = (items: Iterable<string>) => new Intl.ListFormat("en-GB").format(items);
  const languages = readsOnly ? "" : list(new Set(project.parts.map((part) => part.language)));
  const flags = `--policy ${shellWord(policy)}${cwd === "." ? "" : ` --cwd ${shellWord(cwd)}`}`;
  const steps = [
    action.startsWith(PLACEHOLDER) &&
      `In ${workflow}, replace the placeholder ${PLACEHOLDER} with the repository that holds checkrein.`,
    action !== named &&
      `The workflow pins the tag v${manifest.version}. If the repository that holds checkrein lacks it, run the workflow "Release" there once.`,
    Boolean(unseen) && `Git ignores ${unseen}, so add the new files with \`git add -f\`.`,
    isKept && `The workflow keeps its policy, ${policy}.`,
    options.job === "fix" &&
      (plan.watched.size > 0
        ? `It starts when ${[...plan.watched.keys()].join(" or ")} fails. If that is wrong, change \`workflows:\`.`
        : "Under `workflows:`, name the workflow that runs your tests."),
    ...notes,
    ...(readsOnly ? [] : plan.doubts),
    !readsOnly &&
      plan.tests.length === 0 &&
      "No test command was found. Give yours to the step as `prove`.",
    !readsOnly &&
      plan.prove.length > 0 &&
      `init has run none of these commands. After the installs, try each with: agent doctor ${flags} --compare COMMAND`,
    options.job !== "prove" && "Add the repository secret ANTHROPIC_API_KEY.",
    ...(job?.next ?? [OPENS_PULL_REQUESTS]),
    `${readsOnly || options.job === "prove" ? "Read the policy" : "Narrow the write rule"}, then run: agent policy check ${flags}`,
  ];
  return [
    `Wrote ${list(Object.keys(files))}${languages && ` for a ${languages} project`}.\n`,
    section("Taken from your workflows", readsOnly ? [] : plan.taken),
    section("Not taken", readsOnly ? [] : plan.left),
    section("Next", steps),
  ].join("");
}

function section(title: string, items: (string | false | undefined)[]): string {
  const lines = [...new Set(items)].flatMap((it) => (it ? `- ${oneLine(it, Infinity)}\n` : []));
  return lines.length > 0 ? `\n${title}:\n${lines.join("")}` : "";
}

/** Empty for what the last commit lacks, or if there is none. */
async function listed(repository: Repository | undefined, command: string[]): Promise<string[]> {
  const output = repository && (await gitIn(repository, command, { accept: 128 }));
  return String(output?.stdout ?? "").split("\0");
}

function writeAll(files: Record<string, string>): void {
  const written: string[] = [];
  try {
    const taken = Object.keys(files).filter((file) => lstatSync(file, { throwIfNoEntry: false }));
    if (taken.length > 0) throw new Error(`Already there: ${taken.join(", ")}. Move that away`);
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { flag: "wx" });
      written.push(file);
    }
  } catch (error) {
    for (const file of written) rmSync(file);
    throw new ConfigError("input", `${messageOf(error)}. Nothing was written.`);
  }
}
