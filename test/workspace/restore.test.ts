import { cpSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { restore } from "../../src/workspace/restore.js";
import { folder, repository } from "../support/project.js";

test("a reset hears a signal, and by then has put back the changed files and git's folder", async () => {
  const project = repository({ ".gitignore": "lib/\n", "src/a": "committed" });
  for (let index = 0; index < 500; index++) project.write(`lib/${index}`, "");
  project.write("src/wip", "uncommitted");
  const [root, gitDir, copy] = [project.dir, project.path(".git"), folder().dir];
  cpSync(root, copy, { recursive: true });
  const commit = project.git("rev-parse", "HEAD");
  rmSync(project.path("lib"), { recursive: true });
  project.write("src/wip", "botched");
  project.git("add", "-A");
  project.git("commit", "-qm", "Botched");

  const stop = new AbortController();
  setImmediate(() => stop.abort(new Error("stopped")));
  const reset = restore(
    { root, gitDir, commonDir: gitDir, prefix: "" },
    {
      copyOf: (path) => path.replace(root, copy),
      since: 0,
      commit,
      keeps: () => false,
      changed: [project.path("src/wip")],
      signal: stop.signal,
    },
  );
  await expect(reset).rejects.toThrow("stopped");
  expect(readdirSync(project.path("lib")).length).toBeLessThan(500);
  expect([project.read("src/wip"), project.git("rev-parse", "HEAD")]).toEqual([
    "uncommitted",
    commit,
  ]);
  expect(project.git("status", "-s")).toBe("?? src/wip\n");
});
