import { expect, test } from "vitest";
import { repository } from "./project.js";

test.each([
  [{}],
  [{ a: "1", "deep/é b": "2", "deep.x": "", "deep/er/c": "1", sixsix: "3", ".gitignore": "*.log" }],
  [{ a: "1", ".gitignore": "*.log", "x.log": "" }],
  [{ "in/.gitignore": "a", "in/a": "" }],
])("the first commit of %j is as git would have made it", (files) => {
  const project = repository(files);
  // Unlike `git status`, it lists each file whose times or inode the index has wrong.
  expect(project.gitSteps(["diff-files"], ["fsck", "--strict"])).toBe("");
  const byGit = project.gitSteps(["read-tree", "--empty"], ["add", "-A"], ["write-tree"]);
  expect(project.git("rev-parse", "main^{tree}")).toBe(byGit);
});
