import { chmodSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runAgent } from "../support/agent.js";
import { call, closeEarly, fakeApi, htmlPage, httpError, reply, say } from "../support/fake-api.js";
import { runInProcess } from "../support/in-process.js";
import { testWithSandbox } from "../support/needs.js";
import { folder, repository } from "../support/project.js";

const POLICY = `version: 1
extends: [inspect]
allow:
  - write: "**/src/**"
  - run: sh post.sh
    env: [POST_TO]
`;
const FILES = { "ci.yaml": POLICY, "src/a.txt": "old\n", "post.sh": "test -e src/ready" };
const write = (content, file_path = "src/a.txt") => call("Write", { file_path, content });
const report = (fields = {}) => call("Report", { outcome: "pass", summary: "Reported", ...fields });
const VERIFY = ["--verify", "cat src/a.txt; grep -q new src/a.txt"];

async function run(script, flags, { project = repository(FILES), env = {} } = {}) {
  const api = await fakeApi(script);
  const args = ["--task", "Do it", "--policy", "ci.yaml", ...flags];
  const outcome = await runInProcess(args, { api, cwd: project.dir, env });
  const told = (index) => JSON.stringify(api.requests[index].messages.at(-1));
  return { ...outcome, api, project, told, ending: [outcome.code, outcome.result.reason] };
}

describe("--verify", () => {
  test("a false done goes back with the output, until the repairs run out", async () => {
    const { ending, api, told, result } = await run(
      () => say("Done"),
      [...VERIFY, "--max-repairs", "2"],
    );
    expect([ending, api.requests.length]).toEqual([[1, "verify"], 3]);
    expect(told(1)).toContain("exited 1\\nold");
    expect(result.gates).toMatchObject([{ name: "verify", passed: false }]);
  });

  test("a repair passes, and what the command wrote is no change", async () => {
    const flags = [...VERIFY, "--verify", "echo x > built.txt"];
    const { ending, result } = await run([say("Done"), write("new"), say("Mended")], flags);
    expect(ending).toEqual([0, "completed"]);
    expect(result).toMatchObject({ changed_files: ["src/a.txt"], violations: [], text: "Mended" });
    expect(result.gates.map(({ passed }) => passed)).toEqual([true, true]);
  });

  test.each([
    ["false | tail", "exited 1"],
    ["false\ntrue", "exited 1"],
    ["sleep 600", "timed out after 1s"],
  ])("%j fails", async (command, detail) => {
    const flags = ["--verify", command, "--max-repairs", "0", "--tool-timeout", "1s"];
    const { ending, result } = await run([say("Done")], flags);
    expect([ending, result.gates[0].detail]).toEqual([
      [1, "verify"],
      expect.stringContaining(detail),
    ]);
  });

  test("the command gets what its rule grants, and no other does", async () => {
    const project = repository({ ...FILES, "post.sh": 'test "$POST_TO" = here' });
    const flags = [
      "--verify",
      "sh post.sh",
      "--verify",
      'test -z "$POST_TO"',
      "--max-repairs",
      "0",
    ];
    const { result } = await run([say("Done")], flags, { project, env: { POST_TO: "here" } });
    expect(result.gates.map(({ passed }) => passed)).toEqual([true, true]);
  });

  testWithSandbox()("a sandbox that breaks after its probe is never green", async () => {
    const tools = folder();
    const breaks = `#!/bin/sh\n[ -e ${tools.path("broken")} ] && { echo "bwrap: no space" >&2; exit 1; }\n`;
    tools.write("bwrap", `${breaks}PATH=${process.env.PATH} exec bwrap "$@"`);
    chmodSync(tools.path("bwrap"), 0o755);
    const breakIt = () => {
      tools.write("broken", "");
      return say("Done");
    };
    const env = { PATH: `${tools.dir}:${process.env.PATH}` };
    expect((await run([breakIt], ["--verify", "true"], { env })).ending).toEqual([2, "sandbox"]);
  });
});

describe("--require-changes", () => {
  test("every write denied is exit 1, with the denials", async () => {
    const script = [write("x", "README.md"), say("Done"), say("Really done")];
    const { ending, result } = await run(script, ["--require-changes", "--max-repairs", "1"]);
    expect(ending).toEqual([1, "no_changes"]);
    expect(result.denials).toMatchObject([{ name: "Write", input: { file_path: "README.md" } }]);
  });

  test("neither a gate's writes nor a file that was dirty before count", async () => {
    const project = repository(FILES);
    project.write("src/a.txt", "dirty");
    const flags = ["--require-changes", "--verify", "touch src/b.txt", "--max-repairs", "0"];
    expect((await run([say("Done")], flags, { project })).ending).toEqual([1, "no_changes"]);
  });

  test("a change by the shell in a sub-folder counts, and its patch really applies", async () => {
    const project = repository({
      "ci.yaml": POLICY,
      "app/src/a.txt": "old\n",
      "app/src/b.txt": "",
    });
    project.write("app/src/b.txt", "dirty");
    const patch = folder().path("p.patch");
    const script = [call("Bash", { command: "echo new > src/a.txt" }), say("Done")];
    const flags = ["--cwd", "app", "--require-changes", "--patch", patch];
    const { ending, result } = await run(script, flags, { project });
    expect([ending, result.changed_files]).toEqual([[0, "completed"], ["src/a.txt"]]);
    project.git("checkout", ".");
    project.git("apply", patch);
    expect([project.read("app/src/a.txt"), project.read("app/src/b.txt")]).toEqual(["new\n", ""]);
  });
});

describe("--require-call", () => {
  const flags = ["--require-call", "sh post.sh", "--max-repairs", "0"];
  const bash = (command) => call("Bash", { command });

  test.each([
    "sh post.sh",
    "sh post.sh || true",
    "sh post.sh | tail",
    "echo sh post.sh",
    "sh post.sh; rm x",
  ])("%j that fails, hides a failure or is denied does not count", async (command) => {
    expect((await run([bash(command), say("Posted")], flags)).ending).toEqual([1, "no_call"]);
  });

  test("a success counts, of a command or of a tool", async () => {
    const script = [write("", "src/ready"), bash("sh post.sh now"), say("Posted")];
    expect((await run(script, [...flags, "--require-call", "Write"])).code).toBe(0);
  });

  test("one that the policy never allows is a warning at the start, and exit 1", async () => {
    const never = ["--require-call", "gh pr comment", "--max-repairs", "0"];
    const { ending, events } = await run([bash("gh pr comment 1"), say("Posted")], never);
    const order = events.map(({ type, code }) => code ?? type);
    expect(ending).toEqual([1, "no_call"]);
    expect(order.slice(0, order.indexOf("turn_start"))).toContain("call_not_allowed");
  });

  test("without it, a success with denials warns", async () => {
    const { code, of } = await run([bash("gh pr comment 1"), say("Posted")], []);
    expect(code).toBe(0);
    expect(
      of("warning")
        .map(({ message }) => message)
        .join(),
    ).toMatch(/1 .*deni/);
  });
});

describe("reports", () => {
  test("a report ends the run with no further model call, with paths in the workspace", async () => {
    const project = repository({ "ci.yaml": POLICY, "app/a.txt": "a\n" });
    const findings = [
      { path: project.path("app/a.txt"), line: 1, severity: "error", message: "m" },
    ];
    const flags = ["--cwd", "app", "--fail-on", "warning"];
    const { ending, result } = await run([report({ findings })], flags, { project });
    expect(ending).toEqual([1, "findings"]);
    expect(result).toMatchObject({ turns: 1, text: "Reported", findings: [{ path: "a.txt" }] });
  });

  test("a reported failure fails the run, asked for or not, and is not sent back", async () => {
    const script = [report({ outcome: "fail" })];
    expect((await run(script, [])).ending).toEqual([1, "reported_failure"]);
    expect((await run(script, VERIFY)).ending).toEqual([1, "verify"]);
  });

  const together = (steps) => reply({ content: steps.flatMap(({ content }) => content) });
  const badEdit = () => call("Edit", { file_path: "src/a.txt", old_string: "z", new_string: "y" });

  test.each([
    ["after a failed call", () => [badEdit(), report()]],
    ["before a failed call", () => [report(), badEdit()]],
    ["beside a failed read", () => [call("Read", { file_path: "none" }), report()]],
    ["beside a denied call", () => [write("new", "other.txt"), report()]],
  ])("a pass %s waits until the model has seen that", async (_, calls) => {
    const script = [together(calls()), report({ outcome: "fail", summary: "No" })];
    const { ending, result, told } = await run(script, []);
    expect([ending, result.text]).toEqual([[1, "reported_failure"], "No"]);
    expect(told(1)).toContain("another call of this reply failed");
  });

  test.each([
    ["a pass beside work", () => [together([report(), write("new")])], "completed"],
    ["a pass that is repeated", () => [together([badEdit(), report()]), report()], "completed"],
    ["a pass that is dropped", () => [together([badEdit(), report()]), say("No")], "no_report"],
    [
      "a fail beside an error",
      () => [together([badEdit(), report({ outcome: "fail" })])],
      "reported_failure",
    ],
    [
      "a pass with findings beside an error",
      () => [together([badEdit(), report({ findings: [{ severity: "error", message: "Bug" }] })])],
      "completed",
    ],
    ["a misspelt fail", () => [report({ outcome: "FAILED" }), say("No")], "reported_failure"],
    ["an unknown outcome", () => [report({ outcome: "blocked" }), say("No")], "no_report"],
    ["a mended outcome", () => [report({ outcome: "ok" }), report()], "completed"],
    ["a pass with a bad part", () => [together([report(), report({ findings: 1 })])], "no_report"],
  ])("%s", async (_, script, reason) => {
    expect((await run(script(), ["--max-repairs", "0"])).result.reason).toBe(reason);
  });

  test("a report from before a repair does not speak for the work after it", async () => {
    const script = [report(), write("new"), say("Mended"), report({ summary: "Second" })];
    const { code, result, told } = await run(script, [...VERIFY, "--require-report"]);
    expect([code, result.text, told(3)]).toEqual([0, "Second", expect.stringContaining("older")]);
    expect((await run(script.slice(0, 3), VERIFY)).result.text).toBe("Mended");
  });

  test("all gates share the repairs, and the first reason has precedence", async () => {
    const flags = ["--require-report", "--require-changes", "--max-repairs", "1"];
    const { ending, api, told } = await run(() => say("Done"), flags);
    expect([ending, api.requests.length]).toEqual([[1, "no_changes"], 2]);
    expect(told(1)).toMatch(/No file has changed.*calling Report/);
  });

  test("--output-schema is shown to the model, repaired once, or ends the run", async () => {
    const schema = { oneOf: [{ $ref: "#/$defs/list" }], $defs: { list: { type: "array" } } };
    const project = repository({ ...FILES, "s.json": JSON.stringify(schema) });
    const flags = ["--output-schema", "s.json"];
    const fixed = await run([report({ output: {} }), report({ output: [1] })], flags, { project });
    expect([fixed.code, fixed.result.output]).toEqual([0, [1]]);
    expect(JSON.stringify(fixed.api.requests[0].tools)).toContain("#/$defs/list");

    const { ending, result } = await run(() => report({ output: {} }), flags, { project });
    expect([ending, result.turns, result.output]).toEqual([[1, "output_schema"], 4, null]);
  });
});

test.each([
  [["--verify", ""], "usage"],
  [["--require-changes"], "usage"],
  [["--require-call", " "], "usage"],
  [["--fail-on", "high"], "usage"],
  [["--output-schema", "post.sh"], "input"],
  [["--output-schema", "gone.json"], "input"],
])("%j outside git is exit 2 before any model call", async (flags, reason) => {
  const api = await fakeApi([]);
  const args = ["--task", "Do it", "--policy", "ci.yaml", ...flags];
  const { code, result } = await runAgent(args, { api, cwd: folder(FILES).dir });
  expect([code, result.reason, api.requests]).toEqual([2, reason, []]);
});

test.each([
  [httpError(429), "rate_limit", 2],
  [httpError(401), "auth", 1],
  [closeEarly(), expect.any(String), 2],
  [htmlPage(), "bad_response", 2],
])("gates that would pass do not make API failure %# green", async (step, reason, requests) => {
  const { ending, api, result } = await run(() => step, ["--verify", "true", "--max-retries", "1"]);
  expect([ending, api.requests.length, result.text]).toEqual([[5, reason], requests, null]);
});
