/** Fits a workflow that was written for an npm project to this one. Its comments stay. */
import { type Document, isMap, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from "yaml";
import type { Plan } from "./plan.js";

const OUR_ACTIONS = /OWNER\/checkrein(\/\w+)?@\S+( # .*)?/g;
const OUR_RUN = /^OWNER\/checkrein(\/prove)?@/;

/** Each of these inputs is refused where there is nothing to prove. */
const OF_THE_PROOF = /^(prove|setup|test-report|require-fix|allow-.*|only-if-failing|last-good)$/;

const ON_DEFAULT_BRANCH =
  /github\.event\.workflow_run\.head_branch == github\.event\.repository\.default_branch/;
const ON_OWN_BRANCH = "github.event.workflow_run.head_repository.full_name == github.repository";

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
    outputs: { artifact: "\${{ steps.keep.outputs.artifact-id }}" }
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

      - id: keep
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: run
          path: \${{ runner.temp }}/run

  # The token that can write stays out of the job that runs the model's code.
  publish:
    needs: agent
    runs-on: ubuntu-latest
    permissions: { contents: write, pull-requests: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { artifact-ids: "\${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@VERSION
        with: { from: run, as: pull-request }
`;

export interface Fitting {
  /** OWNER/REPO@REF, or a path in the repository. */
  action: string;
  /** Inputs of the run's step that name a file, with its new path. */
  files: Record<string, string>;
  /** Whether the proof must install the dependencies again. */
  upgrades: boolean;
}

export function fitWorkflow(text: string, plan: Plan, fitting: Fitting): string {
  // A build that runs only for pull requests never fails on the default branch.
  const startsOnPush = plan.watched.size === 0 || [...plan.watched.values()].includes(true);
  const forPullRequests = text
    .replace(ON_DEFAULT_BRANCH, ON_OWN_BRANCH)
    .replace("on the default branch", "on a pull request");
  const document = parseDocument(startsOnPush ? text : forPullRequests);
  const watching = ["on", "workflow_run", "workflows"];
  if (isSeq(document.getIn(watching)) && plan.watched.size > 0)
    document.setIn(watching, document.createNode([...plan.watched.keys()], { flow: true }));
  for (const { value: job } of (document.get("jobs") as YAMLMap<string, YAMLMap>).items) {
    const steps = job?.get("steps") as YAMLSeq<YAMLMap> | undefined;
    const inputs = steps?.items.find(using(OUR_RUN))?.get("with");
    if (!job || !steps || !isMap(inputs)) continue;
    for (const [input, path] of Object.entries(fitting.files)) inputs.set(input, path);
    if (plan.prefix) inputs.set("cwd", plan.prefix);
    if (inputs.has("prove")) setProof(document, inputs, plan, fitting.upgrades);
    if (steps.items.some(isSetUp)) replaceSetUp(document, job, steps, plan);
  }
  const [repository, ref] = fitting.action.replace(/(?<!^\.)\/$/, "").split("@");
  return document.toString({ lineWidth: 0 }).replace(OUR_ACTIONS, (_, part = "") => {
    const path = `${repository}${part}`.replace("//", "/");
    return ref ? `${path}@${ref}` : path;
  });
}

function using(action: RegExp): (step: YAMLMap) => boolean {
  return (step) => action.test(`${step.get("uses")}`);
}

function isSetUp(step: YAMLMap): boolean {
  return using(/^actions\/setup-node@/)(step) || step.get("run") === "npm ci";
}

function setProof(document: Document, inputs: YAMLMap, plan: Plan, upgrades: boolean): void {
  if (plan.prove.length === 0) {
    inputs.items = inputs.items.filter(({ key }) => !OF_THE_PROOF.test(`${key}`));
    return;
  }
  // `setup` runs first, so an install belongs there if anything is built.
  const [setup, prove] = [[...new Set(plan.setup)], [...plan.prove]];
  if (upgrades) (setup.length > 0 ? setup : prove).unshift(...plan.installs);
  const lines = (commands: string[]) => commands.join("\n") + (commands.length > 1 ? "\n" : "");
  inputs.set("prove", document.createNode(lines(prove)));
  inputs.delete("setup");
  if (setup.length > 0) insertBefore(document, inputs, "prove", "setup", lines(setup));
}

function replaceSetUp(document: Document, job: YAMLMap, steps: YAMLSeq<YAMLMap>, plan: Plan): void {
  const at = steps.items.findIndex(isSetUp);
  const checkout = steps.items.slice(0, at).findLast(using(/^actions\/checkout@/));
  const options = checkout?.get("with");
  for (const [name, value] of Object.entries(plan.checkout))
    if (isMap(options) && !options.has(name)) options.set(name, value);
  const condition = steps.items[at]?.get("if");
  const nodes = plan.steps.map((it) => document.createNode({ if: condition, ...it }) as YAMLMap);
  steps.items = steps.items.filter((step) => !isSetUp(step)).toSpliced(at, 0, ...nodes);

  if (plan.runsOn) job.set("runs-on", plan.runsOn);
  for (const [key, value] of Object.entries({ services: plan.services, env: plan.env })) {
    for (const [name, each] of Object.entries(value)) {
      if (!job.has(key)) insertBefore(document, job, "steps", key, {});
      job.setIn([key, name], document.createNode(each));
    }
  }
}

function insertBefore(document: Document, map: YAMLMap, next: string, key: string, value: unknown) {
  const at = map.items.findIndex((pair) => `${pair.key}` === next);
  map.items.splice(at, 0, document.createPair(key, value));
}
