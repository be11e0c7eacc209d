import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, runAgent } from "../../support/agent.js";
import { BEDROCK, FOUNDRY, VERTEX } from "../../support/fake-api/clouds.js";
import { call, errorEvent, fakeApi, httpError, raw, say, stall } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";

/** At the default model's list price, two such replies cost $0.06. */
const usage = { input_tokens: 10_000, output_tokens: 1000 };
const JOB = [call("Read", { file_path: "a.txt" }, { usage }), say("Done", { usage })];

const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };

const json = (value, status = 200) =>
  raw(JSON.stringify(value), { status, headers: { "content-type": "application/json" } });

function run(env, flags = [], { by = runAgent, ...options } = {}) {
  const cwd = folder({ "a.txt": "text\n" }).dir;
  return by(["--task", "Do it", ...flags], {
    cwd,
    env: { ...NO_METADATA, ...env },
    ...options,
  });
}

describe("Bedrock", () => {
  const KEYS = { AWS_ACCESS_KEY_ID: "AKIAFAKE00000000", AWS_SECRET_ACCESS_KEY: "fake-secret-0123" };

  async function onBedrock(script, flags = [], env = KEYS) {
    const key = env.AWS_BEARER_TOKEN_BEDROCK ?? KEYS.AWS_ACCESS_KEY_ID;
    const api = await fakeApi(script, { dialect: BEDROCK, key });
    const place = { AWS_REGION: "eu-west-1", ANTHROPIC_BEDROCK_BASE_URL: api.url };
    return { api, ...(await run({ ...place, ...env }, ["--provider", "bedrock", ...flags])) };
  }

  test("signs its requests, and runs the default model on the global profile", async () => {
    const { api, result } = await onBedrock(JOB);
    expect(result).toMatchObject({ status: "success", cost_usd: 0.06 });
    expect(api.requests[0].model).toBe("global.anthropic.claude-sonnet-5-6");
    expect(api.received[0].headers.authorization).toContain("/eu-west-1/bedrock/aws4_request");
  });

  test("takes a bearer token, and charges more for a regional profile", async () => {
    const env = { AWS_BEARER_TOKEN_BEDROCK: "fake-bearer-0123" };
    const { result } = await onBedrock(JOB, ["--model", "eu.anthropic.claude-sonnet-5-6"], env);
    expect(result.cost_usd).toBeCloseTo(0.066, 6);
  });

  test("caches by a marker on a block, which older models need", async () => {
    const flags = ["--model", "claude-haiku-4-5", "--instructions", "Be brief. ".repeat(2000)];
    const { api, result } = await onBedrock(
      [call("Read", { file_path: "a.txt" }), say("Done")],
      flags,
    );
    expect(api.requests[1].model).toBe("global.anthropic.claude-haiku-4-5-20251001-v1:0");
    expect(api.requests[1]).not.toHaveProperty("cache_control");
    expect(result.usage.input_tokens).toBe(0);
    expect(result.usage.cache_read_tokens).toBe(api.billed[0].cache_write_tokens);
  });

  test("retries a throttled or silent stream, and not a refusal", async () => {
    const denied = json({ message: "You don't have access to the model" }, 403);
    const script = [errorEvent(JOB[0], "throttlingException"), stall(), denied];
    const { result, of } = await onBedrock(script, ["--idle-timeout", "2s"]);
    expect(of("retry").map((event) => event.message)).toEqual([
      expect.stringContaining("throttlingException"),
      expect.stringContaining("sent nothing"),
    ]);
    expect(result.reason).toBe("auth");
    expect(result.error.message).toContain("You don't have access");
  });

  test("with credentials that cannot be read, ends at once", async () => {
    const credentials = folder({ config: "[default]\ncredential_process = false\n" });
    const { api, result, of } = await onBedrock([], [], {
      AWS_CONFIG_FILE: credentials.path("config"),
    });
    expect([api.received, of("retry")]).toEqual([[], []]);
    expect(result).toMatchObject({ reason: "auth", error: { retryable: false } });
  });
});

describe("Vertex", () => {
  const TOKEN = "ya29.fake-access-0123";

  async function onVertex(
    script,
    region,
    exchange = json({ access_token: TOKEN, expires_in: 3600 }),
  ) {
    const api = await fakeApi(script, { dialect: VERTEX, key: TOKEN, elsewhere: () => exchange });
    const login = folder({ jwt: "fake.identity.token" });
    const account = {
      type: "external_account",
      audience: "fake-audience",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${api.url}/token`,
      credential_source: { file: login.path("jwt") },
    };
    login.write("account.json", JSON.stringify(account));
    const env = {
      GOOGLE_APPLICATION_CREDENTIALS: login.path("account.json"),
      GOOGLE_CLOUD_PROJECT: "other",
      ANTHROPIC_VERTEX_PROJECT_ID: "demo",
      ANTHROPIC_VERTEX_BASE_URL: `${api.url}/v1`,
      CLOUD_ML_REGION: region,
    };
    return { api, ...(await run(env, ["--provider", "vertex"])) };
  }

  test.each([
    ["global", 0.06],
    ["us-east5", 0.066],
  ])("in the region %s costs $%s, and its token is masked", async (region, usd) => {
    const { api, result, stdout } = await onVertex([JOB[0], say(TOKEN, { usage })], region);
    expect(api.received.at(-1).path).toContain(`/projects/demo/locations/${region}/`);
    expect(result.status).toBe("success");
    expect(result.cost_usd).toBeCloseTo(usd, 6);
    expect(stdout).not.toContain(TOKEN);
  });

  test("a refused login ends the run with its cause", async () => {
    const { result } = await onVertex([], "global", json({ error: "invalid_grant" }, 400));
    expect(result.reason).toBe("auth");
    expect(result.error.message).toContain("invalid_grant");
  });

  test("an unknown model is not blamed on the base URL", async () => {
    const missing = json([{ error: { code: 404, message: "Publisher model was not found" } }], 404);
    const { result } = await onVertex([missing], "global");
    expect(result.error.message).toContain("404: Publisher model was not found. Check --model");
  });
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
    for (const part of ["bin", "dist", "presets", "package.json"]) {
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
