import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { OURS, runJob } from "../agents.js";
import { interleaved, withSpread } from "../figures.js";
import { fewRuns, MEMORY_LIMIT_MB } from "../settings.js";
import { POLICY, repository } from "../workspace.js";

export async function memory() {
  const dir = repository({ "ci.yaml": `${POLICY}  - run: "*"\n`, ".gitignore": "line.txt\n" });
  writeFileSync(join(dir, "line.txt"), Buffer.alloc(100e6, "x"));
  // Only the output can hold "finished", and only if all of it was read.
  const command = "yes 0123456789 | head -c 500000000; echo FINISHED | tr A-Z a-z";
  const cases = {
    "A command prints 500 MB": ["Bash", { command }, "finished"],
    "`Read` opens one line of 100 MB": ["Read", { file_path: "line.txt" }, "xxxxxxxx"],
  };
  const measures = Object.values(cases).map((call) => () => runJob(OURS, { dir, calls: [call] }));
  const runs = await interleaved(fewRuns, ...measures);
  return {
    title: `Memory under large output, ${fewRuns} runs each`,
    columns: ["", "Start to exit, ms", "Peak memory, MB", "At most"],
    rows: Object.keys(cases).map((name, index) => {
      const [ms, mb] = ["ms", "mb"].map((figure) => runs[index].map((run) => run[figure]));
      return {
        cells: [name, withSpread(ms), withSpread(mb), MEMORY_LIMIT_MB],
        holds: Math.max(...mb) < MEMORY_LIMIT_MB,
      };
    }),
  };
}
