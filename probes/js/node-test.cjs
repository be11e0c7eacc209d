// `node --test` starts a process for each file, and that process logs its own tests.
const { resolve } = require("node:path");
const { Readable } = require("node:stream");
const probe = require("./log.cjs");

const RUNNER = "node-test";

module.exports = (script) => {
  const flags = `${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`;
  const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
  const isParent = !isChild && process.execArgv.includes("--test");
  const hasAllFiles = isParent && /-isolation[= ]none/.test(flags);
  if (isParent && !hasAllFiles) return narrowChildren(probe.readWanted(RUNNER), flags);

  const file = hasAllFiles ? undefined : script;
  let listen = isChild ? watchProcess(file) : undefined;
  // The stream of results has no public name, but Node listens to it as soon as it exists.
  // With all files in one process, it exists before we load, and is found by its first event.
  const method = hasAllFiles ? "push" : "on";
  const original = Readable.prototype[method];
  Readable.prototype[method] = function (...args) {
    if (this.constructor.name === "TestsStream") {
      Readable.prototype[method] = original;
      // A script that calls `run()` has no tests of its own.
      if (hasAllFiles || /test_runner\/harness/.test(new Error().stack)) {
        listen = listen || watchProcess(file);
        listen(this);
      }
    }
    return original.apply(this, args);
  };
};

function narrowChildren(wanted, flags) {
  if (!wanted) return;
  probe.alwaysExitZero();
  probe.openLog(RUNNER)({ mark: "end" });
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const { args } = options;
    if (options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) {
      const names = wanted.get(probe.realPath(args[args.length - 1]));
      if (names === undefined) Object.assign(options, { file: "/bin/sh", args: ["sh", "-c", ":"] });
      else if (names && !flags.includes("--test-name-pattern")) {
        args.splice(1, 0, `--test-name-pattern=/^${probe.patternOf(names)}/`);
      }
    }
    return spawn.call(this, options);
  };
}

/** Gives the function that takes the stream of results, if the process comes to have one. */
function watchProcess(file) {
  const wanted = probe.readWanted(RUNNER);
  if (wanted && file && !wanted.has(file)) process.exit(0);
  if (wanted) probe.alwaysExitZero();
  probe.leaveEnvironment();
  const log = probe.openLog(RUNNER);
  if (file) log({ subject: file });
  // To Node, a script of bare assertions is one test. A file that declares tests is none.
  const isScript = file !== undefined && !probe.declaresTests(file);
  const seen = { stream: false, begun: false, results: 0, failure: undefined, stray: "" };
  let [crash, isIdle, hasEnded] = [undefined, false, false];

  function end(code, isWhole) {
    if (hasEnded) return;
    hasEnded = true;
    const name = file || "node --test";
    if (code !== 0 && (!seen.failure || seen.stray)) {
      const didNotLoad = isScript
        ? /SyntaxError|MODULE_NOT_FOUND/.test(`${crash} ${Object(crash).code}`)
        : !seen.begun;
      const cause = crash || seen.stray || `It exited ${code}`;
      const failure = probe.failureOf(cause, didNotLoad && "load");
      log({ ...probe.standIn(file, name, failure), isStandIn: !isScript });
    } else if (seen.results === 0 && isWhole) {
      log({ file, name, status: "passed", isStandIn: !isScript });
    }
    if (isWhole || (code !== 0 && !seen.begun)) log({ mark: "end" });
  }
  process.once("beforeExit", () => {
    isIdle = true;
  });
  process.on("uncaughtExceptionMonitor", (error) => {
    crash = error;
    // Before its first test, node:test throws the error again, and no "exit" follows.
    if (seen.stream && !seen.begun) end(1, false);
  });
  process.on("exit", (code) => {
    const [, exiter = ""] = /process\.exit .*\n(.*)/.exec(new Error().stack) || [];
    const isOwnExit = isScript && (exiter.includes(file) || exiter.includes("node_modules"));
    end(code, isIdle || isOwnExit || exiter.includes("node:internal/test_runner"));
  });

  return (stream) => {
    seen.stream = true;
    const names = [];
    stream.on("test:dequeue", () => {
      seen.begun = true;
    });
    stream.on("test:start", ({ name, nesting }) => names.splice(nesting, Infinity, name));
    // An error that comes after its test fails the file, which a failed test would otherwise explain.
    stream.on("test:diagnostic", ({ message }) => {
      if (/generated asynchronous activity after/.test(message)) seen.stray = message;
    });
    const onResult = ({ name, nesting, details: { error, type }, skip, todo, ...place }) => {
      const path = [...names.slice(0, nesting), name];
      const test = { file: file || resolve(place.file || ""), name: path.join(" > ") };
      const isExcused = todo !== undefined && todo !== false;
      const isInherited = error && error.failureType === "subtestsFailed" && seen.failure;
      const failure =
        error && !isExcused ? isInherited || probe.failureOf(error.cause || error) : undefined;
      seen.failure = failure || seen.failure;
      seen.results++;
      if (type === "suite") {
        if (failure && !isInherited) log(probe.standIn(test.file, test.name, failure));
      } else if (!/name does not match/.test(wanted && skip)) {
        const status = failure
          ? "failed"
          : skip || isExcused || place.expectFailure
            ? "skipped"
            : "passed";
        log({
          ...test,
          status,
          failure,
          failedParts: isInherited ? [] : undefined,
          selector: path[0],
        });
      }
    };
    stream.on("test:pass", onResult).on("test:fail", onResult);
  };
}
