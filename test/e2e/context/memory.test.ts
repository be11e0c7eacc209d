import { expect, test } from "vitest";
import { API_KEY } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { repository } from "../../support/project.js";

async function run(project, script, ...args) {
  const api = await fakeApi(script);
  const all = ["--task", "Work", "--memory", "notes/memory.md", ...args];
  return { api, ...(await runInProcess(all, { api, cwd: project.dir })) };
}

test("masked notes reach the next run, and are no change to the workspace", async () => {
  const project = repository();
  const notes = [{ note: "Tests need TZ=UTC." }, { note: `The key is ${API_KEY}.` }];
  const first = await run(project, [
    calls(...notes.map((note) => ["Remember", note])),
    say("Done."),
  ]);
  expect(first.result).toMatchObject({ status: "success", changed_files: [] });
  expect(first.api.requests[1].system).toEqual(first.api.requests[0].system);
  expect(project.read("notes/memory.md")).toMatch(/TZ=UTC\.\n- The key is /);
  expect(project.read("notes/memory.md")).not.toContain(API_KEY);

  const second = await run(project, [say("Done.")], "--follow-up", "/memory");
  expect(JSON.stringify(second.api.requests[0].system)).toContain("Tests need TZ=UTC.");
  expect(second.of("command")[0].text).toContain("Tests need TZ=UTC.");
});

test("neither plan mode nor a file tool changes the notes", async () => {
  const policy = "version: 1\nallow:\n  - write: '**'\n";
  const project = repository({ "notes/memory.md": "- Old\n", "ci.yaml": policy });
  await run(project, [call("Remember", { note: "New" }), say("Done.")], "--plan");
  const write = call("Write", { file_path: "notes/memory.md", content: "New" });
  await run(project, [write, say("Done.")], "--policy", "ci.yaml");
  expect(project.read("notes/memory.md")).toBe("- Old\n");
});

test("a file of a newer version is exit 2, and is left as it was", async () => {
  const newer = "<!-- checkrein memory, version 2 -->\n";
  const project = repository({ "notes/memory.md": newer });
  expect((await run(project, [])).result).toMatchObject({ exit_code: 2, reason: "input" });
  expect(project.read("notes/memory.md")).toBe(newer);
});

test("Remember and Skill are neither offered nor mentioned when the policy denies them", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nextends: [inspect]\ndeny:\n  - tool: [Skill, Remember]\n",
    ".agents/skills/release/SKILL.md": "Cut a release.",
  });
  const script = [call("Skill", { name: "release" }), say("Done.")];
  const { api, result } = await run(project, script, "--policy", "ci.yaml");
  expect(JSON.stringify(api.requests[0])).not.toMatch(/"(Skill|Remember)"|Cut a release/);
  expect(result.denials).toMatchObject([{ name: "Skill" }]);
});
