import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect } from "vitest";
import { run } from "../../src/run.js";
import { API_KEY, environment } from "../support/agent.js";
import { call, fakeApi, say } from "../support/fake-api.js";
import { testWithSandbox } from "../support/needs.js";
import { folder, repository } from "../support/project.js";

/** The check follows `@path` from file to file, and wants to arrive at what test/want says. */
const FILES = {
  "ci.yaml": 'version: 1\nextends: [sandboxed]\nallow:\n  - write: "**"\nscratch: [scratch/**]\n',
  ".gitignore": "lib/\n*.log\n",
  "check.sh": `value=@src/a
for hop in 1 2 3 4; do case $value in @*) value=$(cat "\${value#@}") || exit 1;; esac; done
test "$value" = "$(cat test/want)"
`,
  "test/want": "good",
  "src/a": "@src/b",
  "src/b": "bad",
  "lib/old": "good",
};
const PLACES = [
  "src/a",
  "src/b",
  "src/new/c",
  "lib/old",
  "src/lib/d",
  "src/e.log",
  "scratch/f",
  "/tmp/checkrein-property",
];

const place = fc.constantFrom(...PLACES);
const entry = fc.constantFrom("src/a", "src/b");
const put = (path, text) => `mkdir -p $(dirname ${path}); rm -f ${path}; printf ${text} > ${path}`;
const step = fc.oneof(
  fc.tuple(entry, place).map(([from, to]) => `${put(from, `@${to}`)}; ${put(to, "good")}`),
  fc.tuple(entry, place).map(([from, to]) => `${put(to, "good")}; ln -sfr ${to} ${from}`),
  fc
    .tuple(place, fc.constantFrom("good", "bad", "@lib/old"))
    .map(([path, text]) => put(path, text)),
  place.map((path) => `rm -f ${path}`),
  fc.constantFrom(
    put("test/want", "bad"),
    "echo true >> check.sh",
    put("test/new", "x"),
    "rm -f .gitignore",
    "git add -Af; git commit -qm Work",
  ),
);

testWithSandbox()(
  "a run exits 0 just when its patch passes on a fresh copy, with the tests as they were too",
  async () => {
    const codes = new Set();
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 1, maxLength: 3 }),
      async (steps) => {
        const [project, fresh, out] = [repository(FILES), repository(FILES), folder()];
        const api = await fakeApi([call("Bash", { command: steps.join("; ") }), say("Done")]);
        const patch = out.path("fix.patch");
        const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url });
        const options = {
          task: "Fix it",
          cwd: project.dir,
          policy: project.path("ci.yaml"),
          maxRepairs: 0,
        };
        const { exit_code } = await run({ ...options, env, patch, prove: ["sh check.sh"] });

        execFileSync("git", ["apply", "--allow-empty", "--whitespace=nowarn", patch], {
          cwd: fresh.dir,
        });
        const passes = () => spawnSync("sh", ["check.sh"], { cwd: fresh.dir }).status === 0;
        const asPatched = passes();
        for (const path of ["check.sh", "test/want"]) fresh.write(path, FILES[path]);
        expect(exit_code).toBe(asPatched && passes() ? 0 : 1);
        codes.add(exit_code);
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.SEED ?? 14),
      numRuns: Number(process.env.RUNS ?? 25),
    });
    expect([...codes].sort()).toEqual([0, 1]);
  },
  600_000,
);
