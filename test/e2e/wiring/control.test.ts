import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { runAgent, startRun } from "../../support/agent.js";
import { call, fakeApi, hang, say } from "../../support/fake-api.js";
import { repository } from "../../support/project.js";
import { asksAside, asksForSummary, blocksOf, lastText, textsOf } from "../../support/requests.js";

const POLICY = 'version: 1\nallow:\n  - write: "**"\n  - run: "*"\n';

/** A run whose first tool call waits until the test lets it go. */
async function held(first = undefined) {
  const project = repository({ "ci.yaml": POLICY });
  const wait = call("Bash", { command: "touch begun; until [ -e go ]; do sleep 0.02; done" });
  const api = await fakeApi((body, index) => {
    if (index === 0) return first ?? wait;
    return say(asksAside(body) ? "ASIDE" : asksForSummary(body) ? "SUMMARY" : "Done.");
  });
  const running = startRun(["--task", "Work.", "--policy", "ci.yaml", "--control"], {
    api,
    cwd: project.dir,
  });
  const begun = () => (first ? api.requests.length > 0 : existsSync(project.path("begun")));
  await expect.poll(begun, { timeout: 30_000 }).toBe(true);
  return {
    ...running,
    api,
    project,
    say(message) {
      running.send(message);
      return running.event((event) => event.type === "control" && event.id === message.id);
    },
    letGo() {
      project.write("go", "");
      return running.finished();
    },
  };
}

test("steering enters after the tools, and a follow-up when the model would stop", async () => {
  const run = await held();
  await run.say({ id: "f", type: "follow_up", text: "Later." });
  await run.say({ id: 7, type: "steer", text: "Now." });
  run.child.stdin.end();
  const { of, result } = await run.letGo();
  expect(of("control")).toMatchObject([
    { id: "f", accepted: true },
    { id: 7, accepted: true },
  ]);
  expect(of("user_message").map(({ kind }) => kind)).toEqual(["steer", "follow_up"]);
  expect(run.api.requests.map(lastText)).toEqual(["Work.", "Now.", "Later."]);
  expect(result.status).toBe("success");
});

test("btw and /cost are answered while a tool runs", async () => {
  const run = await held();
  run.send({ id: "q", type: "btw", text: "How far?" });
  run.send({ type: "command", text: "/cost" });
  expect(await run.event(({ type }) => type === "side_answer")).toMatchObject({
    id: "q",
    text: "ASIDE",
  });
  await run.event(({ name }) => name === "cost");
  await run.letGo();
  expect(blocksOf(run.api.requests[1], "tool_use")).toEqual([]);
  expect(textsOf(run.api.requests[2]).slice(1)).toEqual(["Work."]);
});

test("a command takes effect from the next model call", async () => {
  const run = await held();
  await run.say({ id: 1, type: "command", text: "/compact" });
  await run.say({ id: 2, type: "steer", text: "/model claude-opus-5-6" });
  expect((await run.letGo()).result.status).toBe("success");
  expect(run.api.requests.map(({ model }) => model.split("-")[1])).toEqual([
    "sonnet",
    "sonnet",
    "opus",
  ]);
  expect(lastText(run.api.requests[2])).toContain("SUMMARY");
});

test("a task that is cleared away half done is no success", async () => {
  const run = await held();
  await run.say({ id: 1, type: "command", text: "/clear" });
  expect((await run.letGo()).result).toMatchObject({ status: "aborted", reason: "control" });
});

test.each([
  ["a tool", undefined, ["begun"]],
  ["a model call", hang(), []],
])("abort stops %s, and undoes nothing", async (_, first, changed_files) => {
  const run = await held(first);
  await run.say({ id: "a", type: "abort" });
  const { result } = await run.finished();
  expect(result).toMatchObject({
    status: "aborted",
    reason: "control",
    exit_code: 130,
    changed_files,
  });
});

test("a bad message is refused, a command that fails is a warning, and the run goes on", async () => {
  const run = await held();
  run.child.stdin.write(`not json\n\r\nnull\n"${"x".repeat(2 ** 21)}"\n`);
  run.send({ type: "shout", text: "x" });
  run.send({ type: "steer" });
  run.send({ type: "command", text: "/cots" });
  run.send({ type: "command", text: "hello" });
  await run.say({ id: "last", type: "command", text: "/load none.jsonl" });
  const { of, result } = await run.letGo();
  const hints = ["not JSON", '"type"', "1 MiB", '"type"', '"text"', "Did you mean /cost?", "/name"];
  expect(of("control").slice(0, -1)).toMatchObject(
    hints.map((hint) => ({ accepted: false, message: expect.stringContaining(hint) })),
  );
  expect(of("warning").at(-1)).toMatchObject({ code: "command_failed", id: "last" });
  expect(result.status).toBe("success");
});

test("messages that were piped in before the start are all taken", async () => {
  const api = await fakeApi(() => say("Done."));
  const input = '\ufeff{"type":"follow_up","text":"One."}\r\n{"type":"follow_up","text":"Two."}';
  await runAgent(["--task", "/help", "--control"], { api, input, cwd: repository().dir });
  expect(api.requests.map(lastText)).toEqual(["One.", "Two."]);
});

test("a command between two gates leaves both verdicts in the result", async () => {
  const project = repository();
  const gates = ["--verify", "false", "--verify", "until [ -e go ]; do sleep 0.02; done"];
  const running = startRun(["--task", "Work.", "--control", "--max-repairs", "0", ...gates], {
    api: await fakeApi([say("Done.")]),
    cwd: project.dir,
  });
  await running.event(({ type }) => type === "gate");
  running.send({ type: "command", text: "/cost" });
  await running.event(({ type }) => type === "command");
  project.write("go", "");
  const { result } = await running.finished();
  expect(result.gates.map(({ passed }) => passed)).toEqual([false, true]);
});

/** A run whose policy has more lines, once a command of theirs has made the file `begun`. */
async function begunWith(lines) {
  const project = repository({ "ci.yaml": `${POLICY}${lines}\n` });
  const running = startRun(["--task", "Work.", "--policy", "ci.yaml", "--control"], {
    api: await fakeApi([say("Done.")]),
    cwd: project.dir,
  });
  await expect.poll(() => existsSync(project.path("begun")), { timeout: 30_000 }).toBe(true);
  return running;
}

test("abort ends a set-up that waits", async () => {
  const run = await begunWith('mcp: {s: {command: sh, args: [-c, "touch begun; sleep 60"]}}');
  run.send({ id: "a", type: "abort" });
  const { of, result } = await run.finished();
  expect(of("control")).toMatchObject([{ id: "a", accepted: true }]);
  expect(result.exit_code).toBe(130);
});

test("abort is refused once the ending is settled", async () => {
  const hook = '{type: command, command: "touch begun; sleep 1.3"}';
  const run = await begunWith(`hooks: {SessionEnd: [{hooks: [${hook}]}]}`);
  run.send({ id: "a", type: "abort" });
  const { of, result } = await run.finished();
  expect(of("control").filter(({ accepted }) => accepted)).toEqual([]);
  expect(result.exit_code).toBe(0);
});
