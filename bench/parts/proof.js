import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { call, say } from "../../test/support/fake-api/steps.js";
import { measured, OURS } from "../agents.js";
import { interleaved, median, shown, withSpread } from "../figures.js";
import { times } from "../jobs.js";
import { fewRuns } from "../settings.js";
import { emptyFolder, repository } from "../workspace.js";

const [TRACKED, IGNORED] = [2000, 48_000];
const MOST_COPIES = 2.5;
const MOST_MB = 160;
const RUNS = Math.min(fewRuns, 3);

export async function proof() {
  const source = "export const value = 1;\n".repeat(40);
  const files = Object.fromEntries(times(TRACKED, (i) => [`src/${i % 200}/${i}.js`, source]));
  const dir = repository({ ...files, ".gitignore": "node_modules/\n" });
  for (let index = 0; index < IGNORED; index++) {
    const folder = join(dir, "node_modules", String(Math.floor(index / 10)));
    if (index % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index}.js`), source);
  }
  const copy = async () => {
    const target = join(emptyFolder(), "copy");
    const run = await measured(["cp", "-a", dir, target]);
    execFileSync("rm", ["-rf", target]);
    return run;
  };
  // Neither may pay for what the other left unwritten.
  const settled = (measure) => () => execFileSync("sync", ["-f", dir]) && measure();
  const [copies, proofs] = await interleaved(
    RUNS,
    settled(copy),
    settled(() => threeTries(dir)),
  );
  const [copyMs, proofMs] = [copies, proofs].map((runs) => runs.map(({ ms }) => ms));
  const [ratio, mb] = [median(proofMs) / median(copyMs), proofs.map((run) => run.mb)];
  return {
    title: `A proof with three tries on ${shown(TRACKED + IGNORED)} files, ${RUNS} runs each`,
    columns: ["", "Measured", "At most"],
    rows: [
      { cells: ["One `cp -a`, ms", withSpread(copyMs), ""] },
      { cells: ["The run, ms", withSpread(proofMs), ""] },
      { cells: ["Ratio", ratio.toFixed(2), MOST_COPIES], holds: ratio <= MOST_COPIES },
      {
        cells: [
          "Then, in the background, removing the copy, ms",
          withSpread(proofs.map((run) => run.removalMs)),
          "",
        ],
      },
      { cells: ["Peak memory, MB", withSpread(mb), MOST_MB], holds: Math.max(...mb) < MOST_MB },
    ],
  };
}

async function threeTries(dir) {
  const attempt = (number) => [
    call("Write", { file_path: "src/try", content: `${number + 1}` }),
    say("Done"),
  ];
  const api = await startFakeApi(times(3, attempt).flat(), { strict: false });
  const env = { ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url };
  env.TMPDIR = emptyFolder();
  const run = await measured([...OURS.command, "--prove", "grep -q 3 src/try"], { cwd: dir, env });
  const exited = performance.now();
  while (readdirSync(env.TMPDIR).length > 0) {
    assert(performance.now() - exited < 300_000, "the copy was not removed");
    await setTimeout(50);
  }
  run.removalMs = performance.now() - exited;
  await api.close();
  assert.equal(run.stdout.match(/"type":"gate",[^\n]*?"name":"prove"/g).length, 3, "tries");
  execFileSync("rm", [join(dir, "src/try")]);
  return run;
}
