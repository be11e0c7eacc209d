import { stringify } from "yaml";
import { createCanUseTool } from "../../src/policy/can-use-tool.js";
import { loadPolicy } from "../../src/policy/load.js";
import { pathRules } from "../../src/policy/paths/path-rules.js";
import { folder } from "../support/project.js";

/** A workspace with a policy, which is YAML text or its keys but for `version`. */
export async function under(written, { files = {}, vars = {}, ...options } = {}) {
  const text = typeof written === "string" ? written : stringify({ version: 1, ...written });
  const project = folder({ ...files, "ci.yaml": text });
  const policy = await loadPolicy(project.path("ci.yaml"), { cwd: project.dir, vars });
  const canUse = createCanUseTool(policy, options);
  return {
    project,
    policy,
    canUse,
    paths: pathRules(policy, options),
    run: (command) => canUse("Bash", { command }),
    read: (file_path) => canUse("Read", { file_path }),
    write: (file_path) => canUse("Write", { file_path }),
  };
}

/** The calls that got another decision, each with its reason. */
export function notDecided(decision, judge, calls) {
  return calls.flatMap((call) => {
    const got = judge(call);
    return got.decision === decision ? [] : [`${call} => ${got.reason}`];
  });
}

/** One call a line. `\n` stands for a line break inside a call. */
export function lines(strings) {
  return strings.raw[0]
    .replaceAll("\\`", "`")
    .replaceAll("$\\{", "${")
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("\\n", "\n"));
}
