import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { longRun, ndjson } from "../../test/output/report/logs.js";
import { result } from "../../test/output/support.js";
import { AGENT, measured } from "../agents.js";
import { interleaved, median, withSpread } from "../figures.js";
import { fewRuns, MEMORY_LIMIT_MB } from "../settings.js";
import { emptyFolder } from "../workspace.js";

const TURNS = [100, 1000];
const MOST_GROWTH = 15;
/** A usual result of a tool, and the longest that there can be. */
const RESULT_CHARS = [2000, 30_000];

export async function transcript() {
  const rows = [];
  for (const chars of RESULT_CHARS) {
    const runs = await interleaved(fewRuns, ...TURNS.map((turns) => prepare(turns, chars)));
    const [ms, mb] = ["ms", "mb"].map((figure) => runs.map((all) => all.map((it) => it[figure])));
    const ratioOf = ([small, large]) => median(large) / median(small);
    const row = (name, values, limit, holds) => ({
      cells: [
        `Results of ${chars / 1000} KB: ${name}`,
        ...values.map(withSpread),
        ratioOf(values).toFixed(2),
        limit,
      ],
      holds,
    });
    rows.push(
      row("start to exit, ms", ms, MOST_GROWTH, ratioOf(ms) <= MOST_GROWTH),
      row("peak memory, MB", mb, `${MEMORY_LIMIT_MB} MB`, Math.max(...mb.flat()) < MEMORY_LIMIT_MB),
    );
  }
  return {
    title: `The HTML transcript, ${fewRuns} runs each`,
    columns: ["", "100 turns", "1,000 turns", "Ratio", "At most"],
    rows,
  };
}

function prepare(turns, chars) {
  const log = join(emptyFolder(), "events.ndjson");
  writeFileSync(log, ndjson(longRun(turns, result(), chars)));
  return async () => {
    const { ms, mb, stdout } = await measured([...AGENT, "report", log, "--format", "html"]);
    assert.equal(stdout.match(/the end of file/g).length, turns, "turns in the transcript");
    return { ms, mb };
  };
}
