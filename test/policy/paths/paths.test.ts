import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCanUseTool } from "../../../src/policy/can-use-tool.js";
import { loadPolicy } from "../../../src/policy/load.js";
import { folder } from "../../support/project.js";
import { notDecided, under } from "../support.js";

test.each([
  [
    "src/**",
    ["src/a", "src/.hidden/b", "./src/x/../a", "src/a\nb"],
    ["srcx/a", "SRC/a", "x/src/a"],
  ],
  ["src", ["src/a/b"], ["src2"]],
  ["src/", ["src/a/b"], ["a/src/b"]],
  ["*.md", ["a.md", ".a.md"], ["docs/a.md", "a.mdx"]],
  ["**/*.{ts,tsx}", ["a.ts", "a/.b/c.tsx", "a\n/b.ts"], ["a.js", "../a.ts"]],
  ["**", ["a", ".a/b"], ["../a", "/etc/a", "~/a"]],
  ["packages/*/src/**", ["packages/a/src/b/c"], ["packages/a/b/src/c", "packages/a/srcx"]],
  ["packages/*/**", ["packages/a/b"], ["packages/README.md"]],
  ["app/*/(shop)/[id]/*", ["app/a/(shop)/[id]/page.tsx"], ["app/a/shop/[id]/page.tsx"]],
  ["log[!0-4]", ["log5"], ["log4"]],
  ["*/a+b|c", ["x/a+b|c"], ["x/aab", "c"]],
  ["/var/out/*.txt", ["/var/out/a.txt"], ["var/out/a.txt", "/var/out/a.js"]],
  ["~/notes", ["~/notes/a", join(homedir(), "notes")], ["notes", "~/other"]],
  ["../beside/**", ["../beside/a"], ["../other/a", "beside/a"]],
])("an allow of %s is read narrowly, and write implies read", async (pattern, inside, outside) => {
  const { read, write } = await under({ allow: [{ write: pattern }] });
  for (const judge of [read, write]) {
    expect(notDecided("allow", judge, inside)).toEqual([]);
    expect(notDecided("deny", judge, outside)).toEqual([]);
  }
});

test.each([
  ["*.pem", ["a.pem", "x/y/A.PEM", "x.pem/a"], ["a.pem.txt"]],
  ["secrets", ["secrets", "a/Secrets/b"], ["secrets2"]],
  ["secrets/", ["a/secrets/b"], ["a/b"]],
  ["./secrets", ["secrets/a"], ["a/secrets"]],
  ["src/gen/**", ["src/gen/a", "SRC/Gen/a"], ["x/src/gen/a"]],
  ["src/**/*.key", ["src/a.key", "src/a/B.KEY"], ["a.key"]],
  ["tmp", ["tmp/a"], ["a"]],
])("a deny of %s is read broadly, and read implies write", async (pattern, inside, outside) => {
  const { read, write } = await under({ allow: [{ write: "**" }], deny: [{ read: pattern }] });
  for (const judge of [read, write]) {
    expect(notDecided("deny", judge, inside)).toEqual([]);
    expect(notDecided("allow", judge, outside)).toEqual([]);
  }
});

test("a read allow gives no write, and a write deny leaves reading", async () => {
  const { read, write } = await under({
    allow: [{ read: "**" }, { write: "src" }],
    deny: [{ write: "src/gen" }],
  });
  expect(notDecided("allow", read, ["a", "src/gen/a"])).toEqual([]);
  expect(notDecided("deny", write, ["a", "src/gen/a"])).toEqual([]);
});

test("an exception opens a deny without allowing, and closes an allow", async () => {
  const { write } = await under({
    allow: [{ write: "src/**", except: "*.lock" }],
    deny: [
      { write: ["src/gen/**", "docs/**"], except: ["src/gen/README.md", "docs/a"] },
      { write: "*.pem", except: "public.pem" },
    ],
  });
  expect(notDecided("allow", write, ["src/gen/README.md", "src/a/public.pem"])).toEqual([]);
  expect(notDecided("deny", write, ["src/gen/readme.md", "docs/a", "src/a/B.LOCK"])).toEqual([]);
});

test("a path and its real target are both judged", async () => {
  const { project, read, write, run } = await under(
    { allow: [{ write: "src/**" }, { run: "echo" }], deny: [{ read: "src/secret" }] },
    { files: { "src/a": "", "src/secret": "", "lib/deep/b": "" }, sandboxed: () => true },
  );
  const link = (name, target) => symlinkSync(target, project.path(name));
  link("src/out", folder().dir);
  link("src/dangling", "../missing/file");
  link("src/chain", "dangling");
  link("src/loop", "loop");
  link("src/alias", "secret");
  link("src/deep", "../lib/deep");
  link("src/fine", "a");
  link("into", "src");
  const denied = ["src/out/x", "src/dangling", "src/chain", "src/loop/x", "src/alias", "into/a"];
  expect(notDecided("deny", write, denied)).toEqual([]);
  expect(notDecided("deny", read, denied)).toEqual([]);
  expect(notDecided("deny", (path) => run(`echo > ${path}`), [...denied, "src/deep/../x"])).toEqual(
    [],
  );
  // A file tool resolves `..` before it opens the path.
  expect(notDecided("allow", write, ["src/fine", "src/a/new", "src/deep/../x"])).toEqual([]);
  expect(write("src/dangling").reason).toContain("which leads to `missing/file`");
});

test("a workspace may be named through a link", async () => {
  const project = folder({ "real/a": "" });
  symlinkSync("real", project.path("link"));
  const canUse = createCanUseTool(await loadPolicy(undefined, { cwd: project.path("link") }));
  const read = (file_path) => canUse("Read", { file_path });
  expect(notDecided("allow", read, ["a", project.path("link/a"), project.path("real/a")])).toEqual(
    [],
  );
  expect(read(project.path("link/.env")).decision).toBe("deny");
});

test("the built-in protections hold against any allow", async () => {
  const { read, write } = await under({ allow: [{ write: ["**", "/**"] }] });
  const secret = [
    ".env",
    "a/.env.local",
    ".ENV",
    ".git/config",
    "a/.git/config",
    "/proc/self/environ",
  ];
  const sealed = [".git/hooks/x", ".git", "a/.git/HEAD", ".github/workflows/ci.yml", "ci.yaml"];
  expect(notDecided("deny", read, secret)).toEqual([]);
  expect(notDecided("deny", write, [...secret, ...sealed, "../.github/workflows/a"])).toEqual([]);
  expect(notDecided("allow", read, sealed)).toEqual([]);
  expect(
    notDecided("allow", write, ["a/.env.example", ".envrc", ".gitignore", ".github/x"]),
  ).toEqual([]);
});

test("`unprotect` lifts one, or a part of one, but never the policy's own files", async () => {
  const session = folder().path("run.jsonl");
  const { project, read, write, run } = await under(
    {
      extends: ["./base.yaml"],
      allow: [{ write: ["**", "/**"] }, { run: "cat" }],
      unprotect: [".github/workflows/**", ".env.test"],
    },
    { files: { "base.yaml": "version: 1" }, ownFiles: [session] },
  );
  symlinkSync("ci.yaml", project.path("link"));
  symlinkSync("/proc/self", project.path("self"));
  expect(notDecided("allow", write, [".github/workflows/a.yml", ".env.test"])).toEqual([]);
  const denied = [".env", ".env.prod", "ci.yaml", "CI.yaml", "base.yaml", "link", session];
  expect(notDecided("deny", write, denied)).toEqual([]);
  expect(read("self/environ").reason).toContain("/proc");
  expect(run("cat /proc/cpuinfo").decision).toBe("allow");
});

test("a search may start above what is readable, since it is filtered file by file", async () => {
  const { canUse, paths, project } = await under(
    { allow: [{ read: "src/**" }], deny: [{ read: "src/keys" }] },
    { files: { "src/a": "", "src/keys/k": "", "docs/b": "", "README.md": "" } },
  );
  const grep = (path) => canUse("Grep", { pattern: "x", path });
  expect(notDecided("allow", grep, [undefined, ".", "src", "src/a"])).toEqual([]);
  expect(notDecided("deny", grep, ["docs", "README.md", "src/keys", "/etc", ".."])).toEqual([]);
  const all = ["src/a", "src/keys/k", "src/.env", "docs/b"];
  expect(all.filter((name) => paths.canRead(project.path(name)))).toEqual(["src/a"]);
});

test("the sandbox and the change check get the rules by name", async () => {
  const { paths, project, write } = await under({
    extends: ["node"],
    allow: [{ write: ["src/**", "/var/out/**"] }, { read: "/opt/data.json" }],
    deny: [
      { read: "keys" },
      { write: "src/gen", except: "src/gen/README.md" },
      { read: "/var/out/x" },
    ],
    scratch: ["reports/**"],
  });
  const those = (check, names, isFolder = false) =>
    names.filter((name) => paths[check](project.path(name), isFolder));
  const names = ["src/a", "src/gen/a", "reports/a", "reports/.env", "coverage/a", "a"];
  expect(those("canWrite", names)).toEqual(["src/a", "reports/a", "coverage/a"]);
  expect(those("isScratch", names)).toEqual(["reports/a", "coverage/a"]);
  expect(those("isHidden", ["a/keys", "src", ".git"], true)).toEqual(["a/keys"]);
  expect(those("isSealed", ["src/gen", "src/gen/deep", ".git"], true)).toEqual([
    "src/gen/deep",
    ".git",
  ]);
  expect(paths.outside).toEqual([
    { path: "/opt/data.json", access: "read", isFolder: false },
    { path: "/var/out", access: "write", isFolder: true },
    { path: "/var/out/x", access: "deny", isFolder: false },
  ]);
  expect(write("reports/a").decision).toBe("allow");
  expect(write("coverage/a").decision).toBe("deny");
});

test("a hook's script that no rule lets the model write is sealed", async () => {
  const hooks = { Stop: [{ hooks: [{ command: '"$CLAUDE_PROJECT_DIR"/hooks/stop.sh >> log' }] }] };
  const { paths, project } = await under({ hooks }, { files: { "hooks/stop.sh": "", log: "" } });
  expect(paths.isSealed(project.path("hooks/stop.sh"), false)).toBe(true);
  expect(paths.isSealed(project.path("log"), false)).toBe(false);
});

test.each([
  ['"$CLAUDE_PROJECT_DIR"/ci/guard src/a.js', "ci/guard"],
  ['"${CLAUDE_PROJECT_DIR:-.}/ci/guard" >> src/a.js', "ci/guard"],
  ["eslint src/a.js && timeout 5 sh -e ci/guard", "ci/guard"],
  ["flock -n lock sh ci/guard", "ci/guard"],
  ["bash -c 'cd ci && . ./guard'", "ci/guard"],
  ["uv run --with x $(git rev-parse --show-toplevel)/ci/guard.py src/a.js", "ci/guard.py"],
  ['"$PYTHON" ci/guard.py', "ci/guard.py"],
])("the hook `%s` protects its script, and not its data", async (command, script) => {
  const hooks = { Stop: [{ hooks: [{ command }] }] };
  const files = { [script]: "", "src/a.js": "" };
  const { write, paths, project } = await under({ allow: [{ write: "**" }], hooks }, { files });
  expect(write(script).reason).toContain("the script of a hook");
  expect(paths.canWrite(project.path(script))).toBe(false);
  expect(paths.isDenied(project.path(script), false)).toBe(true);
  expect(write("src/a.js").decision).toBe("allow");
});

test("only a rule for that very file lets the model write a hook's script", async () => {
  const hooks = { Stop: [{ hooks: [{ command: "node", args: ["src/a.js"] }] }] };
  const decided = async (write) =>
    (await under({ allow: [{ write }], hooks })).write("src/a.js").decision;
  expect([await decided("src"), await decided("src/a.js")]).toEqual(["deny", "allow"]);
});

test.each([
  [{ mcp: { a: { command: "node", args: ["src/a.js"] } } }],
  ...["node --check", "node --test", "bash -n", "python3 -m unittest"].map((checker) => [
    { hooks: { Stop: [{ hooks: [{ command: `${checker} src/a.js` }] }] } },
  ]),
])("the file that %j names stays writable", async (written) => {
  const { write } = await under({ allow: [{ write: "src" }], ...written });
  expect(write("src/a.js").decision).toBe("allow");
});

test.each([[undefined], [7], ["a\0b"], ["a/".repeat(5000)]])(
  "a path like %#. is a denial",
  async (path) => {
    const { read } = await under({ allow: [{ read: "**" }] });
    expect(read(path).decision).toBe("deny");
  },
);
