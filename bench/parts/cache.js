import { OURS, runJob } from "../agents.js";
import { shown } from "../figures.js";
import { readJob } from "../jobs.js";

const TURNS = 60;
const LEAST_PERCENT = 95;

export async function cache() {
  const { billed } = await runJob(OURS, readJob(TURNS - 1), { strict: true });
  const sum = (field) => billed.reduce((total, usage) => total + usage[field], 0);
  const read = sum("cache_read_tokens");
  const all = read + sum("cache_write_tokens") + sum("input_tokens");
  const percent = (100 * read) / all;
  return {
    title: "Prompt cache, simulated",
    columns: ["Turns", "Prompt tokens", "Read from the cache", "At least"],
    rows: [
      {
        cells: [TURNS, shown(all), `${shown(percent)}%`, `${LEAST_PERCENT}%`],
        holds: percent >= LEAST_PERCENT,
      },
    ],
  };
}
