// What change tracking costs, by the size of the repository: node bench/changes.js [FILES...]
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";

const ROUNDS = 7;
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [50, 5000, 50_000];
const scratch = mkdtempSync(join(tmpdir(), "checkrein-bench-"));

// Each round is a new process, as each run is.
const ROUND = `
  import { appendFileSync } from "node:fs";
  import { trackChanges } from "./src/workspace/changes/tracker.js";
  import { findRepository } from "./src/workspace/git/repository.js";
  const [workspace, patch] = process.argv.slice(2);
  const paths = { canWrite: () => true, isScratch: () => false };
  const start = performance.now();
  const repository = await findRepository(workspace);
  const tracker = trackChanges({ workspace, repository, paths, patchFile: patch, ownFiles: [], secrets: { mask: (text) => text, sourcesIn: () => [] }, warn() {} });
  await tracker.ready;
  const ready = performance.now();
  appendFileSync(workspace + "/src/0/0.js", "// edited\\n");
  const { changed } = await tracker.finish(patch);
  if (changed.join() !== "src/0/0.js") throw new Error("Wrong changes: " + changed);
  console.log(JSON.stringify([ready - start, performance.now() - ready, process.resourceUsage().maxRSS / 1024]));
`;

try {
  const round = join(scratch, "round.mjs");
  const stdin = { contents: ROUND, resolveDir: join(import.meta.dirname, "..") };
  buildSync({ stdin, outfile: round, bundle: true, platform: "node", format: "esm" });
  console.log("files\tpatch\tstart ms\tend ms\tpeak MB");
  for (const size of sizes) {
    const root = makeRepository(size);
    for (const patch of [[], [join(scratch, "run.patch")]]) {
      const rounds = Array.from({ length: ROUNDS }, () =>
        JSON.parse(execFileSync(process.execPath, [round, root, ...patch])),
      );
      const medians = [0, 1, 2].map((at) => median(rounds.map((figures) => figures[at])));
      console.log([size, patch.length > 0, ...medians.map(Math.round)].join("\t"));
    }
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

function makeRepository(size) {
  const root = join(scratch, String(size));
  for (let file = 0; file < size; file++) {
    const folder = join(root, "src", String(Math.floor(file / 10)));
    if (file % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${file}.js`), `export const value = ${file};\n`.repeat(20));
  }
  writeFileSync(join(root, ".gitignore"), "node_modules/\n");
  mkdirSync(join(root, "node_modules"));
  const git = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0";
  execFileSync("sh", ["-ec", `git init -q; sleep 1; git add -A; ${git} commit -qm Start`], {
    cwd: root,
  });
  return root;
}

function median(values) {
  return values.sort((a, b) => a - b)[Math.floor(values.length / 2)];
}
