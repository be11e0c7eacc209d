// Turns the action's inputs into flags, then becomes the command, so that signals reach the run.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

// Generated from the table of options.
const { lists, switches } = JSON.parse(readFileSync(new URL("inputs.json", import.meta.url)));

const { args = "", ...inputs } = JSON.parse(process.env.CHECKREIN_INPUTS);
process.argv.splice(2, Infinity, "run", ...Object.entries(inputs).flatMap(flags), ...words(args));
await import("../bin/agent.js");

/** What makes no sense is passed on as it is: the command then refuses it, with a result. */
function flags([name, given]) {
  const value = String(given ?? "");
  if (value === "") return [];
  if ([...switches, "install-only"].includes(name) && /^(true|false)$/i.test(value.trim())) {
    return /true/i.test(value) ? [`--${name}`] : [];
  }
  const lines = value.split(/\r?\n/).filter((line) => line.trim() !== "");
  const values = lists.includes(name) && lines.length > 0 ? lines : [value];
  return values.map((each) => `--${name}=${each}`);
}

/** xargs knows the shell's quotes, and expands nothing. */
function words(text) {
  if (text.trim() === "") return [];
  const options = { input: text, encoding: "utf8", stdio: ["pipe", "pipe", "inherit"] };
  const { status, stdout } = spawnSync("xargs", ["printf", "%s\\0"], options);
  return status === 0 ? stdout.split("\0").slice(0, -1) : [`--args-has-an-unclosed-quote`];
}
