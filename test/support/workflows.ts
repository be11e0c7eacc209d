/** Lints GitHub workflows with actionlint, and runs them on this machine with act. */
import { spawn, spawnSync } from "node:child_process";
import { chmodSync, cpSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { API_KEY, environment, ROOT } from "./agent.js";
import { folder } from "./project.js";

export const PLACEHOLDER = "OWNER/checkrein@main";

/** The action stands in as a local one, so that its inputs and outputs are checked too. */
export function actionlint(workflow) {
  const project = folder({
    ".git/HEAD": "",
    ".github/workflows/w.yml": workflow.replaceAll(PLACEHOLDER, "./"),
  });
  cpSync(join(ROOT, "action.yml"), project.path("action.yml"));
  const { status, stdout, stderr } = spawnSync("actionlint", [], { cwd: project.dir });
  return { status, problems: `${stdout}${stderr}` };
}

const composite = (script) => `
name: stand-in
inputs: { name: {}, path: {}, pattern: {}, merge-multiple: {}, node-version: {} }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "\${{ inputs.name || inputs.pattern }}", PATHS: "\${{ inputs.path || '.' }}" }
      run: ${JSON.stringify(script)}
`;

/** act cannot fetch GitHub's own actions offline. These keep artifacts in a folder. */
const STAND_INS = {
  "actions/setup-node@v6": composite("true"),
  "actions/upload-artifact@v7": composite(
    'mkdir -p "$KEPT/$NAME"; for p in $PATHS; do [ -d "$p" ] && p=$p/.; cp -r "$p" "$KEPT/$NAME"; done',
  ),
  "actions/download-artifact@v8": composite('mkdir -p "$PATHS"; cp -r "$KEPT"/$NAME/. "$PATHS"'),
};

/** Runs a workflow over a project. `kept` holds its artifacts, and what it asked of `gh`. */
export function act(project, workflow, { api, event = "push", payload = {} } = {}) {
  const kept = folder();
  const home = folder({
    "workflow.yml": workflow,
    "event.json": JSON.stringify(payload),
    "bin/gh": '#!/bin/sh\necho "$*" >"$KEPT/gh.args"\n[ "$1" != api ] || cat >"$KEPT/gh.json"\n',
    ...Object.fromEntries(Object.entries(STAND_INS).map(([n, text]) => [`${n}/action.yml`, text])),
  });
  chmodSync(home.path("bin/gh"), 0o755);

  // act copies an action for each use, so it gets a small one that points at the built command.
  for (const name of ["action.yml", "action"]) {
    cpSync(join(ROOT, name), home.path(`${PLACEHOLDER}/${name}`), { recursive: true });
  }
  home.write(`${PLACEHOLDER}/package.json`, '{ "type": "module" }');
  home.write(
    `${PLACEHOLDER}/bin/agent.js`,
    `import ${JSON.stringify(join(ROOT, "bin/agent.js"))};`,
  );

  const args = [
    ...[event, "-W", home.path("workflow.yml"), "-e", home.path("event.json")],
    ...["-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"],
    ...["--no-cache-server", "--action-offline-mode", "--env", "GITHUB_REPOSITORY=acme/app"],
    ...["-s", `ANTHROPIC_API_KEY=${API_KEY}`, "-s", "GITHUB_TOKEN=fake-token-0123"],
    ...["--env", `ANTHROPIC_BASE_URL=${api.url}`, "--env", `KEPT=${kept.dir}`],
    ...[PLACEHOLDER, ...Object.keys(STAND_INS)].flatMap((name) => [
      "--local-repository",
      `${name}=${home.path(name)}`,
    ]),
  ];
  const env = environment({
    HOME: home.dir,
    PATH: `${home.path("bin")}:${process.env.PATH}`,
    ACT_DISABLE_VERSION_CHECK: "1",
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  });
  const child = spawn("act", args, { cwd: project.dir, env, stdio: ["ignore", "pipe", "pipe"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  return new Promise((resolve) => child.on("close", (code) => resolve({ code, log, kept })));
}
