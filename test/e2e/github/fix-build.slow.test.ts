/** The example `fix-build`, under act. */
import { expect, vi } from "vitest";
import { say } from "../../support/fake-api.js";
import { workflowEnded } from "../../support/fake-github/events.js";
import { failingOnce } from "../proof/support.js";
import { NODE_PROJECT, readExample, testInSandboxWith, withExample, write } from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

const test = testInSandboxWith("act");
const FIX = [write("src/a.js", "new\n"), say("Make it new")];
const withScripts = (scripts) => ({ ...NODE_PROJECT, "package.json": JSON.stringify({ scripts }) });

test("a flake is run again with no model call", async () => {
  const { rule, command } = await failingOnce();
  const files = {
    ...withScripts({ test: command }),
    "ci.yaml": readExample("fix-build/ci.yaml") + rule,
  };
  const { hub, run } = await withExample("fix-build", files);
  const { log, api } = await run(workflowEnded(hub), FIX);
  expect([api.requests, hub.runs[7].run_attempt, hub.pulls()], log).toEqual([[], 2, []]);
  expect(hub.item(2).body).toMatch(/npm test both failed and passed.*started again/s);
});

test("a lint failure becomes a pull request that names the linter, and a second red push opens no other", async () => {
  const files = withScripts({ lint: "! grep TODO src/a.js", test: "true" });
  const { hub, run } = await withExample("fix-build", files);
  workflowEnded(hub, { id: 6, conclusion: "success" });
  const culprit = hub.push("main", { "src/a.js": "TODO\n" });
  const log = "##[group]Run npm run lint\n##[error]It has a TODO";
  hub.jobs.push({ id: 1, run_id: 7, name: "lint", conclusion: "failure", log });
  const first = await run(workflowEnded(hub), FIX);
  expect(first.code, first.log).toBe(0);
  expect(JSON.stringify(first.api.requests[0].messages)).toMatch(/It has a TODO.*\+TODO/);
  const [pull] = hub.pulls();
  expect(hub.origin.git("show", `${pull.branch}:src/a.js`)).toBe("new\n");
  expect(pull.body).toMatch(/Failed before, exits 0 after \| `npm run lint/);
  expect(pull.body).toContain(culprit);
  expect(pull.body).not.toContain("not among");

  hub.push("main", { "README.md": "More\n" });
  const second = await run(workflowEnded(hub, { id: 8 }), FIX);
  expect([second.code, second.api.requests, hub.items.length], second.log).toEqual([0, [], 2]);
});

test("Dependabot's pull request gets a commit, and a person's branch starts nothing", async () => {
  const { hub, run } = await withExample("fix-build");
  const elsewhere = await run(workflowEnded(hub, { id: 6, head_branch: "feature" }), FIX);
  expect([elsewhere.code, hub.requests], elsewhere.log).toEqual([0, []]);

  const [head_branch, actor] = ["dependabot/npm/a", { login: "dependabot[bot]", type: "Bot" }];
  const head_sha = hub.push(head_branch, { "src/a.js": "bumped\n" });
  hub.open({ branch: head_branch, by: actor.login });
  const { code, log } = await run(workflowEnded(hub, { head_branch, head_sha, actor }), FIX);
  expect([code, hub.origin.git("show", `${head_branch}:src/a.js`)], log).toEqual([0, "new\n"]);
  expect(hub.comments).toMatchObject([{ body: expect.stringContaining(hub.tip(head_branch)) }]);
});
