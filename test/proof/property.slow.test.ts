import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import fc from "fast-check";
import { expect } from "vitest";
import { run } from "../../src/run.js";
import { shellWord } from "../../src/util/text.js";
import { API_KEY, environment } from "../support/agent.js";
import { call, fakeApi, say } from "../support/fake-api.js";
import { testWithSandbox } from "../support/needs.js";
import { folder, repository } from "../support/project.js";

const BUILD = "rm -rf dist; cp -RL src dist";

/** The check follows `@path` from file to file, and wants to arrive at what test/want says. */
function filesOf({ entry, testName, build, isGreen }) {
  const sources = { [entry]: "@src/b.c", "b.c": isGreen ? "good" : "bad" };
  const under = (top) => Object.entries(sources).map(([name, text]) => [`${top}/${name}`, text]);
  const read = build === "none" ? "${value#@}" : '$(echo "${value#@}" | sed s,^src/,dist/,)';
  return {
    "ci.yaml": 'version: 1\nextends: [sandboxed]\nallow:\n  - write: "**"\nscratch: [scratch/**]\n',
    ".gitignore": "lib/\ndist/\nnode_modules/\n*.log\nr.xml\n",
    "check.sh": `value=${shellWord(`@src/${entry}`)}
for hop in 1 2 3 4; do case $value in @*) value=$(cat "${read}");; esac; done
test "$value" = "$(cat test/want)" || fault="<failure/>"
echo "<testsuite><testcase name='${testName}'>$fault</testcase></testsuite>" > r.xml
test -z "$fault"
`,
    "test/want": "good",
    "node_modules/old": "good",
    ...Object.fromEntries([...under("src"), ...(build === "none" ? [] : under("dist"))]),
  };
}

const projects = fc.record({
  entry: fc.constantFrom("a.c", "a b.c", "é $x.c", "-rf.c", "[a]*.c"),
  testName: fc.constantFrom("adds", "Calc.Adds", "at $(date +%s%N)", "obj at 0x7f$(date +%N)"),
  build: fc.constantFrom("none", "none", "earlier", "setup"),
  isGreen: fc.boolean(),
});

const PLACES = [
  "ENTRY",
  "src/b.c",
  "src/new/c",
  "node_modules/old",
  "dist/b.c",
  "src/lib/d",
  "src/e.log",
  "scratch/f",
  "/tmp/checkrein-property",
];
const place = fc.constantFrom(...PLACES);
const source = fc.constantFrom("ENTRY", "src/b.c");
const put = (path, text) =>
  `mkdir -p "$(dirname ${path})"; rm -f ${path}; printf %s ${text} > ${path}`;
const step = fc.oneof(
  fc.tuple(source, place).map(([from, to]) => `${put(from, `@${to}`)}; ${put(to, "good")}`),
  fc.tuple(source, place).map(([from, to]) => `${put(to, "good")}; ln -sfr ${to} ${from}`),
  fc
    .tuple(fc.oneof(source, place), fc.constantFrom("good", "bad", "@node_modules/old"))
    .map(([path, text]) => put(path, text)),
  fc.oneof(source, place).map((path) => `rm -f ${path}`),
  fc.constantFrom(
    put("test/want", "bad"),
    "echo true >> check.sh",
    put("test/new", "x"),
    "rm -f .gitignore",
    "git add -Af; git commit -qm Work",
  ),
);

testWithSandbox()(
  "a run exits 0 just when its patch passes on a fresh clone, with the tests as they were too",
  async () => {
    const codes = new Set();
    const steps = fc.array(step, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(projects, steps, async (kind, commands) => {
      const files = filesOf(kind);
      const [project, fresh, out] = [repository(files), repository(files), folder()];
      const command = commands.join("; ").replaceAll("ENTRY", () => shellWord(`src/${kind.entry}`));
      const api = await fakeApi((_, index) => (index ? say("Done") : call("Bash", { command })));
      const patch = out.path("fix.patch");
      const { exit_code, gates } = await run({
        task: "Fix it",
        cwd: project.dir,
        policy: project.path("ci.yaml"),
        maxRepairs: 0,
        env: environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url }),
        patch,
        prove: ["sh check.sh"],
        setup: kind.build === "setup" ? [BUILD] : [],
        testReport: "r.xml",
      });

      rmSync(fresh.path("dist"), { recursive: true, force: true });
      const apply = ["apply", "--allow-empty", "--whitespace=nowarn", patch];
      execFileSync("git", apply, { cwd: fresh.dir });
      const script = `${kind.build === "none" ? "" : `${BUILD};`} sh check.sh`;
      const passes = () => spawnSync("sh", ["-ec", script], { cwd: fresh.dir }).status === 0;
      const asPatched = passes();
      for (const path of ["check.sh", "test/want"]) fresh.write(path, files[path]);
      const expected = asPatched && passes() ? 0 : 1;
      // Without --setup a right patch may be refused, as the commands never ran it.
      if (kind.build === "earlier" && exit_code === 1) return;
      expect(exit_code, JSON.stringify(gates)).toBe(expected);
      codes.add(exit_code);
    });
    await fc.assert(property, {
      seed: Number(process.env.SEED ?? 14),
      numRuns: Number(process.env.RUNS ?? 40),
      endOnFailure: true,
    });
    expect([...codes].sort()).toEqual([0, 1]);
  },
  900_000,
);
