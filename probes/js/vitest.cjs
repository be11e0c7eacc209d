// `--reporter` would replace the project's own. The sequencer gets both the files and the Vitest
// instance, in every version, so the probe adds its reporter from there.
const Module = require("node:module");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const probe = require("./log.cjs");

const STATUS = { pass: "passed", fail: "failed" };

module.exports = (script) => {
  probe.leaveEnvironment();
  const wanted = probe.readWanted("vitest");
  if (wanted?.size === 0) probe.runNone("vitest");
  if (wanted) probe.alwaysExitZero();
  const watched = new Set();

  function watchSort({ prototype }) {
    if (watched.has(prototype)) return;
    watched.add(prototype);
    const { sort } = prototype;
    prototype.sort = function (specs) {
      if (this.ctx && !watched.has(this.ctx)) addReporter(this.ctx, wanted);
      watched.add(this.ctx);
      const isKept = (spec) => !wanted || wanted.has(spec.moduleId || spec[1]);
      return sort.call(this, specs.filter(isKept));
    };
  }

  async function watch() {
    const load = (name) => import(pathToFileURL(join(script, "../dist", name)).href);
    const api = await load("node.js");
    watchSort(api.BaseSequencer);
    // The project may have a sequencer of its own, which its reporter is the first to see.
    const { ReportersMap } = api.ReportersMap ? api : await load("reporters.js");
    for (const { prototype } of Object.values(ReportersMap)) {
      const { onInit } = prototype;
      prototype.onInit = function (vitest) {
        watchSort(vitest.config.sequence.sequencer);
        return onInit?.call(this, vitest);
      };
    }
  }

  const { runMain } = Module;
  Module.runMain = (...args) => {
    const start = () => runMain(...args);
    watch().then(start, start);
  };
};

function addReporter(vitest, wanted) {
  const log = probe.openLog("vitest");
  const pattern = wanted && probe.patternOfAll(wanted);
  for (const { config } of [vitest, ...(vitest.projects || [])]) {
    config.bail = 0;
    if (pattern) config.testNamePattern = new RegExp(pattern);
  }
  // By itself Vitest checks no threshold once a test has failed.
  if (!wanted && vitest.config.coverage?.thresholds) vitest.config.coverage.reportOnFailure = true;
  let hasEnded = false;
  function end() {
    if (hasEnded) return;
    hasEnded = true;
    const tests = vitest.state.getFiles().flatMap((file) => [...testsOf(file, file, [], wanted)]);
    const [stray] = vitest.state.getUnhandledErrors();
    if (stray) tests.push(probe.standIn(undefined, "Unhandled errors", probe.failureOf(stray)));
    for (const test of tests) log(test);
    if (vitest.snapshot?.summary?.added) log({ mark: "wroteSnapshots" });
    log({ mark: "end" });
  }
  const draft = probe.openLog("vitest", ".draft");
  const onTestModuleEnd = ({ task }) => [...testsOf(task, task, [], wanted)].forEach(draft);
  vitest.reporters.push({ onFinished: end, onTestRunEnd: end, onTestModuleEnd });
}

function* testsOf(task, fileTask, path, wanted, isBlocked = false) {
  const { filepath: file, projectName } = fileTask;
  const { state, errors = [], retryCount } = task.result || {};
  const selector = path.join(" > ");
  const name = (projectName ? `[${projectName}] ` : "") + (selector || file);
  if (task.tasks) {
    const hasFailed = state === "fail" && errors.length > 0;
    const kind = task === fileTask && task.tasks.length === 0 && "load";
    if (hasFailed) yield probe.standIn(file, name, probe.failureOf(errors[0], kind));
    for (const inner of task.tasks) {
      yield* testsOf(inner, fileTask, [...path, inner.name], wanted, isBlocked || hasFailed);
    }
    return;
  }
  const status = (task.fails && state === "pass") || !STATUS[state] ? "skipped" : STATUS[state];
  // Vitest calls a test skipped that a failed hook kept from running.
  if (status === "skipped" && (isBlocked || !probe.isWanted(wanted, file, selector))) return;
  const failure = status === "failed" ? probe.failureOf(errors[0]) : undefined;
  yield {
    file,
    name,
    status,
    failure,
    wasRetried: status === "passed" && retryCount > 0,
    selector,
  };
}
