import { expect, test } from "vitest";
import { repository } from "./project.js";

test("a repository that is copied from a template is as git would have made it", () => {
  const files = { a: "1", "deep/é b": "2", sixsix: "3", ".gitignore": "*.log", "x.log": "" };
  const [made, copied] = [repository(files), repository(files)];
  expect(copied.git("ls-files", "-s")).toBe(made.git("ls-files", "-s"));
  // Unlike `git status`, it lists each file whose times or inode the index has wrong.
  expect(copied.git("diff-files")).toBe("");
  expect(copied.git("fsck", "--strict")).toBe("");
});
