import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { context } from "../../src/github/context/context.js";
import { publish } from "../../src/github/publish/publish.js";
import { result } from "../output/support.js";
import { folder } from "../support/project.js";

export const PROOF = {
  before: "failed",
  after: "passed",
  changed_tests: [],
  fixed_tests: null,
  lost_tests: null,
};

const HERE = process.cwd();

/** Gives `agent context` an event. `out` is the folder that it wrote. */
export async function ask(hub, { event, payload }, options = {}, files = folder()) {
  files.write("event.json", JSON.stringify(payload));
  const env = {
    ...hub.env,
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: files.path("event.json"),
    GITHUB_SHA: hub.tip("main"),
  };
  const out = files.path("out");
  const result = await context({ out, key: "k", trigger: "/agent", ...options }, env);
  const read = (name) => existsSync(files.path(`out/${name}`)) && files.read(`out/${name}`);
  const texts = { task: read("task.txt"), context: read("context.md"), diff: read("pr.diff") };
  return { ...result, ...texts, out, read };
}

/** The files of a run that made these changes to the fake's checkout. A function may make others. */
export function runOf(hub, changes = {}, fields = {}, events = []) {
  const { project } = hub;
  if (typeof changes === "function") changes(project);
  else for (const [name, content] of Object.entries(changes)) project.write(name, content);
  const run = folder();
  const printed = project.gitSteps(
    ["add", "-A"],
    ["diff", "--cached", "--binary", "--full-index", `--output=${run.path("patch")}`],
    ["rev-parse", "HEAD"],
    ["diff", "--cached", "--name-only"],
    ["reset", "-q", "--hard"],
  );
  const [commit, ...changed_files] = printed.split("\n").slice(0, -1);
  const patch_sha256 = createHash("sha256").update(run.read("patch")).digest("hex");
  const log = [
    { type: "run_start", run_id: "1", commit },
    ...events,
    result({ patch_sha256, changed_files, proof: PROOF, ...fields }),
  ];
  run.write("events", log.map((event) => `${JSON.stringify(event)}\n`).join(""));
  return run;
}

/** Gives the outcomes, and after them the error if there is one. */
export async function published(hub, run, as, options = {}) {
  const outcomes = [];
  const env = { ...hub.env, PATH: process.env.PATH };
  const all = { as: as.split(" "), key: "k", number: 1, patch: run.path("patch"), ...options };
  // Away from any checkout, the remote is the repository on the fake's own address.
  process.chdir(run.dir);
  await publish(run.path("events"), all, env, (outcome) => outcomes.push(outcome))
    .catch((error) => outcomes.push({ error: error.constructor.name, message: error.message }))
    .finally(() => process.chdir(HERE));
  return outcomes;
}

export const actions = (outcomes) => outcomes.map(({ action, error }) => action ?? error).join(" ");

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
