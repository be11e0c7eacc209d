/** Does what the workflow of `agent init` does, on this machine and in a home of its own. */

import { exec } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { parse } from "yaml";
import { brokenBubblewrap, OLDER_BUBBLEWRAP, running } from "../../sandbox/support.js";
import { runAgent } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { ON_DISK } from "../../support/memory.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

/** Where .ci/install/toolchains.sh puts what it installs. */
export const TOOLS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "checkrein-ci");

const PATH = `${TOOLS}/toolchains:${TOOLS}/python/bin:${process.env.PATH}`;

/** How this machine reaches its registries. */
const REGISTRIES = /CERT|_CA_|CAINFO|_PROXY$|REGISTRY|INDEX_URL|^GOPROXY$/i;

/** `test`, where the sandbox and this program work. */
export const testWithToolchain = (check) =>
  testWith("env", `PATH=${PATH}`, "sh", "-c", `bwrap --unshare-all --ro-bind / / true && ${check}`);

export async function runner(files, variables = (_) => ({})) {
  const project = repository(files, ON_DISK);
  const [home, elsewhere] = [folder({}, ON_DISK), folder({}, ON_DISK)];
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => REGISTRIES.test(name))),
    CI: "true",
    HOME: home.dir,
    PATH: `${home.path("node/bin")}:${PATH}`,
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    npm_config_prefix: home.path("node"),
    GITHUB_PATH: home.path("github-path"),
    ...variables(elsewhere),
  };
  const sh = async (script, cwd = ".") => {
    const options = { cwd: project.path(cwd), env, shell: "bash" };
    const { stdout } = await promisify(exec)(`set -eo pipefail\n${script}`, options).catch(
      (error) => expect.unreachable(`${error.message}\n${error.stdout}`),
    );
    if (existsSync(env.GITHUB_PATH)) env.PATH = `${home.read("github-path").trim()}:${env.PATH}`;
    return stdout;
  };
  // Go leaves its modules read-only.
  onTestFinished(() => sh(`chmod -R u+w "$HOME" ${elsewhere.dir}`));
  // `corepack enable` writes beside the corepack that it finds.
  mkdirSync(home.path("node/bin"), { recursive: true });
  const corepack = (await sh("command -v corepack || true")).trim();
  if (corepack) symlinkSync(corepack, home.path("node/bin/corepack"));

  /** Runs `agent init` and its set-up steps. Gives the inputs of the agent's step. */
  async function setUp(...args) {
    const { code, stderr } = await agentInProcess(["init", ...args], { cwd: project.dir });
    expect(code, stderr).toBe(0);
    await sh("git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Init");
    const { steps, env: own } = parse(await sh("cat .github/workflows/agent*.yml")).jobs.agent;
    Object.assign(env, own);
    for (const step of steps.filter(({ run }) => run)) {
      await sh(step.run, step["working-directory"]);
    }
    return steps.find(({ with: inputs }) => inputs?.policy).with;
  }

  /** A run under those inputs, whose model runs these commands. */
  async function run(inputs, ...commands) {
    const api = await running(...commands);
    const args = [
      ...["--task", "Fix it", "--policy", inputs.policy, "--max-repairs", "0"],
      ...["setup", "prove"].flatMap((name) =>
        (inputs[name]?.trim().split("\n") ?? []).flatMap((command) => [`--${name}`, command]),
      ),
    ];
    return runAgent(args, { cwd: project.dir, api, env });
  }

  function withoutBubblewrap(network = "$&") {
    const policy = project.read("ci.yaml").replace(/^network: .*/m, network);
    project.write("ci.yaml", `${policy}sandbox: confined\n`);
    env.PATH = `${brokenBubblewrap().split(":")[0]}:${env.PATH}`;
    // As on GitHub's runners.
    env.CHECKREIN_LANDLOCK_ABI = "7";
  }

  function withoutOverlays() {
    env.PATH = `${OLDER_BUBBLEWRAP}:${env.PATH}`;
  }
  return { project, home, env, sh, setUp, run, withoutBubblewrap, withoutOverlays };
}
