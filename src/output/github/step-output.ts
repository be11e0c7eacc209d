import { randomUUID } from "node:crypto";
import { appendFileSync, statSync } from "node:fs";
import { messageOf } from "../../protocol/ending.js";
import type { RunEvent } from "../../protocol/events.js";
import { clip } from "../../util/text.js";
import type { Environment } from "../../util/variables.js";
import { inertJson, inertText } from "../inert.js";
import { fit, proseWithin } from "../markdown.js";
import type { RunRecord } from "../run-record.js";
import { runSummary } from "../summary.js";
import { type Annotation, annotationsOf, workflowCommands } from "./annotations.js";

/** GitHub drops a larger summary whole. */
const MAX_SUMMARY_BYTES = 1024 * 1024;
/** A later step may take the answer through `env`, and Linux allows one variable 128 KiB. */
const MAX_TEXT_CHARS = 40_000;
/** The answer must fit into a comment, with room for a workflow's own lines. */
const MAX_MARKDOWN_BYTES = 50_000;
/** A job's outputs share 1 MB, counted in UTF-16. */
const MAX_OUTPUT_CHARS = 400_000;

/** Takes every event. Under GitHub Actions it writes summary, outputs and annotations at the result. */
export function githubOutput(
  env: Environment,
  writeStderr: (text: string) => void,
): (event: RunEvent) => void {
  const seen: Pick<RunRecord, "model" | "repo_prefix" | "warnings"> = {
    model: null,
    repo_prefix: "",
    warnings: [],
  };
  return (event) => {
    if (env.GITHUB_ACTIONS !== "true") return;
    if (event.type === "run_start")
      [seen.model, seen.repo_prefix] = [event.model, event.repo_prefix];
    if (event.type === "warning") seen.warnings.push(event);
    if (event.type === "result") writeStderr(writeStepFiles({ ...event, ...seen }, env));
  };
}

/** Gives the annotations. A file that cannot be written is one more, and changes no verdict. */
function writeStepFiles(run: RunRecord, env: Environment): string {
  const troubles: Annotation[] = [];
  const warn = (message: string) =>
    troubles.push({ severity: "warning", title: "Agent run", message });
  const append = (variable: string, content: (file: string) => string) => {
    const file = env[variable];
    try {
      if (file) appendFileSync(file, content(file));
    } catch (error) {
      warn(`Could not write ${variable}: ${messageOf(error)}`);
    }
  };
  append("GITHUB_OUTPUT", () => stepOutputs(run, warn));
  append("GITHUB_STEP_SUMMARY", (file) => {
    // Earlier commands of the step share the file and its limit.
    const room = MAX_SUMMARY_BYTES - (statSync(file, { throwIfNoEntry: false })?.size ?? 0);
    if (room < 1000) throw new Error("it is full. Give this run a step of its own.");
    return `\n${fit(runSummary(run), room - 1)}`;
  });
  return workflowCommands([...troubles, ...annotationsOf(run)]);
}

function stepOutputs(run: RunRecord, warn: (message: string) => void): string {
  const output = run.output === null ? "" : inertJson(run.output);
  const fits = output.length <= MAX_OUTPUT_CHARS;
  if (!fits) warn("The output is too large for a step output. Read it from the result event.");
  const delimiter = `end-${randomUUID()}`;
  return [
    `status=${run.status}`,
    `reason=${run.reason}`,
    `exit_code=${run.exit_code}`,
    `cost_usd=${run.cost_usd ?? ""}`,
    `changed=${run.changed_files.length > 0}`,
    `output=${fits ? output : ""}`,
    `markdown<<${delimiter}`,
    inertText(proseWithin(run.text ?? "", MAX_MARKDOWN_BYTES)),
    delimiter,
    `text<<${delimiter}`,
    clip(run.text ?? "", MAX_TEXT_CHARS).replaceAll("\0", ""),
    `${delimiter}\n`,
  ].join("\n");
}
