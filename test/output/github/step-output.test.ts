import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { githubOutput } from "../../../src/output/github/step-output.js";
import { folder } from "../../support/project.js";
import { finding, HOSTILE, liveParts, result, resultFullOf } from "../support.js";

function publish(events, env = {}, files = folder({ summary: "", output: "" })) {
  let stderr = "";
  const paths = { GITHUB_STEP_SUMMARY: files.path("summary"), GITHUB_OUTPUT: files.path("output") };
  events.forEach(
    githubOutput({ GITHUB_ACTIONS: "true", ...paths, ...env }, (text) => (stderr += text)),
  );
  const pairs = files.read("output").matchAll(/^(\w+)(?:=(.*)|<<(.+)\n([\s\S]*?)\n\3)$/gm);
  return {
    commands: stderr.split("\n").slice(0, -1),
    summary: files.read("summary"),
    outputs: Object.fromEntries([...pairs].map(([, name, line, , text]) => [name, line ?? text])),
  };
}

test("outside GitHub Actions nothing is written", () => {
  const nothing = { commands: [], summary: "", outputs: {} };
  expect(publish([resultFullOf("x")], { GITHUB_ACTIONS: undefined })).toEqual(nothing);
});

test("outputs keep text whole, whatever its lines look like", () => {
  const text = "a\nEOF\nstatus=failed";
  expect(publish([result({ text, output: { a: "b\nc" }, changed_files: ["a"] })]).outputs).toEqual({
    status: "success",
    reason: "completed",
    exit_code: "0",
    cost_usd: "0.25",
    changed: "true",
    output: '{"a":"b\\nc"}',
    text,
    markdown: text,
  });
  expect(publish([result({ text: "**Closes** #12" })]).outputs.markdown).toBe("**Closes** `#12`");
  const { outputs } = publish([result({ text: null, cost_usd: null })]);
  expect(outputs).toMatchObject({ text: "", output: "", cost_usd: "", changed: "false" });
});

test("annotations put the verdict first, and name files from the repository's root", () => {
  const denial = { name: "Bash", input: { command: "git push" }, reason: "No rule", rule: null };
  const { commands, summary } = publish([
    { type: "run_start", repo_prefix: "packages/api/" },
    { type: "warning", code: "no_sandbox", message: "Install bubblewrap" },
    result({
      status: "failed",
      reason: "verify",
      exit_code: 1,
      gates: [{ name: "verify", passed: false, detail: "exited 1\n100% wrong" }],
      findings: [
        finding({ severity: "note", path: "../../../etc/x" }),
        finding({ path: "a,b:c.ts", end_line: 4 }),
      ],
      denials: Array(2).fill({ ...denial, suggestion: "- run: git push" }),
      changed_files: ["a.ts"],
    }),
  ]);
  expect(commands).toEqual([
    "::error title=Gate failed%3A verify::exited 1%0A100%25 wrong",
    "::error file=packages/api/a%2Cb%3Ac.ts,line=3,endLine=4,title=Agent finding::Wrong",
    "::warning title=No sandbox::Install bubblewrap",
    "::warning title=Denied%3A Bash git push::No rule%0ATo allow it:%0A- run: git push",
    "::notice title=Agent finding::../../../etc/x:3: Wrong",
  ]);
  expect(summary).toContain("## ❌ Agent run: failed (verify)");
  expect(summary).toContain("\\$0.2500 · 2 turns · 1.5s · 1,010 tokens in (1,000 cached)");
  expect(summary).toContain("`Bash git push` (2 times): No rule");
  expect(summary).toContain("```yaml\n- run: git push\n```");
  expect(summary).toContain("- `packages/api/a.ts`");
});

test.each(["Denied (ci.yaml:9).", "Denied."])("the summary names the rule once: %s", (reason) => {
  const rule = { source: "ci.yaml", line: 9 };
  const denial = { name: "Bash", input: { command: "git push" }, reason, rule, suggestion: null };
  expect(publish([result({ denials: [denial] })]).summary.match(/ci\.yaml:9/g)).toHaveLength(1);
});

test("a result with no start still explains itself", () => {
  const error = { message: "Set ANTHROPIC_API_KEY" };
  const ending = { status: "config_error", reason: "credentials", exit_code: 2, error };
  expect(publish([result(ending)]).commands).toEqual([
    "::error title=Agent run%3A config_error (credentials)::Set ANTHROPIC_API_KEY",
  ]);
});

test("a refusal is named, also after a gate has failed", () => {
  const gates = [{ name: "verify", passed: false, detail: "exited 1" }];
  const ending = { status: "failed", reason: "refusal", exit_code: 1, error: { message: "No" } };
  expect(publish([result({ ...ending, gates })]).commands).toEqual([
    "::error title=Agent run%3A failed (refusal)::No",
    "::error title=Gate failed%3A verify::exited 1",
  ]);
});

test("hostile text adds no command, markup or output", () => {
  const { commands, summary, outputs } = publish([resultFullOf(HOSTILE)]);
  expect(commands).toHaveLength(4);
  expect(commands.join("")).not.toMatch(/\r|##\[/);
  expect(liveParts(summary)).toEqual([]);
  expect(JSON.parse(outputs.output)).toEqual({ [HOSTILE]: HOSTILE });
});

test("a huge result stays within GitHub's limits, beside an earlier summary", () => {
  const big = "好".repeat(500_000);
  const findings = Array(500).fill(finding({ message: big.slice(0, 9000) }));
  const files = folder({ summary: "x".repeat(600_000), output: "" });
  const { commands, outputs } = publish([result({ text: big, output: big, findings })], {}, files);
  expect(statSync(files.path("summary")).size).toBeGreaterThan(900_000);
  expect(statSync(files.path("summary")).size).toBeLessThanOrEqual(1024 * 1024);
  expect(commands.filter((line) => line.startsWith("::error"))).toHaveLength(10);
  expect(commands[9]).toContain("491 more");
  expect(commands[0].split("::")[2].length).toBeLessThanOrEqual(4096);
  expect(Buffer.byteLength(outputs.text)).toBeLessThan(128 * 1024);
  expect([outputs.output, commands[10]]).toEqual(["", expect.stringContaining("too large")]);
});

test("a summary that cannot be written is a warning, and the outputs are still set", () => {
  const { commands, outputs } = publish([result()], { GITHUB_STEP_SUMMARY: "/nonexistent/s" });
  expect(commands).toEqual([expect.stringContaining("Could not write GITHUB_STEP_SUMMARY")]);
  expect(outputs.status).toBe("success");
});
