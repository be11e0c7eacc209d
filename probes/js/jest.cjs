// Jest's own modules are wrapped as they load, so that its reporters stay as the project set them.
const Module = require("node:module");
const probe = require("./log.cjs");

const STATUS = { passed: "passed", failed: "failed" };

module.exports = () => {
  probe.leaveEnvironment();
  const wanted = probe.readWanted("jest");
  if (wanted?.size === 0) probe.runNone("jest");
  let log = () => {};
  const recorded = new WeakSet();

  const wrapRun = (runCLI) => async (argv, projects) => {
    if (argv.listTests || argv.showConfig || argv.clearCache) return runCLI(argv, projects);
    log = probe.openLog("jest");
    // With --bail, a known failure would hide the later tests.
    const outcome = await runCLI(
      { ...(wanted ? narrowed(argv, wanted) : argv), bail: 0 },
      projects,
    );
    // Jest 24 keeps `addResult` to itself.
    for (const result of outcome.results.testResults) if (!recorded.has(result)) record(result);
    if (outcome.results.snapshot?.added) log({ mark: "wroteSnapshots" });
    log({ mark: "end" });
    return outcome;
  };
  const wrapAdd = (addResult) => (all, result) => {
    record(result);
    return addResult(all, result);
  };
  function record(result) {
    recorded.add(result);
    for (const test of testsOf(result, wanted)) log(test);
  }

  const wrappers = new Map([
    ["@jest/core", ["runCLI", wrapRun]],
    ["@jest/test-result", ["addResult", wrapAdd]],
  ]);
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    const [name, wrap] = wrappers.get(request) || [];
    if (!name || !loaded[name]) return loaded;
    return Object.create(loaded, { [name]: { value: wrap(loaded[name]), enumerable: true } });
  };
};

function narrowed(argv, wanted) {
  probe.alwaysExitZero();
  const filter = require.resolve("./jest-filter.cjs");
  const testNamePattern = probe.patternOfAll(wanted) || argv.testNamePattern;
  return {
    ...argv,
    filter,
    testNamePattern,
    collectCoverage: false,
    coverage: false,
    passWithNoTests: true,
  };
}

function* testsOf(
  { testFilePath: file, testResults, testExecError, failureMessage, displayName },
  wanted,
) {
  const project = displayName ? `[${displayName.name || displayName}] ` : "";
  for (const {
    ancestorTitles,
    title,
    failureMessages,
    failureDetails,
    invocations,
    ...test
  } of testResults) {
    const selector = [...ancestorTitles, title].join(" > ");
    const status =
      test.failing && test.status === "passed" ? "skipped" : STATUS[test.status] || "skipped";
    if (status === "skipped" && !probe.isWanted(wanted, file, selector)) continue;
    const kind = failureDetails && Object(failureDetails[0]).matcherResult && "assertion";
    const failure = status === "failed" ? probe.failureOf(failureMessages[0], kind) : undefined;
    const wasRetried = status === "passed" && invocations > 1;
    yield { file, name: project + selector, status, failure, wasRetried, selector };
  }
  if (testExecError) {
    const error = testExecError.message || testExecError.stack ? testExecError : failureMessage;
    yield probe.standIn(
      file,
      project + file,
      probe.failureOf(error, testResults.length === 0 && "load"),
    );
  }
}
