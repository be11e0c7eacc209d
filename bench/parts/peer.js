import { OURS, PEER, runJob, withoutCodeCache } from "../agents.js";
import { interleaved, median, withSpread } from "../figures.js";
import { echoJob, editJob, readJob, shellWriteJob } from "../jobs.js";
import { settings } from "../settings.js";

const ROUNDS = 60;

export async function peer() {
  const edit = await byBoth(editJob());
  const read = await byBoth(readJob(ROUNDS));
  const echo = await byBoth(echoJob(ROUNDS));
  const write = await byBoth(shellWriteJob(ROUNDS));
  const uncached = await byBoth(editJob(), withoutCodeCache());
  return {
    title: `Against Claude Code ${settings.peer.version}, ${settings.runs} runs each`,
    columns: ["", "checkrein", "Claude Code `--bare`", "Ratio", "At most", "Aim"],
    rows: [
      row("Read, edit, reply: start to exit, ms", edit, (run) => run.ms, 0.55, 0.45),
      row("Its peak memory, MB", edit, (run) => run.mb, 0.45, 0.4),
      row("A round with a 2 KB `Read`, ms", read, (run) => run.roundMs, 0.35, 0.25),
      row("A round with `echo` in the shell, ms", echo, (run) => run.roundMs, 0.9, 0.4),
      row("First request, bytes", edit, (run) => run.requests[0].bytes, 1.15),
      row("A round with a command that writes, ms", write, (run) => run.roundMs, 0.75, 0.5),
      row("Start to exit with no code cache, ms", uncached, (run) => run.ms),
    ],
  };
}

async function byBoth(job, ours = OURS) {
  const measures = [ours, PEER].map((agent) => () => runJob(agent, job));
  // One run each that does not count brings both programs into the page cache.
  await interleaved(1, ...measures);
  return interleaved(settings.runs, ...measures);
}

function row(name, runs, figureOf, most = "", aim = "") {
  const [ours, theirs] = runs.map((each) => each.map(figureOf));
  const ratio = median(ours) / median(theirs);
  return {
    cells: [name, withSpread(ours), withSpread(theirs), ratio.toFixed(2), most, aim],
    holds: most ? ratio <= most : undefined,
  };
}
