import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { ROOT } from "../../support/agent.js";
import { call, fakeApi } from "../../support/fake-api.js";
import { fakeGitHub } from "../../support/fake-github.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { act } from "../../support/workflows.js";

export const readExample = (...parts) => readFileSync(join(ROOT, "examples", ...parts), "utf8");

/** The examples' policies require the sandbox. */
export const testInSandboxWith = (program) =>
  testWithSandbox() === test ? testWith(program, "--version") : testWithSandbox();

export const write = (file_path, content) => call("Write", { file_path, content });
export const report = (fields = {}) =>
  call("Report", { outcome: "pass", summary: "Done", ...fields });

/** Its tests pass once `src/a.js` says "new". */
export const NODE_PROJECT = {
  "package.json": '{"scripts": {"test": "grep new src/a.js"}}',
  "package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}',
  "src/a.js": "old\n",
};

/** The script is the author's. A second opinion accepts each patch. */
function withAcceptance(script) {
  let turn = 0;
  return (body) => {
    if (JSON.stringify(body.system).includes("You give a second opinion")) return report();
    const step = Array.isArray(script) ? script[turn] : script;
    turn++;
    return typeof step === "function" ? step(body, turn - 1) : step;
  };
}

/** A fake GitHub whose repository has this example. `run` sends it an event, and the model a script. */
export async function withExample(name, files = NODE_PROJECT) {
  const hub = await fakeGitHub({ "ci.yaml": readExample(name, "ci.yaml"), ...files });
  const run = async (event, script) => {
    const api = await fakeApi(withAcceptance(script));
    const workflow = readExample(name, "workflow.yml");
    return { api, ...(await act(hub.project, workflow, { api, github: hub, ...event })) };
  };
  return { hub, run };
}
