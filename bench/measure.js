// Prints a Markdown table for each part.
import assert from "node:assert";
import { availableParallelism, cpus, loadavg, networkInterfaces, totalmem } from "node:os";

export async function measure(parts, { offline }) {
  if (offline)
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "only loopback may be reachable");

  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`${machine}; Node ${process.version}; load ${loadavg()[0].toFixed(1)} at the start`);

  for (const part of parts) {
    const { title, columns, rows } = await part();
    const line = (cells) => `| ${cells.join(" | ")} |`;
    const verdict = (holds) => (holds === undefined ? "" : holds ? "yes" : "**no**");
    console.log(`\n### ${title}\n`);
    console.log(line([...columns, "Holds"]));
    console.log(line([...columns, ""].map(() => "---")));
    for (const { cells, holds } of rows) console.log(line([...cells, verdict(holds)]));
    if (rows.some((row) => row.holds === false)) process.exitCode = 1;
  }
}
