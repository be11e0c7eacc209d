import { expect, test } from "vitest";
import { prove } from "../../../src/index.js";
import { fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const POLICY = 'version: 1\nsandbox: "off"\nallow:\n  - write: "**"\n';
const START = { "ci.yaml": POLICY, a: "é\nold\n\n", dos: "old\r\n" };
const EDIT = { a: "é\nnew\n\n" };

const crlf = (patch) => patch.replace(/\r?\n/g, "\r\n");
const utf16 = (patch) => Buffer.from(`\ufeff${patch}`, "utf16le");

/** The patch that makes `edit`, as `save` has left it, and a checkout without it. */
function saved(edit, save) {
  const project = repository(START);
  for (const [name, content] of Object.entries(edit)) project.write(name, content);
  const patch = project.gitSteps(
    ["add", "-A"],
    ["diff", "--binary", "--cached"],
    ["reset", "-q", "--hard"],
  );
  return { project, file: folder({ patch: save(patch) }).path("patch") };
}

async function apply({ project, file }, ...flags) {
  const args = ["--task", "Work", "--policy", "ci.yaml", "--apply", file, ...flags];
  const api = await fakeApi([say("Done")]);
  return (await runInProcess(args, { api, cwd: project.dir })).result;
}

test.each([
  ["CRLF", EDIT, crlf],
  ["UTF-16 and CRLF", EDIT, (patch) => utf16(crlf(patch))],
  ["a BOM", EDIT, (patch) => `\ufeff${patch}`],
  ["a trimmed end", EDIT, (patch) => patch.trimEnd()],
  ["a trimmed binary file", { new: "\0\n" }, (patch) => patch.trimEnd()],
  ["UTF-16, of a file with CRLF", { dos: "new\r\n" }, utf16],
])("a patch that was saved with %s applies as the clean one does", async (_, edit, save) => {
  const given = saved(edit, save);
  expect(await apply(given)).toMatchObject({ exit_code: 0, changed_files: Object.keys(edit) });
  expect(Object.keys(edit).map(given.project.read)).toEqual(Object.values(edit));
});

test.each([
  ["a new file with CRLF", { new: "x\r\n" }, crlf, "saved with CRLF"],
  ["an edit of a file with CRLF", { dos: "new\r\n" }, crlf, "saved with CRLF"],
  ["half a last line", { new: "whole\n" }, (patch) => patch.slice(0, -3), "no final newline"],
  ["half a hunk", EDIT, (patch) => patch.replace(/\+new.*/s, ""), "is not a whole patch"],
])("a patch that no longer gives %s is refused with the cause", async (_, edit, save, cause) => {
  const given = saved(edit, save);
  const { exit_code, error } = await apply(given);
  expect([exit_code, error.message]).toEqual([2, expect.stringContaining(cause)]);
  expect(given.project.git("status", "--short")).toBe("");
});

test("a patch that the checkout has already is refused as that, and stays", async () => {
  const given = saved(EDIT, crlf);
  await apply(given);
  expect((await apply(given)).error.message).toContain("has this patch already");
  expect(given.project.read("a")).toBe(EDIT.a);
});

test("a fault in set-up takes a mended patch back", async () => {
  const given = saved(EDIT, crlf);
  expect((await apply(given, "--escalate", "hihg")).exit_code).toBe(2);
  expect(given.project.git("status", "--short")).toBe("");
});

test("agent prove reads such a patch too", async () => {
  const { project, file } = saved(EDIT, (patch) => utf16(crlf(patch)));
  const policy = project.path("ci.yaml");
  const result = await prove({ cwd: project.dir, policy, apply: file, prove: ["grep new a"] });
  expect(result.proof).toMatchObject({ before: "failed", after: "passed" });
});
