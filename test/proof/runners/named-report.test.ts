import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "../../support/project.js";
import { watched } from "./support.js";

/** Each runner wrote its fixture for one suite: a pass, a failure, a skip, and a file that cannot load. */
const fixture = (name) => readFileSync(join(import.meta.dirname, "../fixtures", `${name}.xml`));
const suite = (...cases) => `<testsuite name="s">${cases.join("")}</testsuite>`;
const one = (name, inner = "") => `<testcase classname="s" name="${name}">${inner}</testcase>`;
const ofPytest = (...cases) => suite(...cases).replace('"s"', '"pytest"');

async function read(xml, command = "cp made r.xml", files = {}) {
  const run = await watched(folder({ made: xml, ...files }), command, { testReport: "**/*.xml" });
  return { ...run, outcomes: run.outcomes.map((it) => it.replace("undefined: ", "")) };
}

test.each([
  [
    "node",
    [
      "adds: passed",
      'cart > totals "a" <b>: assertion',
      "cart > planned: skipped",
      "(stand-in): load",
    ],
  ],
  [
    "vitest",
    ["a.test.js > adds: passed", "a.test.js > cart > totals: assertion", "(stand-in): load"],
  ],
  [
    "pytest",
    [
      "test_a > test_adds: passed",
      "test_a.TestCart > test_totals[2]: assertion",
      "(stand-in): load",
    ],
  ],
  [
    "gotestsum",
    [
      "example.com/shop > TestAdds: passed",
      "example.com/shop > TestCart/totals: assertion",
      "(stand-in): load",
    ],
  ],
  ["surefire-cart", ["shop.CartTest > adds: passed", "shop.CartTest > totals: assertion"]],
  ["surefire-broken", ["(stand-in): load"]],
])("reads what %s wrote", async (name, outcomes) => {
  const run = await read(fixture(name));
  expect(run.outcomes).toEqual(expect.arrayContaining(outcomes));
  expect([run.runners, run.hasReport, run.problem]).toEqual([["test report"], true, undefined]);
});

test("a case that is named by a file stands in it, unless the file is a source", async () => {
  const files = { "t/a.t": "", "qa/b.sh": "", "src/c.js": "", "d.sh": "" };
  const names = ["t/a.t adds", "./qa/b.sh::adds", "src/c.js", "d.sh", "t/gone.t"];
  const { tests } = await read(suite(...names.map((name) => one(name))), undefined, files);
  expect(tests.flatMap(({ file }) => file ?? [])).toEqual(["t/a.t", "qa/b.sh"]);
});

test.each([
  ["a BOM and CRLF", `\ufeff\r\n<?xml version="1.0"?>\r\n${suite(one("a"))}\r\n`, ["passed"]],
  ["UTF-16", Buffer.from(`\ufeff${suite(one("a"))}`, "utf16le"), ["passed"]],
  ["colour codes", suite(one("a", "<system-out>\x1b[31m&#27;&#x1B;&#0;</system-out>")), ["passed"]],
  ["a retry that passed", suite(one("a", "<flakyFailure/>")), ["passed on a retry"]],
  ["a skip with an error", suite(one("a", "<skipped/><error/>")), ["error"]],
  ["an error with a skip", suite(one("a", "<error/><skipped/>")), ["error"]],
  ["a thrown error", suite(one("a", '<failure message="KeyError: 1"/>')), ["error"]],
  ["a failed teardown", ofPytest(one("a", "<failure/>"), one("a", "<error/>")), ["assertion"]],
  ["a failure's twin", suite(one("a", "<failure/>"), one("a")), ["assertion", "passed"]],
  ["twins that fail", suite(one("a", "<failure/>"), one("a", "<error/>")), ["assertion", "error"]],
  ["pytest's reruns of a failure", ofPytest(one("a"), one("a", "<failure/>")), ["assertion"]],
  ["pytest's rerun that passed", ofPytest(one("a"), one("a")), ["passed on a retry"]],
  ["twins", suite(one("a"), one("a", "<failure/>")), ["assertion", "passed"]],
])("takes %s", async (_, xml, outcomes) => {
  expect((await read(xml)).outcomes).toEqual(outcomes.map((it) => `s > a: ${it}`));
});

test("a dotted name is no stand-in", async () => {
  const run = await read(suite('<testcase classname="Calc.Adds" name="Calc.Adds"/>'));
  expect(run.outcomes).toEqual(["Calc.Adds: passed"]);
});

test.each([
  ["empty", "", "r.xml cannot be read"],
  ["cut short", suite(one("a")).slice(0, -5), "r.xml cannot be read"],
  ["no report", "<coverage/>", "r.xml cannot be read: its root is <coverage>"],
  ["too deep", "<testsuite>".repeat(200), "nests more than 100"],
  [
    "with entities",
    `<!DOCTYPE t [<!ENTITY e SYSTEM "r.xml">]>${suite(one("&e;"))}`,
    "undefined entity",
  ],
  ["huge", "", "it is over 64 MiB", "truncate -s 4G r.xml"],
])("a report that is %s is a problem", async (_, xml, problem, command = undefined) => {
  expect((await read(xml, command)).problem).toContain(problem);
});

test("a report that was there before, or lies behind a link, does not count", async () => {
  const { dir } = folder({ "r.xml": suite(one("a")) });
  const links = `ln -s ${dir}/r.xml link.xml; ln -s ${dir} folder`;
  const run = await read("", links, { "old.xml": suite(one("a")) });
  expect([run.runners, run.hasReport, run.problem]).toEqual([[], undefined, undefined]);
});

test("beside a known runner, a report adds only other tests, and failures", async () => {
  const files = {
    "a.test.js": `const { test } = require("node:test");
      test("adds", () => {}); test("totals", () => null.x);`,
  };
  const known = ["a.test.js: adds: passed", "a.test.js: totals: error"];
  const own = "node --test --test-reporter junit --test-reporter-destination r.xml";
  expect(await read("", own, files)).toMatchObject({ outcomes: known, hasReport: true });

  const xml = suite(one("adds", "<failure/>"), one("totals", "<failure/>"), one("other"));
  const run = await read(xml, "node --test; cp made r.xml", files);
  expect(run.outcomes).toEqual([...known, "s > adds: assertion", "s > other: passed"]);
});
