import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { createCanUseTool } from "../../../src/policy/can-use-tool.js";
import { loadPolicy } from "../../../src/policy/load.js";
import { pathRules } from "../../../src/policy/paths/path-rules.js";
import { folder } from "../../support/project.js";
import { notDecided, under } from "../support.js";

const ALL = [{ write: "**" }];

async function linked(written, links, { files = {}, cwd = ".", tracked = false } = {}) {
  const policy = stringify({ version: 1, allow: ALL, ...written });
  const project = folder({ ...files, "ci.yaml": policy });
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(project.path(name)), { recursive: true });
    symlinkSync(target, project.path(name));
  }
  execFileSync("git", ["init", "-q"], { cwd: project.dir });
  if (tracked) execFileSync("git", ["add", ...Object.keys(links)], { cwd: project.dir });
  const loaded = await loadPolicy(project.path("ci.yaml"), { cwd: project.path(cwd) });
  const canUse = createCanUseTool(loaded);
  return {
    project,
    policy: loaded,
    read: (file_path) => canUse("Read", { file_path }),
    write: (file_path) => canUse("Write", { file_path }),
  };
}

test.each([
  ["secrets", { secrets: "real" }],
  ["secrets/**", { secrets: "real" }],
  ["secrets", { "a/b/secrets": "../../real" }],
  ["secrets", { "secrets/inner": "../real" }],
  ["conf/*.key", { conf: "real" }],
  ["pkg/*/a.key", { "pkg/a": "../real" }],
  ["secrets", { secrets: "step", "step/inner": "../real" }],
  ["other", { ".env": "real/a.key" }],
])("a deny of %s covers the target of %j", async (pattern, links) => {
  const files = { "real/a.key": "" };
  const { project, policy, read } = await linked({ deny: [{ read: pattern }] }, links, { files });
  const [paths, target] = [pathRules(policy), project.path("real/a.key")];
  expect(read("real/a.key").reason).toContain("(the target of `");
  expect(read("really").decision).toBe("allow");
  expect([paths.isHidden(target, false), paths.canWrite(target)]).toEqual([true, false]);
  expect(pathRules(policy, { ignoresLinks: true }).isHidden(target, false)).toBe(false);
});

test("protect-ci covers each step of a link, and a target that is missing", async () => {
  const links = { "CLAUDE.md": "step.md", "step.md": "ai.md", ".claude/skills": "../skills" };
  const { policy, project, write } = await linked({ extends: ["protect-ci"] }, links);
  expect(notDecided("deny", write, ["ai.md", "skills/a/SKILL.md"])).toEqual([]);
  expect(pathRules(policy).canWrite(project.path("step.md"))).toBe(false);
});

test.each([
  [{ read: "secrets" }, { "secrets/up": "..", "secrets/top": "/" }],
  [{ write: "node_modules" }, { "node_modules/@acme/a": "../../src" }],
  [{ write: "**", except: ["src", ".env.example"] }, { lib: "src" }],
  [{ write: "dist", except: "dist/src" }, { "dist/src": "../src" }],
  [{ read: "other" }, { ".env": ".env.example", "a/b": "../src", "src/c": "../a", loop: "loop" }],
])("%j leaves the project open with %j", async (deny, links) => {
  const { write } = await linked({ deny: [deny] }, links);
  expect(notDecided("allow", write, ["src/a", ".env.example"])).toEqual([]);
});

test.each([
  ["write", true],
  ["read", false],
])("in a large checkout git finds the links of a %s deny", async (kind, tracked) => {
  const names = [...Array.from({ length: 1100 }, (_, n) => `a/${n}`), "a/b/c/file"];
  const files = Object.fromEntries(names.map((name) => [name, ""]));
  const links = { "a/b/c/secrets": "../../../real" };
  const { project } = await linked({ deny: [{ [kind]: "secrets" }] }, links, { files, tracked });
  execFileSync("git", ["add", "a/b/c/file"], { cwd: project.dir });
  const policy = await loadPolicy(project.path("ci.yaml"), { cwd: project.dir });
  expect(pathRules(policy).canWrite(project.path("real/a"))).toBe(false);
});

test("protect-ci holds up to the repository's root", async () => {
  const written = { extends: ["protect-ci"], allow: [{ write: "../../**" }] };
  const { write } = await linked(written, {}, { files: { "pkg/a/x": "" }, cwd: "pkg/a" });
  const denied = ["../../.github/actions/a", "../../CODEOWNERS", "../.mcp.json", ".gitlab-ci.yml"];
  expect(notDecided("deny", write, denied)).toEqual([]);
  expect(write("../../README.md").decision).toBe("allow");
});

test.each([
  ["/no-such-top", ["no-such-top/a", "/no-such-top/a"], ["a/no-such-top"]],
  ["/*.pem", ["a.pem"], ["a/b.pem"]],
  ["/etc", ["/etc/a"], ["etc/a"]],
  ["src/**/*.{ts}", ["src/a.ts", "src/a.{ts}"], ["src/a.js"]],
  ["cafe\u0301", ["a/caf\u00e9", "cafe\u0301"], ["cafe"]],
  ["a/caf\u00e9/*.k", ["a/cafe\u0301/b.k"], ["a/cafe/b.k"]],
])("a deny of %s matches what it means", async (pattern, inside, outside) => {
  const { read } = await under({ allow: [{ read: "/**" }], deny: [{ read: pattern }] });
  expect(notDecided("deny", read, inside)).toEqual([]);
  expect(notDecided("allow", read, outside)).toEqual([]);
});

test.each(["|", ">-", ""])("a deny over two lines after 'read: %s' is a list", async (style) => {
  const text = `version: 1\nallow: [read: "**"]\ndeny:\n  - read: ${style}\n      my secrets\n      private\n`;
  for (const saved of [text, text.replaceAll("\n", "\r\n")]) {
    const { read } = await under(saved);
    expect(notDecided("deny", read, ["my secrets", "private", "my secrets private"])).toEqual([]);
    expect(notDecided("allow", read, ["my", "secrets"])).toEqual([]);
  }
  const single = await under(text.replace("      private\n", ""));
  expect(single.read("my secrets").decision).toBe("deny");
});

test.each([
  ["keys, certs", ["keys/a", "certs/a", "keys, certs"], ["keys.ts"]],
  ["keys\\, certs", ["keys, certs"], ["keys/a"]],
  ["*.{pem,key}, certs", ["a.pem", "a.key", "certs/a"], ["a.ts"]],
  ["*.pem,*.key", ["a.pem", "b/a.key"], ["a.ts"]],
  ["*.pem *.key", ["a.pem", "b/a.key"], ["a.ts"]],
  ["src/{a, b}/**", ["src/a/x", "src/b/x"], ["src/c/x"]],
  ["key[1,2]", ["key1", "key2"], ["key3"]],
  ["*.py,cover", ["a.py,cover"], ["a.py", "cover"]],
  ["keys,certs", ["keys/a", "certs/a"], ["a.py"]],
  ["$HOME/keys", [`${homedir()}/keys/a`, "$HOME/keys"], ["keys"]],
  ["\\$HOME/keys", ["$HOME/keys"], [`${homedir()}/keys/a`]],
])("a deny of %s covers all that it may mean", async (pattern, hidden, open) => {
  const { read } = await under({ allow: [{ read: ["**", "~"] }], deny: [{ read: pattern }] });
  expect(notDecided("deny", read, hidden)).toEqual([]);
  expect(notDecided("allow", read, open)).toEqual([]);
});

test("a list with commas is a list in an allow's exception, but not in the allow", async () => {
  const { write } = await under({
    allow: [{ write: "src", except: "src/a, src/b" }, { write: "x, y" }],
  });
  expect(notDecided("deny", write, ["src/a", "src/b", "x", "y"])).toEqual([]);
  expect(write("src/c").decision).toBe("allow");
});

test.each([
  ["an ignored folder", { deny: [{ write: "build" }] }, "build/", "allow"],
  ["a tracked folder", { deny: [{ write: "build" }] }, "", "deny"],
  ["a hidden folder", { deny: [{ read: "build" }] }, "build/", "deny"],
  ["a named target", { deny: [{ write: "build" }], allow: [{ write: "src/**" }] }, "", "allow"],
])("a link from a denied folder, with %s", async (_, written, ignored, decision) => {
  const files = { ".gitignore": ignored, "src/a": "" };
  const { write } = await linked(written, { "build/x/src": "../../src" }, { files });
  expect([write("src/a").decision, write("build/x/src/a").decision]).toEqual([decision, "deny"]);
});
