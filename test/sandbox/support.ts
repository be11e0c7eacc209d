import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadPolicy } from "../../src/policy/load.js";
import { pathRules } from "../../src/policy/paths/path-rules.js";
import { openShell } from "../../src/sandbox/shell.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { call, fakeApi, say } from "../support/fake-api.js";
import { testWith, testWithSandbox } from "../support/needs.js";
import { folder } from "../support/project.js";

const ASK_FOR_LANDLOCK = `
  const syscall = require("koffi").load(null).func("long syscall(long, long, long, long)");
  process.exit(syscall(444, 0, 0, 1) >= 6 ? 0 : 1);`;

/** Each kind of sandbox: its name, the setting that `shellIn` takes for it, and its `test`. */
export const BUBBLEWRAP = ["bubblewrap", "required", testWithSandbox()];
export const LANDLOCK = [
  "landlock",
  "confined",
  testWith(process.execPath, "-e", ASK_FOR_LANDLOCK),
];
export const NO_SANDBOX = ["none", "off", test];

/** A `PATH` on which bubblewrap fails as it does in a container. */
export function brokenBubblewrap() {
  const bin = folder({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: denied' >&2; exit 1" });
  chmodSync(bin.path("bwrap"), 0o755);
  return `${bin.dir}:${process.env.PATH}`;
}

/** A folder for `PATH`, with a bubblewrap that has no overlays. */
export const OLDER_BUBBLEWRAP = resolve(import.meta.dirname, "older-runner");

let counter = 0;

/** A `sleep` whose length is this test's own, so that it can be found among all processes. */
export function sleeper() {
  const seconds = `600.${process.pid}0${++counter}`;
  const isOurs = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, pids: () => readdirSync("/proc").filter(isOurs) };
}

function covering(root, names) {
  const folders = names.map((name) => `${resolve(root, name)}/`);
  return (path) => folders.some((folder) => `${path}/`.startsWith(folder));
}

/** Path rules from plain lists of paths, each of which covers all that is in it. */
function rules(workspace, { hidden = [], sealed = [], outside = [] }) {
  const isHidden = covering(workspace, [...hidden, ".git/config"]);
  const isSealed = covering(workspace, [...hidden, ...sealed, ".git"]);
  const allowed = (access) =>
    outside.filter((rule) => access.includes(rule.access)).map((rule) => rule.only ?? rule.path);
  return {
    isHidden,
    isSealed,
    canRead: (path) =>
      covering(workspace, [".", ...allowed(["read", "write"])])(path) && !isHidden(path),
    canWrite: (path) => covering(workspace, [".", ...allowed(["write"])])(path) && !isSealed(path),
    isScratch: () => false,
    isDenied: covering(workspace, [...hidden.filter((name) => !/\.env/.test(name)), ...sealed]),
    readDenies: hidden.filter((name) => !/\.env/.test(name)).map((it) => resolve(workspace, it)),
    outside,
  };
}

async function rulesOf(cwd, policy) {
  const file = folder({ "ci.yaml": `version: 1\n${policy}\n` }).path("ci.yaml");
  return pathRules(await loadPolicy(file, { cwd }));
}

/** A shell in this workspace, closed when the test ends. `sh(command, options)` runs in it. */
export async function shellIn(workspace, options = {}) {
  const { env = {}, settings = {}, secrets = [], planMode = () => false } = options;
  const { CHECKREIN_LANDLOCK_ABI } = process.env;
  const warnings = [];
  const PATH = /confined|auto/.test(settings.sandbox) ? brokenBubblewrap() : process.env.PATH;
  const shell = await openShell({
    workspace,
    repository: await findRepository(workspace),
    settings: { env: [], network: [], sandbox: "required", ...settings },
    paths: options.policy ? await rulesOf(workspace, options.policy) : rules(workspace, options),
    ownFiles: options.ownFiles,
    onlyReads: options.onlyReads,
    planMode,
    env: { PATH, HOME: "/nonexistent", CHECKREIN_LANDLOCK_ABI, ...env },
    mask: (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, "***"), text),
    warn: (code, message) => warnings.push({ code, message }),
  });
  onTestFinished(() => shell.close());
  const sh = (command, { grants = {}, ...rest } = {}) =>
    shell.run(command, {
      signal: new AbortController().signal,
      grants: { env: [], network: [], gitWrite: false, ...grants },
      readOnly: options.readOnly,
      ...rest,
    });
  /** The output of a command that must succeed. */
  const ok = async (command, callOptions = {}) => {
    const result = await sh(command, callOptions);
    expect(result, result.sandboxFault ?? result.output).toMatchObject({ exitCode: 0 });
    return result.output;
  };
  return { shell, sh, ok, warnings };
}

/** An HTTP server on loopback that answers with its name. `seen` holds what it was asked for. */
export async function server(name, host = "127.0.0.1") {
  const seen = [];
  const http = createServer((request, response) => {
    seen.push(request.url);
    response.end(name);
  });
  await once(http.listen(0, host), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const { port } = http.address();
  return { http, port, seen, url: `http://${host}:${port}` };
}

/** The arguments of a run under this policy, which is kept outside the workspace. */
export function under(policy, ...args) {
  const file = folder({ "ci.yaml": `version: 1\n${policy}\n` }).path("ci.yaml");
  return ["--task", "Do the work", "--policy", file, ...args];
}

/** A model that runs these commands, one a turn, and then says that it is done. */
export const running = (...commands) =>
  fakeApi([...commands.map((command) => call("Bash", { command })), say("Done.")]);

export const contents = (run) => run.of("tool_result").map(({ content }) => content);
