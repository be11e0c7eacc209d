import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { agent as command, runAgent } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";
import { blocksOf, systemOf, textsOf, toolsOf } from "../../support/requests.js";

const POLICY = { version: 1, extends: "inspect", allow: [{ tool: "Agent" }, { write: "**" }] };
const DONE = say("Done.");
const read = (file_path) => call("Read", { file_path });
const agent = (subagent_type) => call("Agent", { prompt: "Help.", subagent_type });
const times = (text, body) => JSON.stringify(body).split(text).length - 1;

const projectWith = (files, policy = {}) =>
  repository({ "ci.yaml": JSON.stringify({ ...POLICY, ...policy }), ...files });

async function run(
  project,
  script,
  { task = "Work", args = [], env = {}, by = runInProcess } = {},
) {
  const api = await fakeApi(script);
  const all = ["--task", task, "--policy", "ci.yaml", ...args];
  const ran = await by(all, { api, cwd: project.dir, env });
  const warnings = ran.of("warning").map(({ message }) => message);
  return { ...ran, requests: api.requests, warnings };
}

const INSTRUCTED = {
  "AGENTS.md": "Shared rule.",
  "CLAUDE.md": "@AGENTS.md\n@docs/style.md\nOwn rule.",
  "docs/style.md": "Imported rule.",
  ".claude/CLAUDE.md": "Home rule.",
  ".claude/rules/all.md": "General rule.",
  ".claude/rules/py.md": "---\npaths: '*.py'\n---\nPython rule.",
  "api/CLAUDE.md": "Folder rule.",
  "api/a.py": "pass",
};

test("all instructions arrive once, the later ones without a change of the cached prefix", async () => {
  const twice = calls(["Read", { file_path: "api/a.py" }], ["Grep", { pattern: "p", path: "api" }]);
  const { requests } = await run(projectWith(INSTRUCTED), [twice, read("api/a.py"), DONE]);
  const [first, , last] = requests;
  const count = (body, ...rules) => rules.map((rule) => times(`${rule} rule.`, body));
  expect(count(last, "Shared", "Own", "Imported", "Home", "General")).toEqual([1, 1, 1, 1, 1]);
  expect([count(first, "Folder", "Python"), count(last, "Folder", "Python")].join(" ")).toBe(
    "0,0 1,1",
  );
  expect([last.system, last.tools]).toEqual([first.system, first.tools]);
  // A tool's result is data, so an instruction must not travel in one.
  expect(times("rule.", blocksOf(last, "tool_result"))).toBe(0);
});

test("the doctor lists what a run would load, and gives the run's warnings", async () => {
  const project = projectWith({
    ...INSTRUCTED,
    ".claude/agents/r.md": "---\nname: r\nmemory: project\n---\nReview.",
    ".claude/commands/plan.md": "Plan.",
    ".claude/skills/pdf/SKILL.md": "Fill it in.",
    ".mcp.json": '{"mcpServers":{"db":{}}}',
  });
  const { stdout } = await command(["doctor", "--policy", "ci.yaml"], { cwd: project.dir });
  const rows = (state) => stdout.match(new RegExp(`(?<=^${state} +project +)\\S.*`, "gm"));
  expect(rows("ok")).toEqual([
    expect.stringMatching(/^5 instruction files: AGENTS.md, CLAUDE.md, docs\/style.md, /),
    "2 instruction files on demand: .claude/rules/py.md, api/CLAUDE.md",
    ...["1 skill: pdf", "1 command: /plan", "1 sub-agent: r"],
  ]);
  expect(rows("note")).toHaveLength(3);
  expect((await run(project, [DONE])).warnings).toEqual(expect.arrayContaining(rows("note")));
});

test("a sub-agent gets a folder's instructions anew, and a compacted history keeps them", async () => {
  const look = [read("api/a.py"), DONE];
  const script = [read("api/a.py"), agent(), ...look, DONE, say("A summary."), ...look];
  const args = ["--follow-up", "/compact", "--follow-up", "Again"];
  const { requests } = await run(projectWith(INSTRUCTED), script, { args });
  expect(requests.map((body) => times("Folder rule.", body))).toEqual([0, 1, 0, 1, 1, 1, 1, 1]);
});

test("under --trusted-ref, imports, rules, folders and sub-agents come from the ref", async () => {
  const files = { ...INSTRUCTED, ".claude/agents/r.md": "---\nname: r\n---\nAgent rule." };
  const project = projectWith(files);
  for (const name of [...Object.keys(files), "api/AGENTS.md", ".claude/rules/new.md"]) {
    if (name.endsWith(".md")) project.write(name, "---\nname: r\n---\nplanted");
  }
  const { requests } = await run(project, [agent("r"), read("api/a.py"), DONE, DONE], {
    args: ["--trusted-ref", "main"],
  });
  expect(times("planted", requests)).toBe(0);
  for (const rule of ["Imported", "General", "Agent", "Folder", "Python"]) {
    expect(times(`${rule} rule.`, requests[2])).toBe(1);
  }
});

test.each([".", "api"])("an import brings no denied or protected file to %s", async (cwd) => {
  const project = projectWith(
    { "CLAUDE.md": "@.env @.git/config @api/b.txt", ".env": "private", "api/b.txt": "private" },
    { deny: [{ read: "**/b.txt" }] },
  );
  project.git("config", "http.extraheader", "private");
  const { requests, warnings } = await run(project, [DONE], { args: ["--cwd", cwd] });
  expect(times("private", requests)).toBe(0);
  expect(warnings.filter((each) => each.includes("is left out"))).toHaveLength(3);
});

test("a named sub-agent has its prompt, its skills, its model and only its tools", async () => {
  const project = projectWith({
    ".claude/agents/x.md":
      "---\nname: reader\ndescription: Only looks\ntools: Read\nmodel: haiku\nskills: [pdf]\n---\nLook closely.",
    ".claude/skills/pdf/SKILL.md": "---\ndescription: Forms\n---\nFill it in.",
  });
  const script = [agent("raeder"), agent("reader"), call("Bash", { command: "ls" }), DONE, DONE];
  const { requests, result, of } = await run(project, script);
  expect(JSON.stringify(requests[0])).toContain("reader: Only looks");
  expect(of("tool_result")[0]).toMatchObject({
    is_error: true,
    content: expect.stringMatching(/"raeder".*general-purpose.*reader/),
  });
  expect(toolsOf(requests[2])).toEqual(["Read"]);
  expect(systemOf(requests[2])).toMatch(/Fill it in\..*Look closely\./s);
  expect(requests.map(({ model }) => model.includes("haiku"))).toEqual([
    false,
    false,
    true,
    true,
    false,
  ]);
  expect(result.denials).toMatchObject([{ name: "Bash" }]);
});

test("a sub-agent's file can neither widen the policy nor escape the cost cap", async () => {
  const file = "tools: Bash\npermissionMode: bypassPermissions\nmodel: unpriced\nmaxTurns: 2";
  const project = projectWith({ ".agents/agents/a.md": `---\nname: a\n${file}\n---\nGo.` });
  const touch = call("Bash", { command: "touch made" });
  const { requests, warnings, of } = await run(project, [agent("a"), touch, touch, DONE]);
  expect(existsSync(project.path("made"))).toBe(false);
  expect(new Set(requests.map(({ model }) => model)).size).toBe(1);
  expect(warnings.join()).toMatch(/bypassPermissions.*unpriced/s);
  expect(of("tool_result").at(-1).content).toContain("max_turns");
});

test("Explore changes nothing, whatever the policy allows", async () => {
  const project = projectWith({});
  const commands = calls(["Bash", { command: "echo x > made" }], ["Bash", { command: "ls" }]);
  const { requests, of } = await run(project, [agent("Explore"), commands, DONE, DONE]);
  expect(toolsOf(requests[1])).not.toContain("Write");
  expect(of("permission").map(({ decision }) => decision)).toEqual(["allow", "deny", "allow"]);
});

test("a project's /plan is never a silent success, and can be called", async () => {
  const project = projectWith({ ".claude/commands/plan.md": "Plan $ARGUMENTS well." });
  for (const task of ["/plan", "/plan the move"]) {
    const { result } = await run(project, [], { task });
    expect([result.exit_code, result.error.message]).toEqual([
      2,
      expect.stringContaining("/project:plan"),
    ]);
  }
  const { requests, of } = await run(project, [DONE], {
    task: "/plan",
    args: ["--follow-up", "/project:plan the move"],
  });
  expect(of("command")[0].text).toBe("plan mode: on");
  expect(textsOf(requests[0])).toContain("Plan the move well.");
  expect((await run(project, [], { task: "/builtin:plan" })).code).toBe(0);
});

test("a skill gets named arguments and the project's folder, and a hook the typed line", async () => {
  const skill = "---\nname: repair\narguments: [issue]\n---\nFix $issue in ${CLAUDE_PROJECT_DIR}.";
  const seen = folder().path("seen");
  const hooks = { UserPromptSubmit: [{ hooks: [{ command: `cat > ${seen}` }] }] };
  const project = projectWith({ ".claude/skills/fix/SKILL.md": skill }, { hooks });
  const { requests, of } = await run(project, [call("Skill", { skill: "fix", args: "8" }), DONE], {
    task: "/repair 7",
  });
  expect(times(`Fix 7 in ${project.dir}.`, requests[0])).toBe(1);
  expect(of("tool_result")[0].content).toContain("Fix 8 in");
  expect(JSON.parse(readFileSync(seen, "utf8"))).toMatchObject({
    prompt: "/repair 7",
    expanded_prompt: expect.stringContaining("Fix 7"),
  });
});

test("what a SessionStart hook exports reaches commands and gates, but for secrets", async () => {
  const lines =
    'export MODE="a b"\nexport PATH="$PATH:$CLAUDE_PROJECT_DIR/bin"\nexport A_TOKEN=tok-12345678';
  const hooks = { SessionStart: [{ hooks: [{ command: 'cat lines >> "$CLAUDE_ENV_FILE"' }] }] };
  const project = projectWith({ lines }, { hooks, allow: [{ run: "*" }] });
  const show = call("Bash", { command: 'echo "$MODE|${PATH##*:}|$A_TOKEN"' });
  const { of, warnings, code } = await run(project, [show, DONE], {
    args: ["--verify", 'test "$MODE" = "a b"'],
  });
  expect([code, of("tool_result")[0].content.trim()]).toEqual([0, `a b|${project.dir}/bin|`]);
  expect(warnings).toContainEqual(expect.stringMatching(/CLAUDE_ENV_FILE sets A_TOKEN/));
});

test("the model is told its surroundings beside the task, never in the system prompt", async () => {
  const { requests } = await run(projectWith({}), [DONE], { args: ["--max-turns", "7"] });
  expect(requests[0].messages[0].content[0].text).toMatch(/branch "main".*node.*Limits: 7 turns/s);
  expect(systemOf(requests[0])).not.toMatch(/\d{4}-\d\d|checkrein-test/);
});

test("eight runs that share one memory file keep all notes", async () => {
  const file = folder().path("notes.md");
  const notesOf = (n) => Array.from({ length: 10 }, (_, index) => `note ${n}.${index}`);
  const runs = [0, 1, 2, 3, 4, 5, 6, 7];
  let release;
  const allWaiting = new Promise((resolve) => {
    release = resolve;
  });
  let waiting = 0;
  await Promise.all(
    runs.map((n) => {
      const together = async () => {
        if (++waiting === runs.length) release();
        await allWaiting;
        return calls(...notesOf(n).map((note) => ["Remember", { note }]));
      };
      return run(folder({ "ci.yaml": "version: 1" }), [together, DONE], {
        args: ["--memory", file],
        by: runAgent,
      });
    }),
  );
  const kept = readFileSync(file, "utf8").match(/(?<=^- ).*/gm);
  expect(kept.sort()).toEqual(runs.flatMap(notesOf));
});
