import { lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { Repository } from "../protocol/workspace.js";
import { entriesOf, isFolder, textOrEmpty } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { shellWord } from "../util/text.js";
import { gitIn } from "../workspace/git/git.js";
import { findRepository } from "../workspace/git/repository.js";
import { detectProject, inFolder, type Project } from "./detect.js";
import { JOBS, type Job, type JobName } from "./jobs.js";
import { policyFor } from "./policy.js";
import { fitWorkflow, PLAIN_WORKFLOW } from "./workflow.js";

const PLACEHOLDER = "OWNER/checkrein";
const TEST_SETTINGS = /^\.env\.(test|testing|ci)$/;

export interface InitOptions {
  cwd: string;
  action?: string | undefined;
  job?: JobName | undefined;
}

/** Writes a policy and a workflow, or neither. Gives what to tell the user. */
export async function init(options: InitOptions): Promise<string> {
  const { cwd, action: named = PLACEHOLDER } = options;
  const action = /^\.|@/.test(named) ? named : `${named}@v${manifest.version}`;
  if (!isFolder(cwd)) {
    throw new ConfigError("input", `--cwd ${cwd} is not a folder. Name the project's folder.`);
  }
  const dir = realpathSync(cwd);
  const repository = await findRepository(dir);
  const root = repository?.root ?? dir;
  const project = detectProject(dir, root, repository && (await ignoredFiles(repository)));
  const { prefix } = project;
  const job: Job | undefined = options.job && JOBS[options.job];
  const example = (name: string) =>
    readFileSync(new URL(`../../examples/${job?.example}/${name}`, import.meta.url), "utf8");

  // Each job has a policy of its own. The first one takes the usual name.
  const file = options.job && project.top.has("ci.yaml") ? `ci-${options.job}.yaml` : "ci.yaml";
  const upgrades = job?.changes === "dependencies";
  const readsOnly = job?.changes === "nothing";
  const testSettings = readsOnly ? [] : await committedTestSettings(dir, repository);
  const beside = Object.entries({ policy: file, ...job?.files });
  const workflows = join(root, ".github/workflows");
  const watched = options.job === "fix" ? testWorkflows(workflows) : [];

  // GitHub looks for workflows only at the root, so each package's gets a name of its own.
  const name = ["agent", options.job, ...prefix.split(/[^\p{L}\p{N}]+/u)].filter(Boolean).join("-");
  const policy = relative(".", join(dir, file));
  const workflow = relative(".", join(workflows, `${name}.yml`));
  const files = {
    [policy]: readsOnly ? example("ci.yaml") : policyFor(project, { file, upgrades, testSettings }),
    [workflow]: fitWorkflow(job ? example("workflow.yml") : PLAIN_WORKFLOW, project, {
      action,
      files: Object.fromEntries(beside.map(([input, each]) => [input, prefix + each])),
      upgrades,
      watched,
    }),
  };
  for (const each of Object.values(job?.files ?? {})) {
    files[relative(".", join(dir, each))] = example(each);
  }
  for (const part of readsOnly ? [] : project.parts) {
    for (const [each, text] of Object.entries(part.files ?? {})) {
      files[relative(".", join(dir, part.folder, each))] = text;
    }
  }
  writeAll(files);

  const list = (items: Iterable<string>) => new Intl.ListFormat("en-GB").format(items);
  const languages = readsOnly ? "" : list(new Set(project.parts.map((part) => part.language)));
  const steps = [
    action.startsWith(PLACEHOLDER) &&
      `In ${workflow}, replace the placeholder ${PLACEHOLDER} with the repository that holds checkrein.`,
    options.job === "fix" &&
      (watched.length > 0
        ? `It starts when ${list(watched)} fails. If that is wrong, change \`workflows:\`.`
        : "Under `workflows:`, name the workflow that runs your tests."),
    !readsOnly && buildAdvice(project),
    !readsOnly && proofAdvice(project),
    "Add the repository secret ANTHROPIC_API_KEY.",
    ...(job?.next ?? []),
    `${readsOnly ? "Read the policy" : "Narrow the write rule"}, then run: agent policy check --policy ${shellWord(policy)}${cwd === "." ? "" : ` --cwd ${shellWord(cwd)}`}`,
  ];
  const head = `Wrote ${list(Object.keys(files))}${languages && ` for a ${languages} project`}. Next:`;
  return `${[head, ...steps.filter(Boolean)].join("\n- ")}\n`;
}

function buildAdvice({ parts }: Project): string | false {
  const builds = parts.flatMap((part) => (part.build ? inFolder(part, part.build) : []));
  return (
    builds.length > 0 &&
    `If the tests need a build, put \`${builds.join("` and `")}\` before them in \`prove\`, so that the proof builds the patched code.`
  );
}

function proofAdvice({ tests, parts }: Project): string | false {
  if (tests.length === 0) return "No test command was found. Give yours to the step as `prove`.";
  const unreported = parts.filter(({ test, report }) => test && !report).map(({ test }) => test);
  const commands = parts.some(({ test }) => test) ? unreported : tests;
  return (
    commands.length > 0 &&
    `Make \`${commands.join("` and `")}\` write JUnit XML, and name that in \`test-report\`: the proof then also sees a test that no longer runs.`
  );
}

async function ignoredFiles(repository: Repository): Promise<string[]> {
  // Reading the index would start the monitor that the repository's config names.
  const list =
    "-c core.fsmonitor=false ls-files -z --others --ignored --exclude-standard --directory";
  return String((await gitIn(repository, list.split(" "))).stdout).split("\0");
}

async function committedTestSettings(dir: string, repository: Repository | undefined) {
  const names = entriesOf(dir).flatMap(({ name }) => (TEST_SETTINGS.test(name) ? name : []));
  if (!repository || names.length === 0) return [];
  const paths = names.map((name) => repository.prefix + name);
  // A repository with no commit has none.
  const { stdout } = await gitIn(repository, ["ls-tree", "-z", "HEAD", "--", ...paths], {
    accept: 128,
  });
  return names.filter((name) => stdout.includes(`${name}\0`));
}

/** The names of the workflows that run tests. One with no name goes by its path. */
function testWorkflows(folder: string): string[] {
  return entriesOf(folder).flatMap(({ name }) => {
    const text = /\.ya?ml$/.test(name) ? textOrEmpty(join(folder, name)) : "";
    if (!/test|rspec|verify/i.test(text.replace(/-latest/g, "")) || /^agent\b/.test(name))
      return [];
    return String(orUndefined(() => parse(text).name) ?? `.github/workflows/${name}`);
  });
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
