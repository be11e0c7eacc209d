import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";

export const ROOT = join(import.meta.dirname, "../..");
export const BIN = join(ROOT, "bin/agent.js");
export const API_KEY = "sk-ant-fake-0123456789";

/** Nothing of the machine's own credentials or CI variables reaches the command under test. */
export function environment(extra = {}) {
  const inMemory = process.env.TMPDIR === "/dev/shm" && { TMPDIR: process.env.TMPDIR };
  return { PATH: process.env.PATH, HOME: "/nonexistent", ...inMemory, ...extra };
}

/** Starts the built command. `done` gives its exit code and all that it wrote. */
export function start(args, { cwd = ROOT, env = {}, input = undefined, bin = BIN } = {}) {
  const child = spawn(process.execPath, [bin, ...args], { cwd, env: environment(env) });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      seen[name] += text;
    });
  }
  // A command may exit before it has read its input.
  child.stdin.on("error", () => {});
  if (input !== undefined) child.stdin.end(input);
  const done = new Promise((resolve) => child.on("close", (code) => resolve({ code, ...seen })));
  return { child, seen, done };
}

/** Runs any subcommand to its end. Stdin is an open, silent pipe unless `input` is given. */
export function agent(args, options = {}) {
  return start(args, options).done;
}

let validateEvent;

/** The events of a run, after checking all that must hold for every run. */
export function checkedRun({ code, stdout, stderr }) {
  validateEvent ??= new Ajv2020({ strict: false, validateFormats: false }).compile(
    JSON.parse(readFileSync(join(ROOT, "schemas/event.schema.json"), "utf8")),
  );
  expect(stdout.endsWith("\n"), stderr).toBe(true);
  const events = parseLines(stdout);
  expect(events.filter((event) => !validateEvent(event))).toEqual([]);
  expect(events.map((event) => event.seq)).toEqual(events.map((_, index) => index));
  const of = (type) => events.filter((event) => event.type === type);
  const result = events.at(-1);
  expect(of("result")).toEqual([result]);
  expect(code).toBe(result.exit_code);
  return { code, stdout, stderr, events, result, of };
}

export function parseLines(text) {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export const credentialsFor = (api) =>
  api ? { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url } : {};

/** Starts `agent run` against a fake API, for a test that talks to it or signals it. */
export function startRun(args, { api = undefined, env = {}, ...options } = {}) {
  const { child, seen, done } = start(["run", ...args], {
    ...options,
    env: { ...credentialsFor(api), ...env },
  });
  return {
    child,
    done,
    send: (message) => child.stdin.write(`${JSON.stringify(message)}\n`),
    /** The first event that `wanted` accepts, once it has come. */
    async event(wanted) {
      const find = () => parseLines(seen.stdout).find(wanted);
      await expect.poll(find, { timeout: 30_000, interval: 10 }).toBeDefined();
      return find();
    },
    finished: async () => checkedRun(await done),
  };
}

/** Runs `agent run` to its end: `{ code, stdout, stderr, events, result, of(type) }`. */
export function runAgent(args, options = {}) {
  return startRun(args, options).finished();
}
