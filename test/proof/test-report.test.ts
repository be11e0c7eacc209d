import { readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  failedTests,
  faultOf,
  findReports,
  fixedTests,
  lostTests,
  readReports,
  testsThatRan,
} from "../../src/proof/test-report.js";
import { folder } from "../support/project.js";

/** Each runner wrote its fixture for one suite: a pass, a failure, a skip, and a file that cannot load. */
const fixture = (name) => readFileSync(join(import.meta.dirname, "fixtures", `${name}.xml`));
const suite = (...cases) => `<testsuite name="s">${cases.join("")}</testsuite>`;
const one = (name, inner = "") => `<testcase classname="s" name="${name}">${inner}</testcase>`;

function read(files, { glob = "**/*.xml", project = folder(), stale = new Map() } = {}) {
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  const { dir } = project;
  return readReports(glob, { workspace: dir, start: dir, shownAs: "/project", stale });
}

test.each([
  [["node"], ["adds", 'cart > totals "a" <b>'], ['cart > totals "a" <b>', "broken.test.js"]],
  [
    ["vitest"],
    ["a.test.js > adds", "a.test.js > cart > totals"],
    ["a.test.js > cart > totals", "broken.test.js"],
  ],
  [
    ["pytest"],
    ["test_a > test_adds", "test_a.TestCart > test_totals[1]", "test_a.TestCart > test_totals[2]"],
    ["pytest > test_broken", "test_a.TestCart > test_totals[2]"],
  ],
  [
    ["gotestsum"],
    ["TestCart/totals", "TestCart", "TestAdds"].map((name) => `example.com/shop > ${name}`),
    [
      "example.com/shop > TestCart/totals",
      "example.com/shop > TestCart",
      "example.com/shop/broken > TestMain",
    ],
  ],
  [
    ["surefire-broken", "surefire-cart"],
    ["shop.CartTest > totals", "shop.CartTest > adds"],
    ["shop.BrokenTest", "shop.CartTest > totals"],
  ],
])("reads what %s wrote", (names, ran, failed) => {
  const report = read(Object.fromEntries(names.map((name) => [`out/${name}.xml`, fixture(name)])));
  expect([testsThatRan(report), failedTests(report)]).toEqual([ran, failed]);
});

test("to node:test a script of bare assertions is a test, and a file that exits early is none", () => {
  const xml = '<testsuites><testcase classname="test" name="/project/a.test.js"/></testsuites>';
  expect(faultOf(read({ "r.xml": xml, "a.test.js": "assert(sum(1, 1) === 2)" }))).toBeUndefined();
  expect(faultOf(read({ "r.xml": xml, "a.test.js": 'require("node:test")' }))).toMatch(
    "No test ran",
  );
});

test.each([
  ["a BOM and CRLF", `\ufeff\r\n<?xml version="1.0"?>\r\n${suite(one("a"))}\r\n`],
  ["UTF-16", Buffer.from(`\ufeff${suite(one("a"))}`, "utf16le")],
  ["colour codes", suite(one("a", "<system-out>\x1b[31m&#27;&#x1B;&#0;</system-out>"))],
  ["a retry that passed", suite(one("a", "<flakyFailure/>"))],
])("takes %s", (_, content) => {
  const report = read({ "r.xml": content });
  expect([faultOf(report), testsThatRan(report)]).toEqual([undefined, ["s > a"]]);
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
  ["without tests", suite(), "No test ran"],
  ["all skipped", suite(one("a", "<skipped/>")), "No test ran"],
  ["with an error", suite(one("a"), one("b", "<error/>")), "has failures: s > b"],
])("a report that is %s is no pass", (_, content, fault) => {
  expect(faultOf(read({ "r.xml": content }))).toContain(fault);
});

test("a huge report is named, and not read", () => {
  const project = folder({ "r.xml": "" });
  truncateSync(project.path("r.xml"), 2 ** 32);
  expect(faultOf(read({}, { project }))).toContain("r.xml cannot be read: it is over 64 MiB");
});

test("a report that was there before, or lies behind a link, does not count", () => {
  const [project, other] = [
    folder({ "old.xml": suite(one("a")) }),
    folder({ "r.xml": suite(one("a")) }),
  ];
  const stale = findReports("**/*.xml", project.dir);
  symlinkSync(other.path("r.xml"), project.path("link.xml"));
  symlinkSync(other.dir, project.path("folder"));
  expect(faultOf(read({}, { project, stale }))).toContain("wrote no test report");
  expect(faultOf(read({}, { project, stale, glob: "folder/*.xml" }))).toContain(
    "wrote no test report",
  );
});

test("two reports are compared test by test, and tests of one name are counted", () => {
  const before = read({
    "r.xml": suite(
      one("a"),
      one("a"),
      one("b", "<failure/>"),
      one("c", "<failure/>"),
      one("d", "<skipped/>"),
    ),
  });
  const after = read({ "r.xml": suite(one("a"), one("b"), one("c", "<skipped/>"), one("e")) });
  expect([lostTests(before, after), fixedTests(before, after)]).toEqual([
    ["s > a", "s > c"],
    ["s > b"],
  ]);
});
