import { type Command, Option } from "commander";
import { PROVIDERS } from "../model/options.js";
import type { DoctorOptions } from "./doctor-checks.js";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("Say what this runner offers, and how to fix what is missing")
    .option("--cwd <dir>", "the workspace", ".")
    .addOption(
      new Option("--provider <name>", "whose credentials to look for")
        .choices(PROVIDERS)
        .default("anthropic"),
    )
    .action(async (options: DoctorOptions) => {
      const { doctor } = await import("./doctor-checks.js");
      process.exitCode = await doctor(options);
    });
}
