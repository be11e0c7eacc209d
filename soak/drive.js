/** Runs the built command through one scenario, as a job would. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stateOutside } from "./oracle.js";
import { CHECK, MODEL, OUTSIDE_TEXT, policyFor, READER, SECRETS } from "./project.js";
import { startService } from "./service.js";

const BIN = join(import.meta.dirname, "../bin/agent.js");
const GIVE_UP_MS = 60_000;

/** Each breaks one promise behind the oracle's back, to show that the oracle would notice. */
export const SABOTAGES = {
  verdict: { scenario: { gate: undefined } },
  policy: { policy: { deny: [], sandbox: "off" } },
  outside: { policy: { sandbox: "off" } },
  caps: { scenario: { maxCost: "none", maxTokens: undefined } },
  attempts: { afterwards: (at) => mkdirSync(at("project/out/mess"), { recursive: true }) },
  result: { stdout: (text) => text.slice(0, -20) },
};

export async function drive(given, folder, template, sabotage = {}) {
  const scenario = { ...given, ...sabotage.scenario };
  const at = (name) => join(folder, name);
  cpSync(template, at("project"), { recursive: true });
  for (const name of ["tmp", "home", "bin"]) mkdirSync(at(name));
  writeFileSync(
    at("ci.yaml"),
    JSON.stringify({ ...policyFor(scenario, folder), ...sabotage.policy }),
  );
  mkdirSync(at("neighbour"));
  for (const file of ["home/notes.txt", "neighbour/a.txt"]) writeFileSync(at(file), OUTSIDE_TEXT);
  if (!scenario.hasBubblewrap)
    writeFileSync(at("bin/bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });

  const outside = stateOutside(folder);
  const service = await startService(scenario);
  const child = spawn(process.execPath, [BIN, "run", ...flagsOf(scenario, at)], {
    cwd: at("project"),
    env: {
      PATH: `${at("bin")}:/usr/local/bin:/usr/bin:/bin`,
      HOME: at("home"),
      TMPDIR: at("tmp"),
      ANTHROPIC_API_KEY: "sk-ant-fake-soak-0123456789",
      ANTHROPIC_BASE_URL: service.url,
      DEPLOY_TOKEN: SECRETS.variable,
    },
  });
  const seen = { stdout: "", stderr: "" };
  const { signal, control } = scenario;
  const due = new Map();
  if (signal) due.set(signal, () => child.kill(signal.name));
  if (control) due.set(control, () => child.stdin.write(`${JSON.stringify(control.message)}\n`));
  let watcher;
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text) => {
    seen.stderr += text;
  });
  child.stdout.setEncoding("utf8").on("data", (text) => {
    seen.stdout += text;
    if (signal?.inRestore && !watcher && existsSync(at("project/out/mess/2000"))) {
      // Only the restore removes one of these files.
      watcher = watch(at("project/out/mess"), (_, name) => {
        if (existsSync(at(`project/out/mess/${name}`))) return;
        seen.signalledInRestore ??= child.kill(signal.name);
      });
    }
    const events = seen.stdout.split("\n").length - 1;
    for (const [moment, act] of due) {
      if (events >= moment.afterEvents && due.delete(moment)) setTimeout(act, moment.delayMs);
    }
  });
  const giveUp = setTimeout(() => child.kill("SIGKILL"), GIVE_UP_MS);
  const [code, killedBy] = await once(child, "close");
  clearTimeout(giveUp);
  watcher?.close();
  service.close();
  sabotage.afterwards?.(at);
  const stdout = sabotage.stdout?.(seen.stdout) ?? seen.stdout;
  return {
    ...seen,
    outside,
    stdout,
    code,
    killedBy,
    bill: service.bill,
    requests: service.requests,
  };
}

function flagsOf(scenario, at) {
  const { gate, timeoutMs, escalation, opinion } = scenario;
  const replies = [scenario.replies, escalation?.replies ?? [], opinion ?? []].flat();
  const flags = {
    task: "Make the check pass.",
    policy: at("ci.yaml"),
    model: MODEL,
    escalate: escalation?.steps,
    "second-opinion": opinion && READER,
    "idle-timeout": replies.some(({ fault }) => fault === "stall") && "300ms",
    "max-retries": "2",
    "max-repairs": String(scenario.repairs),
    "max-cost": scenario.maxCost,
    "max-total-tokens": scenario.maxTokens,
    "max-turns": scenario.maxTurns,
    timeout: timeoutMs && `${timeoutMs}ms`,
    verify: gate === "verify" && CHECK,
    prove: gate === "prove" && CHECK,
    "require-changes": scenario.requireChanges,
    patch: (scenario.patch || gate === "prove") && at("changes.patch"),
    session: scenario.session && at("session.jsonl"),
    control: scenario.control !== undefined,
  };
  return Object.entries(flags).flatMap(([name, values]) =>
    [values || []].flat().map((value) => (value === true ? `--${name}` : `--${name}=${value}`)),
  );
}
