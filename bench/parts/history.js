import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadPolicy } from "../../src/policy/load.js";
import { pathRules } from "../../src/policy/paths/path-rules.js";
import { openShell } from "../../src/sandbox/shell.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { interleaved, median, shown, withSpread } from "../figures.js";
import { fewRuns } from "../settings.js";
import { emptyFolder, POLICY, repository } from "../workspace.js";

const COMMITS = 10_000;
const MOST_ADDED_MS = 1000;

/** Each commit changes one of 1,000 files, and every tenth is in the folder to hide. */
function commitOf(index) {
  const path = `${index % 10 === 0 ? "customers" : `src/${index % 37}`}/${index % 1000}.txt`;
  const text = `${`line of ${path}\n`.repeat(50)}version ${index}\n`;
  return `commit refs/heads/main
committer Bench <bench@example.com> ${1e9 + index} +0000
data 6
Change
${index === 0 ? "from refs/heads/main^0\n" : ""}M 644 inline ${path}
data ${text.length}
${text}\n`;
}

export async function history() {
  const cwd = repository({});
  const git = (args, input) => execFileSync("git", args, { cwd, input });
  git(
    ["fast-import", "--quiet"],
    Array.from({ length: COMMITS }, (_, at) => commitOf(at)).join(""),
  );
  git(["reset", "-q", "--hard"]);
  git(["gc", "-q"]);

  const firstCommand = (lines, showsRows) => async () => {
    const file = join(emptyFolder(), "ci.yaml");
    writeFileSync(file, POLICY + lines);
    const policy = await loadPolicy(file, { cwd });
    const shell = await openShell({
      workspace: cwd,
      repository: await findRepository(cwd),
      settings: policy.settings,
      paths: pathRules(policy),
      planMode: () => false,
      env: process.env,
      mask: (text) => text,
      warn() {},
    });
    const { output } = await shell.run("git show HEAD~9", new AbortController());
    await shell.close();
    assert.equal(output.includes("+version"), showsRows, output);
  };
  const measures = [
    firstCommand("", true),
    firstCommand("deny: [{ read: customers }]\n", false),
    () => git(["gc", "-q"]),
  ];
  const [plain, hiding, gc] = await interleaved(fewRuns, ...measures.map(timed));
  const [added, most] = [median(hiding) - median(plain), Math.max(MOST_ADDED_MS, median(gc))];
  return {
    title: "Hiding a committed folder, in 10,000 commits",
    columns: ["Step", "ms", "At most"],
    rows: [
      { cells: ["A sandbox and its first command", withSpread(plain), ""] },
      { cells: ["The same, with the folder hidden", withSpread(hiding), ""] },
      { cells: ["One `git gc`", withSpread(gc), ""] },
      { cells: ["What hiding adds", shown(added), shown(most)], holds: added <= most },
    ],
  };
}

const timed = (run) => async () => {
  const started = performance.now();
  await run();
  return performance.now() - started;
};
