import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { parseLines, runAgent } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { repository } from "../../support/project.js";
import {
  asksAside,
  asksForSummary,
  blocksOf,
  lastText,
  systemOf,
  textsOf,
  toolsOf,
} from "../../support/requests.js";

const SURROUNDINGS = expect.stringMatching(/^<environment>/);
const FILES = {
  "a.txt": "alpha\n",
  "ci.yaml": 'version: 1\nextends: [inspect]\nallow:\n  - write: "*.txt"\n',
};

/** Works on a task, runs the commands, and works on a second task. */
async function between(commands, flags = []) {
  const project = repository(FILES);
  const api = await fakeApi((body) => {
    if (asksForSummary(body)) return say("SUMMARY");
    if (asksAside(body)) return say("ASIDE");
    return lastText(body) === "First." ? call("Read", { file_path: "a.txt" }) : say("Done.");
  });
  const followUps = [...commands, "Second."].flatMap((text) => ["--follow-up", text]);
  const run = await runInProcess(
    ["--task", "First.", "--policy", "ci.yaml", ...flags, ...followUps],
    {
      api,
      cwd: project.dir,
    },
  );
  expect(run.result, run.stdout).toMatchObject({ status: "success", changed_files: [] });
  const answers = run.of("command").map((event) => event.text);
  return { project, api, run, answers, before: api.requests[1], after: api.requests.at(-1) };
}

test.each([
  ["/help", /^\/help: .*\/btw QUESTION: /s],
  ["/config", /model: claude-sonnet-5-6.*max turns: 100.*timeout: 30m/s],
  ["/tools", /^Read: .*Edit: .*Report: /s],
  ["/permissions", /ci\.yaml.*\*\.txt.*0 denials/s],
  ["/memory", /--memory/],
  ["/cost", /claude-sonnet-5-6: \$0\.0\d+.*[1-9]\d*% cache hits/],
  ["/context", /of 200000 tokens.*4 messages.*1 tool result/s],
  ["/model", /^model: claude-sonnet-5-6$/],
  ["/think", /default/],
  ["/style", /^style: default$/],
])("%s answers, and leaves the conversation as it was", async (command, answer) => {
  const { answers, before, after } = await between([command]);
  expect(answers).toEqual([expect.stringMatching(answer)]);
  expect(after.messages.slice(0, 3)).toEqual(before.messages);
  expect(textsOf(after)).toEqual([SURROUNDINGS, "First.", "Done.", "Second."]);
});

test("/model switches the model, drops its thinking, and both are billed", async () => {
  const { after, run } = await between(["/model claude-opus-5-6"]);
  expect(after.model).toBe("claude-opus-5-6");
  expect(blocksOf(after, "thinking")).toEqual([]);
  expect(Object.keys(run.result.cost_by_model)).toEqual(["claude-sonnet-5-6", "claude-opus-5-6"]);
});

test("/think sets the effort, and keeps the thinking", async () => {
  const { after } = await between(["/think Max"]);
  expect(after.output_config.effort).toBe("max");
  expect(blocksOf(after, "thinking")).toHaveLength(2);
});

test("/style changes the system prompt", async () => {
  const { before, after } = await between(["/style concise"]);
  expect([before, after].map((body) => systemOf(body).includes("few words"))).toEqual([
    false,
    true,
  ]);
});

test("/debug turns the log off and on", async () => {
  const { project } = await between(["/debug off"], ["--debug-log", "debug.log"]);
  expect(parseLines(project.read("debug.log"))).toHaveLength(4);
  const { answers } = await between(["/debug on"]);
  expect(existsSync(answers[0].replace("debug: on, to ", ""))).toBe(true);
});

test("/plan takes the writing tools away, and /plan off gives them back", async () => {
  const entered = await between(["/plan"]);
  expect(toolsOf(entered.after)).not.toContain("Edit");
  expect(systemOf(entered.after)).toContain("Plan mode");
  const left = await between(["/plan off"], ["--plan"]);
  expect([left.before, left.after].map((body) => toolsOf(body).includes("Edit"))).toEqual([
    false,
    true,
  ]);
});

test("/compact summarises with its focus, and keeps the task and the surroundings", async () => {
  const { api, after, run } = await between(["/compact the file names"]);
  expect(lastText(api.requests[2])).toContain("the file names");
  expect(textsOf(after)).toEqual([
    "First.",
    SURROUNDINGS,
    expect.stringContaining("SUMMARY"),
    "Second.",
  ]);
  expect(run.of("compaction")).toMatchObject([{ trigger: "manual" }]);
});

test("/clear empties the history, and keeps the spend", async () => {
  const { api, after, run } = await between(["/clear"]);
  expect(textsOf(after)).toEqual([SURROUNDINGS, "Second."]);
  expect(run.result.usage.output_tokens).toBe(
    api.billed.reduce((sum, u) => sum + u.output_tokens, 0),
  );
});

test("/load brings back what /save wrote, thinking included", async () => {
  const { before, after } = await between(["/save saved/s.jsonl", "/clear", "/load saved/s.jsonl"]);
  expect(after.messages.slice(0, 3)).toEqual(before.messages);
});

test("/btw is answered and billed, and leaves no trace", async () => {
  const { api, after, run, project } = await between(["/btw Why so?"], ["--session", "s.jsonl"]);
  expect(run.of("side_answer")).toMatchObject([{ id: null, text: "ASIDE" }]);
  expect(JSON.stringify(after) + project.read("s.jsonl")).not.toMatch(/Why so|ASIDE/);
  expect(run.result.usage.output_tokens).toBe(
    api.billed.reduce((sum, u) => sum + u.output_tokens, 0),
  );
  expect(run.result.turns).toBe(3);
});

test("a task that is only a command needs no key, unless it calls the model", async () => {
  const cwd = repository().dir;
  const help = await runInProcess(["--task", "/help", "--follow-up", "/compact"], { cwd });
  expect(help.result).toMatchObject({ status: "success", turns: 0, cost_usd: 0 });
  expect(help.of("command")[0].text.split("\n")).toHaveLength(17);
  expect((await runInProcess(["--task", "/btw Why?"], { cwd })).result.reason).toBe("credentials");
});

test.each([
  ["/compcat", "Did you mean /compact?"],
  ["/think hard", "low, medium"],
  ["/clear and fix the bug", "no arguments"],
  ["/plan the refactoring", "on, off"],
  ["/model mystery", "`prices`"],
])("%s on the command line is exit 2 before any model call", async (command, hint) => {
  const api = await fakeApi([]);
  const args = ["--task", "Work.", "--follow-up", command, "--max-cost", "1"];
  const run = await runInProcess(args, { api, cwd: repository().dir });
  expect(run.events).toMatchObject([
    { exit_code: 2, error: { message: expect.stringContaining(hint) } },
  ]);
});

test("/save never writes over a file that is no session", async () => {
  const project = repository(FILES);
  expect((await runInProcess(["--task", "/save a.txt"], { cwd: project.dir })).code).toBe(2);
  expect(project.read("a.txt")).toBe("alpha\n");
});

test.each(["--patch", "--debug-log", "--memory"])("/save refuses the file of %s", async (flag) => {
  const { result } = await runInProcess(["--task", "/save out", flag, "out"], {
    cwd: repository().dir,
  });
  expect(result.exit_code).toBe(2);
  expect(result.error.message).toContain(`would write over the file of ${flag}`);
});

test("a task that starts with a path is no command, and attachments wait for the first prompt", async () => {
  const api = await fakeApi([say("Done.")]);
  const args = ["--task", "/clear", "--attach", "a.txt", "--follow-up", "/src/a.ts is broken"];
  await runInProcess(args, { api, cwd: repository(FILES).dir });
  expect(textsOf(api.requests[0])).toEqual([
    SURROUNDINGS,
    expect.stringContaining("alpha"),
    "/src/a.ts is broken",
  ]);
});

test.each(["claude-sonnet-5-6", "no-known-price"])("%s is told of the cost cap", async (model) => {
  const api = await fakeApi([say("Done.")]);
  await runInProcess(["--task", "Work", "--model", model], { api, cwd: repository(FILES).dir });
  expect(textsOf(api.requests[0])[0]).toContain("Limits: 100 turns, 30m, $5\n");
});

test("/save to a folder that cannot be made is an error, not a hang", async () => {
  const api = await fakeApi([say("Done.")]);
  const args = ["--task", "Work", "--follow-up", "/save /proc/none/session.jsonl"];
  const { result } = await runAgent(args, { api, cwd: repository({ "a.txt": "" }).dir });
  expect(result.error.message).toContain("Cannot write the session");
});
