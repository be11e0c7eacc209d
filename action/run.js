// Turns an action's inputs into flags, then becomes the command, so that signals reach the run.
import { spawnSync } from "node:child_process";
import { existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const { env } = process;
const BIN = new URL("../bin/agent.js", import.meta.url);

// Generated from the table of options.
const { lists, switches } = JSON.parse(readFileSync(new URL("inputs.json", import.meta.url)));

const COMMANDS = {
  run({ args = "", context, out, ...inputs }) {
    if (context) takeRequest(context, inputs);
    if (context && out && !inputs.session && !inputs.resume && !/--(?:session|resume)/.test(args)) {
      // Each request goes on from the session before it, if that run's work stayed unpublished.
      inputs.session = join(out, "session.jsonl");
      inputs.resume = [join(context, "earlier.jsonl")].find(existsSync) ?? "";
    }
    if (out) {
      inputs.patch ||= join(out, "changes.patch");
      process.on("exit", () => writeTranscript(join(out, "transcript.html"), inputs.patch));
    }
    return [...flags(inputs, lists, [...switches, "install-only"]), ...words(args)];
  },

  prove({ out, ...inputs }) {
    if (out) process.on("exit", () => writeTranscript(join(out, "transcript.html"), inputs.apply));
    return flags(inputs, lists, switches);
  },

  context: ({ token, ...inputs }) => flags(inputs, ["allow-actor"], ["allow-forks", "progress"]),

  publish({ token, from = "", events, as = "", ...inputs }) {
    inputs.as = as.replace(/[\s,]+/g, "\n");
    if (from) inputs.patch ||= join(from, "changes.patch");
    const given = flags(
      inputs,
      ["as", "label", "allow-host"],
      ["sign", "signoff", "ready", "dry-run"],
    );
    return [...given, "--", events || join(from, "events.ndjson")];
  },
};

const [command = "run"] = process.argv.splice(2);
const inputs = Object.entries(JSON.parse(env.CHECKREIN_INPUTS)).map(([name, value]) => [
  name,
  withOwnPaths(String(value ?? "")),
]);
process.argv.push(command, ...COMMANDS[command](Object.fromEntries(inputs)));
await import(BIN);

/** Fills in the inputs that the workflow left empty, from the folder that `agent context` wrote. */
function takeRequest(folder, inputs) {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  const path = (name) => (names.includes(name) ? join(folder, name) : "");
  const attached = names.filter((name) => /^(?:pr\.diff$|image-)/.test(name)).map(path);
  if (!inputs.task) inputs["task-file"] ||= join(folder, "task.txt");
  inputs.attach = [join(folder, "context.md"), ...attached, inputs.attach ?? ""].join("\n");
  inputs["earlier-findings"] ||= path("findings.json");
  inputs.apply ||= path("earlier.patch");
  inputs["require-clean"] ||= "true";
  const asked = path("inputs.json") && JSON.parse(readFileSync(path("inputs.json")));
  inputs["allow-merge"] ||= asked["allow-merge"] ?? "";
  if (/true/i.test(inputs["only-if-failing"])) {
    for (const name of ["last-good", "failed-step"]) inputs[name] ||= asked[name] ?? "";
  }
  if (inputs.prove && asked["allow-test-changes"]) inputs["allow-test-changes"] = "true";
}

/** In a `container:` job an expression gives the host's path, and a variable the container's. */
function withOwnPaths(text) {
  const [temp, workspace] = JSON.parse(env.CHECKREIN_HOST_PATHS ?? "[]");
  const moved = (within, host, own) =>
    host && own
      ? within.replaceAll(new RegExp(`${host.replace(/\W/g, "\\$&")}(?![\\w-])`, "g"), () => own)
      : within;
  return moved(moved(text, temp, env.RUNNER_TEMP), workspace, env.GITHUB_WORKSPACE);
}

/** What makes no sense is passed on as it is: the command then refuses it, with a result. */
function flags(inputs, lists, switches) {
  return Object.entries(inputs).flatMap(([name, value]) => {
    if (value === "") return [];
    if (switches.includes(name) && /^(true|false)$/i.test(value.trim())) {
      return /true/i.test(value) ? [`--${name}`] : [];
    }
    const lines = value.split(/\r?\n/).filter((line) => line.trim() !== "");
    const values = lists.includes(name) && lines.length > 0 ? lines : [value];
    return values.map((each) => `--${name}=${each}`);
  });
}

/** xargs knows the shell's quotes, and expands nothing. */
function words(text) {
  if (text.trim() === "") return [];
  const options = { input: text, encoding: "utf8", stdio: ["pipe", "pipe", "inherit"] };
  // The system's own come first, as PATH may lead into the checkout.
  options.env = { PATH: `/usr/bin:/bin:${env.PATH}` };
  const { status, stdout } = spawnSync("xargs", ["printf", "%s\\0"], options);
  return status === 0 ? stdout.split("\0").slice(0, -1) : [`--args-has-an-unclosed-quote`];
}

/** The report's exit code repeats the run's. It is 2 also for a patch that is missing or not the run's. */
function writeTranscript(file, patch) {
  const report = [fileURLToPath(BIN), "report", env.CHECKREIN_EVENTS, "--format", "html"];
  const write = (more, stderr) =>
    spawnSync(process.execPath, [...report, ...more], {
      stdio: ["ignore", openSync(file, "w"), stderr],
    });
  if (!patch || write(["--patch", patch], "ignore").status === 2) write([], "inherit");
}
