/** The action in whole workflows, under `act`. */
import { expect } from "vitest";
import { stringify } from "yaml";
import { parseLines } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { act, PLACEHOLDER } from "../../support/workflows.js";

const testWithAct = testWith("act", "--version");
const env = { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" };
const FILES = { "ci.yaml": "version: 1\nallow:\n  - write: '*.txt'\n" };

function workflow(...steps) {
  const job = { "runs-on": "ubuntu-latest", steps: [{ uses: "actions/checkout@v6" }, ...steps] };
  return stringify({ on: "push", jobs: { job } }, { aliasDuplicateObjects: false });
}

const KEEP = {
  if: "always()",
  env: {
    OUTPUTS: "${{ toJSON(steps.agent.outputs) }}",
    EVENTS: "${{ steps.agent.outputs.events }}",
  },
  run: 'echo "$OUTPUTS" >"$KEPT/outputs"; cp "$EVENTS" "$KEPT/events"; git status -s >"$KEPT/status"',
};

testWithAct("a passing job is green, and a task full of shell syntax arrives as text", async () => {
  const task = `--say "it's $(touch a) \`touch b\` $HOME" '; touch c #\n\\n %s 你好`;
  const report = { outcome: "pass", summary: "Two\nlines", output: { ok: true } };
  const api = await fakeApi([
    call("Write", { file_path: "x.txt", content: "x" }),
    call("Report", report),
  ]);
  const inputs = {
    task,
    policy: "ci.yaml",
    verify: "test -e x.txt\n\ntest -s x.txt\n",
    "require-changes": true,
    plan: false,
    args: `--quiet\n--instructions 'Keep $(touch d) "as it is"'`,
  };
  const steps = workflow({ id: "agent", uses: PLACEHOLDER, env, with: inputs }, KEEP);
  const { code, log, kept } = await act(repository(FILES), steps, { api });
  expect(code, log).toBe(0);
  expect(api.requests[0].messages[0].content.map(({ text }) => text)).toContain(task);
  expect(JSON.stringify(api.requests[0].system)).toContain('Keep $(touch d) \\"as it is\\"');
  expect(JSON.parse(kept.read("outputs"))).toMatchObject({
    status: "success",
    exit_code: "0",
    changed: "true",
    text: "Two\nlines",
    output: '{"ok":true}',
  });
  const { gates } = parseLines(kept.read("events")).at(-1);
  expect(gates.map(({ name }) => name)).toEqual(["verify", "verify", "require-changes"]);
  expect(kept.read("status")).toBe("?? x.txt\n");
});

testWithAct("a failing run is red, and still has its outputs", async () => {
  const inputs = { task: "Go", verify: "false", "max-repairs": 0 };
  const steps = workflow({ id: "agent", uses: PLACEHOLDER, env, with: inputs }, KEEP);
  const { code, kept } = await act(repository(), steps, { api: await fakeApi([say("Done")]) });
  expect(code).toBe(1);
  expect(JSON.parse(kept.read("outputs"))).toMatchObject({ status: "failed", reason: "verify" });
});

testWithAct.each([
  ["bash", 1],
  [undefined, 0],
])("through `| jq` with shell %s, a failing run makes the job exit %i", async (shell, exit) => {
  const run =
    'agent run --task Go --verify false --max-repairs 0 | jq -r ".reason // empty" >"$KEPT/out"';
  const steps = workflow(
    { uses: PLACEHOLDER, with: { "install-only": true } },
    { shell, env, run },
  );
  const { code, log, kept } = await act(repository(), steps, { api: await fakeApi([say("Done")]) });
  expect([code, kept.read("out")], log).toEqual([exit, "verify\n"]);
});
