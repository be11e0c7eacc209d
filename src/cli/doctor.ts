import { type Command, Option } from "commander";
import { PROVIDERS, type Provider } from "../model/options.js";

export interface DoctorOptions {
  cwd: string;
  provider: Provider;
}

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
