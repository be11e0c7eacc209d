/** Reads the workflows that judge a change, with matrices, calls and local actions spelled out. */
import { basename, join } from "node:path";
import { parse } from "yaml";
import * as z from "zod/mini";
import { messageOf } from "../../protocol/ending.js";
import { isJsonObject } from "../../protocol/messages.js";
import { entriesOf, isFile } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { firstLine, mapStrings } from "../../util/text.js";
import { withoutCredentials } from "../credentials.js";
import type { Folder } from "../stacks/stack.js";
import { afterSteps, withPassedOn } from "./exported.js";
import { type Contexts, fill, fillMatrix, isUnknown, mayHold } from "./expressions.js";
import { entriesOfMatrix, labelOf } from "./matrix.js";

export const WORKFLOWS = ".github/workflows";
export const MAY_FAIL = "it is allowed to fail";
const MAX_CALL_DEPTH = 4;
const ACTION_PATH = /\$\{\{ *github\.action_path *\}\}|\$\{?GITHUB_ACTION_PATH\}?/g;
const EARLIER_FLAGS = /\$\{\{ *env\.\w*FLAGS *\}\} */g;
const COMPUTED_MSRV = /\$\{\{ *(needs|steps)\.[\w.-]*(msrv|rust.version)[\w.-]* *\}\}/gi;
const HAS_FAILED =
  /\b(steps\.[\w-]+\.(outcome|conclusion)|job\.status) *(== *'(failure|cancelled)'|!= *'success')/gi;
const FAILS_JOB = /\bexit [1-9$"]|setFailed|^(test|\[\[?) .*success/m;
const EXPECTS_FAILURE = /outcome\W*(!=\W*failure|[^!]=\W*success\W*(then|$))/m;

const text = z.optional(z.coerce.string());
const any = z.optional(z.unknown());
/** GitHub takes an expression in place of most mappings. Its value is not known here. */
const mapOf = <T extends z.ZodMiniType>(value: T) => z.catch(z.record(z.string(), value), {});
const variables = z.pipe(
  z.transform((all) => (typeof all === "string" ? { "*": all } : all)),
  mapOf(z.transform((value) => String(value ?? ""))),
);
const place = { shell: text, "working-directory": text };
const defaults = z.optional(z.object({ run: z.optional(z.object(place)) }));
const common = {
  name: text,
  if: any,
  "continue-on-error": any,
  uses: text,
  env: variables,
  with: mapOf(z.unknown()),
};
const step = z.object({ ...common, ...place, id: text, run: text });
const steps = z.pipe(
  z._default(z.array(z.extend(step, { parallel: z.optional(z.array(step)) })), []),
  z.transform((list): CiStep[] => list.flatMap((each) => each.parallel ?? each)),
);
const inputs = mapOf(z.nullable(z.object({ default: any })));
const service = z.looseObject({ image: text, ports: z.catch(z.array(z.coerce.string()), []) });

const ACTION = z.object({ inputs, runs: z.object({ using: z.string(), steps }) });
const WORKFLOW = z.object({
  name: text,
  on: z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]),
  env: variables,
  defaults,
  jobs: z.record(
    z.string(),
    z.object({
      ...common,
      "runs-on": any,
      container: any,
      environment: any,
      strategy: z.catch(z.optional(z.object({ matrix: any })), undefined),
      services: mapOf(service),
      defaults,
      steps,
    }),
  ),
});

/** `action` names the one that the step stands for. */
export type CiStep = z.infer<typeof step> & { obstacle?: string; action?: string };
type Caller = { job: CiJob; with: object; events: string[]; depth: number };
export type Service = z.infer<typeof service>;

/** One entry of a job's matrix. */
export interface CiJob {
  /** As in "ci.yml, job test", and its values in the matrix. */
  where: string;
  entry: string;
  /** The name that `workflow_run` knows its workflow by, and whether a push starts that. */
  workflow: { name: string; onPush: boolean };
  /** Why none of it can be taken. */
  obstacle?: string | undefined;
  onPullRequest: boolean;
  runsOn: string;
  /** The runner, if it is not Linux on x64. */
  system: string;
  /** The image, if it runs in a container. */
  container: string;
  /** Whether other jobs wait for its outputs, as for one that only decides what runs. */
  isGate: boolean;
  services: Record<string, Service>;
  env: Record<string, string>;
  steps: CiStep[];
}

/** `faults` names each file that cannot be read. */
export function readJobs(root: Folder): { jobs: CiJob[]; faults: Set<string> } {
  const faults = new Set<string>();
  const msrv = /^rust-version *= *"([\d.]+)"/m.exec(root.read("Cargo.toml"))?.[1];
  function load<T>(path: string, schema: z.ZodMiniType<T>): T | undefined {
    try {
      const source = root
        .read(path)
        .replace(COMPUTED_MSRV, (it) => (msrv ? `\${{ '${msrv}' }}` : it));
      const written = parse(source, withoutCredentials, { logLevel: "error" });
      const read = schema.safeParse(written, IN_ENGLISH);
      if (!read.success) throw new Error(describeIssues(read.error));
      return read.data;
    } catch (error) {
      faults.add(`${path}: it cannot be read (${firstLine(messageOf(error)).replace(/:$/, "")})`);
      return undefined;
    }
  }

  function spellOut(written: CiStep[], contexts: Contexts, events: string[], depth = 0): CiStep[] {
    const isEnforced = (each: CiStep) => written.some((later) => enforces(later, each));
    // After a step that is allowed to fail, the one that asks about it is the check.
    const mayGoOn = written.some((each) => mayFail(each, contexts));
    const done: CiStep[] = [];
    const spell = (each: CiStep): CiStep | CiStep[] => {
      const env = afterSteps(contexts.env, done);
      const added = fillEnv(each.env, { ...contexts, env });
      const own = { ...contexts, env: { ...env, ...added } };
      const step = { ...fill(each, own), env: own.env };
      const isVerdict = written.some((earlier) => enforces(each, earlier));
      const inGreenRun = String(each.if ?? true).replace(HAS_FAILED, "false");
      const condition = mayGoOn && !isVerdict ? each.if : inGreenRun;
      if (!events.some((event) => mayHold(condition, own, event))) {
        if (/merge_group/.test(`${condition}`) && mayHold(condition, own, "merge_group"))
          return { ...step, obstacle: "it runs only in the merge queue" };
        const onMain = ["main", "master"].some((branch) => mayHold(condition, own, "push", branch));
        return onMain ? { ...step, obstacle: "it runs only on the default branch" } : [];
      }
      if (mayFail(each, own) && !isEnforced(each)) return { ...step, obstacle: MAY_FAIL };
      const files = ["yml", "yaml"].map((end) => `${step.uses}/action.${end}`);
      const file = files.find((path) => path.startsWith("./") && isFile(root.path(path)));
      const isRead = file && depth < MAX_CALL_DEPTH && !file.includes("upload-artifact");
      const action = isRead ? load(file, ACTION) : undefined;
      if (action?.runs.using !== "composite") return step;
      const given = { ...own, inputs: withDefaults(action.inputs, step.with) };
      const folder = join("$GITHUB_WORKSPACE", `${step.uses}`);
      const placed = mapStrings(action.runs.steps, (text) => text.replace(ACTION_PATH, folder));
      return spellOut(placed, given, events, depth + 1);
    };
    for (const each of written) done.push(...[spell(withPassedOn(each, done))].flat());
    return done;
  }

  function jobsIn(path: string, caller?: Caller): CiJob[] {
    const file = /^agent\b/.test(basename(path)) ? undefined : load(path, WORKFLOW);
    if (!file) return [];
    const named = [file.on].flat().map((name) => [name, null]);
    const on = isJsonObject(file.on) ? file.on : Object.fromEntries(named);
    const filters = Object.keys(on.push ?? {}).join();
    const onPush = "push" in on && (!filters.includes("tags") || filters.includes("branches"));
    const change = "pull_request" in on ? "pull_request" : "merge_group";
    const starts = onPush ? [change, "push"] : [change];
    const events = caller?.events ?? starts.filter((name) => name in on);
    if (events.length === 0) return [];
    const workflow = caller?.job.workflow ?? { name: file.name ?? path, onPush };
    const declared = inputs.parse(Object(on.workflow_call).inputs);
    const depth = caller?.depth ?? 0;

    return Object.entries(file.jobs).flatMap(([id, written]) => {
      const outer = { inputs: withDefaults(declared, caller?.with ?? {}) };
      const matrix = fillMatrix(written.strategy?.matrix ?? {}, outer);
      const entries = isJsonObject(matrix) ? entriesOfMatrix(matrix) : [undefined];
      return (entries.length > 0 ? entries : [{}]).flatMap((entry) => {
        const known = { ...outer, matrix: entry };
        const services = fill(written.services, { ...known, env: fill(file.env, known) });
        const withPorts = { ...known, job: { services: portsByService(services) } };
        const env = fillEnv({ ...file.env, ...written.env }, withPorts);
        const contexts = { ...withPorts, env };
        const own = events.filter((name) => mayHold(written.if, contexts, name));
        const runsOn = [fill(written["runs-on"], known) ?? []].flat().join();
        const usual = { ...file.defaults?.run, ...written.defaults?.run };
        const placed = written.steps.map((step) => ({ ...usual, ...step }));
        const job: CiJob = {
          where: `${caller?.job.where.concat(", through ") ?? ""}${basename(path)}, job ${id}`,
          entry: `${caller?.job.entry ?? ""}${labelOf(entry ?? {})}`.replace("[]", ""),
          workflow,
          onPullRequest: own.some((name) => name !== "push"),
          runsOn,
          system: /windows|macos|\barm/i.test(runsOn) && !isUnknown(runsOn) ? runsOn : "",
          container: fill(`${Object(written.container).image ?? written.container ?? ""}`, known),
          isGate: JSON.stringify(file.jobs).includes(`needs.${id}.outputs`),
          services,
          env,
          steps: spellOut(placed, contexts, own),
        };
        if (own.length === 0) job.obstacle = "its `if` skips an ordinary push or pull request";
        else if (mayFail(written, contexts)) job.obstacle = MAY_FAIL;
        else if (written.uses?.startsWith("./") && depth < MAX_CALL_DEPTH) {
          const given = fill(written.with, known);
          return jobsIn(written.uses, { job, with: given, events, depth: depth + 1 });
        } else if (written.uses) job.obstacle = `it calls ${written.uses}, which init cannot read`;
        else if (written.environment) job.obstacle = "it runs in a deployment environment";
        return job;
      });
    });
  }

  const names = entriesOf(root.path(WORKFLOWS)).map(({ name }) => name);
  const files = names.filter((name) => /\.ya?ml$/.test(name)).sort();
  return { jobs: files.flatMap((name) => jobsIn(join(WORKFLOWS, name))), faults };
}

/** "*" holds an expression that stands for the whole mapping. */
function fillEnv({ "*": all, ...named }: CiStep["env"], contexts: Contexts): CiStep["env"] {
  const json = fill(all?.replace(/\{\{(.*)\}\}/s, "{{ toJSON($1) }}") ?? "", contexts);
  // Flags that nothing has set are empty.
  const filled = mapStrings(fill(named, contexts), (it) => it.replace(EARLIER_FLAGS, ""));
  return { ...filled, ...orUndefined(() => variables.parse(JSON.parse(json))) };
}

function mayFail(written: { "continue-on-error"?: unknown }, contexts: Contexts): boolean {
  return String(fill(written["continue-on-error"], contexts)) === "true";
}

/** Whether `later` fails the job if `step` has failed. */
function enforces(later: CiStep, { id }: CiStep): boolean {
  const text = [later.if, later.run, later.with.script, ...Object.values(later.env)].join("\n");
  const fails = FAILS_JOB.test(text) && !later["continue-on-error"];
  return fails && text.includes(`steps.${id}.outcome`) && !EXPECTS_FAILURE.test(text);
}

function withDefaults(declared: z.infer<typeof inputs>, given: object): object {
  const entries = Object.entries(declared).map(([name, input]) => [name, input?.default]);
  return { ...Object.fromEntries(entries), ...given };
}

/** A port that the runner would choose is taken to be the container's own. */
function portsByService(services: Record<string, Service>): object {
  const entries = Object.entries(services).map(([name, { ports }]) => {
    const pairs = ports.map(portPair).map(([host, inner]) => [inner, host]);
    return [name, { ports: Object.fromEntries(pairs) }];
  });
  return Object.fromEntries(entries);
}

/** The runner's port and the container's. */
export function portPair(mapping: string): [string, string] {
  const parts = mapping.replace(/\/\w+$/, "").split(":");
  const [inner = "", host = inner] = parts.reverse();
  return [host, inner];
}
