import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../../../src/run.js";
import { API_KEY, ROOT, startRun } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";
import { asksForSummary, blocksOf, textsOf } from "../../support/requests.js";
import { share } from "../../support/runs.js";

const FILES = {
  "a.txt": "alpha\n",
  "ci.yaml": 'version: 1\nallow:\n  - write: "**"\n  - run: "*"\n',
};
const READ = ["Read", { file_path: "a.txt" }];
const EDIT = ["Edit", { file_path: "a.txt", old_string: "alpha", new_string: "beta" }];
const FROZEN = join(ROOT, "test/session/fixtures/version-1.jsonl");

const conversationOf = (body) => textsOf(body).filter((text) => !text.startsWith("<environment>"));

async function recorded(flags = []) {
  const project = repository(FILES);
  const script = [call(...READ), calls(EDIT, READ), say("Done.")];
  const api = await fakeApi((body) =>
    asksForSummary(body) ? say("SUMMARY") : (script.shift() ?? say("Again.")),
  );
  const session = folder().path("s.jsonl");
  const args = ["--task", "Work.", "--policy", "ci.yaml", "--session", session, ...flags];
  return { project, api, session, first: await runInProcess(args, { api, cwd: project.dir }) };
}

test("a replay needs no key, and the tools really run", async () => {
  const { session, first } = await recorded();
  const project = repository(FILES);
  const again = await runInProcess(
    ["--task", "Work.", "--policy", "ci.yaml", "--replay", session],
    {
      cwd: project.dir,
    },
  );
  expect(project.read("a.txt")).toBe("beta\n");
  expect(again.result).toMatchObject({
    status: "success",
    text: "Done.",
    cost_usd: first.result.cost_usd,
  });
});

test("a replay diverges when a decision differs, or its replies run out", async () => {
  const { session } = await recorded();
  const args = ["--task", "Work.", "--replay", session];
  const stricter = await runInProcess(args, { cwd: repository(FILES).dir });
  expect(stricter.result).toMatchObject({ reason: "replay_diverged", exit_code: 5 });
  expect(stricter.result.error.message).toContain("was allow and is now deny");
  const longer = await runInProcess([...args, "--policy", "ci.yaml", "--follow-up", "More."], {
    cwd: repository(FILES).dir,
  });
  expect(longer.result.error.message).toContain("run out");
});

test.each([
  ["cp /bin/sh src/app", 0],
  ["sh -c 'cp $0 b.txt' a.txt", 3],
])("a recording of `%s` that holds no reply to advice ends as it did", async (command, code) => {
  const files = { ...FILES, "src/a": "", "ci.yaml": FILES["ci.yaml"].replace("**", "src/**") };
  const session = folder().path("s.jsonl");
  const api = await fakeApi([call("Bash", { command }), say("Done.")]);
  const args = ["--task", "Work.", "--policy", "ci.yaml"];
  const first = await runInProcess([...args, "--max-repairs", "0", "--session", session], {
    api,
    cwd: repository(files).dir,
  });
  const again = await runInProcess([...args, "--replay", session], { cwd: repository(files).dir });
  expect([first.code, again.code]).toEqual([code, code]);
  expect(again.result.changed_files).toHaveLength(1);
});

const HELD = calls(
  ["Read", { file_path: "missing" }],
  ["Report", { outcome: "pass", summary: "First" }],
);
test.each([
  ["was refused", (lines) => lines, "Second"],
  [
    "an earlier release took",
    (lines) =>
      lines.map((it) => (it.includes("Not accepted") ? it.replace(',"is_error":true', "") : it)),
    "First",
  ],
  [
    "ends a file of replies",
    (lines) => lines.filter((it) => /^{"type":"(session|reply)"/.test(it)).slice(0, 2),
    "First",
  ],
])("a report beside a failed call that %s replays as it ran", async (_, edit, text) => {
  const [out, cwd] = [folder(), repository(FILES).dir];
  const api = await fakeApi([HELD, call("Report", { outcome: "pass", summary: "Second" })]);
  await runInProcess(["--task", "Work.", "--session", out.path("s")], { api, cwd });
  out.write("s", edit(out.read("s").split("\n")).join("\n"));
  const again = await runInProcess(["--task", "Work.", "--replay", out.path("s")], { cwd });
  expect(again.result).toMatchObject({ status: "success", text });
});

test("a call that was denied in the recording never runs in a replay", async () => {
  const session = folder().path("s.jsonl");
  const api = await fakeApi([call(...EDIT), say("Denied.")]);
  await runInProcess(["--task", "Work.", "--session", session], {
    api,
    cwd: repository(FILES).dir,
  });
  const project = repository(FILES);
  const wider = await runInProcess(
    ["--task", "Work.", "--policy", "ci.yaml", "--replay", session],
    {
      cwd: project.dir,
    },
  );
  expect(wider.result.reason).toBe("replay_diverged");
  expect(project.read("a.txt")).toBe("alpha\n");
});

test("a resume extends the last request, appends to the file, and counts its limits afresh", async () => {
  const { project, api, session, first } = await recorded(["--max-turns", "2"]);
  expect(first.result.reason).toBe("max_turns");
  const before = readFileSync(session, "utf8");
  const args = ["--resume", session, "--policy", "ci.yaml", "--max-turns", "2"];
  const second = await runInProcess(args, { api, cwd: project.dir });
  expect(second.result).toMatchObject({ status: "success", turns: 1, changed_files: ["a.txt"] });
  expect(api.requests[2].messages.slice(0, 3)).toEqual(api.requests[1].messages);
  expect(readFileSync(session, "utf8").startsWith(before)).toBe(true);
});

test.each([[["--model", "claude-opus-5-6", "--policy", "ci.yaml"]], [[]]])(
  "a resume in another folder under another model or policy (%j) drops the thinking",
  async (flags) => {
    const { api, session } = await recorded();
    await runInProcess(["--resume", session, "--task", "More.", ...flags], {
      api,
      cwd: repository(FILES).dir,
    });
    expect(conversationOf(api.requests.at(-1))).toEqual(["Work.", "Done.", "More."]);
    expect(blocksOf(api.requests.at(-1), "thinking")).toEqual([]);
  },
);

test("a resume goes on with its task before a follow-up, and not at all after /clear", async () => {
  const { project, api, session } = await recorded(["--max-turns", "1"]);
  const args = ["--resume", session, "--policy", "ci.yaml"];
  const options = { api, cwd: project.dir };
  const resumed = await runInProcess([...args, "--follow-up", "/clear"], options);
  expect(resumed.result).toMatchObject({ status: "success", changed_files: ["a.txt"] });
  expect((await runInProcess(args, options)).result.error.message).toContain("holds no task");
});

test("a compacted session resumes compacted, and --session leaves the resumed file alone", async () => {
  const { project, api, session } = await recorded(["--follow-up", "/compact"]);
  const before = readFileSync(session, "utf8");
  await runInProcess(["--resume", session, "--session", "fork.jsonl", "--task", "More."], {
    api,
    cwd: project.dir,
  });
  await runInProcess(["--resume", "fork.jsonl", "--task", "Most."], { api, cwd: project.dir });
  const summary = expect.stringContaining("SUMMARY");
  expect(conversationOf(api.requests.at(-1))).toEqual([
    "Work.",
    summary,
    "More.",
    "Again.",
    "Most.",
  ]);
  expect(readFileSync(session, "utf8")).toBe(before);
});

test("after SIGKILL in a call, that call is reported as interrupted and is not run again", async () => {
  const project = repository(FILES);
  const session = folder().path("s.jsonl");
  const api = await fakeApi([
    calls(READ, ["Bash", { command: "touch begun; sleep 5" }]),
    say("Done."),
  ]);
  const running = startRun(["--task", "Work.", "--policy", "ci.yaml", "--session", session], {
    api,
    cwd: project.dir,
  });
  await expect.poll(() => existsSync(project.path("begun")), { timeout: 30_000 }).toBe(true);
  running.child.kill("SIGKILL");
  await running.done;

  const elsewhere = repository(FILES);
  const resumed = await runInProcess(["--resume", session, "--policy", "ci.yaml"], {
    api,
    cwd: elsewhere.dir,
  });
  expect(resumed.result).toMatchObject({ status: "success", changed_files: [] });
  expect(resumed.of("warning").at(-1).code).toBe("interrupted_call");
  expect(blocksOf(api.requests[1], "tool_result").map(({ content }) => content)).toEqual([
    expect.stringContaining("alpha"),
    expect.stringContaining("interrupted"),
  ]);
});

test("a session that is cut at any line, or in the middle of one, resumes twice over", async () => {
  const { project, session } = await recorded(["--follow-up", "/compact", "--follow-up", "More."]);
  const lines = readFileSync(session, "utf8").split(/(?<=\n)/);
  const api = await fakeApi(() => say("Resumed."));
  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
  expect(lines.length).toBeGreaterThan(15);
  const stride = Math.ceil(lines.length / share(lines.length));
  for (const [index, line] of lines.entries()) {
    if (index > 1 && index % stride !== 0) continue;
    for (const end of index === 0 ? [line] : [line.slice(0, line.length / 2), line]) {
      project.write("cut.jsonl", lines.slice(0, index).join("") + end);
      const options = {
        resume: project.path("cut.jsonl"),
        cwd: project.dir,
        policy: project.path("ci.yaml"),
        env,
      };
      // Until its second line is whole, a session holds no task.
      if (index === 0 || (index === 1 && end !== line)) {
        expect(await run(options)).toMatchObject({ reason: "input", turns: 0 });
        continue;
      }
      expect(await run(options)).toMatchObject({ text: "Resumed.", violations: [] });
      expect(await run(options)).toMatchObject({ text: "Resumed." });
    }
  }
});

test.each([
  ["clean", (text) => text],
  ["with a BOM, CRLF and blank lines", (text) => `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`],
  ["in UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
])("the frozen version 1 session resumes and replays: %s", async (_, save) => {
  const project = repository({ ...FILES, "s.jsonl": save(readFileSync(FROZEN, "utf8")) });
  const replay = [
    "--task",
    "Work.",
    "--follow-up",
    "/compact",
    "--follow-up",
    "More.",
    "--policy",
    "ci.yaml",
  ];
  const replayed = await runInProcess([...replay, "--replay", "s.jsonl"], { cwd: project.dir });
  expect(replayed.result).toMatchObject({
    status: "success",
    text: "Again.",
    changed_files: ["a.txt"],
  });

  const api = await fakeApi(() => say("Resumed."));
  for (const task of ["Most.", "Last."])
    await runInProcess(["--resume", "s.jsonl", "--task", task], { api, cwd: project.dir });
  const summary = expect.stringContaining("SUMMARY");
  expect(conversationOf(api.requests[1])).toEqual([
    "Work.",
    summary,
    "More.",
    "Again.",
    "Most.",
    "Resumed.",
    "Last.",
  ]);
});

test.each([
  ["a line that is not JSON", (lines) => lines.with(3, "{oops"), /s\.jsonl:4: .*not JSON/],
  ["a line of the wrong shape", (lines) => lines.with(2, '{"type":"message"}'), /s\.jsonl:3: /],
  [
    "a lost result",
    (lines) =>
      lines.toSpliced(
        lines.findIndex((l) => l.includes('"tool_result"')),
        1,
      ),
    /has no result/,
  ],
  [
    "a newer version",
    (lines) => lines.with(0, '{"type":"session","version":2}'),
    /s\.jsonl:1: .*Upgrade/,
  ],
  ["another kind of file", () => ["# Notes"], /s\.jsonl:1: /],
  [
    "a line past the limit",
    (lines) => lines.with(1, "x".repeat(49 * 2 ** 20)),
    /s\.jsonl:2: .*48 MiB/,
  ],
])("a session with %s is exit 2, and is left as it was", async (_, damage, message) => {
  const text = damage(readFileSync(FROZEN, "utf8").split("\n")).join("\n");
  const project = folder({ "s.jsonl": text });
  const { result } = await runInProcess(["--resume", "s.jsonl"], {
    api: await fakeApi([]),
    cwd: project.dir,
  });
  expect(result).toMatchObject({
    exit_code: 2,
    reason: "input",
    error: { message: expect.stringMatching(message) },
  });
  expect(project.read("s.jsonl") === text).toBe(true);
});

test("a frozen `changes` line says which uncommitted files are the session's", async () => {
  const line =
    '{"type":"changes","commit":null,"head":null,"merged":null,"files":[{"path":"a.txt","content":"100644 65b2df87f7df3aeedef04be96703e55ac19c2cfb","mixed":false}]}\n';
  const project = repository({ ...FILES, "s.jsonl": readFileSync(FROZEN, "utf8") + line });
  for (const name of ["a.txt", "mine.txt"]) project.write(name, "beta\n");
  const { result } = await runInProcess(["--resume", "s.jsonl", "--policy", "ci.yaml"], {
    api: await fakeApi([say("Resumed.")]),
    cwd: project.dir,
  });
  expect(result).toMatchObject({ status: "success", changed_files: ["a.txt"] });
});

test("--session writes over neither another kind of file nor the session that is replayed", async () => {
  const project = repository({ ...FILES, "s.jsonl": readFileSync(FROZEN) });
  const options = { api: await fakeApi([]), cwd: project.dir };
  expect((await runInProcess(["--task", "x", "--session", "a.txt"], options)).code).toBe(2);
  expect(
    (await runInProcess(["--task", "x", "--session", "s.jsonl", "--replay", "./s.jsonl"], options))
      .code,
  ).toBe(2);
  expect(project.git("status", "--porcelain")).toBe("");
});
