import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cleanOutput } from "../../../src/sandbox/output/clean.js";
import { Logs } from "../../../src/sandbox/output/logs.js";
import { CommandOutput, JobOutput } from "../../../src/sandbox/output/output.js";
import { createMask } from "../../../src/secrets/mask.js";
import { folder } from "../../support/project.js";
import { shellIn } from "../support.js";

const SECRET = "fake-token-0123456789";
const mask = createMask([SECRET]);
const lines = (count, make) => Array.from({ length: count }, (_, at) => `${make(at)}\n`).join("");

function shown(text, brief = true, logs = new Logs(folder().dir)) {
  const output = new CommandOutput(logs, mask, brief);
  output.add(Buffer.from(text));
  return output.text();
}

test.each([
  ["\x1b[1;31mred\x1b[0m\x1b(B \x1b]8;;http://a.test\x07link\x1b]8;;\x1b\\\n", "red link\n"],
  ["10%\r50%\r\x1b[K100%\r\ndone\n", "100%\ndone\n"],
  ["⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded\n", "added\n"],
  ["top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n", "top\na 2\nb 2\n"],
  ["a\r\nb\r\n", "a\r\nb\r\n"],
  [`fake-\x1b[31mtoken\x1b[m-0123456789 \x1b[${SECRET}`, "*** \x1b[***"],
])("%j is cleaned", (raw, clean) => {
  expect(cleanOutput(raw, mask)).toBe(clean);
});

test("a real test run in colour is short, names each failure, and is whole in its log", async () => {
  const project = folder({
    "a.test.js": `const test = require("node:test"), assert = require("node:assert");
      for (let n = 0; n < 900; n++) test("handles the error case number " + n, () =>
        assert.equal([200, 450, 700].includes(n) ? "wrong-" + n : "right", "right"));`,
  });
  const { sh } = await shellIn(project.dir, { settings: { sandbox: "off" } });
  for (const reporter of ["spec", "tap"]) {
    const { output } = await sh(`FORCE_COLOR=1 node --test-reporter=${reporter} a.test.js`, {
      brief: true,
    });
    for (const n of [200, 450, 700])
      expect(output).toMatch(new RegExp(`number ${n}\\b.*wrong-${n}`, "s"));
    expect(output).toContain("fail 3");
    expect(output.length).toBeLessThan(5000);
    const log = readFileSync(/whole output is in (\S+)\]$/.exec(output)[1], "utf8");
    expect([log.includes("number 333"), (output + log).includes("\x1b")]).toEqual([true, false]);
  }
});

test.each([
  ["--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3, want 4", "--- PASS: TestError"],
  [
    "____ test_sum ____\n\n>       assert total == 4\nE       assert 3 == 4",
    "t.py::test_error PASSED",
  ],
  ["thread 'sum' panicked at src/lib.rs:9:5:\n  left: 3\n right: 4", "test error ... ok"],
  ["src/a.ts(3,1): error TS2304: Cannot find name 'x'.", "compiling module"],
])("%j is found in the middle", (failure, filler) => {
  const around = lines(2000, (at) => `${filler} ${at}`.replace(/ok \d+$/, "ok"));
  const output = shown(`first\n${around}${failure}\n${around}last\n`);
  expect(output).toContain(failure.replace("\n\n", "\n"));
  expect(output).toMatch(/^first\n.*\nlast\n\[The whole/s);
  expect(output.length).toBeLessThan(5000);
});

test("with go test -v, a failure's message is found far from its verdict", () => {
  const each = (make) => lines(300, (at) => make(`TestSum/case${at}`, at === 150));
  const output = shown(
    each((name, fails) => `=== RUN   ${name}${fails ? "\n    a_test.go:3: got 3, want 4" : ""}`) +
      each((name, fails) => `    --- ${fails ? "FAIL" : "PASS"}: ${name} (0.00s)`),
  );
  expect(output).toContain("=== RUN   TestSum/case150\n    a_test.go:3: got 3, want 4\n");
  expect(output.length).toBeLessThan(500);
});

test("the names of very many failures leave room for the first cause", () => {
  const names = lines(500, (at) => `t.py::test_${at} FAILED\nt.py::test_ok_${at} PASSED`);
  const causes = lines(500, (at) => `____ test_${at} ____\n>   run(${at})\nE   KeyError: ${at}`);
  const output = shown(names + causes);
  expect(output).toContain(">   run(0)\nE   KeyError: 0\n");
  expect(output).toContain("test_1 FAILED\nt.py::test_2 FAILED");
  expect(output.length).toBeLessThan(9000);
});

test("what was asked for stays whole up to the limit, and short output always does", () => {
  const diff = lines(2000, (at) => `+line ${at}`);
  expect([shown(diff, false), shown("✔ a\n\n✔ b\n")]).toEqual([diff, "✔ a\n\n✔ b\n"]);
  expect(shown(diff + diff, false)).toMatch(/characters left out.*The whole output is in/s);
});

test("no cut splits a character or shows a secret, and the size is bounded", () => {
  const piece = fc.constantFrom("😀", "你", "x", "\n", "Error: ", "✔ ", SECRET);
  const runs = fc.array(fc.tuple(piece, fc.integer({ min: 1, max: 3000 })), {
    minLength: 8,
    maxLength: 20,
  });
  const logs = new Logs(folder().dir);
  const property = fc.property(runs, fc.boolean(), (parts, brief) => {
    const output = shown(parts.map(([text, count]) => text.repeat(count)).join(""), brief, logs);
    expect([output.isWellFormed(), /\ufffd|fake|6789/.test(output)]).toEqual([true, false]);
    expect(output.length).toBeLessThan(brief ? 9500 : 28_000);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("only the last fifty logs are kept", () => {
  const logs = new Logs(folder().dir);
  for (let count = 0; count < 52; count++) shown("x".repeat(5000), true, logs);
  expect(readdirSync(logs.folder)).toHaveLength(50);
  expect(readdirSync(logs.folder)).not.toContain("2.log");
});

test("in a job's log, a secret that is wrapped over lines is masked once it is known", () => {
  const log = new Logs(folder().dir).create();
  const output = new JobOutput(log, mask);
  for (const byte of Buffer.from("你 fake-\ntoken-0123456789 end\n"))
    output.add(Uint8Array.of(byte));
  expect(readFileSync(log, "utf8")).toBe("你 fake-\n*** end\n");
});

test("of a flood of lines, the failures near both ends are shown", () => {
  const flood = "y\n".repeat(1000);
  const text = shown(`${flood}Error: first\n${"\n".repeat(1_500_000)}Error: last\n${flood}`);
  expect(text).toMatch(/Error: first.*Error: last/s);
});
