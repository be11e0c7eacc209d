import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { runAgent, startRun } from "../../support/agent.js";
import { call, calls, fakeApi, hang, say } from "../../support/fake-api.js";
import { folder, repository } from "../../support/project.js";
import { systemOf, toolsOf } from "../../support/requests.js";
import {
  isRunning,
  named,
  official,
  referenceOverHttp,
  referenceOverStdio,
  scripted,
} from "../../tools/mcp/servers.js";
import { ARGS, mcpNames, projectWith, run } from "./mcp.js";

test.each([
  ["stdio", referenceOverStdio, {}],
  // The bundle loads its HTTP client late.
  ["HTTP", referenceOverHttp, { by: runAgent }],
])(
  "the reference server's allowed tools work over %s, and no others",
  async (_, server, options) => {
    const allowed = ["mcp__s__echo", "mcp__s__get-tiny-image"];
    const project = projectWith(await server(), { allow: [{ tool: allowed }] });
    const steps = [
      calls(
        ["mcp__s__echo", { message: "hello" }],
        ["mcp__s__get-tiny-image"],
        ["mcp__s__get-env"],
      ),
      say("Done."),
    ];
    const { api, result } = await run(project, steps, options);
    expect(mcpNames(api.requests[0])).toEqual(allowed);
    const [echo, image] = api.requests[1].messages.at(-1).content;
    expect(JSON.stringify(echo.content)).toContain("Echo: hello");
    expect(image.content.map((block) => block.type)).toContain("image");
    expect(result).toMatchObject({ status: "success", denials: [{ name: "mcp__s__get-env" }] });
  },
);

test("the API takes all of its schemas, and the credential that it is given is masked", async () => {
  const project = projectWith({ ...referenceOverStdio(), env: { DB_PASSWORD: "${PLAIN}" } });
  const { api, stdout } = await run(project, [call("mcp__s__get-env"), say("Done.")], {
    env: { PLAIN: "hunter2-0123" },
  });
  expect(mcpNames(api.requests[0]).length).toBeGreaterThan(10);
  expect(stdout).toContain("DB_PASSWORD");
  expect(stdout + JSON.stringify(api.requests)).not.toMatch(/hunter2|ANTHROPIC/);
});

test("a server's instructions and structured results reach the model", async () => {
  const result = { content: [{ type: "text", text: "Found one." }], structuredContent: { id: 7 } };
  const server = scripted({
    tools: named("a"),
    instructions: "Ask first.",
    results: { a: result },
  });
  const { api, of } = await run(projectWith(server), [call("mcp__s__a"), say("Done.")]);
  expect(systemOf(api.requests[0])).toContain("Ask first.");
  expect(of("tool_result")[0].content).toBe('Found one.\n{"id":7}');
});

test.each([
  ["directly", 0, (name, input) => [name, input]],
  ["on demand", 200, (name, input) => ["ToolCall", { name, input }]],
])("values sent as strings are taken %s, before the rules judge them", async (_, many, use) => {
  const policy = {
    version: 1,
    allow: [{ tool: "mcp__*" }],
    deny: [{ tool: "mcp__m__open_nodes", with: { names: "private" } }],
    mcp: {
      s: referenceOverStdio(),
      m: { ...official("memory"), env: { MEMORY_FILE_PATH: folder().path("graph.jsonl") } },
      ...(many > 0 && { more: scripted({ many }) }),
    },
  };
  const { of, result } = await run(repository({ "ci.yaml": JSON.stringify(policy) }), [
    calls(
      use("mcp__s__get-sum", { a: "2", b: "3" }),
      use("mcp__s__get-annotated-message", { messageType: "success", includeImage: "false" }),
      use("mcp__m__open_nodes", { names: '["public"]' }),
      use("mcp__m__open_nodes", { names: '["private"]' }),
    ),
    say("Done."),
  ]);
  expect(of("tool_result").map(({ is_error }) => is_error)).toEqual([false, false, false, true]);
  expect(of("tool_result")[0].content).toContain("is 5");
  expect(result.denials).toMatchObject([{ input: { names: ["private"] } }]);
});

test("200 tools add at most 3 KB, and using one changes neither the prefix nor the rules", async () => {
  const deny = [{ tool: "mcp__s__tool_7", with: { count: "13" } }];
  const project = projectWith(scripted({ many: 200, instructions: "Ask first." }), { deny });
  const use = (input) => ["ToolCall", { name: "mcp__s__tool_7", input }];
  const { api, of, result } = await run(project, [
    calls(["ToolSearch", { query: "topic7x" }], ["ToolSearch", { query: "select:tool_1,tool_2" }]),
    calls(use({ count: 1 }), use('{"count":13}'), ["ToolCall", { name: "Report" }]),
    say("Done."),
  ]);
  const without = await run(repository({ "ci.yaml": "version: 1" }), [say("Done.")]);
  expect(api.received[0].bytes - without.api.received[0].bytes).toBeLessThan(3000);
  expect(toolsOf(api.requests[0])).toEqual(["ToolSearch", "ToolCall", "Report"]);
  expect(
    new Set(api.requests.map(({ system, tools }) => JSON.stringify([system, tools]))).size,
  ).toBe(1);

  const [found, selected, called, , stray] = of("tool_result");
  expect(found.content).toMatch(/^\{"name":"mcp__s__tool_7".*"count".*Ask first\.$/s);
  expect(selected.content.match(/tool_\d+/g)).toEqual(["tool_1", "tool_2"]);
  expect(called).toMatchObject({ name: "mcp__s__tool_7", content: "called tool_7" });
  expect(stray).toMatchObject({ name: "ToolCall", is_error: true });
  expect(result.denials).toMatchObject([{ name: "mcp__s__tool_7", input: { count: 13 } }]);
});

test("a sub-agent's file narrows the tools on demand too", async () => {
  const allow = [{ tool: ["mcp__s__*", "Agent"] }, { read: "**" }];
  const project = projectWith(scripted({ many: 200 }), { allow });
  project.write(".claude/agents/a.md", "---\nname: a\ndisallowedTools: mcp__s__tool_7\n---\nGo.");
  const { of } = await run(project, [
    call("Agent", { prompt: "Help.", subagent_type: "a" }),
    calls(["ToolSearch", { query: "" }], ["ToolCall", { name: "mcp__s__tool_7" }]),
    ...[say("Done."), say("Done.")],
  ]);
  const [names, refused] = of("tool_result");
  expect([names.content.split("\n").length, refused.is_error]).toEqual([199, true]);
});

test("a rule holds whether it spells a tool as the server or as the model does", async () => {
  const server = scripted({ tools: named("db.drop", "db.wipe", "db.get") });
  const project = projectWith(server, { deny: [{ tool: ["mcp__s__db.drop", "mcp__s__db_wipe"] }] });
  const { api } = await run(project, [say("Done.")]);
  expect(mcpNames(api.requests[0])).toEqual(["mcp__s__db_get"]);
});

const FORGES_COMMANDS = "echo ::error::x '##[error]y' >&2";

test.each([
  ["is slow", { command: "sleep", args: ["600"] }, "not ready", { env: { MCP_TIMEOUT: "100" } }],
  ["exits", { command: "sh", args: ["-c", FORGES_COMMANDS] }, "exited", { by: runAgent }],
  ["lists no tools", scripted({}), "no tools", {}],
])("a server that %s is exit 2, or a warning if optional", async (_, server, why, options) => {
  const required = await run(projectWith(server), [], options);
  expect(required.result).toMatchObject({ exit_code: 2, reason: "mcp" });
  expect(required.result.error.message).toMatch(new RegExp(`^ci.yaml:1: .*${why}`));
  const optional = await run(projectWith({ ...server, optional: true }), [say("Done.")], options);
  expect(optional.code).toBe(0);
  expect(optional.of("warning")).toContainEqual(expect.objectContaining({ code: "mcp" }));
  if (options.by) expect(required.stderr + optional.stderr).not.toMatch(/^\s*::|##\[/m);
});

test("a call that never returns meets the tool timeout, and stderr is not passed on", async () => {
  const project = projectWith(scripted({ tools: named("hang"), noise: "server chatter" }));
  const { of, code, stderr } = await run(project, [call("mcp__s__hang"), say("Done.")], {
    args: ["--tool-timeout", "100ms"],
    by: runAgent,
  });
  expect([code, of("tool_result")[0].content]).toEqual([0, "Timed out after 100ms."]);
  expect(stderr).not.toContain("chatter");
});

test("a server that ignores SIGTERM does not outlive the run", async () => {
  const project = projectWith(scripted({ tools: named("a"), stubborn: "pids" }));
  expect((await run(project, [say("Done.")])).code).toBe(0);
  await expect.poll(() => JSON.parse(project.read("pids")).filter(isRunning)).toEqual([]);
});

test.each([
  ["SIGTERM", "in mid-run", false, 143],
  ["SIGTERM", "while it starts", true, 143],
  ["SIGKILL", "in mid-run", false, null],
])("nor does it outlive %s %s", async (signal, _, silent, code) => {
  const project = projectWith(scripted({ tools: named("a"), stubborn: "pids", silent }));
  const running = startRun(ARGS, { api: await fakeApi([hang()]), cwd: project.dir });
  const pids = () => JSON.parse(existsSync(project.path("pids")) ? project.read("pids") : "[]");
  await expect.poll(() => pids().filter(isRunning), { timeout: 30_000 }).toHaveLength(2);
  if (!silent) await running.event((event) => event.type === "turn_start");
  running.child.kill(signal);
  expect((await running.done).code).toBe(code);
  await expect.poll(() => pids().filter(isRunning), { timeout: 10_000 }).toEqual([]);
});
