import { repository } from "../../support/project.js";
import { NODE, NODE_SUM, report, run } from "../proof/support.js";

export const RIGHT = "exports.sum = (a, b) => a + b;\n";
export const WRONG = NODE_SUM["sum.js"];
export const GREEN = { ...NODE_SUM, "sum.js": RIGHT };
export const TESTS = "test/sum.test.js";

export const start = (
  project,
  flags = [],
  steps = [report({ outcome: "fail", cause: "unclear" })],
) =>
  run(
    steps,
    [...(flags.includes("--prove") ? [] : ["--prove", NODE]), "--only-if-failing", ...flags],
    { project },
  );
export const told = ({ api }) => JSON.stringify(api.requests[0].messages);
export const trials = (outcome, purpose) =>
  outcome.of("trial").filter((it) => it.purpose === purpose);

/** Each step is one commit. Gives their ids, from the first. */
export function history(files, ...steps) {
  const project = repository(files);
  for (const [index, changes] of steps.entries()) {
    for (const [name, text] of Object.entries({ "log.txt": `${index}`, ...changes })) {
      project.write(name, text);
    }
    project.gitSteps(["add", "-Af"], ["commit", "-qm", `Step ${index + 1}`]);
  }
  return { project, ids: project.git("rev-list", "--reverse", "HEAD").trim().split("\n") };
}
