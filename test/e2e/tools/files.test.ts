import { chmodSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { runAgent } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { repository } from "../../support/project.js";
import { png } from "../../tools/file-support.js";

const POLICY = `version: 1
extends: [inspect]
allow:
  - write: src/**
deny:
  - read: private/**
`;

async function run(files, steps, prepare = (_project) => {}) {
  const project = repository({ "ci.yaml": POLICY, ...files });
  prepare(project);
  const api = await fakeApi([...steps, say("Done.")]);
  const done = await runInProcess(["--task", "Work", "--policy", "ci.yaml"], {
    cwd: project.dir,
    api,
  });
  return { ...done, project, api, texts: done.of("tool_result").map(({ content }) => content) };
}

test("an edit keeps the BOM, the line ends and the mode, and takes dollar signs as they are", async () => {
  const { project, result } = await run(
    { "src/a.sh": "\ufeffone\r\ntwo\r\nthree\r\n" },
    [
      call("Edit", { file_path: "src/a.sh", old_string: "one\ntwo", new_string: "one\n$& $$ $1" }),
      call("Write", { file_path: "src/new/你好.txt", content: "new\n" }),
    ],
    (project) => chmodSync(project.path("src/a.sh"), 0o755),
  );
  expect(project.read("src/a.sh")).toBe("\ufeffone\r\n$& $$ $1\r\nthree\r\n");
  expect(statSync(project.path("src/a.sh")).mode & 0o777).toBe(0o755);
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/a.sh", "src/new/你好.txt"] });
});

test("an edit with no match or several is an error that shows the way", async () => {
  const edit = (old_string) => call("Edit", { file_path: "src/a", old_string, new_string: "x" });
  const { texts, of, result } = await run({ "src/a": "let count = 1;\nlet total = 1;\n" }, [
    edit("let totals = 1;"),
    edit("= 1"),
  ]);
  expect(of("tool_result").map(({ is_error }) => is_error)).toEqual([true, true]);
  expect(texts[0]).toContain("2\tlet total = 1;");
  expect(texts[1]).toContain("matches 2 times in src/a, at lines 1, 2");
  expect(result.changed_files).toEqual([]);
});

test("a file that is one 100 MB line is read in a heap much smaller than it", async () => {
  const project = repository({ ".gitignore": "big\n" });
  project.write("big", Buffer.alloc(100_000_000, "x"));
  const api = await fakeApi([call("Read", { file_path: "big" }), say("Done.")]);
  const env = { NODE_OPTIONS: "--max-old-space-size=48" };
  const { of, code } = await runAgent(["--task", "Read"], { cwd: project.dir, api, env });
  expect(of("tool_result")[0].content).toMatch(/^1\tx+\[… 99980000 characters .* …\]x+\n/);
  expect(code).toBe(0);
});

test("an image reaches the model", async () => {
  const { api } = await run({ "shot.png": png(4, 4) }, [call("Read", { file_path: "shot.png" })]);
  expect(JSON.stringify(api.requests[1].messages.at(-1))).toContain(png(4, 4).toString("base64"));
});

test("searches show nothing of protected and denied files", async () => {
  const { texts } = await run({ ".env": "needle", "private/x": "needle", "src/a": "needle" }, [
    calls(["Grep", { pattern: "needle" }], ["Glob", { pattern: "**" }]),
  ]);
  expect(texts.sort()).toEqual(["ci.yaml\nsrc/a", "src/a:1:needle"]);
});
