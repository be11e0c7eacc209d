// A job is `{ dir, calls }`. A call is `[tool, input, ...texts that the model must be shown]`.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { times } from "../jobs.js";
import { repository } from "../workspace.js";

const POLICY = `version: 1
extends: [inspect]
sandbox: required
allow:
  - write: src/**
  - run: sh test.sh *
scratch: [clock/**]
`;

/** Tests in each suite. Node's own runner prints about 4, 25 and 120 KB for them, in colour. */
const SUITES = { small: 16, medium: 390, large: 1900 };
const BUGS = ["small", "medium", "large"];
const TOPICS = ["parses", "rounds", "formats", "compares", "validates", "merges", "converts"];

/** With `slow`, it waits for the benchmark to move the clock. */
const TEST_SCRIPT = `if [ "$2" = slow ]; then
  : > clock/waiting
  while [ -e clock/waiting ]; do sleep 0.05; done
fi
FORCE_COLOR=1 exec node --test-reporter=spec "test/$1.js"
`;

const helpers = (name, count) =>
  times(
    count,
    (i) =>
      `export function ${name}Step${i}(amount, rate) {\n  return Math.round(amount * rate + ${i});\n}\n`,
  ).join("\n");

const source = (name) => `${helpers(name, 12)}\nexport const total = (a, b) => a - b;\n`;

/** The two failures lie deep inside the output, where cutting it to its ends would lose them. */
const suite = (name, count) => `import assert from "node:assert";
import { test } from "node:test";
import { total } from "../src/${name}.js";

const topics = ${JSON.stringify(TOPICS)};
for (let i = 0; i < ${count}; i++) {
  const isHard = i === ${Math.floor(count / 3)} || i === ${Math.floor(count / 2)};
  const title = isHard ? "adds a refund" : \`\${topics[i % topics.length]} the amounts\`;
  test(\`\${title} of ${name} invoice \${i}\`, () => {
    assert.strictEqual(total(i, isHard ? 7 : 0), isHard ? i + 7 : i);
  });
}
`;

const failuresOf = (name) =>
  [3, 2]
    .map((part) => Math.floor(SUITES[name] / part))
    .flatMap((i) => [`adds a refund of ${name} invoice ${i}`, `${i - 7} !== ${i + 7}`]);

/** Three bugs, ten turns each. `isSlow` says which of the nine test runs take minutes. */
export function repairJob(isSlow = () => false) {
  const files = {
    "ci.yaml": POLICY,
    "test.sh": TEST_SCRIPT,
    "package.json": '{"type":"module"}\n',
    ".gitignore": "clock/\n",
  };
  for (const name of BUGS) {
    files[`src/${name}.js`] = source(name);
    files[`src/${name}-rates.js`] = helpers(`${name}Rate`, 20);
    files[`test/${name}.js`] = suite(name, SUITES[name]);
  }
  const dir = repository(files);
  mkdirSync(join(dir, "clock"));
  let runs = 0;
  const calls = BUGS.flatMap((name) => {
    const file_path = join(dir, `src/${name}.js`);
    const read = (file, text) => ["Read", { file_path: join(dir, file) }, text];
    const edit = (old_string, new_string) => ["Edit", { file_path, old_string, new_string }];
    const test = (...shown) => [
      "Bash",
      { command: `sh test.sh ${name} ${isSlow(runs++) ? "slow" : "quick"}` },
      ...shown,
    ];
    return [
      test(...failuresOf(name)),
      read(`test/${name}.js`, "isHard"),
      ["Bash", { command: `grep -rn total src/${name}.js test/${name}.js` }, "a - b"],
      read(`src/${name}.js`, "a - b"),
      edit("=> a - b;", "=> a + -b;"),
      test(...failuresOf(name)),
      read(`src/${name}-rates.js`, "Step19"),
      edit("=> a + -b;", "=> a + b;"),
      test("fail 0"),
      ["Bash", { command: `git diff src/${name}.js` }, "a + b"],
    ];
  });
  return { dir, calls, task: "The tests fail. Fix the source." };
}

/** Under a policy that only reads, a diff of 140 KB comes on stdin, and the model reads eight files. */
export function reviewJob() {
  const names = times(40, (i) => `src/part${i}.js`);
  const dir = repository({
    "ci.yaml":
      "version: 1\nextends: [inspect]\nsandbox: required\nlimits: { turns: 40, cost_usd: 2, timeout: 15m }\n",
    ...Object.fromEntries(names.map((name, i) => [name, helpers(`part${i}`, 25)])),
  });
  for (const [i, name] of names.entries()) {
    writeFileSync(join(dir, name), helpers(`part${i}`, 25).replaceAll("round", "floor"));
  }
  return {
    dir,
    task: "Review this diff.",
    stdin: execFileSync("git", ["diff"], { cwd: dir, encoding: "utf8" }),
    calls: names.slice(0, 8).map((name) => ["Read", { file_path: join(dir, name) }, "Step24"]),
  };
}
