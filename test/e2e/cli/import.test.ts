import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseLines } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { SHARED_DATA, testWithData } from "../../support/needs.js";
import { folder } from "../../support/project.js";

const SETTINGS = JSON.stringify(
  { permissions: { allow: ["Bash(npm test:*)", "WebSearch"], deny: ["Read(*.pem)"] } },
  null,
  2,
);

const importIn = (project, args, input = undefined) =>
  agentInProcess(["policy", "import", ...args], { cwd: project.dir, input });

/** The calls that the imported policy allows, once it has passed `check`. */
async function allowedBy(project, yaml, calls) {
  project.write("ci.yaml", yaml);
  const flags = ["--policy", "ci.yaml"];
  const input = calls.map((call) => `${JSON.stringify(call)}\n`).join("");
  const [checked, explained] = await Promise.all([
    agentInProcess(["policy", "check", ...flags], { cwd: project.dir }),
    agentInProcess(["policy", "explain", ...flags, "--calls", "-"], { cwd: project.dir, input }),
  ]);
  expect(checked.code, checked.stderr).toBe(0);
  const decisions = parseLines(explained.stdout);
  expect(decisions).toHaveLength(calls.length);
  return calls.filter((_, index) => decisions[index].decision === "allow");
}

test("files and lists merge, and what is lost is on stderr and in a comment", async () => {
  const project = folder({ "settings.json": SETTINGS });
  const lists = ["--allowed-tools", "Edit", "--disallowed-tools", "Bash(npm test -u:*)"];
  const { code, stdout, stderr } = await importIn(project, ["settings.json", ...lists]);
  expect(code).toBe(0);
  expect(stderr).toContain("allow WebSearch");
  for (const line of stderr.trimEnd().split("\n")) expect(stdout).toContain(`# ${line}\n`);
  const allowed = [{ run: "npm test | tail" }, { write: "a" }];
  const calls = [...allowed, { run: "npm test -u" }, { read: "a/b.pem" }];
  expect(await allowedBy(project, stdout, calls)).toEqual(allowed);
});

test("a file saved on Windows, or piped in, gives the same policy", async () => {
  const windows = Buffer.from(`\uFEFF${SETTINGS.replaceAll("\n", "\r\n")}`, "utf16le");
  const project = folder({ clean: SETTINGS, windows });
  const clean = await importIn(project, ["clean"]);
  expect(await importIn(project, ["windows"])).toEqual(clean);
  expect(await importIn(project, ["-"], SETTINGS)).toEqual(clean);
});

test.each([
  [[], /nothing to import/],
  [["missing"], /Cannot read missing/],
  [["empty"], /it is empty/],
  [["comment"], /not JSON on line 2/],
  [["shape"], /permissions\.deny: .*expected array/],
  [["other"], /no permissions, hooks/],
  [["huge"], /larger than 256 KiB/],
  [["--allowed-tools", "Bash(ls,Edit"], /unpaired bracket/],
])("%j is exit 2, with no policy", async (args, why) => {
  const project = folder({
    comment: '{\n  // mine\n  "permissions": {}\n}',
    empty: "\n",
    shape: '{"permissions": {"deny": "Bash"}}',
    other: '{"name": "a-package"}',
    huge: " ".repeat(300_000),
  });
  const ran = await importIn(project, args);
  expect(ran).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(why) });
});

/** For each list, in the file's order: a call that its authors wanted, and a near one that they did not. */
const MEANT = [
  ["bun test a.test.ts 2>&1 | tail -5", "bun install left-pad"],
  ["python -m pytest tests/test_a.py -x", "python -m ruff check ."],
  ["python -m ruff check . --fix && python -m mypy src", "python -m pip install x"],
  ["git add -A && git commit -m 'Release'", "git push"],
  ["PYRIGHT_PYTHON_IGNORE_WARNINGS=1 uv run pyright a.py", "gh pr merge 1"],
  ["gh pr create --fill && git push origin HEAD", "gh pr merge 1"],
  ["gh pr diff 1 | grep -c x", "git push"],
  ["git fetch origin main && gh search issues x", "gh issue close 1"],
  ["cat a | head", "touch a"],
  ["make lint-go && go test ./...", "find . -delete"],
  ["git status", "git commit -m x"],
  ["make test V=1", "make deploy"],
];

testWithData()(
  "twelve real lists decide as their authors meant",
  async () => {
    const lists = parseLines(readFileSync(join(SHARED_DATA, "claude-permissions.jsonl"), "utf8"));
    expect(lists).toHaveLength(MEANT.length);
    for (const [index, { permissions, allowed_tools }] of lists.entries()) {
      const project = folder({ "settings.json": JSON.stringify({ permissions }) });
      const args = permissions ? ["settings.json"] : ["--allowed-tools", allowed_tools];
      const { stdout, stderr } = await importIn(project, args);
      expect(stderr).not.toMatch(/^(wider|left out):/m);

      const rules = permissions?.allow ?? allowed_tools.split(",");
      const wanted = [
        { read: "README.md" },
        { run: MEANT[index][0] },
        ...rules.flatMap(callsOfRule),
      ];
      const unwanted = [MEANT[index][1], "rm -rf src", "curl example.com"].map((run) => ({ run }));
      unwanted.push({ tool: "mcp__github__merge" }, { write: "../a" });
      if (!rules.some((rule) => /^(Edit|Write)$/.test(rule))) unwanted.push({ write: "src/a" });
      expect(await allowedBy(project, stdout, [...wanted, ...unwanted])).toEqual(wanted);
    }
  },
  180_000,
);

function callsOfRule(rule) {
  if (rule.startsWith("mcp__")) return [{ tool: rule }];
  if (!rule.startsWith("Bash("))
    return [/^(Edit|Write)$/.test(rule) ? { write: "src/a" } : { read: "a" }];
  const pattern = rule.slice("Bash(".length, -1);
  return [pattern.replace(/[: ]?\*$/, ""), pattern.replace(/[: ]?\*$/, " x")].map((run) => ({
    run,
  }));
}
