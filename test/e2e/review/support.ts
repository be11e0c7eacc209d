import { fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { IN_MEMORY } from "../../support/memory.js";
import { repository } from "../../support/project.js";
import { nodeTests, POLICY, SHELL_RUNNER, shellSum, shellTests } from "../proof/support.js";

export const BASE = {
  "ci.yaml": POLICY,
  "sum.js": "exports.sum = (a, b) => {\n  return a + b;\n};\n",
  "test/sum.test.js": nodeTests({ "keeps a": "assert.equal(sum(2, 0), 2)" }),
};

/** It breaks `sum`, and adds a module with a bug of its own. */
export const CHANGE = {
  "sum.js": "exports.sum = (a, b) => {\n  return a - b;\n};\n",
  "lib/first.js": "exports.first = (list) => list[0].name;\n",
};

/** A repository whose last commit is under review. */
export function pullRequest(base = {}, change = CHANGE) {
  const project = repository({ ...BASE, ...base });
  for (const [name, content] of Object.entries(change)) project.write(name, content);
  project.gitSteps(["add", "-A"], ["commit", "-qm", "Change"]);
  return project;
}

/** One test for node:test, in a file of its own. */
export function repro(name, body, path = `test/${name}.test.js`) {
  return {
    files: [{ path, content: nodeTests({ [name]: body }) }],
    command: `node --test ${path}`,
  };
}

/** The same, with one start of Node for each try. It is not counted if it does not load. */
export function script(name, body) {
  return { ...repro(name, body), command: `node test/${name}.test.js` };
}

export function bug(message, repro, fields = {}) {
  return { path: "sum.js", line: 2, severity: "error", message, repro, ...fields };
}

export const SUBTRACTS = bug("It subtracts", repro("adds", "assert.equal(sum(2, 1), 3)"));

/**
 * The same bug in a shell script, for tests in which the runner is not the point. A confirmation
 * takes ten tries, and Node's start would be most of each.
 */
export const shell = {
  flags: ["--test-report", "junit.xml"],
  pullRequest: (base = {}, change = {}) =>
    pullRequest(
      { "run.sh": SHELL_RUNNER, "sum.sh": shellSum("+"), ...base },
      { "sum.sh": shellSum("-"), ...change },
    ),
  bug(message, name, check) {
    const path = `test/${name}.sh`;
    const content = shellTests({ [name]: check });
    const repro = { files: [{ path, content }], command: `sh run.sh ${path}` };
    return bug(message, repro, { path: "sum.sh" });
  },
};

export async function review(project, steps, flags = [], options = {}) {
  const api = await fakeApi((_, index) => steps[index] ?? say("Done"));
  const args = ["--task", "Review", "--policy", project.path("ci.yaml"), "--fail-on", "error"];
  const outcome = await runInProcess([...args, ...flags], {
    api,
    cwd: project.dir,
    env: { TMPDIR: IN_MEMORY },
    ...options,
  });
  return {
    ...outcome,
    api,
    byMessage: Object.fromEntries(outcome.result.findings.map((each) => [each.message, each])),
    sentBack: outcome.of("user_message").flatMap(({ kind, text }) => (kind === "gate" ? text : [])),
  };
}
