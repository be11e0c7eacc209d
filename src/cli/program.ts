import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { inertText } from "../output/inert.js";
import { ConfigError, EXIT_CODES, messageOf } from "../protocol/ending.js";
import { addRunCommand, BadRunFlags, RUN_HELP, refuseRun } from "./run/command.js";

/** Does what the command line asks, and sets the exit code. */
export async function runProgram(argv: string[]): Promise<void> {
  const program = new Command("agent")
    .description("The coding agent that a CI pipeline can trust with nobody watching.")
    .version(manifest.version)
    // Otherwise `agent run --task --version` would print the version and exit 0.
    .enablePositionalOptions()
    .addHelpText("after", RUN_HELP)
    .exitOverride();
  addRunCommand(program);
  // A run does not pay for loading the other commands.
  if (argv[2] !== "run") {
    (await import("./policy/command.js")).addPolicyCommand(program);
    (await import("./report.js")).addReportCommand(program);
    (await import("./github/commands.js")).addGitHubCommands(program);
    (await import("./init.js")).addInitCommand(program);
    (await import("./doctor.js")).addDoctorCommand(program);
  }

  await program.parseAsync(argv).catch((error: unknown) => {
    if (error instanceof BadRunFlags) return refuseRun(error);
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.config_error;
    } else if (error instanceof ConfigError) {
      process.stderr.write(`error: ${error.message}\n`);
      process.exitCode = EXIT_CODES.config_error;
    } else {
      // Node's own report would print a line of the bundle, and exit 1 as a failed check does.
      process.stderr.write(`error: This is a bug in checkrein: ${inertText(messageOf(error))}\n`);
      process.exitCode = EXIT_CODES.internal_error;
    }
  });
}
