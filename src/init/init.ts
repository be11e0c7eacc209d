import { lstatSync, mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { shellWord } from "../util/text.js";
import { findRepository } from "../workspace/git/repository.js";
import { detectProject } from "./project.js";
import { PLACEHOLDER_ACTION, policyFor, testCommands, workflowFor } from "./templates.js";

/** Writes a policy and a workflow, or neither. Gives what to tell the user. */
export async function init(cwd: string, action = PLACEHOLDER_ACTION): Promise<string> {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ConfigError("input", `--cwd ${cwd} is not a folder. Name the project's folder.`);
  }
  const dir = realpathSync(cwd);
  const { root, prefix } = (await findRepository(dir)) ?? { root: dir, prefix: "" };
  const project = detectProject(dir, prefix);

  // GitHub looks for workflows only at the root, so each package's gets a name of its own.
  const name = ["agent", ...prefix.split(/[^\p{L}\p{N}]+/u)].filter(Boolean).join("-");
  const policy = relative(".", join(dir, "ci.yaml"));
  const workflow = relative(".", join(root, ".github/workflows", `${name}.yml`));
  writeAll({ [policy]: policyFor(project), [workflow]: workflowFor(project, action, prefix) });

  const presets = project.stacks.map((stack) => stack.preset).join(" and ");
  const steps = [
    action === PLACEHOLDER_ACTION &&
      `In ${workflow}, replace the placeholder ${action} with the repository that holds checkrein.`,
    testCommands(project.stacks).length === 0 &&
      "No test command was found. Allow yours in the policy, and give it to the step as `verify`.",
    "Add the repository secret ANTHROPIC_API_KEY.",
    `Narrow the write rule, then run: agent policy check --policy ${shellWord(policy)}${cwd === "." ? "" : ` --cwd ${shellWord(cwd)}`}`,
  ];
  const head = `Wrote ${policy} and ${workflow}${presets && ` for a ${presets} project`}. Next:`;
  return `${[head, ...steps.filter(Boolean)].join("\n- ")}\n`;
}

function writeAll(files: Record<string, string>): void {
  const written: string[] = [];
  try {
    const taken = Object.keys(files).filter((file) => lstatSync(file, { throwIfNoEntry: false }));
    if (taken.length > 0) throw new Error(`Already there: ${taken.join(", ")}. Move that away`);
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { flag: "wx" });
      written.push(file);
    }
  } catch (error) {
    for (const file of written) rmSync(file);
    throw new ConfigError("input", `${messageOf(error)}. Nothing was written.`);
  }
}
