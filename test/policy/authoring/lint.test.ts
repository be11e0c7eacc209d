import { expect, test } from "vitest";
import { lint } from "../../../src/policy/authoring/lint.js";
import { PRESETS } from "../../../src/policy/load.js";
import { under } from "../support.js";

const allow = (rule) => ({ allow: [rule], sandbox: "required" });
const both = (allowed, denied) => ({ ...allow(allowed), deny: [denied] });
const stopHook = { Stop: [{ hooks: [{ command: "sh scripts/stop" }] }] };
const guard = (matcher) => ({ PreToolUse: [{ matcher, hooks: [{ command: "guard" }] }] });
const files = { "src/a.ts": "", "scripts/stop": "" };

test.each([
  ["never_matches", allow({ run: "npm test && npm run lint" }), "Split it"],
  ["never_matches", allow({ run: "Bash(ls)" }), "policy import"],
  ["never_matches", allow({ run: "git diff:*" }), 'Drop ":*"'],
  ["never_matches", allow({ run: "ls, cat" }), "[ls, npm test]"],
  ["never_matches", allow({ write: "src\ntest\n" }), "Write a list"],
  ["never_matches", allow({ run: "timeout" }), "the command inside"],
  ["never_matches", allow({ write: "/src/**" }), "Write src/**"],
  ["never_matches", allow({ write: "src/**.ts" }), "src/**/*.ts"],
  ["never_matches", allow({ write: "$PKG/**" }), "${NAME}"],
  ["never_matches", allow({ write: "src/**", except: "lib/a" }), "lies outside"],
  ["never_matches", allow({ tool: "Bash" }), "read, write or run"],
  ["never_matches", allow({ tool: "mcp__jira__*" }), "no such server"],
  ["never_matches", { ...allow({ tool: "mcp__a" }), mcp: { a: { command: "x" } } }, "mcp__a__*"],
  ["covered", both({ write: "src/gen/*.ts" }, { write: "src/gen/**" }), '"write: src/gen/**"'],
  ["covered", both({ write: "a/*.pem" }, { read: "*.pem" }), "deny beats allow"],
  ["covered", both({ write: "src/**" }, { write: "src" }), "deny beats allow"],
  ["covered", both({ run: "git push origin" }, { run: "git push" }), '"except"'],
  ["covered", both({ tool: "Agent" }, { tool: "*" }), "deny beats allow"],
  ["covered", allow({ write: ".github/workflows/**" }), '"unprotect"'],
  ["covered", allow({ read: ".env.local" }), '"unprotect"'],
  ["any_command", allow({ run: "*" }), "any command"],
  ["any_command", allow({ run: "python3" }), "any command"],
  ["any_command", allow({ run: "node -e" }), "any command"],
  ["any_command", allow({ run: "uv run" }), "any command"],
  [
    "needs_sandbox",
    { extends: ["node"], deny: [{ read: "keys" }], sandbox: "off" },
    "sandbox: required",
  ],
  ["never_matches", allow({ tool: "WebFetch" }), "takes fetch rules"],
  ["never_matches", { hooks: guard("write") }, "never matches Write"],
  ["unconfined", { extends: ["unconfined"] }, "container that is thrown away"],
  [
    "hook_bypassed",
    { extends: ["inspect"], ...allow({ write: "src" }), hooks: guard("Write|Edit") },
    "not a command such as `cat > file`",
  ],
])("%s: %j", async (_kind, written, advice) => {
  const { policy } = await under(written, { files });
  expect(lint(policy)).toEqual([
    { at: expect.anything(), message: expect.stringContaining(advice) },
  ]);
});

test("the sandboxed preset with no sandbox is named", async () => {
  const { policy } = await under({ extends: ["sandboxed"], sandbox: "off" });
  expect(lint(policy).map(({ message }) => message)).toContainEqual(
    expect.stringContaining("nothing confines it"),
  );
});

test("where code may run, .env and a run deny rest on the sandbox", async () => {
  const { policy } = await under({
    allow: [{ run: "node" }],
    deny: [{ run: "curl" }],
    sandbox: "off",
  });
  expect(lint(policy).filter(({ message }) => !message.includes("amounts to"))).toMatchObject([
    { at: { line: 3 }, message: expect.stringContaining("protection of .env") },
    { at: { line: 5 }, message: expect.stringContaining("stops only what is typed") },
  ]);
});

test.each([
  [
    {
      extends: PRESETS.filter((name) => name !== "unconfined"),
      allow: [{ write: ["src/**", "**/*.md"] }],
      hooks: stopHook,
    },
  ],
  [{ extends: ["inspect"], deny: [{ read: ["keys", "/src"] }] }],
  [{ extends: ["inspect"], deny: [{ read: "keys/**, certs/**" }, { run: "curl, git push" }] }],
  [{ extends: ["node"], deny: [{ read: "keys" }], sandbox: "required" }],
  [both({ write: "src/**" }, { write: "src/*.ts" })],
  [both({ write: "src/gen/**" }, { write: "src/gen", except: "src/gen/README.md" })],
  [{ extends: ["inspect"], ...allow({ write: "src" }), hooks: guard("Write|Edit|Bash") }],
  [{ ...allow({ write: "src" }), hooks: guard("Write|Edit") }],
  [both({ tool: "Agent" }, { tool: "Agent", with: { subagent_type: "deployer" } })],
  [{ extends: ["sandboxed"], deny: [{ read: "keys" }], sandbox: "confined" }],
  [both({ read: "src" }, { write: "src" })],
  [both({ run: ["git commit", "npm run test:*", "node build.js"] }, { run: "git commit --amend" })],
])("a sound policy has no warning: %j", async (written) => {
  expect(lint((await under(written, { files })).policy)).toEqual([]);
});
