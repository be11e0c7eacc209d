import { repairJob } from "../bill/jobs.js";
import { ours, price } from "../bill/price.js";

const GATE = ["small", "medium", "large"].flatMap((it) => ["--prove", `sh test.sh ${it} quick`]);
const ACCEPT = ["Report", { outcome: "pass", summary: "Each total now adds." }];
const LOOK = [
  ["Read", { file_path: "src/small.js" }],
  ["Bash", { command: "grep -rn total src" }],
];

/** What is added to the repair, the second opinion's calls, and the ratio that it must keep. */
const CASES = [
  // The clock's readings and the folders' names differ by a few tokens between two runs.
  ["--escalate opus,high", [], 1.01],
  ["--second-opinion sonnet", [ACCEPT], 1.25],
  ["--second-opinion sonnet", [...LOOK, ACCEPT], 1.25],
  ["--second-opinion opus", [ACCEPT], 1.25],
  ["--second-opinion opus", [...LOOK, ACCEPT], 1.25],
];

export async function escalation() {
  const plain = await price(ours(...GATE), repairJob());
  const rows = [];
  for (const [flags, readerCalls, most] of CASES) {
    const { usd } = await price(ours(...GATE, ...flags.split(" ")), {
      ...repairJob(),
      readerCalls,
    });
    const ratio = usd / plain.usd;
    rows.push({
      cells: [`\`${flags}\``, readerCalls.length, usd.toFixed(4), ratio.toFixed(3), most],
      holds: ratio <= most,
    });
  }
  return {
    title: `What a second model adds to the prompts of a proved repair, which cost $${plain.usd.toFixed(4)}`,
    columns: ["With", "The second opinion's turns", "USD", "Ratio", "At most"],
    rows,
  };
}
