import { type Command, InvalidArgumentError, Option } from "commander";
import type { DoctorOptions } from "../doctor/doctor.js";
import { PROVIDERS } from "../model/options.js";
import { variables } from "./options.js";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("Say what this runner offers, and how to fix what is missing")
    .option("--cwd <dir>", "the workspace", ".")
    .option("--policy <file>", "the policy that a run would have")
    .option("--var <name=value>", "fills ${NAME} in the policy's rules (repeatable)", variables)
    .option(
      "--compare <command>",
      "run it in the sandbox and UNCONFINED, and find the policy lines that close the gap",
      notBlank,
    )
    .addOption(
      new Option("--provider <name>", "whose credentials to look for")
        .choices(PROVIDERS)
        .default("anthropic"),
    )
    .action(async (options: DoctorOptions) => {
      const { doctor } = await import("../doctor/doctor.js");
      process.exitCode = await doctor(options);
    });
}

function notBlank(value: string): string {
  if (value.trim() !== "") return value;
  throw new InvalidArgumentError("Expected a command, such as 'npm test'.");
}
