import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { ConfigError, EXIT_CODES } from "../protocol/ending.js";
import { addDoctorCommand } from "./doctor.js";
import { addInitCommand } from "./init.js";
import { addPolicyCommand } from "./policy.js";
import { addReportCommand } from "./report.js";

const program = new Command("agent").version(manifest.version).exitOverride();
addPolicyCommand(program);
addReportCommand(program);
addInitCommand(program);
addDoctorCommand(program);

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.config_error;
  } else if (error instanceof ConfigError) {
    process.stderr.write(`error: ${error.message}\n`);
    process.exitCode = EXIT_CODES.config_error;
  } else throw error;
});
