import { expect, test } from "vitest";
import { call, calls, fakeApi, httpError, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { blocksOf, textsOf, toolsOf } from "../../support/requests.js";

const READER = "version: 1\nextends: [inspect]\nallow:\n  - tool: Agent\n";
const ARGS = ["--task", "Lead.", "--policy", "ci.yaml"];
const helpers = (...prompts) => calls(...prompts.map((prompt) => ["Agent", { prompt }]));

const taskOf = (body) => textsOf(body).find((text) => !text.startsWith("<environment>"));

/** Scripts by the first words of a conversation, since several run at once. */
function byTask(scripts) {
  return (body) => {
    // A run that a cap ends asks for its last words without tools.
    if (!body.tools) return say("Half is done.");
    const script = scripts[taskOf(body)];
    const turn = body.messages.filter(({ role }) => role === "assistant").length;
    return typeof script === "function" ? script() : (script[turn] ?? say("Done."));
  };
}

test("a sub-agent has its own history and the same policy, and only its answer returns", async () => {
  const project = repository({ "ci.yaml": READER, "a.txt": "alpha\n" });
  const api = await fakeApi(
    byTask({
      "Lead.": [helpers("Help.")],
      "Help.": [
        calls(
          ["Read", { file_path: "a.txt" }],
          ["Bash", { command: "touch m" }],
          ["Agent", { prompt: "Deeper." }],
        ),
        say("It is Greek."),
      ],
    }),
  );
  const run = await runInProcess(ARGS, { api, cwd: project.dir });
  expect(toolsOf(api.requests[1])).toEqual(["Read", "Grep", "Glob", "Bash"]);
  expect(blocksOf(api.requests.at(-1), "tool_result")).toMatchObject([{ content: "It is Greek." }]);
  const [{ id }, ...inner] = run.of("tool_call");
  expect(inner.map((event) => event.parent_id)).toEqual([id, id, id]);
  expect(run.result).toMatchObject({ turns: 2, denials: [{ name: "Bash" }, { name: "Agent" }] });
});

test("the cost cap holds over several sub-agents at work", async () => {
  const project = repository({ "ci.yaml": READER, "a.txt": "alpha\n" });
  const spend = () =>
    call("Read", { file_path: "a.txt" }, { usage: { output_tokens: 9000 }, delayMs: 20 });
  const api = await fakeApi(
    byTask({ "Lead.": [helpers("A", "B", "C")], A: spend, B: spend, C: spend }),
  );
  const { result } = await runInProcess([...ARGS, "--max-cost", "1.5"], { api, cwd: project.dir });
  expect(api.requests.slice(1, 4).map(taskOf).sort()).toEqual(["A", "B", "C"]);
  expect(result.reason).toBe("max_cost");
  expect(result.cost_usd).toBeLessThanOrEqual(1.5);
  expect(result.cost_usd).toBeGreaterThan(1.35);
});

test("a sub-agent's turn limit is its own, but a failure of the API ends the run", async () => {
  const project = repository({ "ci.yaml": READER });
  const endless = () => call("Glob", { pattern: "*" });
  const api = await fakeApi(
    byTask({ "Lead.": [helpers("A"), helpers("B")], A: endless, B: [httpError(401)] }),
  );
  const run = await runInProcess([...ARGS, "--max-turns", "4"], { api, cwd: project.dir });
  expect(run.of("tool_result").find(({ name }) => name === "Agent").content).toContain("max_turns");
  expect(run.result.reason).toBe("auth");
});

test("the number of sub-agents is bounded, and those that ran side by side replay", async () => {
  const project = repository({ "ci.yaml": READER });
  const session = folder().path("s.jsonl");
  const names = Array.from({ length: 21 }, (_, n) => `Job ${n}`);
  const jobs = Object.fromEntries(
    names.map((name, n) => [name, [say(`Did ${n}`, { delayMs: 40 - n })]]),
  );
  const api = await fakeApi(byTask({ "Lead.": [helpers(...names)], ...jobs }));
  const answers = (run) => run.of("tool_result").map(({ content }) => content);
  const first = await runInProcess([...ARGS, "--session", session], { api, cwd: project.dir });
  expect(answers(first).slice(19)).toEqual(["Did 19", expect.stringContaining("at most 20")]);
  expect(answers(await runInProcess([...ARGS, "--replay", session], { cwd: project.dir }))).toEqual(
    answers(first),
  );
});

async function tryToChangeInPlanMode(sandbox) {
  const policy = `${READER}  - write: "**"\n  - run: "*"\nsandbox: "${sandbox}"\n`;
  const project = repository({ "ci.yaml": policy, "a.txt": "alpha\n" });
  const attempts = calls(
    ["Write", { file_path: "b.txt", content: "x" }],
    ["Edit", { file_path: "a.txt", old_string: "alpha", new_string: "x" }],
    ["Remember", { note: "x" }],
    ...[
      "echo x > c.txt",
      "touch d.txt",
      "sed -i s/a/x/ a.txt",
      "git commit --allow-empty -m x",
    ].map((command) => ["Bash", { command }]),
    ["Bash", { command: "cat a.txt" }],
  );
  const api = await fakeApi(
    byTask({ "Lead.": [attempts, helpers("Help."), say("The plan.")], "Help.": [attempts] }),
  );
  const run = await runInProcess([...ARGS, "--plan", "--memory", "notes.md"], {
    api,
    cwd: project.dir,
  });
  expect(run.result).toMatchObject({ status: "success", text: "The plan." });
  expect(run.of("tool_result").filter((event) => event.content.trim() === "alpha")).toHaveLength(2);
  expect(project.git("status", "--porcelain")).toBe("");
  expect(project.git("rev-list", "--count", "HEAD")).toBe("1\n");
}

test("in plan mode nothing changes without a sandbox", () => tryToChangeInPlanMode("off"));
testWithSandbox()("in plan mode nothing changes in the sandbox", () =>
  tryToChangeInPlanMode("required"),
);

test("the attempts of a run share its bound on sub-agents", async () => {
  const jobs = helpers(...Array(11).fill("Help."));
  const api = await fakeApi((body) =>
    taskOf(body) !== "Help." && body.messages.length === 1 ? jobs : say("Done."),
  );
  const escalate = ["--verify", "false", "--max-repairs", "0", "--escalate", "high"];
  await runInProcess([...ARGS, ...escalate], { api, cwd: repository({ "ci.yaml": READER }).dir });
  expect(api.requests.filter((body) => taskOf(body) === "Help.")).toHaveLength(20);
});
