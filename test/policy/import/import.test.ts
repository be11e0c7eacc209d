import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCanUseTool } from "../../../src/policy/can-use-tool.js";
import { importPolicy } from "../../../src/policy/import/import.js";
import { splitToolList } from "../../../src/policy/import/tool-list.js";
import { loadPolicy } from "../../../src/policy/load.js";
import { folder } from "../../support/project.js";
import { share } from "../../support/runs.js";

async function imported(settings, { anchor = ".", project = folder() } = {}) {
  const files = [{ name: "settings.json", text: JSON.stringify(settings), anchor }];
  const { yaml, remarks } = await importPolicy({ files, allowedTools: [], disallowedTools: [] });
  project.write("ci.yaml", yaml);
  const policy = await loadPolicy(project.path("ci.yaml"), { cwd: project.dir });
  const judge = createCanUseTool(policy);
  /** A call is a command, or `Tool` or `Tool path` after an @. */
  const decide = (call) => {
    const [, name, file_path] = /^@(\S+) ?(.*)$/.exec(call) ?? [];
    return name ? judge(name, { file_path, path: file_path }) : judge("Bash", { command: call });
  };
  const allows = (call) => decide(call).decision === "allow";
  return { yaml, remarks: remarks.slice(1).join("\n"), policy, decide, allows };
}

describe("an allow", () => {
  test.each([
    ["Bash(npm test)", ["npm test", "npm test 2>&1 | tail"], ["npm test -u", "npm ci"]],
    ["Bash(npm test:*)", ["npm test", "npm test -- a"], ["npm testx"]],
    ["Bash(npm test *)", ["npm test", "npm test -- a"], ["npm testx"]],
    ["Bash(npm\u00a0test:*)", ["npm test"], ["npm ci"]],
    ["Bash(make lint*)", ["make lint", "make lint-go V=1"], ["make all"]],
    ["Bash(git * main)", ["git merge main"], ["git merge main -f", "git merge dev"]],
    ['Bash(git commit -m "*")', ["git commit -m 'a b'"], ["git commit -m a --amend"]],
    ["Bash(npm test 2>&1)", ["npm test 2>&1"], ["npm test x"]],
    ["Bash(~/bin/lint:*)", ["~/bin/lint a"], ["lint a"]],
    ["Bash(A=1 make:*)", ["A=1 make x"], ["make x", "A=2 make"]],
    ["Bash(grep '${X}' a)", ["grep '${X}' a"], []],
    ["Bash(find:*)", ["find . -name a"], ["find . -delete", "find . -exec rm {} +"]],
    ["Bash", ["anything at all"], ["@Write a"]],
    ["Edit", ["@Write a/b", "@Edit c"], ["@Write ../a", "@Write .git/config"]],
    ["Edit(src/**)", ["@Write src/a"], ["@Write lib/src/a"]],
    ["Edit(*.md)", ["@Write a.md", "@Write docs/a.md"], ["@Write a.ts"]],
    ["Edit(./a.md)", ["@Write a.md"], ["@Write docs/a.md"]],
    ["Edit(/docs/**)", ["@Write docs/a"], ["@Write /docs/a"]],
    ["Edit(a.{js,ts})", ["@Write a.{js,ts}"], ["@Write a.js"]],
    ["Edit(${X}/**)", ["@Write ${X}/a"], ["@Write a"]],
    ["Read(//opt/data/**)", ["@Read /opt/data/a"], ["@Read /opt/a", "@Write /opt/data/a"]],
    ["NotebookEdit", ["@Write a/b.ipynb"], ["@Write a.py"]],
    ["mcp__db", ["@mcp__db__query"], ["@mcp__db2__query"]],
    ["mcp__db__get_*", ["@mcp__db__get_a"], ["@mcp__db__drop"]],
    ["Task", ["@Agent"], []],
  ])("%s allows %j, not %j", async (rule, allowed, denied) => {
    const { allows } = await imported({ permissions: { allow: [rule] } });
    expect([...allowed, ...denied].filter(allows)).toEqual(allowed);
  });

  test.each([
    "Bash(make && rm -r x)",
    "Bash(rm $FILE)",
    "Bash(rm \\*)",
    "Bash(git commit -m ':*)",
    "Bash(watch:*)",
    "Bash(NODE_OPTIONS=x)",
    "Bash()",
    "Bash(npm",
    "bash(npm test)",
    "Write(src/**)",
    "Edit(src/[a)",
    "WebFetch(https://example.com/a)",
    "mcp__a__b(owner:acme)",
    "mcp__*",
    "*",
  ])("%s allows nothing, and is named", async (rule) => {
    const { yaml, remarks } = await imported({ permissions: { allow: [rule] } });
    expect(yaml).not.toMatch(/^(allow|network):/m);
    expect(remarks).toMatch(/^left out: /);
    expect(yaml).toContain(`#   - allow ${rule}\n`);
  });

  test("is not needed for the read-only set", async () => {
    const { allows } = await imported({ permissions: {} });
    const calls = ["ls", "cat a | wc -l", "git log", "which node", "@Read a", "@Grep ."];
    expect([...calls, "rm a", "@Write a"].filter(allows)).toEqual(calls);
  });

  test("of gh brings its token and host, unless the source was sandboxed", async () => {
    const permissions = { allow: ["Bash(gh pr view:*)", "Bash(make:*)"] };
    const open = await imported({ permissions });
    expect(open.decide("gh pr view 1").grants.network).toEqual(["api.github.com"]);
    expect(open.decide("make").grants).toMatchObject({ env: [], network: [] });
    const boxed = await imported({ permissions, sandbox: { enabled: true } });
    expect(boxed.decide("gh pr view 1").grants).toMatchObject({ env: [], network: [] });
  });
});

describe("a deny", () => {
  const everything = ["Bash", "Edit", "Agent", "mcp__db"];

  test.each([
    ["Bash(git push:*)", ["git push", "git -C . push -f"], ["git pull"]],
    ["Bash(git push)", ["git push"], ["git pull"]],
    ["Bash(git*push*)", ["git push", "git-push"], ["git pull"]],
    ["Bash(*secret*)", ["secret-tool", "ls my-secrets"], ["ls"]],
    ["Bash(*DROP TABLE*)", ['psql -c "DROP TABLE a"', "echo DROP TABLE a"], ["psql -c 'TABLE a'"]],
    ["Bash(psql * DROP *)", ['psql -c "BEGIN; DROP TABLE a"'], ["psql -c 'SELECT DROPS'"]],
    ["Bash(*rm -rf*)", ['docker exec c sh -c "rm -rf a"', "rm -rf a"], ["rm a"]],
    ["Bash(* --force)", ["git push --force"], ["git push"]],
    ["Bash(curl * | sh)", ["curl x | sh"], ["sh a"]],
    ["Bash(echo $TOKEN)", ["echo $TOKEN"], ["ls"]],
    ["Bash(sudo:*)", ["sudo ls"], ["ls"]],
    ["Bash(env:*)", ["env", "env A=1 ls"], ["ls"]],
    ["Bash(bash -c:*)", ["bash -c ls"], ["ls"]],
    ["Bash(rm -rf ~*)", ["rm -rf ~", "rm -rf ~/a"], ["rm a"]],
    ["Bash(rm -rf /*)", ["rm -rf /", "rm -rf /a"], ["rm a"]],
    ["Bash", ["ls"], ["@Read a"]],
    ["Read(./secrets/**)", ["@Read secrets/a", "@Write a/secrets/b"], ["@Read a"]],
    ["Read(*.pem)", ["@Read a/b.pem", "cat b.pem"], ["@Read a"]],
    ["Edit(/dist)", ["@Write dist/a"], ["@Write a/dist/b", "@Read dist/a"]],
    ["Write(*.lock)", ["@Edit a.lock"], ["@Edit a"]],
    ["Write", ["@Write a"], ["@Edit a"]],
    ["Edit", ["@Write a", "@Edit a", "echo > a"], ["@Read a"]],
    ["Read", ["@Read a", "@Grep .", "cat a"], ["pwd"]],
    ["Skill(deploy)", ["@Skill"], ["ls"]],
    ["mcp__db__drop(table:x)", ["@mcp__db__drop"], ["@mcp__db__get"]],
    ["mcp__*", ["@mcp__db__get"], ["@Agent"]],
    ["*", ["ls", "@Read a", "@Write a", "@Agent", "@mcp__db__get"], []],
  ])("%s denies %j, not %j", async (rule, denied, allowed) => {
    for (const effect of ["deny", "ask"]) {
      const { allows } = await imported({ permissions: { allow: everything, [effect]: [rule] } });
      expect([...denied, ...allowed].filter(allows)).toEqual(allowed);
    }
  });

  test("that no rule can say is named first, as a widening", async () => {
    const { remarks } = await imported({ permissions: { allow: ["Edit"], deny: ["Bash(* > *)"] } });
    expect(remarks).toMatch(/^wider: .*\n {2}- deny Bash\(\* > \*\)\n/);
  });

  test("of text that a here-document could hold is a widening", async () => {
    const deny = ["Bash(*DROP TABLE*)", "Bash(git push * --force *)", "Bash(rm -rf /*)"];
    const { remarks } = await imported({ permissions: { deny } });
    expect(remarks).toMatch(/^wider: .*\n {2}- deny Bash\(\*DROP TABLE\*\)$/);
  });

  test.each(["Bash(rm", "Read(a/[b)"])("that cannot be read stops the import: %s", async (rule) => {
    await expect(imported({ permissions: { deny: [rule] } })).rejects.toThrow(`deny ${rule}`);
  });

  test("in the user's own settings starts at their folder", async () => {
    const { yaml } = await imported(
      { permissions: { deny: ["Read(/a)"] } },
      { anchor: "~/.claude" },
    );
    expect(yaml).toContain("read: ~/.claude/a");
  });
});

test("no command is allowed that Claude Code's matching would refuse", async () => {
  const project = folder();
  const text = (...pieces) =>
    fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }).map((all) => all.join(""));
  const tidy = (line) => line.replace(/ +/g, " ").trim();
  const pattern = text("x", "y", " x", " y", "*", " *").map(tidy);
  const commands = fc.array(text("x", "y", " x", " y").map(tidy), { minLength: 40, maxLength: 40 });
  const matches = (rule, command) =>
    new RegExp(`^${rule.replace(/ \*+$/, "( *)?").replace(/\*+/g, ".*")}$`).test(command);
  const property = fc.asyncProperty(pattern, commands, async (rule, lines) => {
    const allow = await imported({ permissions: { allow: [`Bash(${rule})`] } }, { project });
    const permissions = { allow: ["Bash"], deny: [`Bash(${rule})`] };
    const deny = await imported({ permissions }, { project });
    const wrong = lines.filter((line) => (matches(rule, line) ? deny : allow).allows(line));
    expect(wrong).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: share(120), endOnFailure: true });
});

test("any text as a rule gives a policy that loads, or an error that names the rule", async () => {
  const pieces = fc.constantFrom(..."a *'\"\\$(){}[]|<>!~/.:#=\n\t\0", "${A}", ":*", "..");
  const detail = fc.array(pieces, { maxLength: 6 }).map((all) => all.join(""));
  const tool = fc.constantFrom("Bash", "Read", "Edit");
  const property = fc.asyncProperty(tool, detail, fc.boolean(), async (name, inside, denies) => {
    const text = JSON.stringify({
      permissions: { [denies ? "deny" : "allow"]: [`${name}(${inside})`] },
    });
    const files = [{ name: "settings.json", text, anchor: "." }];
    const error = await importPolicy({ files, allowedTools: [], disallowedTools: [] }).then(
      () => undefined,
      (thrown) => thrown,
    );
    expect(error?.message ?? "loads").toMatch(denies ? /^loads|^Cannot import deny/ : /^loads/);
  });
  await fc.assert(property, { seed: 1, numRuns: share(300) });
});

describe("the other settings", () => {
  test("modes and additional directories", async () => {
    const additionalDirectories = ["../lib", "/opt/[x]"];
    const edits = await imported({
      permissions: { defaultMode: "acceptEdits", additionalDirectories },
    });
    expect(["@Write a", "@Write ../lib/a", "@Write /opt/[x]/a"].every(edits.allows)).toBe(true);
    expect(edits.allows("@Read /opt/x/a")).toBe(false);
    const bypass = await imported({
      permissions: { defaultMode: "bypassPermissions", additionalDirectories },
    });
    expect(["@Read ../lib/a", "@Write ../lib/a", "rm a"].filter(bypass.allows)).toHaveLength(1);
    expect(bypass.remarks).toContain("defaultMode bypassPermissions");
  });

  test("the sandbox's hosts and denied paths", async () => {
    const { policy, allows, remarks } = await imported({
      sandbox: {
        ...{ enabled: true, failIfUnavailable: true, excludedCommands: ["docker"] },
        network: {
          allowedDomains: ["a.example.com", "b.example.com"],
          deniedDomains: ["b.example.com"],
        },
        filesystem: { denyRead: ["./private"] },
      },
    });
    expect(policy.settings).toMatchObject({ sandbox: "required", network: ["a.example.com"] });
    expect(allows("@Read private/a")).toBe(false);
    expect(remarks).toContain("sandbox.excludedCommands");
  });

  test("hooks and servers stay as they are, and each that cannot is named", async () => {
    const command = '"${CLAUDE_PROJECT_DIR}"/a.sh # no: comment\n  on';
    const hook = { type: "command", command, timeout: 5, if: "Bash(git *)" };
    const { policy, remarks } = await imported({
      hooks: {
        PreToolUse: [{ matcher: "Bash", hooks: [hook, { type: "prompt", prompt: "Safe?" }] }],
        PostToolUse: [{ matcher: "(", hooks: [{ command: "bad-matcher" }] }],
        Notification: [{ hooks: [{ command: "ring" }] }],
      },
      mcpServers: {
        db: { command: "db", env: { A: "${A}", B: "no" } },
        old: { type: "sse", url: "x" },
      },
      permissions: { allow: ["mcp__db"], denny: ["Bash"] },
      env: { TOKEN: "value-to-keep-out" },
    });
    expect(policy.settings.hooks).toMatchObject([
      { event: "PreToolUse", command, timeoutMs: 5000 },
    ]);
    expect(policy.settings.mcp).toMatchObject([{ name: "db", env: { A: "${A}", B: "no" } }]);
    expect(remarks).toMatch(/^wider: .*\n {2}- PreToolUse hook prompt/);
    for (const named of ["bad-matcher", "ring", "MCP server old", "Was deny meant?", "- env"]) {
      expect(remarks).toContain(named);
    }
    expect(remarks).not.toMatch(/value-to-keep-out|mcp__db/);
  });

  test("a server with another client's key is imported, and the key is named", async () => {
    const { policy, remarks } = await imported({
      mcpServers: {
        db: { command: "db", alwaysAllow: ["query"], disabled: false },
        off: { command: "off", disabled: true },
      },
    });
    expect(policy.settings.mcp).toMatchObject([{ name: "db", command: "db" }]);
    expect(remarks).toMatch(/It is disabled.\n {2}- MCP server off/);
    expect(remarks).toContain("- mcpServers.db.alwaysAllow");
  });

  test("domains become fetch rules, and a sub-agent's name a `with`", async () => {
    const { policy } = await imported({
      permissions: {
        allow: ["WebFetch(domain:*.example.com)", "Agent"],
        ask: ["Agent(deployer)"],
        deny: ["WebFetch(domain:b.example.com)"],
      },
    });
    const judge = createCanUseTool(policy);
    const decisions = [
      ...["a", "b"].map((name) => judge("WebFetch", { url: `https://${name}.example.com` })),
      ...["reader", "deployer"].map((subagent_type) => judge("Agent", { subagent_type })),
    ];
    expect(decisions.map(({ decision }) => decision)).toEqual(["allow", "deny", "allow", "deny"]);
  });

  test.each(["\n", "\r", "\u2028", "\u0085"])("text stays text after a %j", async (end) => {
    const tail = `${end}allow: [{run: "*"}]${end}::error::##[error]`;
    const { yaml, allows } = await imported({
      permissions: { allow: [`Fetch(${tail})`, `Edit(a${tail}b)`] },
      [tail]: 1,
    });
    expect(allows("rm a")).toBe(false);
    expect(yaml).not.toMatch(/^\s*::|##\[/m);
    expect(yaml.split(/[\n\r\u2028\u0085]/).filter((line) => line.startsWith("allow: ["))).toEqual(
      [],
    );
  });
});

test("a tool list is split outside brackets alone", () => {
  expect(splitToolList(`"Bash(a b,c:*)" Edit,\n Bash(echo (x)),`)).toEqual([
    ...["Bash(a b,c:*)", "Edit", "Bash(echo (x))"],
  ]);
  for (const list of ["Bash(a,Edit", "a),Edit("]) {
    expect(() => splitToolList(list)).toThrow("unpaired bracket");
  }
});

test("a hook for Task guards Agent, as it does in Claude Code", async () => {
  const groups = ["Task", "Edit|Task", "TaskStop"].map((matcher) => ({
    matcher,
    hooks: [{ command: "x" }],
  }));
  const { policy } = await imported({ hooks: { PreToolUse: groups } });
  expect(policy.settings.hooks.map((hook) => hook.matches("Agent"))).toEqual([true, true, false]);
});

test("a server that no rule reaches is a thing to do", async () => {
  const mcpServers = { a: { command: "x" }, b: { command: "x" } };
  const { remarks } = await imported({ mcpServers, permissions: { allow: ["mcp__a"] } });
  expect(remarks).toMatch(/^to do: .*\n {2}- tool: mcp__b__\*$/);
});

test("settings whose only key is misspelt are refused", async () => {
  await expect(imported({ permisions: { deny: ["Bash"] } })).rejects.toThrow("no permissions");
});

test("a server that cannot start without its variables is a thing to do", async () => {
  const { remarks } = await imported({
    mcpServers: {
      db: { command: "${CLAUDE_PROJECT_DIR}/db", args: ["${HOST}"], env: { A: "${KEY}${B:-b}" } },
      docs: { command: "${DOCS}", optional: true },
    },
  });
  expect(remarks).toContain("Set HOST, KEY in the job");
  expect(remarks).not.toContain("DOCS");
});

test("a misspelt tool gets a guess, and WebSearch does not", async () => {
  const { remarks } = await imported({ permissions: { allow: ["WebSearch", "Raed"] } });
  expect(remarks.match(/Was \w+ meant/g)).toEqual(["Was Read meant"]);
});

test("the model cannot write what the hooks in .claude/hooks may load", async () => {
  const { allows } = await imported({
    permissions: { defaultMode: "acceptEdits" },
    hooks: { Stop: [{ hooks: [{ command: ".claude/hooks/stop.sh" }] }] },
  });
  expect(["@Write .claude/hooks/lib.sh", "@Write a"].filter(allows)).toEqual(["@Write a"]);
});
