import { expect, vi } from "vitest";
import { say } from "../../support/fake-api.js";
import { commented, happened } from "../../support/fake-github/events.js";
import { BASE, CHANGE, SUBTRACTS } from "../review/support.js";
import {
  NODE_PROJECT,
  readExample,
  report,
  testInSandboxWith,
  withExample,
  write,
} from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

const test = testInSandboxWith("act");
const FIX = [write("src/a.js", "new\n"), say("Made it new. Thanks, @org/all")];

test("bot: a comment on a pull request becomes a commit there, also from a container", async () => {
  const policy = `${readExample("bot/ci.yaml")}sandbox: confined\n`;
  const { hub, run } = await withExample("bot", { ...NODE_PROJECT, "ci.yaml": policy });
  const head = hub.push("feature", { "src/a.js": "nwe\n" });
  const { number } = hub.open({ branch: "feature" });
  const event = { ...commented(hub, number, "/agent fix the typo"), container: true };
  const { code, log, api, kept } = await run(event, FIX);
  expect(code, log).toBe(0);
  expect(kept.read("run/events.ndjson")).toContain('"sandbox":"landlock"');
  expect(JSON.stringify(api.requests[0].messages)).toContain("+nwe");
  expect(hub.origin.git("show", "feature:src/a.js", "-s", "--format=%P", "feature")).toMatch(
    new RegExp(`^new\n+${head}\n$`),
  );
  expect(hub.comments.at(-1).body).toContain(`commit ${hub.tip("feature")}`);
});

test("bot: a question gets its answer, though the tests fail", async () => {
  const { hub, run } = await withExample("bot");
  const { code, log } = await run(commented(hub, 1, "/agent where is it?"), [
    say("In `src/a.js`."),
  ]);
  expect([code, hub.branches()], log).toEqual([0, ["main"]]);
  expect(hub.comments.slice(1)).toMatchObject([
    { body: expect.stringContaining("\nIn `src/a.js`.\n") },
  ]);
});

test("bot: a reader's comment starts nothing", async () => {
  const { hub, run } = await withExample("bot");
  const { code, log, api } = await run(commented(hub, 1, "/agent fix this", { by: "reader" }), FIX);
  expect([code, api.requests, hub.writes()], log).toEqual([0, [], []]);
  expect(log).toContain("Only someone with write access");
});

test("bot: a job that fails before the run still ends the progress comment", async () => {
  const { hub, run } = await withExample("bot", { ...NODE_PROJECT, "package.json": "{" });
  const { code, log } = await run(commented(hub, 1, "/agent fix this"), FIX);
  expect([code, hub.comments.at(-1).body], log).toEqual([
    1,
    expect.stringContaining("No result was published"),
  ]);
});

test("review: three pushes, from a confirmed finding to its fix", async () => {
  const manifest = '{"scripts": {"test": "node --test"}}';
  const { hub, run } = await withExample("review", {
    ...NODE_PROJECT,
    "package.json": manifest,
    "sum.js": BASE["sum.js"],
    "test/sum.test.js": BASE["test/sum.test.js"],
  });
  hub.push("feature", { "sum.js": CHANGE["sum.js"] });
  const { number } = hub.open({ branch: "feature" });
  const findings = [{ ...SUBTRACTS, suggestion: "  return a + b;" }];
  const first = await run(happened(hub, number, "opened"), [report({ findings })]);
  expect([first.code, hub.threads(number)], first.log).toMatchObject([
    1,
    [{ line: 2, body: expect.stringMatching(/confirmed by a test.*Suggestion, tried/s) }],
  ]);

  hub.push("feature", { "README.md": "Sums\n" });
  const second = await run(happened(hub, number, "synchronize"), [report()]);
  const prompt = JSON.stringify(second.api.requests[0].messages);
  expect([prompt.includes("+Sums"), prompt.includes("a - b")]).toEqual([true, false]);
  expect([second.code, hub.reviews], second.log).toMatchObject([
    1,
    [{ body: expect.stringMatching(/❌.*still open.*It subtracts/s) }],
  ]);

  hub.push("feature", { "sum.js": BASE["sum.js"].replace("a + b", "b + a") });
  const third = await run(happened(hub, number, "synchronize"), [report()]);
  expect([third.code, hub.reviews], third.log).toMatchObject([
    0,
    [{ body: expect.stringContaining("✅"), comments: [{ isResolved: true }] }],
  ]);
});

test("triage: a stranger's issue gets its label", async () => {
  const { hub, run } = await withExample("triage", {
    "triage.schema.json": readExample("triage/triage.schema.json"),
  });
  const issue = hub.open({ by: "stranger", title: "It's $(broken)" });
  const script = [report({ output: { labels: ["bug"], files: [] } })];
  const { code, log } = await run(happened(hub, issue.number, "opened"), script);
  expect([code, issue.labels], log).toEqual([0, ["bug"]]);
});
