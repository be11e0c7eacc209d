// A job is `{ dir, calls }`. A call is `[tool, input, text that its result must hold]`.
import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { repository } from "./workspace.js";

const APP = "<template>\n  <h1>Hello</h1>\n</template>\n";

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function editJob(files = {}) {
  const dir = repository({ "src/App.vue": APP, ...files });
  const file_path = join(dir, "src/App.vue");
  return {
    dir,
    calls: [
      ["Read", { file_path }, "<h1>Hello</h1>"],
      ["Edit", { file_path, old_string: "Hello", new_string: "你好" }, ""],
    ],
    checkAndUndo() {
      assert.equal(readFileSync(file_path, "utf8"), APP.replace("Hello", "你好"));
      writeFileSync(file_path, APP);
    },
  };
}

/** Each round reads a file of its own, so that no agent can answer from an earlier read. */
export function readJob(rounds) {
  const text = (index) => `${`// ${"x".repeat(60)}\n`.repeat(31)}// the end of file ${index}\n`;
  const dir = repository(Object.fromEntries(times(rounds, (i) => [`src/${i}.js`, text(i)])));
  const read = (i) => ["Read", { file_path: join(dir, `src/${i}.js`) }, `the end of file ${i}`];
  return { dir, calls: times(rounds, read) };
}

export const echoCalls = (rounds) =>
  times(rounds, (i) => ["Bash", { command: `echo round ${i}` }, `round ${i}`]);

export const echoJob = (rounds) => ({ dir: repository({}), calls: echoCalls(rounds) });

/** Unlike a plain `echo`, each of these needs a sandbox of its own. */
export function shellWriteJob(rounds) {
  const write = (i) => [
    "Bash",
    { command: `echo ${i} > src/out.txt && echo round ${i}` },
    `round ${i}`,
  ];
  return { dir: repository({ "src/out.txt": "" }), calls: times(rounds, write) };
}
