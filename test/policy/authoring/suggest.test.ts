import { expect, test } from "vitest";
import { parse } from "yaml";
import { Suggester } from "../../../src/policy/authoring/suggest.js";
import { under } from "../support.js";

async function suggested(
  written,
  command,
  { decision = "deny", content = "", violations = [] } = {},
) {
  const suggester = new Suggester((await under(written, { files: { "api/a": "" } })).policy);
  const events = [
    { type: "tool_call", name: "Bash", input: { command } },
    { type: "permission", decision },
    { type: "tool_result", content },
    { type: "result", violations },
  ];
  for (const event of events) suggester.take({ id: "1", ...event });
  return parse(suggester.toYaml()).allow;
}

const install = { run: "npm install left-pad", exact: true, network: ["registry.npmjs.org"] };
const manifests = [{ write: "package.json" }, { write: "package-lock.json" }];

test("a denied install gets its host and its files, and then nothing is missing", async () => {
  const allow = await suggested({ extends: ["node"] }, "npm install left-pad | tail");
  expect(allow).toEqual([install, ...manifests]);
  expect(await suggested({ extends: ["node"], allow }, "npm install left-pad | tail")).toEqual([]);
  const inFolder = await suggested({ extends: ["node"] }, "cd api && npm install left-pad");
  expect(inFolder).toContainEqual({ write: "api/package.json" });
});

test("an allowed install gets them only if it lacked the network", async () => {
  const content = "The policy would grant it with `network: [registry.npmjs.org]`";
  const after = (more) =>
    suggested({ extends: ["sandboxed"] }, "npm install left-pad", { decision: "allow", ...more });
  expect([await after({ content }), await after({})]).toEqual([[install, ...manifests], []]);
});

test("a command that changes files gets write rules, but never against a deny", async () => {
  const written = { extends: ["inspect"], deny: [{ write: "gen" }, { run: "npm install" }] };
  expect(await suggested(written, "rm a.js", { violations: ["b.js", "gen/c.js"] })).toEqual([
    { run: "rm a.js", exact: true },
    { write: "a.js" },
    { write: "b.js" },
  ]);
  expect(await suggested(written, "npm install left-pad")).toEqual([]);
});

test("one call gets no rule for the home folder, the root or a whole program", async () => {
  const commands = ["ls ~", "ls ..", "find / -name a", "find . | xargs rm", 'node -e "$code"'];
  for (const command of commands) {
    expect(await suggested({ extends: ["inspect"] }, command), command).toEqual([]);
  }
  expect(await suggested({ extends: ["inspect"] }, "cat /opt/a")).toEqual([{ read: "/opt/a" }]);
});
