import { type Command, InvalidArgumentError, Option } from "commander";
import type { InitOptions } from "../init/init.js";
import { JOBS } from "../init/jobs.js";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("Write ci.yaml and a GitHub workflow that fit the project; overwrites nothing")
    .addOption(
      new Option(
        "--job <name>",
        "what the workflow does; by default, a task that you type",
      ).choices(Object.keys(JOBS)),
    )
    .option("--cwd <dir>", "the project's folder", ".")
    .option("--action <owner/repo@ref>", "where the workflow gets checkrein from", actionName)
    .action(async (options: InitOptions) => {
      const { init } = await import("../init/init.js");
      process.stdout.write(await init(options));
    });
}

function actionName(value: string): string {
  if (/^([\w-]+\/[\w./-]+(@[\w./-]+)?|\.\/[\w./-]*)$/.test(value)) return value;
  throw new InvalidArgumentError(
    "Expected OWNER/REPO, OWNER/REPO@REF, or a path in the repository: ./tools/x.",
  );
}
