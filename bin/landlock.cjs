// Starts a program under Landlock and seccomp. src/sandbox/landlock decides what is allowed.
// It is a process of its own, since what restricts itself stays restricted.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");

const [, , mode, koffiPath] = process.argv;
const koffi = require(koffiPath);
const libc = koffi.load(null);
const prctl = libc.func("int prctl(int, long, long, long, long)");
const waitpid = libc.func("int waitpid(int, void *, int)");
const syscall = libc.func("long syscall(long, ...)");

const [CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [444, 445, 446];
const [RULE_PATH, RULE_PORT] = [1, 2];
const PR = { PDEATHSIG: 1, SECCOMP: 22, CHILD_SUBREAPER: 36, NO_NEW_PRIVS: 38 };
const O_PATH = 0o10000000;
const [SIGUSR2, SIGPIPE, SIGXFSZ] = [12, 13, 25];
const WNOHANG = 1;

function checked(what, result) {
  if (result >= 0) return Number(result);
  throw new Error(`${what}: ${require("node:util").getSystemErrorName(-koffi.errno())}`);
}

function call(what, number, ...args) {
  const typed = args.flatMap((arg) => [typeof arg === "number" ? "long" : "void *", arg]);
  return checked(what, syscall(number, ...typed));
}

/** A C struct of 64-bit fields. A last field of 32 bits may stand for one. */
const struct = (...fields) => BigUint64Array.from(fields, BigInt);

/** Restricts this thread, and so whatever it starts. */
function restrict({ handled, fileAccess, paths, ports, capabilities, filter }) {
  const ruleset = call("Landlock", CREATE_RULESET, struct(...handled), 24, 0);
  for (const [path, access] of paths) {
    if (!fs.existsSync(path)) continue;
    const file = fs.openSync(path, O_PATH);
    const allowed = fs.fstatSync(file).isDirectory() ? access : access & fileAccess;
    if (allowed) call(path, ADD_RULE, ruleset, RULE_PATH, struct(allowed, file), 0);
    fs.closeSync(file);
  }
  for (const [port, access] of ports) {
    call(`port ${port}`, ADD_RULE, ruleset, RULE_PORT, struct(access, port), 0);
  }
  checked("no_new_privs", prctl(PR.NO_NEW_PRIVS, 1, 0, 0, 0));
  const [header, sets] = [Uint32Array.of(0x20080522, 0), new Uint32Array(6)];
  checked("capget", libc.func("int capget(void *, void *)")(header, sets));
  const kept = Uint32Array.of(sets[0] & capabilities, sets[1] & capabilities, 0, 0, 0, 0);
  checked("capset", libc.func("int capset(void *, void *)")(header, kept));
  call("Landlock", RESTRICT_SELF, ruleset, 0);

  const code = Buffer.from(filter, "base64");
  const program = koffi.struct({ length: "ushort", code: "void *" });
  const setFilter = libc.func("prctl", "int", ["int", "long", koffi.pointer(program)]);
  checked("seccomp", setFilter(PR.SECCOMP, 2, { length: code.length / 8, code }));
}

function confine({ argv, env, cwd, ...rules }) {
  process.chdir(cwd);
  restrict(rules);
  // Node ignores these signals, and closes the standard streams on exec.
  const signal = libc.func("long signal(int, long)");
  for (const number of [SIGPIPE, SIGXFSZ]) signal(number, 0);
  const fcntl = libc.func("int fcntl(int, int, long)");
  for (const stream of [0, 1, 2]) fcntl(stream, 2, 0);
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const execve = libc.func("int execve(const char *, const char **, const char **)");
  checked(argv[0], execve(argv[0], [...argv, null], [...variables, null]));
}

function childrenOf(pid) {
  try {
    return fs
      .readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => fs.readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" "))
      .filter(Boolean)
      .map(Number);
  } catch {
    return [];
  }
}

function signalTree(pid, signal) {
  const children = childrenOf(pid);
  try {
    process.kill(pid, signal);
  } catch {}
  for (const child of children) signalTree(child, signal);
}

/**
 * Does what a PID namespace would. It stays unrestricted, so no command can signal it, and adopts
 * every orphan, so it can end them all. SIGTERM is passed on; SIGUSR2 kills.
 */
function supervise() {
  const report = (text) => fs.writeSync(2, text);
  const signalAll = (signal) => {
    for (const pid of childrenOf(process.pid)) signalTree(pid, signal);
  };
  const state = { stopping: false, killing: false };
  process.on("SIGTERM", () => {
    state.stopping = true;
    signalAll("SIGTERM");
  });
  process.on("SIGUSR2", () => {
    state.killing = true;
    signalAll("SIGKILL");
  });
  checked("prctl", prctl(PR.CHILD_SUBREAPER, 1, 0, 0, 0));
  checked("prctl", prctl(PR.PDEATHSIG, SIGUSR2, 0, 0, 0));
  const shell = spawn("/proc/self/exe", [__filename, "confine", koffiPath], {
    stdio: [0, 1, "pipe"],
    detached: true,
  });

  const orphans = () =>
    childrenOf(process.pid).filter((pid) => pid !== shell.pid && waitpid(pid, null, WNOHANG) === 0);
  const killOrphans = () => {
    const were = orphans();
    for (let left = were; left.length > 0; left = orphans()) {
      for (const pid of left) signalTree(pid, "SIGKILL");
      for (const pid of left) waitpid(pid, null, 0);
    }
    return were.length > 0;
  };
  process.on("SIGCHLD", orphans);
  process.on("exit", () => {
    signalAll("SIGKILL");
    killOrphans();
  });
  shell.stderr.on("data", (text) => {
    if (text.includes("checkrein: done") && killOrphans()) report("checkrein: leftovers\n");
    report(text);
  });
  shell.on("exit", (code, signal) => {
    const leave = () => {
      if (state.stopping && !state.killing && orphans().length > 0) return;
      process.exit(code ?? 128 + require("node:os").constants.signals[signal]);
    };
    setInterval(leave, 10);
  });
}

try {
  const rules = JSON.parse(process.env.RULES ?? "{}");
  if (mode === "supervise") supervise();
  else if (mode === "confine") confine(rules);
  else {
    const version = call("Landlock", CREATE_RULESET, null, 0, 1);
    fs.accessSync(`/proc/self/task/${process.pid}/children`);
    restrict(rules);
    fs.writeSync(1, String(version));
  }
} catch (error) {
  fs.writeSync(2, `${error.message}\n`);
  process.exit(1);
}
