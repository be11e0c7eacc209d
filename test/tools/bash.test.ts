import { expect, test } from "vitest";
import { bashTool } from "../../src/tools/bash.js";
import { shellIn } from "../sandbox/support.js";
import { folder } from "../support/project.js";

async function bash(input, grants = undefined) {
  const options = { settings: { sandbox: "off" }, env: { GRANTED: "yes" } };
  const tool = bashTool((await shellIn(folder().dir, options)).shell);
  const context = { signal: new AbortController().signal, decision: { decision: "allow", grants } };
  return tool.validate(input) ?? tool.run(input, context);
}

test.each([
  [{ command: "echo hi", description: "Say hi" }, "hi", false],
  [{ command: "true", timeout: 1e12 }, "(no output)", false],
  [{ command: "echo bad >&2; exit 3", timeout: 0 }, "bad\nExit code 3.", true],
  [{ command: "sleep 600", timeout: 50 }, "Timed out after 50ms.", true],
])("%j", async (input, text, isError) => {
  expect(await bash(input)).toMatchObject({ text, isError });
});

test("the decision's grants reach the command, and hooks get its output", async () => {
  const grants = { env: ["GRANTED"], network: [], gitWrite: false };
  expect((await bash({ command: "echo $GRANTED" }, grants)).response).toEqual({
    stdout: "yes\n",
    stderr: "",
    interrupted: false,
    isImage: false,
  });
});

test.each([
  ["seq 3000", false],
  ["cat a | sort -u; seq 3000", false],
  ["seq 3000 2>&1 | grep -E '.|x'", true],
  ["seq 3000 >a && git --no-pager diff --no-index /dev/null a", true],
])("the output of %j is whole: %s", async (command, whole) => {
  expect((await bash({ command })).text.includes("1500\n")).toBe(whole);
});

test("bad input is named", async () => {
  expect(await bash({ command: "" })).toContain("command");
  expect(await bash({ command: "true", timeout: -1 })).toContain("timeout");
});

test.each([
  ["git rm -r --cached dist", true],
  ["git update-index --chmod=+x run.sh", true],
  ["git add -A && git diff --cached", false],
])("%j is said to change only the index: %s", async (command, isTold) => {
  expect((await bash({ command })).text.includes("not in the run's patch")).toBe(isTold);
});
