import assert from "node:assert";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { loadPolicy } from "../../src/policy/load.js";
import { pathRules } from "../../src/policy/paths/path-rules.js";
import { openShell } from "../../src/sandbox/shell.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { interleaved, median, shown, withSpread } from "../figures.js";
import { fewRuns } from "../settings.js";
import { POLICY, repository } from "../workspace.js";

const MOST_RATIO = 1.5;

/** Each command changes a source file first, as a repair does, so no result comes from a cache. */
const PROJECTS = {
  go: {
    command: 'echo "const _ = $RANDOM$RANDOM" >> src/add.go && go test -count=1 ./...',
    files: {
      "go.mod": "module example.com/sum\n\ngo 1.22\n",
      "src/add.go": "package sum\n\nfunc Add(a, b int) int { return a + b }\n",
      "src/add_test.go":
        'package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) { t.Log(Add(1, 2)) }\n',
    },
  },
  rust: {
    command: 'echo "// $RANDOM" >> src/lib.rs && cargo test',
    files: {
      "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 2, 3); }\n",
    },
  },
};

export async function toolchains() {
  const rows = [];
  for (const [preset, { command, files }] of Object.entries(PROJECTS)) {
    const name = command.split("&& ")[1];
    const cwd = repository({ ...files, "ci.yaml": POLICY.replace("inspect", preset) });
    const outside = () => spawnSync("bash", ["--norc", "-c", command], { cwd }).status;
    if (outside() !== 0) {
      rows.push({ cells: [`Not measured: \`${name}\` does not work here`, "", "", "", ""] });
      continue;
    }
    const policy = await loadPolicy(join(cwd, "ci.yaml"), { cwd });
    const options = {
      workspace: cwd,
      repository: await findRepository(cwd),
      settings: policy.settings,
      paths: pathRules(policy),
      planMode: () => false,
      env: process.env,
      mask: (text) => text,
      warn() {},
    };
    // A new sandbox each time: a run's first build is the one that a cold cache would slow.
    const inside = async () => {
      const started = performance.now();
      const shell = await openShell(options);
      const { signal } = new AbortController();
      await shell.run(":", { signal });
      const test = await timed(async () => (await shell.run(command, { signal })).exitCode)();
      await shell.close();
      return { test, once: performance.now() - started - test };
    };
    const [out, runs] = await interleaved(fewRuns, timed(outside), inside);
    const [within, once] = ["test", "once"].map((part) => runs.map((run) => run[part]));
    const ratio = median(within) / median(out);
    rows.push(
      {
        cells: [`\`${name}\``, withSpread(out), withSpread(within), shown(ratio), MOST_RATIO],
        holds: ratio <= MOST_RATIO,
      },
      { cells: ["Opening and closing its sandbox, once a run", "", withSpread(once), "", ""] },
    );
  }
  const columns = ["Command", "Outside, ms", "In a new sandbox, ms", "Ratio", "At most"];
  return { title: "Tests with warm caches", columns, rows };
}

const timed = (run) => async () => {
  const started = performance.now();
  assert.equal(await run(), 0);
  return performance.now() - started;
};
