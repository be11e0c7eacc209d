import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { meanRound, OURS, runJob } from "../agents.js";
import { interleaved, median, shown, withSpread } from "../figures.js";
import { fewRuns } from "../settings.js";
import { emptyFolder, repository } from "../workspace.js";

const MOST_RATIO = 2;
const COMMANDS = 30;

export async function landlock() {
  const policy = "version: 1\nextends: [inspect]\nsandbox: confined\nallow: [{ run: sh }]\n";
  const dir = repository({ "ci.yaml": policy, "hello.sh": "echo hello\n" });
  const bin = emptyFolder();
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const underLandlock = {
    ...OURS,
    env: { PATH: `${bin}:${process.env.PATH}` },
    check: (result) => assert.deepEqual([result.status, result.sandbox], ["success", "landlock"]),
  };
  const rows = [];
  const cases = { "Runs code": "sh hello.sh", "Only reads": "echo hello" };
  for (const [name, command] of Object.entries(cases)) {
    const job = { dir, calls: Array(COMMANDS).fill(["Bash", { command }, "hello"]) };
    const measures = [OURS, underLandlock].map((agent) => () => runJob(agent, job));
    const runs = await interleaved(fewRuns, ...measures);
    const first = runs.map((each) => each.map((run) => meanRound(run.requests.slice(0, 2))));
    const later = runs.map((each) => each.map((run) => meanRound(run.requests.slice(1))));
    const ratio = median(later[1]) / median(later[0]);
    rows.push(
      {
        cells: [name, ...later.map(withSpread), shown(ratio), MOST_RATIO],
        holds: ratio <= MOST_RATIO,
      },
      { cells: [`${name}, the first of a run`, ...first.map(withSpread), "", ""] },
    );
  }
  return {
    title: `One command's round, ${fewRuns} runs of ${COMMANDS} commands each`,
    columns: ["Command", "Bubblewrap, ms", "Landlock, ms", "Ratio", "At most"],
    rows,
  };
}
