// Turns an action's inputs into flags, then becomes the command, so that signals reach the run.
import { spawnSync } from "node:child_process";
import { existsSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const { env } = process;
const BIN = new URL("../bin/agent.js", import.meta.url);

const COMMANDS = {
  run({ args = "", context, out, ...inputs }) {
    // Generated from the table of options.
    const { lists, switches } = JSON.parse(readFileSync(new URL("inputs.json", import.meta.url)));
    if (context) {
      if (!inputs.task) inputs["task-file"] ||= join(context, "task.txt");
      const diff = [join(context, "pr.diff")].filter(existsSync);
      inputs.attach = [join(context, "context.md"), ...diff, inputs.attach ?? ""].join("\n");
    }
    if (out) {
      inputs.patch ||= join(out, "changes.patch");
      process.on("exit", () => writeTranscript(join(out, "transcript.html")));
    }
    return [...flags(inputs, lists, [...switches, "install-only"]), ...words(args)];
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

/** The report's exit code only repeats the run's. */
function writeTranscript(file) {
  const report = [fileURLToPath(BIN), "report", env.CHECKREIN_EVENTS, "--format", "html"];
  spawnSync(process.execPath, report, { stdio: ["ignore", openSync(file, "w"), "inherit"] });
}
