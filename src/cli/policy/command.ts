import type { Command } from "commander";
import type { RuleKind, SampleCall } from "../../policy/policy.js";
import { variables } from "../options.js";
import type { ExplainFlags, PolicyFlags } from "./actions.js";
import { addImportCommand } from "./import.js";

const actions = () => import("./actions.js");

export function addPolicyCommand(program: Command): void {
  const policyCommand = program.command("policy").description("Test a policy without a model");
  const subcommand = (name: string, description: string) =>
    policyCommand
      .command(name)
      .description(description)
      .option("--var <name=value>", "fills ${NAME} in the policy's rules (repeatable)", variables)
      .option("--ceiling <file>", "a second policy that this one cannot exceed")
      .option("--cwd <dir>", "the workspace", ".");

  subcommand("check", "Validate and lint a policy, and run its tests")
    .requiredOption("--policy <file>", "the policy")
    .action(async (flags: PolicyFlags) => {
      process.exitCode = await (await actions()).check(flags);
    });

  // One list for these flags keeps the calls in the order given.
  const calls: SampleCall[] = [];
  const add = (kind: RuleKind) => (subject: string) => calls.push({ kind, subject });
  subcommand("explain", "Print the decision on each call as JSON; nothing is executed")
    .option("--policy <file>", "the policy (default: the inspect preset)")
    .option("--run <command>", "a shell command (repeatable)", add("run"))
    .option("--read <path>", "a file to read (repeatable)", add("read"))
    .option("--write <path>", "a file to write (repeatable)", add("write"))
    .option("--tool <name>", "a tool to call (repeatable)", add("tool"))
    .option("--fetch <url>", "a page to fetch (repeatable)", add("fetch"))
    .option("--calls <file>", 'JSON Lines such as {"run":"ls"}; - is stdin')
    .option("--plan", "decide as in plan mode")
    .option("--no-sandbox", "decide as on a runner with no sandbox")
    .action(async (flags: ExplainFlags) => {
      process.exitCode = await (await actions()).explain(calls, flags);
    });

  subcommand("suggest", "Judge a past run's calls, and print the rules that it lacked")
    .argument("<events>", "a file that holds the stdout of agent run; - is stdin")
    .option("--policy <file>", "the policy (default: the inspect preset)")
    .action(async (events: string, flags: PolicyFlags) => (await actions()).suggest(events, flags));

  addImportCommand(policyCommand);
}
