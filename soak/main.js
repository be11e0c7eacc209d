// `npm run soak -- FIRST COUNT`: drives the built command through seeded runs. See docs/architecture.md.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { drive, SABOTAGES } from "./drive.js";
import { judge } from "./oracle.js";
import { writeTemplate } from "./project.js";
import { scenarioOf } from "./scenario.js";

const program = new Command("npm run soak --")
  .argument("<first>", "the first seed")
  .argument("<count>", "how many seeds")
  .option("--jobs <n>", "runs at once", String(availableParallelism() * 2))
  .addOption(
    new Option("--sabotage <promise>", "break it, and stop once that is seen").choices(
      Object.keys(SABOTAGES),
    ),
  )
  .parse();
const { jobs, sabotage } = program.opts();
if (![...program.args, jobs].every((word) => /^\d+$/.test(word)) || Number(jobs) < 1) {
  program.error("FIRST, COUNT and --jobs are whole numbers, as in: npm run soak -- 1 200");
}
const [first, count] = program.args.map(Number);

const top = realpathSync(mkdtempSync(join(tmpdir(), "checkrein-soak-")));
const templateOf = (withPrivate) => join(top, withPrivate ? "private" : "plain");
for (const withPrivate of [true, false]) writeTemplate(templateOf(withPrivate), withPrivate);

const endings = {};
const reached = { escalated: 0, "signalled in a restore": 0, "asked a second opinion": 0 };
let [next, passed, failed] = [first, 0, 0];

async function runSeed(seed) {
  const folder = join(top, String(seed));
  mkdirSync(folder);
  const scenario = scenarioOf(seed, folder);
  const template = templateOf(scenario.withPrivate);
  const run = await drive(scenario, folder, template, SABOTAGES[sabotage]);
  const { result, broken } = judge(scenario, run, folder, template);
  endings[result?.reason] = (endings[result?.reason] ?? 0) + 1;
  if (result?.attempts.length > 1) reached.escalated++;
  if (run.signalledInRestore) reached["signalled in a restore"]++;
  if (run.stdout.includes('"parent_id":"second-opinion"')) reached["asked a second opinion"]++;
  if (broken.length === 0) {
    passed++;
    return rmSync(folder, { recursive: true });
  }
  failed++;
  writeFileSync(join(folder, "events.ndjson"), run.stdout);
  writeFileSync(
    join(folder, "scenario.json"),
    JSON.stringify({ ...scenario, bill: run.bill }, null, 2),
  );
  for (const [promise, how] of broken)
    console.log(`seed ${seed}, ${promise}: ${how}. See ${folder}`);
  if (broken.some(([promise]) => promise === sabotage)) next = first + count;
}

await Promise.all(
  Array.from({ length: Number(jobs) }, async () => {
    while (next < first + count) await runSeed(next++);
  }),
);
if (failed === 0 || sabotage) rmSync(top, { recursive: true });
for (const [title, counts] of Object.entries({ Endings: endings, Reached: reached })) {
  const byCount = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  console.log(`${title}: ${byCount.map(([what, times]) => `${what} ${times}`).join(", ")}`);
}
console.log(`soak: ${passed} passed, ${failed} failed`);
process.exitCode = failed === 0 ? 0 : 1;
