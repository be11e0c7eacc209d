import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseLines } from "../../support/agent.js";
import { SHARED_DATA, testWithData } from "../../support/needs.js";
import { under } from "../support.js";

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
