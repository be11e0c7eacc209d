/** Fits a workflow that was written for an npm project to this one. Its comments stay. */
import { type Document, isMap, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from "yaml";
import { inFolder, type Part, type Project } from "./detect.js";

const OUR_ACTIONS = /OWNER\/checkrein(\/\w+)?@\S+( # .*)?/g;
const OUR_RUN = /^OWNER\/checkrein@/;

export const PLAIN_WORKFLOW = `name: Agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be changed?
        required: true

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 30 # above the policy's timeout, so that the run ends with a result
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
      - run: npm ci

      - id: agent
        uses: OWNER/checkrein@VERSION
        env:
          ANTHROPIC_API_KEY: \${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: \${{ inputs.task }}
          policy: ci.yaml
          prove: npm test
          require-changes: true
          out: \${{ runner.temp }}/run

      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: run
          path: \${{ runner.temp }}/run
`;

export interface Fitting {
  /** OWNER/REPO@REF, or a path in the repository. */
  action: string;
  /** Inputs of the run's step that name a file, with its new path. */
  files: Record<string, string>;
  /** Whether the proof must install the dependencies again. */
  upgrades: boolean;
  /** The names of the workflows whose failure starts this one, if it is started so. */
  watched: string[];
}

export function fitWorkflow(text: string, project: Project, fitting: Fitting): string {
  const document = parseDocument(text);
  const steps = document.getIn(["jobs", "agent", "steps"]) as YAMLSeq<YAMLMap>;
  const using = (action: RegExp) =>
    steps.items.filter((step) => action.test(`${step.get("uses")}`));
  const inputs = using(OUR_RUN)[0]?.get("with") as YAMLMap;
  for (const [input, path] of Object.entries(fitting.files)) inputs.set(input, path);
  if (project.prefix) inputs.set("cwd", project.prefix);

  const watching = ["on", "workflow_run", "workflows"];
  if (isSeq(document.getIn(watching)) && fitting.watched.length > 0) {
    document.setIn(watching, document.createNode(fitting.watched, { flow: true }));
  }
  if (inputs.has("prove")) {
    setProof(document, inputs, project, fitting.upgrades);
    const options = using(/^actions\/checkout@/)
      .at(-1)
      ?.get("with");
    for (const [name, value] of Object.entries(project.checkout)) {
      if (isMap(options)) options.set(name, value);
    }
    replaceSetUp(document, steps, project);
  }
  const [repository, ref] = fitting.action.replace(/(?<!^\.)\/$/, "").split("@");
  return document
    .toString({ lineWidth: 0, flowCollectionPadding: true })
    .replace(OUR_ACTIONS, (_, part = "") => {
      const path = `${repository}${part}`.replace("//", "/");
      return ref ? `${path}@${ref}` : path;
    });
}

function setProof(document: Document, inputs: YAMLMap, project: Project, upgrades: boolean): void {
  const { parts, tests, report } = project;
  if (tests.length === 0) {
    // Each of these is refused where there is nothing to prove.
    for (const name of ["prove", "test-report", "require-fix", "allow-test-changes"]) {
      inputs.delete(name);
    }
    return;
  }
  const installs = parts.flatMap((part) => part.install.map((command) => inFolder(part, command)));
  inputs.set("prove", document.createNode(lines([...(upgrades ? installs : []), ...tests])));
  inputs.delete("test-report");
  if (!report) return;
  const after = inputs.items.findIndex(({ key }) => `${key}` === "prove") + 1;
  inputs.items.splice(after, 0, document.createPair("test-report", report));
}

function replaceSetUp(document: Document, steps: YAMLSeq<YAMLMap>, project: Project): void {
  const isSetUp = (step: YAMLMap) =>
    `${step.get("uses")}`.startsWith("actions/setup-node@") || step.get("run") === "npm ci";
  const at = steps.items.findIndex(isSetUp);
  const condition = steps.items[at]?.get("if");
  const own = project.parts.flatMap((part) => setUpOf(part, project.prefix));
  const nodes = own.map((step) => document.createNode({ if: condition, ...step }) as YAMLMap);
  steps.items = steps.items.filter((step) => !isSetUp(step)).toSpliced(at, 0, ...nodes);
}

function setUpOf({ setup, tools = [], install, warm, folder }: Part, prefix: string): object[] {
  const directory = folder === "." ? prefix : prefix + folder;
  const run = lines([...tools, ...install, ...(warm ? [warm] : [])]);
  return [...setup, { run, "working-directory": directory || undefined }];
}

function lines(commands: string[]): string {
  return commands.join("\n") + (commands.length > 1 ? "\n" : "");
}
