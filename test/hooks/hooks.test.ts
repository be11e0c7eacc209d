import { describe, expect } from "vitest";
import { createHooks } from "../../src/hooks/hooks.js";
import { testWith } from "../support/needs.js";
import { folder } from "../support/project.js";

const test = testWith("jq", "--version");
const SECRET = "tok-0123456789";
const BASH = { type: "tool_use", id: "t1", name: "Bash", input: { command: "npm test" } };
const DONE = { text: "out", durationMs: 5 };

const prints = (json) => `printf '%s' '${JSON.stringify(json)}'`;
const specific = (fields) => prints({ hookSpecificOutput: fields });

function setUp(event, ...commands) {
  const project = folder();
  const events = [];
  const configs = commands.map((command) => ({
    ...{ event, matches: () => true, env: {}, at: { source: "ci.yaml", line: 4 } },
    ...(typeof command === "string" ? { command } : command),
  }));
  const hooks = createHooks(configs, {
    workspace: project.dir,
    sessionId: "s1",
    transcriptPath: "/logs/session.jsonl",
    env: { PATH: process.env.PATH, ANTHROPIC_API_KEY: "sk-1", NAMED: "n", MY_TOKEN: SECRET },
    policyEnv: ["NAMED"],
    planMode: () => false,
    watchScripts: () => () => true,
    mask: (text) => text.replaceAll(SECRET, "***"),
    maskSecretsIn: () => {},
  });
  const step = { signal: new AbortController().signal, emit: (each) => events.push(each) };
  return {
    ...{ project, events, hooks, step },
    before: (call = BASH) => hooks.observer().before(call, step),
    after: (output = DONE, call = BASH) => hooks.observer().after(call, output, step),
    stop: () => hooks.stopCheck.check({ ...step, text: "Done." }),
    given: () => JSON.parse(project.read("given")),
  };
}

describe("what a hook is given", () => {
  test("is the call, with an absolute path and no secret", async () => {
    const { before, given, project, events } = setUp("PreToolUse", "cat > given");
    await before({ ...BASH, name: "Write", input: { file_path: "a/../b.txt", content: SECRET } });
    expect(given()).toEqual({
      session_id: "s1",
      transcript_path: "/logs/session.jsonl",
      cwd: project.dir,
      permission_mode: "dontAsk",
      hook_event_name: "PreToolUse",
      tool_name: "Write",
      tool_input: { file_path: project.path("b.txt"), content: "***" },
      tool_use_id: "t1",
    });
    expect(events).toEqual([{ type: "hook", event: "PreToolUse", outcome: "ok" }]);
  });

  test("is a small environment, with its own variables filled", async () => {
    const hook = { command: "jq -n env > given", env: { T: "${MY_TOKEN}", U: "${NONE:-usual}" } };
    const { before, given, project } = setUp("PreToolUse", hook);
    await before();
    const wanted = { CLAUDE_PROJECT_DIR: project.dir, NAMED: "n", T: SECRET, U: "usual" };
    expect(given()).toMatchObject(wanted);
    expect(Object.keys(given()).filter((name) => /KEY|TOKEN/.test(name))).toEqual([]);
  });

  test("cannot hold a variable that is not set", () => {
    expect(() => setUp("Stop", { command: "true", env: { A: "${NONE}" } })).toThrow(
      /^ci\.yaml:4: .*NONE is not set/,
    );
  });

  test("is, with args, words that no shell has read", async () => {
    const args = ["-c", 'printf %s "$1" > seen', "sh", "${CLAUDE_PROJECT_DIR}/$(id) *"];
    const { before, project } = setUp("PreToolUse", { command: "sh", args });
    await before();
    expect(project.read("seen")).toBe(project.path("$(id) *"));
  });
});

describe("which hooks run", () => {
  test("follows the event, the matcher and `if`", async () => {
    const { before, events } = setUp(
      "PreToolUse",
      { command: "exit 2", matches: (name) => name === "Edit" },
      { command: "exit 2", appliesTo: (_, input) => input.command.startsWith("git") },
      { command: "exit 2", event: "PostToolUse" },
    );
    expect(await before()).toBeUndefined();
    expect(events).toEqual([]);
  });

  test("side by side, and a duplicate once", async () => {
    const meet = (me, other) => `echo x >> ${me}; until [ -f ${other} ]; do sleep 0.01; done`;
    const { before, project } = setUp("PreToolUse", meet("a", "b"), meet("b", "a"), meet("a", "b"));
    await before();
    expect(project.read("a")).toBe("x\n");
  });
});

describe("PreToolUse", () => {
  test.each([
    ["exit 2", "echo not now >&2; exit 2", /^not now$/],
    ["exit 2 without a word", "exit 2", /no reason/],
    ["exit 2 beside an allow", `${specific({ permissionDecision: "allow" })}; exit 2`, /no reason/],
    ["deny", specific({ permissionDecision: "deny", permissionDecisionReason: "no" }), /^no$/],
    ["ask", specific({ permissionDecision: "ask" }), /nobody can be asked/],
    ["defer", specific({ permissionDecision: "defer" }), /nobody can be asked/],
    ["the legacy decision", prints({ decision: "block", reason: "old" }), /^old$/],
    ["a deny after a line", `echo hi; ${prints({ decision: "block", reason: "no" })}`, /^no$/],
    ["a deny amid text", `printf hi; ${prints({ decision: "block" })}`, /not one JSON object/],
    ["a deny at the top", prints({ permissionDecision: "deny" }), /no reason/],
    [
      "a test that cannot run",
      "if no-such-program; then exit 2; fi",
      /no-such-program: .*not found/,
    ],
    ["a misspelt decision", specific({ permissionDecision: "denied" }), /permissionDecision/],
    ["broken JSON", "echo '{\"decision\":'", /not one JSON object/],
    ["a crash", "echo oops >&2; exit 1", /ci\.yaml:4 exited with 1: oops/],
    ["a crash after an allow", `${prints({ decision: "approve" })}; exit 1`, /exited with 1/],
    ["a missing script", "./missing.sh", /exited with 127/],
    ["a missing program", { command: "./missing", args: [] }, /could not start/],
    ["a timeout", { command: "sleep 600", timeoutMs: 50 }, /timed out after 50ms/],
  ])("denies on %s, whatever another hook allows", async (_, hook, why) => {
    const { before } = setUp("PreToolUse", hook, specific({ permissionDecision: "allow" }));
    expect((await before()).deny).toMatch(why);
  });

  test("leaves the call to the policy on an allow, on plain text and on unread input", async () => {
    const { before } = setUp("PreToolUse", prints({ decision: "approve" }), "echo fine");
    expect(await before({ ...BASH, input: { command: "x".repeat(1e6) } })).toEqual({});
  });

  test("rewrites the input and adds context", async () => {
    const { before, events } = setUp(
      "PreToolUse",
      `jq '{hookSpecificOutput: {updatedInput: (.tool_input | .command += " --ci"), additionalContext: "CI"}}'`,
    );
    expect(await before()).toEqual({ input: { command: "npm test --ci" }, context: "CI" });
    expect(events[0].outcome).toBe("rewrote");
  });

  test("ends the run on `continue: false`, and the call does not run", async () => {
    const { before } = setUp("PreToolUse", prints({ continue: false, stopReason: "frozen" }));
    expect(await before()).toMatchObject({ deny: "frozen", ending: { reason: "hook" } });
  });

  test("has what it returns masked before it is cut", async () => {
    const escaped = SECRET.replace("t", "\\u0074");
    const { before, events } = setUp(
      "PreToolUse",
      `printf '%s' '{"systemMessage":"${escaped}"}'`,
      `printf '%4995s${SECRET}%20000s' a b | tr ' ' x >&2; exit 2`,
    );
    const { deny } = await before();
    expect(deny.length).toBeLessThan(10_100);
    expect(JSON.stringify([deny, events])).not.toContain("tok-");
    expect(events).toContainEqual(expect.objectContaining({ outcome: "ok", message: "***" }));
  });
});

describe("after a call", () => {
  test("a hook sees the response, and its objection reaches the model", async () => {
    const { after, given } = setUp("PostToolUse", "cat > given; echo lint fails >&2; exit 2");
    const effect = await after({ ...DONE, response: { stdout: SECRET } });
    expect(effect).toEqual({ context: "A hook objects: lint fails" });
    expect(given()).toMatchObject({ tool_response: { stdout: "***" }, duration_ms: 5 });
  });

  test.each([
    [{ updatedToolOutput: "plain" }, "plain"],
    [{ updatedToolOutput: { stdout: "a", stderr: "b" } }, "a\nb"],
    [{ updatedMCPToolOutput: [{ type: "text", text: "block" }] }, "block"],
  ])("a hook replaces the result: %j", async (fields, text) => {
    expect(await setUp("PostToolUse", specific(fields)).after()).toEqual({ text });
  });

  test("a failed call has its own event", async () => {
    const failure = { event: "PostToolUseFailure", command: "cat > given" };
    const { after, given, events } = setUp("PostToolUse", "true", failure);
    await after({ ...DONE, isError: true });
    expect(given()).toMatchObject({ error: "out", is_interrupt: false });
    expect(events.map((each) => each.event)).toEqual(["PostToolUseFailure"]);
  });

  test("a hook that breaks is a warning", async () => {
    const { after, events } = setUp("PostToolUse", "exit 1");
    expect(await after()).toEqual({});
    expect(events).toMatchObject([{ outcome: "failed" }, { type: "warning", code: "hook" }]);
  });
});

describe("around the run", () => {
  test("SessionStart adds context, plain or as JSON, and cannot block", async () => {
    const commands = ["jq -r .source", specific({ additionalContext: "more" }), "exit 2"];
    const { hooks, step, events } = setUp("SessionStart", ...commands);
    expect(await hooks.sessionStart("resume", "m", step)).toEqual({
      variables: {},
      context: "resume\nmore",
    });
    expect(events.filter((each) => each.type === "warning")).toHaveLength(1);
  });

  test("UserPromptSubmit ends the run when it blocks", async () => {
    const { hooks, step } = setUp("UserPromptSubmit", "jq -r .prompt >&2; exit 2");
    const { ending } = await hooks.userPrompt("deploy", step);
    expect(ending).toEqual({ reason: "hook", message: "A hook refused the prompt: deploy" });
  });

  test("Stop sends the model back, and is told that it has", async () => {
    const { stop, hooks } = setUp(
      "Stop",
      `jq 'if .stop_hook_active then {} else {decision: "block", reason: .last_assistant_message} end'`,
    );
    const blocked = await stop();
    expect(blocked).toMatchObject({ passed: false, detail: "Done.", ending: { reason: "hook" } });
    expect(blocked.repair).toContain("Done.");
    hooks.stopCheck.repairs.left -= 1;
    expect(await stop()).toMatchObject({ passed: true });
    expect(hooks.stopCheck.repairs.left).toBe(8);
  });

  test("Stop gives no verdict if a hook broke, though another is content", async () => {
    const { stop, events } = setUp("Stop", "./missing.sh", "true");
    expect(await stop()).toBeUndefined();
    expect(events).toContainEqual(expect.objectContaining({ type: "warning", code: "hook" }));
  });

  test("UserPromptSubmit passes on a text that only quotes an answer", async () => {
    const { hooks, step } = setUp(
      "UserPromptSubmit",
      `echo Say; ${prints({ decision: "block" })}; echo .`,
    );
    expect(await hooks.userPrompt("x", step)).toEqual({ context: 'Say\n{"decision":"block"}.' });
  });

  test("Stop with `continue: false` leaves nothing to fix", async () => {
    const verdict = await setUp("Stop", prints({ continue: false, decision: "block" })).stop();
    expect(verdict).toMatchObject({ passed: false, ending: { reason: "hook" } });
    expect(verdict.repair).toBeUndefined();
  });

  test("PreCompact calls an overflow automatic", async () => {
    const { hooks, step, given } = setUp("PreCompact", "cat > given");
    await hooks.preCompact("overflow", undefined, step);
    expect(given()).toMatchObject({ trigger: "auto", custom_instructions: "" });
  });

  test("SessionEnd runs after an abort, and cannot hold the run up", async () => {
    const hook = { command: "cat > given; sleep 600", timeoutMs: 600_000 };
    const { hooks, step, given, events } = setUp("SessionEnd", hook);
    await hooks.sessionEnd("signal", { ...step, signal: AbortSignal.abort() });
    expect(given().reason).toBe("signal");
    expect(events[0].message).toContain("timed out after 1.5s");
  });
});
