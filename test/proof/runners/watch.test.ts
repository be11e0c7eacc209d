import { describe, expect, test } from "vitest";
import { identify } from "../../../src/proof/runners/identity.js";
import { folder } from "../../support/project.js";
import { watched } from "./support.js";

const NODE_TEST = 'const { test } = require("node:test");\n';
const ids = ({ tests }) => tests.map(({ id }) => id);

describe("node:test", () => {
  test("a script of bare assertions is a test, and a file that declares tests is none", async () => {
    const project = folder({
      "exit.js": "process.exit(0);",
      "test/passes.js": "require('assert').ok(true); process.exit(0);",
      "test/fails.js": "require('assert').ok(false);",
      "test/empty.js": NODE_TEST,
    });
    const run = await watched(project, "node --test");
    expect([run.problem, run.outcomes]).toEqual([
      undefined,
      [
        "test/empty.js: (stand-in): passed",
        "test/fails.js: test/fails.js: assertion",
        "test/passes.js: test/passes.js: passed",
      ],
    ]);
    project.write("test/passes.js", "require('../exit.js');");
    expect(await watched(project, "node --test test/passes.js")).toMatchObject({
      exitCode: 0,
      problem: "node:test exited before the end of test/passes.js",
    });
  });

  test("an exit amid the tests is a problem, also in a file that is run by itself", async () => {
    const project = folder({
      "a.js": `${NODE_TEST}test("a", () => {}); test("b", () => process.exit(0));`,
    });
    expect(await watched(project, "node a.js")).toMatchObject({
      exitCode: 0,
      problem: "node:test exited before the end of a.js",
    });
  });

  test("a failed test does not hide an error that comes after another test", async () => {
    const late = 'test("a", () => void setTimeout(() => null.x, 50));';
    const project = folder({ "a.js": `${NODE_TEST}${late} test("b", () => null.x);` });
    const { outcomes } = await watched(project, "node a.js");
    expect(outcomes).toEqual(["a.js: (stand-in): error", "a.js: a: passed", "a.js: b: error"]);
  });

  test("the project's own NODE_OPTIONS work, and a runner that a test starts is not counted", async () => {
    const project = folder({
      "setup.js": "global.isSetUp = true;",
      "inner.js": `${NODE_TEST}test("inner", () => { throw 1; });`,
      "a.test.js": `${NODE_TEST}test("outer", () => {
        require("assert").ok(isSetUp);
        require("assert").equal(process.env.NODE_OPTIONS, "-r ./setup.js");
        require("child_process").spawnSync("node", ["inner.js"]);
      });`,
    });
    const run = await watched(project, "NODE_OPTIONS='-r ./setup.js' node --test");
    expect(run.outcomes).toEqual(["a.test.js: outer: passed"]);
  });

  test("a test keeps its id in a copy at another path, and can be run alone there", async () => {
    const files = { "a.test.js": `${NODE_TEST}test("reads " + __dirname + "/x", () => {});` };
    const first = await watched(folder(files), "node --test");
    const second = await watched(folder(files), "node --test", { only: first.tests });
    expect([first.outcomes, ids(second)]).toEqual([["a.test.js: reads x: passed"], ids(first)]);
  });

  test("a test that two calls ran is one test, with the worse outcome", async () => {
    const project = folder({
      "a.js": `${NODE_TEST}test("a", () => { if (process.env.X) throw Object.create(null); });`,
    });
    const run = await watched(project, "X=1 node a.js; node a.js");
    expect(run.outcomes).toEqual(["a.js: a: error"]);
  });
});

test("a command that starts no runner is uncounted, and runs as it would", async () => {
  expect(await watched(folder(), "node -p '1 + 1'; exit 3")).toMatchObject({
    runners: [],
    output: "2",
    exitCode: 3,
  });
});

test.each([
  ["under Node's permission model", "node --experimental-permission --allow-fs-read=$PWD a.js"],
  ["after the temporary folder was emptied", 'rm -rf "$checkrein_probes"/../../*; node a.js'],
])("a script runs %s", async (_, command) => {
  const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "" : "experimental-";
  const run = await watched(folder({ "a.js": "" }), command.replace("experimental-", flag));
  expect(run.exitCode, run.output).toBe(0);
});

test.each([
  ["a link", "ln -s /etc/passwd $log", "behind a link"],
  ["a pipe", "mkfifo $log", "not a regular file"],
  ["huge", "truncate -s 1G $log", "over 64 MiB"],
  ["no result", `echo '{"name": 1}' >$log`, "no test result"],
  ["cut short", `printf '{"mark": "e' >$log`, "exited before the end"],
])("a log that is %s is a problem", async (_, command, problem) => {
  const run = await watched(folder(), `log=$checkrein_probes/../jest/1.ndjson; ${command}`);
  expect([run.tests, run.problem]).toEqual([[], expect.stringContaining(problem)]);
});

describe("a test's id", () => {
  const idsOf = (names, files = {}) =>
    identify(
      "r",
      names.map((name) => ({ file: "a.py", name, status: "passed" })),
      folder(files).dir,
    ).map(({ id }) => id);

  test.each([
    ["<Cart object at 0x7f3a2c1b9d60>", "<Cart object at 0x7f99aa000010>"],
    ["shop.Cart@1b6d3586", "shop.Cart@4554617c"],
    ["at 2027-01-01T23:59:59.120Z", "at 2027-01-02T00:00:01.003Z"],
    ["on Fri Jan 01 2027 23:59:59 GMT", "on Sat Jan 02 2027 00:00:01 GMT"],
    [`user${Date.now()}`, `user${Date.now() + 5000}`],
    ["GET http://127.0.0.1:41233/a", "GET http://127.0.0.1:39001/a"],
    [`order ${crypto.randomUUID()}`, `order ${crypto.randomUUID()}`],
    ["reads[/tmp/tmpa1b2c3/x]", "reads[/tmp/tmpz9y8x7/x]"],
  ])("is the same for %s and %s", (first, second) => {
    expect(idsOf([first])).toEqual(idsOf([second]));
  });

  test.each([
    ["test[1]", "test[2]"],
    ["mask 0xff", "mask 0x0f"],
    ["localhost:8080", "localhost:8081"],
    ["since 1000000000", "since 1100000000"],
    ["parses 10:00:00", "parses 11:00:00"],
  ])("differs for %s and %s", (first, second) => {
    const files = { "a.py": 'TIMES = ["10:00:00", "11:00:00"]' };
    expect(idsOf([first], files)).not.toEqual(idsOf([second], files));
  });

  test("differs between twins", () => {
    expect(new Set(idsOf(["works", "works"])).size).toBe(2);
  });
});
