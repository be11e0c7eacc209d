import { repairJob, reviewJob } from "../bill/jobs.js";
import { ours, price, theirs } from "../bill/price.js";
import { settings } from "../settings.js";

const BARE = ["Claude Code `--bare`", theirs({ bare: true })];
const DEFAULT = ["Claude Code", theirs({ bare: false })];
const FIXED = ["5m", "1h"].map((ttl) => [`\`--cache-ttl ${ttl}\``, ours("--cache-ttl", ttl)]);

/** Each job, and whom it is held against: the ratio that it must keep, and the one aimed at. */
const JOBS = [
  [
    "A repair of 30 turns",
    repairJob,
    [BARE, 0.5, 0.4],
    [DEFAULT, 0.6],
    ...FIXED.map((it) => [it, 1.15]),
  ],
  ["A review of a large diff", reviewJob, [BARE, 1]],
  [
    "The repair, with three test runs of 7 minutes",
    () => repairJob((run) => run % 3 === 2),
    [BARE, 1],
    ...FIXED.map((it) => [it, 1.15]),
  ],
];

export async function bill() {
  const rows = [];
  for (const [name, newJob, ...rivals] of JOBS) {
    const own = await price(ours(), newJob());
    for (const [[rival, agent], most, aim = ""] of rivals) {
      const other = await price(agent, newJob());
      const ratio = own.usd / other.usd;
      const figures = [own, other].map(({ usd }) => usd.toFixed(4));
      rows.push({
        cells: [name, figures[0], rival, figures[1], other.missed, ratio.toFixed(3), most, aim],
        holds: ratio <= most,
      });
    }
  }
  return {
    title: `What the prompts cost, by the simulated cache, against Claude Code ${settings.peer.version}`,
    columns: [
      "Job",
      "checkrein, USD",
      "Against",
      "Its USD",
      "Due texts that it left out",
      "Ratio",
      "At most",
      "Aim",
    ],
    rows,
  };
}
