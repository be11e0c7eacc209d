import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { detectProject } from "../../../src/init/detect.js";
import { planFor } from "../../../src/init/planner.js";
import { policyFor } from "../../../src/init/policy.js";
import { parseLines } from "../../support/agent.js";
import { SHARED_DATA, testWithData } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { notDecided, under } from "../support.js";

/** They are judged, and never run. */
const realCommands = () =>
  parseLines(readFileSync(join(SHARED_DATA, "agent-commands.jsonl"), "utf8"));

testWithData()("every real command gets a decision and a reason", async () => {
  const { run } = await under({ extends: ["python"], deny: [{ run: "git push" }] });
  const decided = realCommands().filter(({ command }) => run(command).reason.length > 0);
  expect(decided).toHaveLength(1174);
});

testWithData()("an open policy allows what agents really do in their workspace", async () => {
  const open = { allow: [{ read: "**" }, { write: "**" }, { run: "*" }] };
  const { run, project } = await under(open, { sandboxed: () => true });
  const commands = realCommands()
    .filter(({ source }) => source.includes("mini-swe-agent"))
    .map(({ command }) => command.replaceAll("/testbed", project.dir));
  const denied = commands.filter((command) => run(command).decision === "deny");
  expect(commands).toHaveLength(908);
  expect(denied.length / commands.length).toBeLessThan(0.01);
});

const MANIFESTS = {
  node: { "package.json": '{"scripts": {"test": "vitest"}}' },
  python: { "pyproject.toml": "" },
  go: { "go.mod": "module example.test/a\n" },
  rust: { "Cargo.toml": "" },
};

function everyday(language, wanted) {
  return parseLines(readFileSync(join(SHARED_DATA, "everyday-commands.jsonl"), "utf8"))
    .filter(({ project, should }) => project === language && should === wanted)
    .map(({ run }) => run);
}

testWithData().each(Object.keys(MANIFESTS))("everyday commands in %s", async (language) => {
  const files = { ...MANIFESTS[language], "src/a": "", "test/a": "" };
  const { dir } = folder(files);
  const [wanted, others] = ["allow", "deny"].map((should) => everyday(language, should));
  const allowsShare = async (least, written) => {
    const { run } = await under(written, { files, sandboxed: () => true });
    const missed = notDecided("allow", run, wanted);
    expect(1 - missed.length / wanted.length, missed.join("\n")).toBeGreaterThanOrEqual(least);
    return run;
  };
  const project = detectProject(dir, dir, [], []);
  await allowsShare(0.97, policyFor(project, planFor(project)));
  const listed = { extends: [language, "files"], allow: [{ write: ["src/**", "test/**"] }] };
  const run = await allowsShare(0.8, listed);
  expect(others).not.toEqual([]);
  expect(notDecided("deny", run, others)).toEqual([]);
});
