import { type Command, Option } from "commander";
import { FORMATS, type ReportFlags } from "./report-flags.js";

export function addReportCommand(program: Command): void {
  program
    .command("report")
    .description("Make one report of one or many runs; exit 0 only if all of them passed")
    .argument("<events...>", "files that hold the stdout of agent run; - is stdin")
    .addOption(
      new Option("--format <format>", "what to print").choices(FORMATS).default("markdown"),
    )
    .option("--diff <file>", "the pull request's diff, for github-review")
    .option("--patch <file>", "the run's patch, to show in markdown or html")
    .action(async (files: string[], flags: ReportFlags) => {
      const { report } = await import("./report-action.js");
      process.exitCode = await report(files, flags);
    });
}
