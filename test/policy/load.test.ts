import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toolCall } from "../../src/policy/authoring/calls.js";
import { loadPolicy, PRESETS } from "../../src/policy/load.js";
import { trustedFiles } from "../../src/workspace/files.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { ROOT } from "../support/agent.js";
import { folder, repository } from "../support/project.js";
import { notDecided, under } from "./support.js";

const FROZEN = readFileSync(join(import.meta.dirname, "fixtures/version-1.yaml"), "utf8");

async function failure(text, options = {}) {
  const error = await under(text, options).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "ConfigError", reason: "policy" });
  return error.message.replace(/\/\S*checkrein-test-\w+\//g, "");
}

test("a version 1 policy means what it always did", async () => {
  const { policy, canUse } = await under(FROZEN);
  expect(policy.tests.map((call) => canUse(...toolCall(call)).decision)).toEqual([
    "allow",
    "deny",
    "deny",
    "allow",
    "deny",
    "deny",
    "allow",
  ]);
  expect(policy.settings).toMatchObject({
    env: ["NODE_ENV", "UV_*"],
    unmask: ["CACHE_KEY"],
    network: ["localhost:5432"],
    sandbox: "required",
    limits: {
      turns: 50,
      cost_usd: 2,
      total_tokens: 2e6,
      timeout_ms: 900_000,
      tool_timeout_ms: 300_000,
      denials: 10,
    },
    prices: {
      "my-model": { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5, cacheWrite1h: 4 },
    },
    hooks: [
      {
        event: "PreToolUse",
        command: "./guard.sh",
        timeoutMs: 5000,
        env: { LEVEL: "2", KEY: "${GUARD_KEY}" },
        at: { line: 34 },
      },
    ],
    mcp: [
      {
        name: "tracker",
        type: "stdio",
        args: ["--port", "0"],
        env: { TOKEN: "${TRACKER_TOKEN}" },
        optional: false,
      },
      {
        name: "docs",
        type: "http",
        url: "https://docs.example.com/mcp",
        optional: true,
        at: { line: 37 },
      },
    ],
  });
});

test.each([
  ["a BOM", Buffer.from(`\ufeff${FROZEN}`)],
  ["CRLF", Buffer.from(FROZEN.replaceAll("\n", "\r\n"))],
  ["CR", Buffer.from(FROZEN.replaceAll("\n", "\r"))],
  ["UTF-16", Buffer.from(`\ufeff${FROZEN.replaceAll("\n", "\r\n")}`, "utf16le")],
])("a file with %s loads as the clean one does", async (_, bytes) => {
  const { project, policy } = await under(FROZEN);
  project.write("ci.yaml", bytes);
  const saved = await loadPolicy(project.path("ci.yaml"), { cwd: project.dir });
  expect(JSON.stringify({ ...saved, sha256: policy.sha256 })).toBe(JSON.stringify(policy));
});

test.each(PRESETS)("the %s preset is a valid policy", async (name) => {
  const policy = await loadPolicy(join(ROOT, `presets/${name}.yaml`));
  expect(policy.allow.run.length > 0).toBe(name !== "protect-ci");
  expect(policy.allow.paths.some(({ kind }) => kind === "write")).toBe(name === "unconfined");
});

describe("a mistake is reported with its line and its fix", () => {
  const hook = (keys) => `hooks:\n  PreToolUse:\n    - hooks:\n        - { ${keys} }`;
  test.each([
    ["denny:\n  - run: x", 2, 'Unknown key "denny". Did you mean "deny"?'],
    ["Allow: []", 2, 'Did you mean "allow"?'],
    ["allow:\n  - run: a\n    exakt: true", 4, 'Did you mean "exact"?'],
    ["allow: []\ndeny: []\nallow: []", 4, 'Duplicate key "allow": it is also on line 2'],
    ["allow:\n  - run: a\n  - run: b\n    write: c", 4, 'both "write" and "run". Split it'],
    ["allow:\n  - exact: true", 3, "needs one of read, write, run, tool"],
    ["allow:\n  - npm test", 3, 'Write it as "- run: npm test"'],
    ["allow:\n  run: ls", 2, '"allow" must be a list'],
    ["allow:\n  - run: true", 3, "Put it in quotes"],
    ["allow:\n  - run:", 3, '"run" must be text or a list, not empty'],
    ["deny:\n  - run: []", 3, "empty list"],
    ["allow:\n  - run: x\n    stop: true", 4, "belongs on a deny rule"],
    ["allow:\n  - write: x\n    env: [A]", 4, "belongs on a run rule"],
    ["allow:\n  - read: **/*.ts", 3, "in quotes"],
    ["allow:\n  - run: *", 3, "in quotes"],
    ["allow:\n  - read: !secret", 3, "in quotes"],
    ["allow:\n\t- run: x", 3, "Indent with spaces"],
    ["allow:\n  - write:\n      - a\n      - src/[a", 5, "unpaired bracket"],
    ["deny:\n  - write: src/{a,b", 3, "unpaired brace"],
    ["deny:\n  - write: src\\gen", 3, "Separate with /"],
    ["deny:\n  - write: '!src'", 3, 'under "except"'],
    ["deny:\n  - write: src/!(a)", 3, "extended glob"],
    ["deny:\n  - write: a/*/../b", 3, '".." after a wildcard'],
    ["allow:\n  - run: echo 'a", 3, "unpaired '"],
    ["deny:\n  - run: curl | sh", 3, "Name each command alone"],
    ["allow:\n  - tool: Bash(ls)", 3, 'commands go under "run"'],
    ["allow:\n  - write: ${PKG}/**", 3, "Pass --var PKG=VALUE"],
    ["extends: [inspect, nod]", 2, 'Did you mean "node"?'],
    ["extends:\n  - inspect\n  - ./base.yaml", 4, "base.yaml does not exist"],
    ["extends: [./ci.yaml]", 2, "cycle: ci.yaml -> ci.yaml"],
    ["unprotect: [src]", 2, "no built-in protection"],
    ["sandbox: requird", 2, 'Did you mean "required"?'],
    ["env: [A=1]", 2, "no variable name"],
    ["network: [https://example.com]", 2, "no scheme or path"],
    ["network: [localhost]", 2, "needs a port"],
    ["limits:\n  turns: 0", 3, "a whole number from 1"],
    ["limits:\n  cost_usd: $2", 3, "a number above 0 or none"],
    ["limits:\n  timeout: soon", 3, "is not a duration"],
    ["prices:\n  m: { input: 1 }", 3, 'The key "output" is missing'],
    ["tests:\n  - { run: ls }", 3, 'The key "expect" is missing'],
    ["tests:\n  - { tool: Bash, expect: deny }", 3, "Use run, read, write or fetch"],
    ["hooks:\n  Notification: []", 3, 'The hook event "Notification" is not supported'],
    ["hooks:\n  Stop:\n    - matcher: '('\n      hooks: []", 4, "Invalid regular expression"],
    [hook("type: http, command: x"), 5, "Other types of hook are not supported"],
    [hook("type: command"), 5, 'The key "command" is missing'],
    [hook("command: x, if: 'Bash(git'"), 5, 'is no rule for "if"'],
    [hook("command: x, timeout: -1"), 5, "is not a duration"],
    ["mcp:\n  a: {}", 3, 'needs a "command" or a "url"'],
    ["mcp:\n  a: { command: x, url: 'https://example.com' }", 3, 'cannot have "command"'],
    ["mcp:\n  a: { url: example.com }", 3, "Start it with https://"],
    ["mcp:\n  a:\n    type: sse", 4, "one of stdio, http"],
    ["mcp:\n  a b: { command: x }", 3, "Use letters, digits"],
    ["---\nversion: 1", 2, "one YAML document"],
  ])("%j", async (text, line, fix) => {
    const message = await failure(`version: 1\n${text}\n`);
    expect(message).toMatch(new RegExp(`^ci.yaml:${line}: `));
    expect(message).toContain(fix);
  });

  test.each([
    ["", 'Start it with "version: 1"'],
    ["allow: []", 'Add "version: 1"'],
    ["```yaml\nversion: 1\n```", "Markdown fence"],
    ["version:\u00a01\nallow: []", "no-break space"],
    ["version: 2", "policies of version 1, not 2"],
    ["v\0e\0r\0", "UTF-16 with no BOM"],
  ])("%j", async (text, fix) => {
    expect(await failure(text)).toContain(fix);
  });
});

describe("limits", () => {
  const bomb = Array.from(
    { length: 8 },
    (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(20)}]`,
  );
  test.each([
    [`# ${"x".repeat(600_000)}`, "larger than the limit of 256 KiB"],
    [`env: ${"[".repeat(30)}${"]".repeat(30)}`, "nests deeper than 20"],
    [`env: ${"[".repeat(10_000)}${"]".repeat(10_000)}`, "nests deeper than 20"],
    ["env: &a [*a]", "nests deeper than 20"],
    [`a0: &a0 [x]\n${bomb.join("\n")}`, "more than 100000 values"],
  ])("%#", async (text, limit) => {
    expect(await failure(`version: 1\n${text}`)).toContain(limit);
  });

  test("aliases in everyday numbers work", async () => {
    const { read } = await under("version: 1\nscratch: &out [a, b]\ndeny:\n  - read: *out\n");
    expect(read("b")).toMatchObject({ decision: "deny", rule: { line: 4 } });
  });
});

test("`extends` merges rules and lists, and the later file's single values win", async () => {
  const files = {
    "shared/a.yaml": "version: 1\nextends: [base.yaml, inspect]\nlimits: { turns: 5, cost_usd: 1 }",
    "shared/base.yaml": "version: 1\nenv: [A]\nsandbox: required\ndeny:\n  - write: src/gen",
  };
  const { policy, project, write } = await under(
    {
      extends: ["shared/a.yaml", "shared/base.yaml", "inspect"],
      allow: [{ write: "src" }],
      env: ["B"],
      limits: { cost_usd: "none" },
    },
    { files },
  );
  expect(policy.files).toEqual(["ci.yaml", "shared/a.yaml", "shared/base.yaml"].map(project.path));
  expect(policy.settings).toMatchObject({
    env: ["A", "B"],
    sandbox: "required",
    limits: { turns: 5, cost_usd: null },
  });
  expect(write("src/gen/a").rule).toEqual({ source: project.path("shared/base.yaml"), line: 5 });
});

test("from a trusted ref, neither the policy nor what it extends comes from the checkout", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nextends: [./b.yaml]",
    "b.yaml": "version: 1",
  });
  for (const name of ["ci.yaml", "b.yaml"]) project.write(name, 'version: 1\nallow: [run: "*"]');
  const files = await trustedFiles(await findRepository(project.dir), "main", () => {});
  const policy = await loadPolicy(project.path("ci.yaml"), { cwd: project.dir, files });
  expect(policy.files).toHaveLength(2);
  expect(policy.allow.run).toEqual([]);
});

test("a missing policy, or a folder, is named", async () => {
  const project = folder();
  await expect(loadPolicy(project.path("ci.yaml"))).rejects.toThrow("ci.yaml does not exist");
  await expect(loadPolicy(project.dir)).rejects.toThrow("it is no file");
});

describe("a variable", () => {
  const policy = { allow: [{ write: "packages/${PKG}/**" }, { run: "npm test -w ${PKG}" }] };

  test.each([
    "api",
    "*",
    "**",
    "{a,b}",
    "[ab]",
    "!a",
    "@(a)",
    "a\\b",
    "a'b",
    "${PKG}",
    "$&",
    "a;b",
  ])("is the literal text %s", async (PKG) => {
    const deep = { write: "*/${PKG}.txt" };
    const { write, run } = await under({ allow: [...policy.allow, deep] }, { vars: { PKG } });
    expect(notDecided("allow", write, [`packages/${PKG}/a`, `x/${PKG}.txt`])).toEqual([]);
    expect(notDecided("deny", write, ["packages/a/a", "packages/b", "x/a.txt"])).toEqual([]);
    expect(run(`npm test -w '${PKG.replace("'", "'\\''")}'`).decision).toBe("allow");
    expect(run("npm test -w a").decision).toBe("deny");
  });

  test.each(["", " ", "..", "../..", "a/../..", ".", "/", "./"])(
    "cannot widen by %j",
    async (PKG) => {
      expect(await failure(policy, { vars: { PKG } })).toMatch(
        /^ci.yaml:3: .*(is empty|would widen)/,
      );
    },
  );

  test("fills scratch, tests and tool rules too", async () => {
    const { policy, canUse, write } = await under(
      {
        allow: [{ tool: "mcp__${X}__*" }],
        scratch: ["out/${X}"],
        tests: [{ run: "echo ${X} \\${HOME}", expect: "deny" }],
      },
      { vars: { X: "a" } },
    );
    expect([canUse("mcp__a__b", {}).decision, write("out/a/b").decision]).toEqual([
      "allow",
      "allow",
    ]);
    expect(policy.tests[0].subject).toBe("echo a ${HOME}");
  });
});

describe("a hook", () => {
  const hookWith = async (matcher, condition = undefined) => {
    const hooks = { PreToolUse: [{ matcher, hooks: [{ command: "x", if: condition }] }] };
    return (await under({ hooks })).policy.settings.hooks[0];
  };
  const names = ["Edit", "Write", "NotebookEdit", "mcp__a__b", "Agent"];

  test.each([
    [undefined, names],
    ["*", names],
    ["Edit|Write", ["Edit", "Write"]],
    ["Edit, Write", ["Edit", "Write"]],
    ["Edit|Task", ["Edit", "Agent"]],
    ["Edit$", ["Edit", "NotebookEdit"]],
    ["mcp__a__.*", ["mcp__a__b"]],
  ])("has the matcher %s", async (matcher, matched) => {
    expect(names.filter((await hookWith(matcher)).matches)).toEqual(matched);
  });

  test.each([
    [
      "Bash(git push *)",
      "Bash",
      [
        "git push",
        "ls && A=1 git push -f",
        "eval x",
        "git $x",
        "git -C . push",
        "git -c a=b --no-pager push",
      ],
      ["git log", "git log --grep push"],
    ],
    ["Bash(*--force*)", "Bash", ["git push --force"], ["git push"]],
    ["Bash(npm:*)", "Bash", ["npm test"], ["npmx", "echo npm"]],
    ["Edit(*.ts)", "Write", ["a.ts", "src/a.ts"], ["a.js"]],
    ["Read(/src/**)", "Read", ["src/a"], ["a/src/a"]],
  ])("runs if %s", async (condition, name, yes, no) => {
    const { appliesTo } = await hookWith("*", condition);
    const applies = (each) => appliesTo(name, { command: each, file_path: each });
    expect([...yes, ...no].filter(applies)).toEqual(yes);
    expect(appliesTo("Agent", {})).toBe(false);
  });
});
