import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { OURS, runJob } from "../agents.js";
import { interleaved, median, withSpread } from "../figures.js";
import { fewRuns } from "../settings.js";
import { emptyFolder, POLICY, repository } from "../workspace.js";

const MOST_MB = 200;
const MOST_FOR_BINARY = 3;

export async function patch() {
  const many = (start) => `for n in $(seq 1000); do printf '${start}%2000d\\n' $n > src/$n; done`;
  const [text, binary] = await interleaved(fewRuns, patched(many("a")), patched(many("\\0")));
  const large = await patched("head -c 400000000 /dev/urandom > src/large")();
  const [textMs, binaryMs] = [text, binary].map((runs) => runs.map(({ ms }) => ms));
  const ratio = median(binaryMs) / median(textMs);
  return {
    title: `Runs that write a patch, ${fewRuns} each; the large one once`,
    columns: ["", "Measured", "At most"],
    rows: [
      { cells: ["1,000 text files, ms", withSpread(textMs), ""] },
      { cells: ["1,000 binary files, ms", withSpread(binaryMs), ""] },
      { cells: ["Ratio", ratio.toFixed(2), MOST_FOR_BINARY], holds: ratio <= MOST_FOR_BINARY },
      { cells: ["400 MB of random bytes, ms", Math.round(large.ms), ""] },
      { cells: ["Its peak memory, MB", Math.round(large.mb), MOST_MB], holds: large.mb < MOST_MB },
    ],
  };
}

/** The patch must turn the start into what the command made. */
function patched(command) {
  const dir = repository({ "ci.yaml": `${POLICY}  - run: "*"\n`, "src/kept": "" });
  const file = join(emptyFolder(), "run.patch");
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: dir, encoding: "utf8" });
  const checkAndUndo = () => {
    const made = sh("cksum src/*; git clean -qf");
    assert.equal(sh(`git apply ${file}; cksum src/*; git clean -qf; rm ${file}`), made);
  };
  const job = {
    dir,
    calls: [["Bash", { command: `${command}; echo made` }, "made"]],
    checkAndUndo,
  };
  return () => runJob(OURS, job, { flags: ["--patch", file, "--max-repairs", "0"] });
}
