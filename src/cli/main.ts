import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { ConfigError, EXIT_CODES } from "../protocol/ending.js";
import { addDoctorCommand } from "./doctor.js";
import { addInitCommand } from "./init.js";
import { addPolicyCommand } from "./policy/command.js";
import { addReportCommand } from "./report.js";
import { addRunCommand, BadRunFlags, RUN_HELP, refuseRun } from "./run/command.js";

// A reader that has seen enough, such as `head`, does not change the exit code. Any other fault
// does, and `agent run` has a listener of its own for all of them.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && stream.listenerCount("error") === 1) throw error;
  });
}

const program = new Command("agent")
  .description("The coding agent that a CI pipeline can trust with nobody watching.")
  .version(manifest.version)
  // Else `agent run --task --version` would print the version and exit 0.
  .enablePositionalOptions()
  .addHelpText("after", RUN_HELP)
  .exitOverride();
addRunCommand(program);
addPolicyCommand(program);
addReportCommand(program);
addInitCommand(program);
addDoctorCommand(program);

program.parseAsync().catch((error: unknown) => {
  if (error instanceof BadRunFlags) return refuseRun(error);
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.config_error;
  } else if (error instanceof ConfigError) {
    process.stderr.write(`error: ${error.message}\n`);
    process.exitCode = EXIT_CODES.config_error;
  } else throw error;
});
