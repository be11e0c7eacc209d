/** Lints GitHub workflows with actionlint, and runs them on this machine with act. */
import { spawn, spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { API_KEY, environment, ROOT } from "./agent.js";
import { folder } from "./project.js";

const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

export const PLACEHOLDER = `OWNER/checkrein@v${version}`;

const OURS = /OWNER\/checkrein(\/\w+)?@[\w.]+/g;
/** GitHub has had this key since May 2026. Neither actionlint 1.7.12 nor act 0.2.87 knows it. */
const QUEUE = /^ +queue: max.*\n/m;
const CONTAINER = "bwrap --die-with-parent --unshare-user --disable-userns --dev-bind / /".split(
  " ",
);
const ACTIONS = ["action.yml", "context", "prove", "publish"];

/** Our actions stand in as local ones, so that their inputs and outputs are checked too. */
export function actionlint(workflow) {
  const project = folder({
    ".git/HEAD": "",
    ".github/workflows/w.yml": workflow
      .replace(QUEUE, "")
      .replace(OURS, (_, part) => `.${part ?? "/"}`),
  });
  for (const name of ACTIONS) cpSync(join(ROOT, name), project.path(name), { recursive: true });
  const { status, stdout, stderr } = spawnSync("actionlint", [], { cwd: project.dir });
  return { status, problems: `${stdout}${stderr}` };
}

const composite = (script = "true") => `
name: stand-in
inputs: { name: {}, path: {}, pattern: {}, ref: {}, artifact-ids: {} }
outputs: { artifact-id: { value: "id-\${{ inputs.name }}" } }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: \${{ inputs.name }}
        PATTERN: \${{ inputs.pattern }}
        ID: \${{ inputs.artifact-ids }}
        PATHS: \${{ inputs.path || '.' }}
        REF: \${{ inputs.ref || github.head_ref || 'main' }}
      run: ${JSON.stringify(script)}
`;

/** act cannot fetch actions offline. These keep artifacts in a folder; any other does nothing. */
const STAND_INS = {
  "actions/checkout": 'git clone -q "$ORIGIN" . && git checkout -q "$REF"',
  "actions/upload-artifact":
    'mkdir -p "$KEPT/$NAME"; for p in $PATHS; do [ -d "$p" ] && p=$p/.; cp -r "$p" "$KEPT/$NAME"; done',
  "actions/download-artifact":
    'mkdir -p "$PATHS"; cp -r "$KEPT"/$NAME$PATTERN${ID#id-}/. "$PATHS" || [ -n "$PATTERN" ]',
};

/**
 * Runs a workflow over a project, and gives `kept`, which holds its artifacts. With `github`, a fake
 * GitHub, the workflow talks to that one and checks its repository out. With `container`, its steps are
 * denied namespaces, as under Docker's default profile.
 */
export function act(project, workflow, options) {
  const { api, github, container, event = "push", payload = {} } = options;
  const kept = folder();
  const text = workflow
    .replace(QUEUE, "")
    .replace(OURS, (_, part) => `OWNER/checkrein${part ?? ""}@v${version}`);
  const home = folder({ "workflow.yml": text, "event.json": JSON.stringify(payload) });
  const others = new Set(text.match(/(?<=uses: )(?!OWNER\/)[\w-]+\/[\w-]+@[\w.]+/g));
  for (const name of others)
    home.write(`${name}/action.yml`, composite(STAND_INS[name.split("@")[0]]));

  // act copies an action for each use, so it gets a small one that points at the built command.
  for (const name of [...ACTIONS, "action"]) {
    cpSync(join(ROOT, name), home.path(`${PLACEHOLDER}/${name}`), { recursive: true });
  }
  home.write(`${PLACEHOLDER}/package.json`, '{ "type": "module" }');
  home.write(`${PLACEHOLDER}/dist/cli/main.cjs`, "");
  home.write(`${PLACEHOLDER}/bin/package.json`, "{}");
  for (const name of ["bin/agent.js", "bin/bundle.js"]) {
    home.write(
      `${PLACEHOLDER}/${name}`,
      `module.exports = require(${JSON.stringify(join(ROOT, name))});`,
    );
  }

  const { GITHUB_TOKEN = "fake-token-0123", ...server } = github?.env ?? {};
  const variables = {
    GITHUB_REPOSITORY: "acme/app",
    ...server,
    ORIGIN: github?.origin.dir,
    ANTHROPIC_BASE_URL: api.url,
    KEPT: kept.dir,
  };
  const args = [
    ...[event, "-W", home.path("workflow.yml"), "-e", home.path("event.json")],
    ...["-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"],
    ...["--no-cache-server", "--action-offline-mode", ...(github ? ["--no-skip-checkout"] : [])],
    ...["-s", `ANTHROPIC_API_KEY=${API_KEY}`, "-s", `GITHUB_TOKEN=${GITHUB_TOKEN}`],
    ...Object.entries(variables).flatMap(([name, value]) => ["--env", `${name}=${value}`]),
    ...[PLACEHOLDER, ...others].flatMap((name) => [
      "--local-repository",
      `${name}=${home.path(name)}`,
    ]),
  ];
  const env = environment({
    HOME: home.dir,
    ACT_DISABLE_VERSION_CHECK: "1",
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  });
  const [program, ...before] = [...(container ? CONTAINER : []), "act"];
  const child = spawn(program, [...before, ...args], {
    cwd: project.dir,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  return new Promise((resolve) => child.on("close", (code) => resolve({ code, log, kept })));
}
