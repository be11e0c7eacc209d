import { describe, expect, test } from "vitest";
import { offersCall, provesCall } from "../../src/policy/commands/required-call.js";
import { describePolicy } from "../../src/policy/describe.js";
import { PRESETS } from "../../src/policy/load.js";
import { offersTool } from "../../src/policy/offer.js";
import { lines, notDecided, under } from "./support.js";

describe("grants", () => {
  const policy = {
    extends: ["node", "git-commit"],
    allow: [{ run: "npm ci", env: ["NPM_TOKEN"], network: ["registry.example.com"] }, { run: "*" }],
  };
  const none = { env: [], network: [], gitWrite: false };

  test("go to a call of that rule's commands and inspect ones", async () => {
    const { run } = await under(policy);
    const grants = { ...none, env: ["NPM_TOKEN"], network: ["registry.example.com"] };
    for (const command of ["npm ci", "cd . && CI=1 timeout 60 npm ci 2>&1 | tail -5"]) {
      expect(run(command).grants, command).toMatchObject(grants);
      expect(run(command).note).toBeUndefined();
    }
    expect(run("npm test").grants).toEqual(none);
  });

  test("are withheld, with a note, where anything else runs", async () => {
    const { run } = await under(policy, { sandboxed: () => true });
    const commands = lines`
      npm ci && npm test
      npm ci $(node x.js)
      npm ci | sed 'e x'
      npm ci; eval x
      export NODE_OPTIONS=x; npm ci
      PATH=bin; npm ci
      npm ci; LD_PRELOAD=x ls`;
    for (const command of commands) {
      const note = expect.stringContaining("without NPM_TOKEN, network registry.example.com");
      expect(run(command), command).toMatchObject({ decision: "allow", grants: none, note });
    }
    expect(run("NODE_OPTIONS=x npm ci").grants).toEqual(none);
  });

  test(".git is writable to git alone", async () => {
    const { run } = await under(policy);
    expect(run("git add -A && git commit -m x && git log | head").grants.gitWrite).toBe(true);
    expect(run("mkdir -p lib && git mv a.js lib/").grants.gitWrite).toBe(true);
    expect(run("mkdir lib && git status").grants.gitWrite).toBe(false);
    expect(run("git status").grants.gitWrite).toBe(false);
    expect(run("./git commit").grants.gitWrite).toBe(false);
    expect(run("npm test && git commit -m x").grants).toEqual(none);
  });
});

test("a call is read-only if it only inspects and writes nothing", async () => {
  const { run } = await under({ extends: ["node"], allow: [{ write: "**" }] });
  expect(run("ls 2>/dev/null | wc -l").readOnly).toBe(true);
  expect(run("ls > list").readOnly).toBe(false);
  expect(run("ls; npm test").readOnly).toBe(false);
});

describe("plan mode", () => {
  const policy = {
    allow: [{ write: "**" }, { run: "*" }, { tool: "*" }],
    deny: [{ read: "keys" }],
  };

  test.each([true, false])("lets nothing be written (sandbox: %s)", async (sandbox) => {
    let planning = true;
    const { canUse, run } = await under(policy, {
      planMode: () => planning,
      sandboxed: () => sandbox,
    });
    const tool = (name) => canUse(name, { file_path: "a" });
    expect(notDecided("deny", tool, ["Write", "Edit", "mcp__db__drop"])).toEqual([]);
    expect(notDecided("allow", tool, ["Read", "Grep", "Agent", "Report"])).toEqual([]);
    expect(notDecided("deny", run, ["echo x > a", 'echo x > "$f"', "cat keys"])).toEqual([]);
    expect(run("git log 2>/dev/null | head").decision).toBe("allow");
    const acting = ["npm test", "sed -i p a", "eval x", "ls > /tmp/a", "git commit"];
    expect(notDecided(sandbox ? "allow" : "deny", run, acting)).toEqual([]);
    expect(run("git commit").grants?.gitWrite).not.toBe(true);
    planning = false;
    expect(tool("Write").decision).toBe("allow");
  });
});

test("tools are judged by name, and offered only if they could be allowed", async () => {
  const { canUse, policy } = await under({
    extends: ["node"],
    allow: [{ tool: ["mcp__github__get_*", "Agent"] }],
    deny: [{ tool: ["mcp__github__*SECRET*", "Skill"] }],
  });
  const offered = [
    "Read",
    "Grep",
    "Glob",
    "Bash",
    "Agent",
    "Report",
    "Remember",
    "mcp__github__get_pr",
  ];
  const others = ["Write", "Edit", "Skill", "mcp__github__get_secret", "mcp__github__merge"];
  expect([...offered, ...others].filter((name) => offersTool(policy, name))).toEqual(offered);
  const call = (name) => canUse(name, { file_path: "a", command: "ls" });
  expect(notDecided("allow", call, offered)).toEqual([]);
  expect(notDecided("deny", call, others)).toEqual([]);
  expect(call("mcp__github__merge").suggestion).toBe("- tool: mcp__github__merge");

  const shut = await under({
    allow: [{ write: "src" }, { run: "ls" }],
    deny: [{ write: "**" }, { run: "*" }],
  });
  expect(["Read", "Write", "Bash"].filter((name) => offersTool(shut.policy, name))).toEqual([
    "Read",
  ]);
});

test.each([
  ["node", ["npm test", "npx vitest run", "cat a"], ["npm install", "npx cowsay", "node x.js"]],
  ["python", ["python -m pytest -x", "uv run ruff check"], ["pip install x", "python x.py"]],
  [
    "go",
    ["go test ./...", "gofmt -l .", "go env -json"],
    ["go run .", "go get x", "go env --w A=b", "go env --u=true A"],
  ],
  ["rust", ["cargo test", "cargo clippy"], ["cargo publish", "cargo install x"]],
  ["github", ["gh pr view 1", "gh run list"], ["gh pr merge 1", "gh api x"]],
  [
    "git-commit",
    ["git add -A && git commit -m x", "git branch b"],
    ["git push", "git branch -D b"],
  ],
])("the %s preset", async (preset, allowed, denied) => {
  const { run, policy } = await under({ extends: [preset] });
  expect(notDecided("allow", run, allowed)).toEqual([]);
  expect(notDecided("deny", run, denied)).toEqual([]);
  expect(offersTool(policy, "Write")).toBe(false);
});

test("the model is told what is allowed, at a bounded length", async () => {
  const { policy } = await under({
    extends: ["inspect"],
    allow: [{ write: ["src/**", "test/**"] }, { run: "npm ci", exact: true }],
    deny: [{ run: "git push", stop: true }],
  });
  expect(describePolicy(policy).split("\n").slice(0, 6)).toEqual([
    "Allowed read: **",
    "Allowed write: src/**; test/**",
    expect.stringMatching(/^Allowed run: read-only commands \(.*\); npm ci \(exactly\)$/),
    "Denied read: .env; .env.*; .git/config; .git/objects",
    "Denied write: .git/**; .github/workflows/**",
    "Denied run: git push (ends the run)",
  ]);
  const allow = Array.from({ length: 500 }, (_, index) => ({ run: `task${index} run` }));
  const large = describePolicy(
    (await under({ extends: ["node", "files", "protect-ci"], allow })).policy,
  );
  expect(large).toMatch(/and \d+ more/);
  expect(large.length).toBeLessThan(1100);
  const deny = [...allow, { run: "git push", stop: true }];
  expect(describePolicy((await under({ deny })).policy)).toContain("git push (ends the run)");
});

test.each(PRESETS.filter((name) => !/^(inspect|protect-ci)$/.test(name)))(
  "the model is told of the commands of the %s preset",
  async (preset) => {
    const commands = async (name) =>
      /^Allowed run: .*/m.exec(
        describePolicy((await under({ extends: ["inspect", name] })).policy),
      )[0];
    expect(await commands(preset)).not.toBe(await commands("inspect"));
  },
);

describe("a required call", () => {
  const proves = (command) => provesCall("gh pr comment", "Bash", { command });

  test("is proved only by a line that cannot succeed without it", () => {
    const proving = lines`
      gh pr comment 1 -b x
      cd a && timeout 9 gh pr comment 1 2>&1 && echo done
      cd a || exit 1; gh pr comment 1
      echo x | gh pr comment 1 -F -
      bash -c '(gh pr comment 1)'`;
    expect(proving.filter((command) => !proves(command))).toEqual([]);
    const others = lines`
      gh pr view 1
      gh pr comment 1 || true
      true || gh pr comment 1
      gh pr comment 1 | tail
      gh pr comment 1; echo done
      gh pr comment 1 &
      ! gh pr comment 1
      echo "$(gh pr comment 1)"
      if false; then gh pr comment 1; fi
      exit 0; gh pr comment 1
      exec true; gh pr comment 1
      gh() { :; }; gh pr comment 1
      PATH=bin gh pr comment 1
      true | xargs -r gh pr comment`;
    expect(others.filter(proves)).toEqual([]);
  });

  test("is not proved by a call that only prints help, or does a dry run", () => {
    const counts = (pattern) => (command) => provesCall(pattern, "Bash", { command });
    const idle = lines`
      npm test --help
      npm test -h
      npm test -- --version
      npm test -- --listTests
      npm test --dry-run=true
      npm test $(echo --help)
      x=--help; npm test $x`;
    expect(idle.filter(counts("npm test"))).toEqual([]);
    const working = ["npm test -- -v", "npm test -- -h localhost", 'npm test -- -t "$(cat name)"'];
    expect(working.filter(counts("npm test"))).toEqual(working);
    expect(counts("npm publish --dry-run")("npm publish --dry-run")).toBe(true);
  });

  test("is not proved by a job that was only started", () => {
    const counts = (run_in_background) =>
      provesCall("make", "Bash", { command: "make", run_in_background });
    expect([true, "true", false, "false", null].filter(counts)).toEqual([false, "false", null]);
  });

  test("may be a tool", () => {
    expect(provesCall("mcp__github__add_*", "mcp__github__add_comment", {})).toBe(true);
    expect(provesCall("Edit", "Write", {})).toBe(false);
  });

  test("is known to be hopeless if no rule could allow it", async () => {
    const { policy } = await under({
      allow: [{ run: ["gh pr", "make test"] }, { tool: "mcp__a__b" }],
    });
    const possible = ["gh pr comment", "make", "mcp__a__*", "Bash"];
    const all = [...possible, "gh issue comment", "npm test", "mcp__a__c", "Edit"];
    expect(all.filter((pattern) => offersCall(policy, pattern))).toEqual(possible);
  });
});

test.each([
  ["inspect", "deny"],
  ["node", "allow"],
])("under %s, TaskStop is judged as it is offered: %s", async (preset, decision) => {
  const { policy, canUse } = await under({ extends: [preset] });
  expect(canUse("TaskStop", { task_id: "job-1" }).decision).toBe(decision);
  expect(offersTool(policy, "TaskStop")).toBe(decision === "allow");
});
