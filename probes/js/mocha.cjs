// Mocha takes one reporter, so the probe listens to the runner itself.
const { createRequire } = require("node:module");
const { resolve } = require("node:path");
const probe = require("./log.cjs");

module.exports = (script) => {
  const loaded = createRequire(script)(script.replace(/(bin|lib\/cli)\/[^/]+$/, ""));
  const { prototype } = loaded.Mocha || loaded;
  if (!loaded.Runnable.prototype.titlePath) return;
  const { loadFilesAsync, run } = prototype;
  const wanted = probe.readWanted("mocha");
  let [first, log, isRunning] = [];

  // Not sooner, as `mocha` may start itself anew with flags for Node.
  function begin(mocha) {
    if (first) return;
    first = mocha;
    probe.leaveEnvironment();
    log = probe.openLog("mocha");
    if (!wanted) return;
    probe.alwaysExitZero();
    // A file without tests may hold root hooks.
    const isNeeded = (file) => wanted.has(probe.realPath(file)) || !probe.declaresTests(file);
    mocha.files = wanted.size === 0 ? [] : mocha.files.filter(isNeeded);
  }

  prototype.loadFilesAsync = async function (...args) {
    begin(this);
    let file;
    this.suite.on("pre-require", (_, loading) => {
      file = resolve(loading);
    });
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      if (this === first) {
        log(probe.standIn(file, file || "mocha", probe.failureOf(error, "load")));
        log({ mark: "bailed" });
      }
      throw error;
    }
  };
  prototype.run = function (...args) {
    begin(this);
    if (this !== first || isRunning) return run.apply(this, args);
    isRunning = true;
    if (wanted) prune(this.suite, wanted);
    this.options.bail = false;
    neverBail(this.suite);
    return listen(run.apply(this, args), log);
  };
};

const nameOf = (test) => test.titlePath().join(" > ");

function prune(suite, wanted) {
  suite.tests = suite.tests.filter((test) => probe.isWanted(wanted, test.file, nameOf(test)));
  for (const inner of suite.suites) prune(inner, wanted);
}

/** A known failure must not hide the later tests. */
function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function listen(runner, log) {
  // A test may pass and then fail, as when it calls `done` twice.
  const results = new Map();
  const record = (status) => (test, error) => {
    if (results.has(test) && status !== "failed") return;
    const isStandIn = test.type !== "test";
    const wasRetried = status === "passed" && test.currentRetry() > 0;
    const failure = status === "failed" ? probe.failureOf(error) : undefined;
    const file = test.file || test.parent?.file || undefined;
    results.set(test, { file, name: nameOf(test), status, isStandIn, failure, wasRetried });
  };
  let hasEnded = false;
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("skipped"));
  const draft = probe.openLog("mocha", ".draft");
  runner.on("test end", (test) => results.has(test) && draft(results.get(test)));
  runner.on("end", () => {
    hasEnded = true;
  });
  process.on("exit", () => {
    const tests = [...results.values()];
    tests.forEach(log);
    const isBlocked = tests.some(({ failure, isStandIn }) => failure && isStandIn);
    if (hasEnded) log({ mark: isBlocked ? "blocked" : "end" });
  });
  return runner;
}
