import { expect, test } from "vitest";
import { run } from "../../src/run.js";
import { API_KEY } from "../support/agent.js";
import { calls, fakeApi, say } from "../support/fake-api.js";
import { folder, repository } from "../support/project.js";

async function runWith(script, options) {
  const { url } = await fakeApi(script);
  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: url };
  return run({ task: "Work", env, ...options });
}

test("Grep and Glob find a file that git tracks in spite of an ignore rule", async () => {
  const project = repository({ "lib/a.js": "needle", "lib/b.md": "needle", "lib/.env": "needle" });
  project.write(".gitignore", "lib");
  project.write("lib/built.js", "needle");
  const searches = calls(
    ["Grep", { pattern: "needle", type: "js" }],
    ["Glob", { pattern: "lib/*" }],
  );
  const found = {};
  await runWith([searches, say("Done.")], {
    cwd: project.dir,
    onEvent({ type, name, content }) {
      if (type === "tool_result") found[name] = content;
    },
  });
  expect(found).toEqual({ Grep: "lib/a.js:1:needle", Glob: "lib/a.js\nlib/b.md" });
});

test("a patch of a workspace that git ignores is exit 2, and not empty", async () => {
  const project = repository({ ".gitignore": "build", "build/a": "" });
  const options = { cwd: project.path("build"), patch: folder().path("fix.patch") };
  const { exit_code, error } = await runWith(() => say("Done."), options);
  expect([exit_code, error.message]).toEqual([2, expect.stringContaining("Git ignores")]);
});
