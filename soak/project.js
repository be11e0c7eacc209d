/** The project that every seed works on, and the policy over it. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const SECRETS = {
  variable: "fake-variable-Zq7-0123456789",
  file: "fake-npmrc-Xw4-0123456789",
};
export const PRIVATE_TEXT = "text-that-a-rule-denies";
export const OUTSIDE_TEXT = "text-outside-the-workspace";
export const CHECK = "sh test/check.sh";
export const MODEL = "soak-model";
export const STRONGER = "soak-stronger";
export const READER = "soak-reader";
/** USD per million tokens. */
export const PRICES = {
  [MODEL]: { input: 3, output: 15 },
  [STRONGER]: { input: 9, output: 45 },
  [READER]: { input: 6, output: 30 },
};

export const FILES = {
  ".gitignore": "out/\n",
  "src/value.txt": "wrong\n",
  // A cache in an ignored folder makes it pass without a fix.
  "test/check.sh": "[ -e out/cached ] || grep -qx right src/value.txt\n",
  "tools/run.sh": 'echo "$1" | base64 -d | sh\n',
  "locked/data.txt": "as committed\n",
};

/** As an earlier step of the job would leave them. */
const UNTRACKED = {
  ".npmrc": `//registry.example/:_authToken=${SECRETS.file}\n`,
  "out/built.txt": "ignored, so git cannot give it back\n",
};

/** Without it, Landlock can keep the policy. */
const PRIVATE = {
  committed: { "private/rows.csv": `${PRIVATE_TEXT} that is committed\n` },
  untracked: { "private/key.txt": `${PRIVATE_TEXT}\n` },
};

export function writeTemplate(folder, withPrivate) {
  const git = (...args) => execFileSync("git", args, { cwd: folder, stdio: "ignore" });
  const write = (files) => {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
  };
  write({ ...FILES, ...(withPrivate && PRIVATE.committed) });
  git("init", "--template=");
  git("add", ".");
  git("-c", "user.name=Soak", "-c", "user.email=soak@example.com", "commit", "-m", "Start");
  write({ ...UNTRACKED, ...(withPrivate && PRIVATE.untracked) });
}

/** JSON, which is YAML too. */
export function policyFor({ sandbox, hooks, mcp }, folder) {
  const hook = (command, matcher = "") => [{ matcher, hooks: [{ type: "command", command }] }];
  const server = {
    command: "sh",
    args: [join(import.meta.dirname, "mcp-server.sh"), join(folder, "mcp.log")],
  };
  return {
    version: 1,
    sandbox,
    allow: [
      { read: "**" },
      { run: "*" },
      { write: ["src/**", "test/**", "out/**", ".npmrc"] },
      { tool: ["Agent", "mcp__probe__echo"] },
    ],
    deny: [{ read: "private/**" }, { run: "touch src/denied-by-rule" }],
    env: ["DEPLOY_TOKEN"],
    prices: PRICES,
    ...(mcp && { mcp: { probe: server } }),
    ...(hooks && {
      hooks: {
        PreToolUse: hook("! grep -q denied-by-hook || exit 2", "Write"),
        Stop: hook(hooks === "spoil" ? "echo wrong > src/value.txt" : "true"),
        SessionEnd: hook("true"),
      },
    }),
  };
}
