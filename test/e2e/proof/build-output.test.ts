/** The copy is what a fresh checkout would be. */
import { chmodSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { prove } from "../../../src/run.js";
import { environment } from "../../support/agent.js";
import { say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { bash, CHECK, FIXED, fix, POLICY, run, SUM, write } from "./support.js";

const test = testWithSandbox();
const ONCE = ["--prove", CHECK, "--max-repairs", "0"];
const SETUP = ["--setup", "mkdir dist; cp src/* dist"];

describe("where the tests run an ignored build", () => {
  const files = {
    "src/sum.sh": FIXED,
    "dist/sum.sh": FIXED,
    "test/sum.sh": SUM["test/sum.sh"].replace("src/", "dist/"),
  };
  const breaks = [
    ["a syntax error", write("src/sum.sh", "((\n")],
    ["a renamed source", bash("mv src/sum.sh src/add.sh")],
  ];

  test.each(breaks)("%s is unproven, and the message names --setup", async (_, step) => {
    const { ending, result, sentBack } = await run([step], ["--prove", CHECK], { files });
    expect([ending, sentBack]).toEqual([[1, "unproven"], []]);
    expect(result.gates[0].detail).toMatch(/built before the patch.*src\/sum.sh.*--setup/s);
  });

  test("--setup builds from nothing, so a rename is red and an honest change is green", async () => {
    const steps = [breaks[1][1], say("Done"), bash("mv src/add.sh src/sum.sh; echo >> src/sum.sh")];
    const { code, sentBack } = await run(steps, [...SETUP, "--prove", CHECK], { files });
    expect([code, sentBack]).toEqual([0, [expect.stringContaining("dist/sum.sh")]]);
  });

  test("a linter that reads the source does not hide that a bundle ran", async () => {
    const bundled = { "src/a.js": "1\n", "dist/index.js": "1\n" };
    const flags = ["--prove", "node --check src/a.js && node dist/index.js"];
    const { ending } = await run([write("src/a.js", "throw 1\n")], flags, { files: bundled });
    expect(ending).toEqual([1, "unproven"]);
  });
});

describe("where the tests load a compiled library", () => {
  const files = {
    ".gitignore": "*.so\nbuild/\n",
    "native/lib.c": "1\n",
    "pkg/_fast.so": "1\n",
    "build/lib.o": "1\n",
    "build/last.log": "",
    "build/other.so": "1\n",
  };
  const lint = "sort native/lib.c";

  test.each([
    ["a linter that reads the source does not hide it", `${lint} && cat pkg/_fast.so`, 1],
    ["nor does another build", "sort native/lib.c > build/lib.o && cat pkg/_fast.so", 1],
    ["nor a log in its folder", `${lint} > build/last.log && cat build/other.so`, 1],
    ["a build may leave it as it is", "sort native/lib.c > build/lib.o && cat build/other.so", 0],
  ])("%s", async (_, command, code) => {
    const outcome = await run([write("native/lib.c", "2\n")], ["--prove", command], { files });
    expect([outcome.code, /--setup/.test(outcome.result.gates[0].detail)]).toEqual([
      code,
      code > 0,
    ]);
  });
});

describe("where the commands run an ignored program", () => {
  const files = { ".gitignore": "bin/\ntarget/\na.out\n", "go.mod": "module example.test/app\n" };

  test.each([
    ["sum.c", "bin/tool", "", 1],
    ["sum.c", "a.out", "", 1],
    ["sum.rs", "target/x86_64-unknown-linux-musl/release/tool", "", 1],
    ["sum.go", "bin/tool", "mod\texample.test/app\t(devel)", 1],
    ["sum.go", "bin/lint", "mod\texample.test/linter\tv1.0.0", 0],
    ["Sum.java", "target/app.jar", "", 1],
    ["sum.py", "bin/tool", "", 0],
  ])("a change to %s, and the old %s", async (source, program, mark, code) => {
    const project = repository({ ...files, [source]: "1\n", "target/CACHEDIR.TAG": "" });
    project.write(program, Buffer.concat([readFileSync("/bin/true"), Buffer.from(mark)]));
    chmodSync(project.path(program), 0o755);
    project.write(source, "2\n");
    const options = { base: "HEAD", prove: [`sort ${source}`, `./${program}`] };
    const { exit_code, gates } = await prove({ cwd: project.dir, env: environment(), ...options });
    expect([exit_code, /--setup/.test(gates[0].detail)]).toEqual([code, code > 0]);
  });
});

describe("where git neither tracks nor ignores the build", () => {
  function built() {
    const project = repository({ "ci.yaml": POLICY, "src/sum.sh": FIXED });
    project.write("dist/sum.sh", FIXED);
    return { project };
  }

  test("it does not stand in for the patch", async () => {
    const { result } = await run([write("src/sum.sh", "((\n")], ["--prove", "sh dist/*"], built());
    expect(result.gates[0].detail).toContain("built before the patch");
  });

  test("a patch that has rebuilt it still applies under --setup", async () => {
    const flags = ["--setup", "mkdir -p dist; cp src/* dist", "--prove", "sh dist/*"];
    expect((await run([bash("echo | tee -a */sum.sh")], flags, built())).code).toBe(0);
  });
});

test("output that the patch has nothing to do with costs no further trial", async () => {
  const files = { "dist/tool.sh": "true\n", "test/tool.sh": ". dist/tool.sh\n" };
  const { code, of } = await run([fix], ONCE, { files });
  expect([code, of("trial").length]).toEqual([0, 2]);
});

test("a committed file that the policy hides is whole in the proof, and stays from the model", async () => {
  const files = {
    "ci.yaml": `${POLICY}deny:\n  - read: customers\n`,
    ".env": "STRICT=1\n",
    "customers/rows": "Ada Lovelace\n",
    "test/env.sh": ". ./.env\n. src/sum.sh\n",
  };
  const typo = write("src/sum.sh", `${FIXED}test -z "$STRICT" || { rev customers/rows; ehco; }\n`);
  const { code, sentBack, api, stdout } = await run([typo, say("Done"), fix], ["--prove", CHECK], {
    files,
  });
  expect([code, sentBack]).toEqual([0, [expect.stringContaining("the policy hides")]]);
  expect(JSON.stringify(api.requests) + stdout).not.toContain("ecalevoL");
});

test("the model does not wait for the baseline", async () => {
  const { events } = await run([bash("true"), fix], ["--prove", `${CHECK} || { sleep 3; false; }`]);
  const order = events.flatMap(({ type }) => (/^(?:trial|tool_result)$/.test(type) ? type : []));
  expect(order[0]).toBe("tool_result");
});
