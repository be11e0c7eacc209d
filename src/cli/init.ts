import { type Command, InvalidArgumentError } from "commander";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("Write ci.yaml and a GitHub workflow that fit the project; overwrites nothing")
    .option("--cwd <dir>", "the project's folder", ".")
    .option("--action <owner/repo@ref>", "where the workflow gets checkrein from", actionName)
    .action(async ({ cwd, action }: { cwd: string; action?: string }) => {
      const { init } = await import("../init/init.js");
      process.stdout.write(await init(cwd, action));
    });
}

function actionName(value: string): string {
  if (/^([\w-]+\/[\w./-]+@[\w./-]+|\.\/[\w./-]*)$/.test(value)) return value;
  throw new InvalidArgumentError(
    "Expected OWNER/REPO@REF, or a path in the repository: ./tools/x.",
  );
}
