import { expect, test } from "vitest";
import { importPolicy } from "../../src/policy/import/import.js";
import { folder } from "../support/project.js";
import { load } from "./support.js";

const SETTINGS = {
  ".claude/settings.json": `\uFEFF${JSON.stringify({
    $schema: "x",
    permissions: { deny: ["Bash(rm *)"] },
    env: { A: "private" },
    hooks: { Stop: [{ hooks: [{ type: "command", command: "./check" }] }] },
  })}`,
  ".mcp.json": JSON.stringify({ mcpServers: { db: {}, docs: {} } }),
};

test("settings that the policy lacks are named, once a file and without their values", async () => {
  expect((await load(folder(SETTINGS))).warnings).toEqual([
    expect.stringMatching(/^.claude\/settings.json .*: permissions, env, hooks.Stop\. .* import/),
    expect.stringMatching(/^.mcp.json .*: mcpServers.db, mcpServers.docs\. /),
  ]);
});

test("what the policy has, or names in a comment, is not named again", async () => {
  const policy = {
    hooks: [{ event: "Stop", command: "./check" }],
    mcp: [{ name: "db" }],
    text: async () => "# With its permissions.\n#  - env\nversion: 1\nallow: [read: docs]",
  };
  expect((await load(folder(SETTINGS), { policy })).warnings).toEqual([
    expect.stringMatching(/: mcpServers.docs\. /),
  ]);
});

test.each([
  { permissions: { allow: ["Edit"] }, sandbox: { enabled: true } },
  { enabledPlugins: { lsp: true } },
  { model: "opus", hooks: { SubagentStop: [{ hooks: [{ command: "x" }] }] } },
])("importing %j ends its warning, and importing something else does not", async (settings) => {
  const file = { name: ".claude/settings.json", text: JSON.stringify(settings), anchor: "." };
  const warningsAfter = async (files) => {
    const { yaml } = await importPolicy({ files, allowedTools: ["Edit"], disallowedTools: [] });
    const policy = { text: async () => yaml };
    return (await load(folder({ [file.name]: file.text }), { policy })).warnings;
  };
  expect(await warningsAfter([file])).toEqual([]);
  expect(await warningsAfter([])).toEqual([expect.stringContaining(Object.keys(settings)[0])]);
});

test.each([
  [true, []],
  [false, [expect.stringMatching(/does not read: hooks\.Stop\. /)]],
])("disableAllHooks: %s only decides if the hooks are named", async (disableAllHooks, expected) => {
  const text = JSON.stringify({
    disableAllHooks,
    hooks: { Stop: [{ hooks: [{ command: "x" }] }] },
  });
  expect((await load(folder({ ".claude/settings.json": text }))).warnings).toEqual(expected);
});

test("a file that a command would attach is named; a person or a package is not", async () => {
  const project = folder({
    ".claude/commands/a.md": "Follow @docs/style.md.",
    ".claude/commands/b.md": "Ask @octocat about @types/node and `@a.md`.",
  });
  expect((await load(project)).warnings).toEqual([expect.stringMatching(/^@file.*\/a\.md$/)]);
});

test.each(["{", "[]", '{"hooks":{"Stop":[null,{"hooks":3}]}}'])(
  "settings of %s warn",
  async (text) => {
    expect((await load(folder({ ".claude/settings.json": text }))).warnings).toHaveLength(1);
  },
);

test("a key without effect is named once, for all the files that have it", async () => {
  const project = folder({ ".claude/skills/s/SKILL.md": "---\ncontext: fork\n---\nSee !`ls`" });
  for (let n = 0; n < 7; n++) {
    project.write(
      `.claude/commands/${n}.md`,
      "---\nallowed-tools: Bash\nargument-hint: x\n---\nGo",
    );
  }
  expect((await load(project)).warnings).toEqual([
    "`context` has no effect here, in .claude/skills/s/SKILL.md",
    expect.stringMatching(/^!`command`.*SKILL.md$/),
    expect.stringMatching(/^`allowed-tools` has no effect here, in .*0.md.* and 2 more$/),
  ]);
});

test.each([
  "tools: Read, Grep",
  "tools: Read Grep",
  "tools: [Read, 'Grep']",
  "tools:\n  - Read\n  - Grep",
  '"Tools": Read,Grep',
  "hint: [a] [b]\ntools:\n- Read\n- Grep\ncolor: red",
  "tools: Read(src/**), Grep",
])("a sub-agent's tools may be written as %j", async (tools) => {
  const file = `\uFEFF---\ndescription: Use when: x\n${tools}\n---\nBody`.replaceAll("\n", "\r\n");
  const { agents } = await load(folder({ ".claude/agents/team/r.md": file }));
  expect(agents).toMatchObject([{ name: "r", prompt: "Body", tools: ["Read", "Grep"] }]);
});

test.each(["allowed-tools", "allowedTools"])("a sub-agent's %s is named", async (key) => {
  const project = folder({ ".claude/agents/a.md": `---\nname: a\n${key}: Read\n---\nA` });
  expect((await load(project)).warnings).toEqual([
    expect.stringContaining(`\`${key}\` has no effect`),
  ]);
});

test("what a sub-agent's file cannot have is named", async () => {
  const project = folder({
    ".agents/agents/README.md": "About these",
    ".agents/agents/a.md": "---\nname: a\ntools: Raed, mcp__db\nmaxTurns: many\nhooks: {}\n---\nA",
    ".claude/agents/a.md": "---\nname: a\n---\nShadowed",
    ".claude/agents/open.md": "---\nname: open\ntools: Read\nNever closed",
  });
  const { agents, warnings } = await load(project, { policy: { offers: (t) => t !== "Raed" } });
  expect(agents).toMatchObject([{ prompt: "A", tools: ["Raed", "mcp__db__*"] }]);
  expect(warnings).toEqual(
    [/open.md is left out/, /^`hooks`/, /^`maxTurns: many`/, /^`tools: Raed`/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
  expect((await load(project, { policy: { offers: () => false } })).warnings).toEqual([
    expect.stringMatching(/^.agents\/agents .* `tool: Agent`/),
    expect.stringMatching(/^.claude\/agents .* `tool: Agent`/),
  ]);
});
