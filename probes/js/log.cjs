// What the probes share. src/proof/runners/probes.ts reads their logs, and writes only.json.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { format } = require("node:util");

const HOME = dirname(dirname(__dirname));
// Tests may replace these.
const { stringify } = JSON;
const startedAt = Date.now();

/** Tests, and the runners that they start, get the environment that they would have without us. */
function leaveEnvironment() {
  const { env } = process;
  const preload = join(__dirname, "preload.cjs");
  const without = (list = "") => list.split(":").filter((entry) => !entry.startsWith(HOME));
  const values = {
    NODE_OPTIONS: (env.NODE_OPTIONS || "").split(`--require "${preload}"`).join("").trim(),
    PATH: without(env.PATH).join(":"),
    PYTHONPATH: without(env.PYTHONPATH).join(":"),
  };
  for (const [name, value] of Object.entries(values)) {
    if (value) env[name] = value;
    else delete env[name];
  }
  process.execArgv = process.execArgv.filter(
    (arg, at, all) => !arg.endsWith(preload) && all[at + 1] !== preload,
  );
}

/** Gives the function that adds a line. A log without an end mark tells of an early exit. */
function openLog(runner, suffix = "") {
  const log = openSync(join(HOME, runner, `${startedAt}-${process.pid}.ndjson${suffix}`), "a");
  return (line) => {
    try {
      writeSync(log, `${stringify(line)}\n`);
    } catch {
      // The log lacks its end mark then, and the tests go on.
    }
  };
}

/** Nothing for a whole run. Otherwise, by each wanted file, its wanted tests or null for all. */
function readWanted(runner) {
  const file = join(HOME, runner, "only.json");
  return existsSync(file) ? new Map(Object.entries(JSON.parse(readFileSync(file)))) : undefined;
}

/** When only some tests are wanted, their failure must not keep a later runner from starting. */
function alwaysExitZero() {
  const { emit } = process;
  process.emit = function (event, ...args) {
    const result = emit.call(this, event, ...args);
    if (event === "exit") process.exitCode = 0;
    return result;
  };
}

function runNone(runner) {
  openLog(runner)({ mark: "end" });
  process.exit(0);
}

function isWanted(wanted, file, name) {
  const names = wanted ? wanted.get(file) : null;
  return names === null || names?.includes(name);
}

/** Matches at least these names, however a runner joins their parts. */
function patternOf(names) {
  const escaped = (name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/ > /g, " (> )?");
  return `(${names.map(escaped).join("|")})$`;
}

/** For a runner that takes one pattern for all files. Nothing, if some file is wanted whole. */
function patternOfAll(wanted) {
  const lists = [...wanted.values()];
  return lists.includes(null) ? undefined : patternOf(lists.flat());
}

/** The message, and the top of the stack without the frames of Node and of libraries. */
function failureOf(error, kind) {
  // Anything can be thrown.
  const textOf = (value) => (typeof value === "string" ? value : "");
  const [name, message, stack] = ["name", "message", "stack"].map((key) => textOf(error?.[key]));
  const said = message ? `${name ? `${name}: ` : ""}${message}` : stack || format("%s", error);
  const whole = stack !== "" && stack.includes(message) ? stack : `${said}\n${stack}`;
  const lines = whole.split("\n");
  const isFrame = (line) => /^\s+at /.test(line);
  const frames = lines.filter(
    (line) => isFrame(line) && !/node_modules|node:|<anonymous>\)/.test(line),
  );
  const text = lines.filter((line) => !isFrame(line)).join("\n");
  const isAssertion =
    error?.code === "ERR_ASSERTION" || /^(\w*Assert|(Error: )?(expect|assert)[.(])/.test(said);
  return {
    kind: kind || (isAssertion ? "assertion" : "error"),
    message: [text.trim().slice(0, 1000), ...frames.slice(0, 4)].join("\n"),
  };
}

function standIn(file, name, failure) {
  return { file, name, status: "failed", isStandIn: true, failure };
}

function declaresTests(file) {
  return /node:test|\b(?:test|it|describe|suite)(?:\.\w+)?\(/.test(readFileSync(file, "utf8"));
}

function realPath(path = "") {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

module.exports = {
  alwaysExitZero,
  declaresTests,
  failureOf,
  isWanted,
  leaveEnvironment,
  openLog,
  patternOf,
  patternOfAll,
  readWanted,
  realPath,
  runNone,
  standIn,
};
