/** The two files that `agent init` writes. They are for people to edit, so they carry comments. */
import { stringify } from "yaml";
import type { Project, Stack } from "./project.js";

export const PLACEHOLDER_ACTION = "OWNER/checkrein@main";

export function policyFor({ stacks, folders }: Project): string {
  const writable = [...folders.map((name) => `${name}/**`), ...stacks.flatMap((s) => s.rootFiles)];
  const manifests = stacks.map((stack) => stack.manifest);
  const tests = [
    ...testCommands(stacks).map((run) => ({ run, expect: "allow" })),
    { write: `${folders[0]}/example.txt`, expect: "allow" },
    ...manifests.map((write) => ({ write, expect: "deny" })),
    { read: ".env", expect: "deny" },
    { run: "git push", expect: "deny" },
  ];
  return text([
    "version: 1",
    "# What no rule allows is denied. After a change, run: agent policy check --policy ci.yaml",
    `extends: ${flow(["inspect", ...stacks.map((stack) => stack.preset)])}`,
    "",
    "allow:",
    "  # Narrow this to what your tasks need.",
    "  - write:",
    ...writable.map((glob) => `      - ${flow(glob)}`),
    "",
    "deny:",
    "  - run: git push",
    "    reason: Leave the changes in the workspace. The workflow keeps them as a patch.",
    ...(manifests.includes("setup.py") ? ["  - write: ./setup.py"] : []),
    "",
    "sandbox: required",
    "limits: { turns: 50, cost_usd: 2, timeout: 20m }",
    "",
    "tests:",
    ...tests.map((test) => `  - ${flow(test)}`),
  ]);
}

/** `prefix` is the project's path from the repository's root. */
export function workflowFor({ stacks }: Project, action: string, prefix: string): string {
  const verify = testCommands(stacks);
  const placeholder = " # placeholder: put in the repository that holds checkrein";
  return text([
    "name: Agent",
    "",
    "on:",
    "  workflow_dispatch:",
    "    inputs:",
    "      task:",
    "        description: What should be changed?",
    "        required: true",
    "",
    "permissions:",
    "  contents: read",
    "",
    "defaults:",
    "  run:",
    "    shell: bash",
    ...(prefix ? [`    working-directory: ${flow(prefix)}`] : []),
    "",
    "jobs:",
    "  agent:",
    "    runs-on: ubuntu-latest",
    "    timeout-minutes: 30 # above the policy's timeout, so that the run ends with a result",
    "    steps:",
    "      - uses: actions/checkout@v6",
    "        with:",
    "          persist-credentials: false",
    ...stacks.flatMap(installSteps),
    "",
    "      - id: agent",
    `        uses: ${action}${action === PLACEHOLDER_ACTION ? placeholder : ""}`,
    "        env:",
    "          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}",
    "        with:",
    "          task: ${{ inputs.task }}",
    `          policy: ${flow(`${prefix}ci.yaml`)}`,
    ...(prefix ? [`          cwd: ${flow(prefix)}`] : []),
    ...(verify.length > 0 ? ["          verify: |"] : []),
    ...verify.map((command) => `            ${command}`),
    "          require-changes: true",
    "          patch: ${{ runner.temp }}/agent.patch",
    "",
    "      - if: always()",
    "        uses: actions/upload-artifact@v7",
    "        with:",
    "          name: agent",
    "          path: |",
    "            ${{ runner.temp }}/agent.patch",
    "            ${{ steps.agent.outputs.events }}",
  ]);
}

export function testCommands(stacks: readonly Stack[]): string[] {
  return stacks.flatMap((stack) => stack.test ?? []);
}

function installSteps({ setup, install }: Stack): string[] {
  return [
    ...(setup ? [`      - uses: ${setup.uses}`, `        with: ${flow(setup.with)}`] : []),
    "      - run: |",
    ...install.map((command) => `          ${command}`),
  ];
}

function flow(value: unknown): string {
  return stringify(value, { collectionStyle: "flow", lineWidth: 0, blockQuote: false }).trimEnd();
}

function text(lines: readonly string[]): string {
  return `${lines.join("\n")}\n`;
}
