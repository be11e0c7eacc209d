/** The policy of a job that changes code. It is for people to edit, so it carries comments. */
import { basename, join } from "node:path";
import { stringify } from "yaml";
import { mayHoldCredentials, namesSecret } from "../secrets/names.js";
import { TOOLCHAINS } from "../toolchains/table.js";
import type { Project } from "./detect.js";
import type { Plan } from "./plan.js";
import { cmakeStack } from "./stacks/cmake.js";

const WRITING = [
  "docs/**",
  "{README,Readme,readme}*",
  "{CHANGELOG,changelog,CHANGES,HISTORY,History,NEWS}*",
  ".changeset/**",
];

export interface PolicyOptions {
  /** Its own name. */
  file?: string;
  /** Whether the job may change dependencies. */
  upgrades?: boolean;
  /** Whether a failed attempt is followed by another. */
  escalates?: boolean;
  /** Committed settings for the tests, which a built-in protection would hide. */
  testSettings?: string[];
}

export function policyFor(project: Project, plan: Plan, options: PolicyOptions = {}): string {
  const { parts, loose, folders } = project;
  const { file = "ci.yaml", upgrades = false, testSettings = [] } = options;
  // A project with no manifest that we know is mostly C, under make or Meson.
  const atTop =
    parts.length > 0 ? parts.filter(({ folder }) => folder === ".") : [cmakeStack(), ...loose];
  const languages = new Set([...parts, ...loose].map(({ language }) => language));
  const isEditable = (path: string) => parts.some((it) => it.editable?.includes(basename(path)));
  const manifests = parts.flatMap((part) => part.dependencyFiles);
  const dependencyFiles = manifests.filter((path) => !isEditable(path));
  const variables = [...new Set([...Object.keys(plan.env), ...plan.variables])];
  const lookSecret = Object.entries(plan.env).flatMap(([name, value]) =>
    namesSecret(name, value) || mayHoldCredentials(value) ? name : [],
  );
  const writable = [
    ...folders.map((name) => `${name}/**`),
    ...atTop.flatMap(({ sources }) => sources),
    ...WRITING,
    ...manifests.filter((path) => upgrades || isEditable(path)),
  ];
  // The others are covered by no write rule.
  const covered = dependencyFiles.filter((path) => path.includes("/") || path.endsWith(".py"));
  const hosts = [
    ...plan.ports.map((port) => `localhost:${port}`),
    ...(upgrades ? parts.flatMap(({ toolchain }) => TOOLCHAINS[toolchain].registry ?? []) : []),
  ];
  const single = dependencyFiles.filter((path) => !path.includes("*"));
  const tests = [
    // In a policy, `${NAME}` would ask for --var, and a redirect for a write rule.
    ...plan.tests.flatMap((run) => (/[$>]/.test(run) ? [] : { run, expect: "allow" })),
    { write: join(folders[0] ?? "", "example.txt"), expect: "allow" },
    ...single.map((write) => ({ write, expect: upgrades ? "allow" : "deny" })),
    { write: "AGENTS.md", expect: "deny" },
    { read: ".env", expect: "deny" },
  ];
  const lines = [
    "version: 1",
    "# Any command may run, in a sandbox. Only the paths below may change.",
    `# After a change to this file, run: agent policy check --policy ${file}`,
    `extends: ${flow(["sandboxed", "protect-ci", ...languages])}`,
    "",
    "allow:",
    "  # Narrow this to what your tasks need.",
    "  - write:",
    ...[...new Set(writable)].map((glob) => `      - ${flow(glob)}`),
    upgrades && "  - fetch: [github.com, raw.githubusercontent.com] # for changelogs",
    "",
    !upgrades &&
      covered.length > 0 && [
        "deny:",
        `  - write: ${flow(covered.map((path) => `./${path}`))}`,
        "    reason: This job does not change dependencies.",
        "",
      ],
    testSettings.length > 0 && [
      "# These are committed, so they hold no secret, and the tests may need them.",
      `unprotect: ${flow(testSettings)}`,
      "",
    ],
    "# All that commands can reach, and the variables that they get. If the tests need more, this",
    `# finds it: agent doctor --policy ${file} --compare 'COMMAND'`,
    `network: ${flow([...new Set(hosts)])}`,
    `env: ${flow(variables)}`,
    lookSecret.length > 0 && `unmask: ${flow(lookSecret)} # the workflow shows their values`,
    options.escalates
      ? "limits: { turns: 100, cost_usd: 4, timeout: 40m } # the first attempt has half"
      : "limits: { turns: 50, cost_usd: 2, timeout: 20m }",
    "",
    "tests:",
    ...tests.map((test) => `  - ${flow(test)}`),
  ];
  return `${lines.flatMap((line) => (line === false ? [] : line)).join("\n")}\n`;
}

function flow(value: unknown): string {
  return stringify(value, { collectionStyle: "flow", lineWidth: 0, blockQuote: false }).trimEnd();
}
