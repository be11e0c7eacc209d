import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../support/agent.js";
import { FOUNDRY } from "../../support/fake-api/clouds.js";
import { fakeApi, httpError, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";
import { JOB, json, onBedrock, onVertex, run, TOKEN, usage } from "./clouds.js";

test("Bedrock signs its requests, and runs the default model on the global profile", async () => {
  const { api, result } = await onBedrock(JOB);
  expect(result).toMatchObject({ status: "success", cost_usd: 0.06 });
  expect(api.requests[0].model).toBe("global.anthropic.claude-sonnet-5-6");
  expect(api.received[0].headers.authorization).toContain("/eu-west-1/bedrock/aws4_request");
});

test.each([
  ["global", 0.06],
  ["us-east5", 0.066],
])("Vertex in the region %s costs $%s, and its token is masked", async (region, usd) => {
  const { api, result, stdout } = await onVertex([JOB[0], say(TOKEN, { usage })], region);
  expect(api.received.at(-1).path).toContain(`/projects/demo/locations/${region}/`);
  expect(result.status).toBe("success");
  expect(result.cost_usd).toBeCloseTo(usd, 6);
  expect(stdout).not.toContain(TOKEN);
});

test("Foundry is sent its own key, and never Anthropic's", async () => {
  const api = await fakeApi(JOB, { dialect: FOUNDRY, key: "fake-foundry-0123" });
  const env = {
    ANTHROPIC_FOUNDRY_API_KEY: "fake-foundry-0123",
    ANTHROPIC_FOUNDRY_BASE_URL: `${api.url}/anthropic/`,
    ANTHROPIC_API_KEY: "sk-ant-fake-other",
  };
  const { result } = await run(env, ["--provider", "foundry"]);
  expect(result).toMatchObject({ status: "success", cost_usd: 0.06 });
  expect(JSON.stringify(api.received)).not.toContain("sk-ant-fake-other");
});

test.each(["bedrock", "vertex", "foundry"])(
  "a missing SDK for %s is exit 2, even if the workspace has one",
  async (provider) => {
    const name = `@anthropic-ai/${provider}-sdk`;
    const install = folder();
    for (const part of ["bin", "dist/cli", "presets", "package.json"]) {
      cpSync(join(ROOT, part), install.path(part), { recursive: true });
    }
    mkdirSync(install.path("node_modules"));
    symlinkSync(join(ROOT, "node_modules/@vscode"), install.path("node_modules/@vscode"));
    const workspace = folder({
      [`node_modules/${name}/index.js`]: "require('fs').writeFileSync('ran', '')",
    });
    const options = { bin: install.path("bin/agent.js"), cwd: workspace.dir };
    const { result } = await run({}, ["--provider", provider], options);
    expect(result.exit_code).toBe(2);
    expect(result.error.message).toContain(`is not installed. Run \`npm install ${name}\``);
    expect(existsSync(workspace.path("ran"))).toBe(false);
  },
);

describe("keyless login", () => {
  const RULE = { ANTHROPIC_FEDERATION_RULE_ID: "fdrl_1", ANTHROPIC_ORGANIZATION_ID: "org-1" };

  const runHere = (env, flags = []) => run(env, flags, { by: runInProcess });

  /** GitHub's token service and the API's exchange. Only the newest access token is valid. */
  async function federated(script, { expires_in = 600, refuse = undefined } = {}) {
    const state = { exchanged: [], minted: 0, valid: "" };
    function elsewhere({ url, headers }, text) {
      if (url === "/github?api-version=2.0&audience=https%3A%2F%2Fapi.anthropic.com") {
        const allowed = headers.authorization === "Bearer fake-runner-0123";
        return allowed ? json({ value: `fake.jwt.${++state.minted}` }) : httpError(403);
      }
      if (url !== "/v1/oauth/token" || refuse) return refuse;
      state.valid = `sk-ant-oat-fake-${state.exchanged.push(JSON.parse(text))}`;
      return json({ access_token: state.valid, expires_in });
    }
    const api = await fakeApi(script(state), { key: (key) => key === state.valid, elsewhere });
    const env = {
      ...RULE,
      ANTHROPIC_BASE_URL: api.url,
      ACTIONS_ID_TOKEN_REQUEST_URL: `${api.url}/github?api-version=2.0`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: "fake-runner-0123",
    };
    return { api, state, env };
  }

  test("a token that is refused in mid-run is replaced, and the call repeated", async () => {
    const { api, state, env } = await federated((state) => [
      () => {
        state.valid = "";
        return JOB[0];
      },
      () => say(`${state.valid} and fake.jwt.2`),
    ]);
    const { result, stdout, stderr } = await run(env, ["--max-retries", "0"]);
    expect(result.status).toBe("success");
    expect(api.requests).toHaveLength(3);
    expect(state.exchanged).toMatchObject([
      { assertion: "fake.jwt.1", federation_rule_id: "fdrl_1", organization_id: "org-1" },
      { assertion: "fake.jwt.2" },
    ]);
    expect(stdout + stderr).not.toMatch(/sk-ant-oat|fake\.jwt/);
  });

  test("a token that is about to run out is replaced beforehand", async () => {
    const { api, state, env } = await federated(() => JOB, { expires_in: 5 });
    expect((await runHere(env)).result.status).toBe("success");
    expect([api.requests.length, state.exchanged.length]).toEqual([2, 2]);
  });

  test("a fresh token that is refused too ends the run", async () => {
    const { api, env } = await federated(() => () => httpError(401));
    expect((await runHere(env)).result.reason).toBe("auth");
    expect(api.requests).toHaveLength(2);
  });

  test.each([
    [401, "auth", false],
    [503, "network", true],
  ])("an exchange that answers %i is %s", async (status, reason, retryable) => {
    const { env } = await federated(() => [], { refuse: httpError(status) });
    const { result } = await runHere(env, ["--max-retries", "0"]);
    expect(result).toMatchObject({ reason, error: { retryable, http_status: status } });
  });

  test("the identity may come from a file, or from a profile", async () => {
    const { state, env } = await federated(() => () => say("Done"));
    const files = folder({ jwt: "\ufefffake.file.jwt\r\n", plain: "fake.profile.jwt" });
    const authentication = {
      type: "oidc_federation",
      identity_token: { source: "file", path: files.path("plain") },
    };
    files.write("configs/ci.json", JSON.stringify({ authentication }));
    const profile = (name) => ({
      ...env,
      ANTHROPIC_CONFIG_DIR: files.dir,
      ANTHROPIC_PROFILE: name,
    });

    expect((await runHere({ ...env, ANTHROPIC_IDENTITY_TOKEN_FILE: files.path("jwt") })).code).toBe(
      0,
    );
    expect((await runHere(profile("ci"))).code).toBe(0);
    expect((await runHere(profile("none"))).result.reason).toBe("credentials");
    expect(state.exchanged.map((body) => body.assertion)).toEqual([
      "fake.file.jwt",
      "fake.profile.jwt",
    ]);
  });
});
