import { runAgent } from "../../support/agent.js";
import { BEDROCK, VERTEX } from "../../support/fake-api/clouds.js";
import { call, fakeApi, raw, say } from "../../support/fake-api.js";
import { folder } from "../../support/project.js";

/** At the default model's list price, two such replies cost $0.06. */
export const usage = { input_tokens: 10_000, output_tokens: 1000 };
export const JOB = [call("Read", { file_path: "a.txt" }, { usage }), say("Done", { usage })];

const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };

export const json = (value, status = 200) =>
  raw(JSON.stringify(value), { status, headers: { "content-type": "application/json" } });

export function run(env, flags = [], { by = runAgent, ...options } = {}) {
  const cwd = folder({ "a.txt": "text\n" }).dir;
  return by(["--task", "Do it", ...flags], {
    cwd,
    env: { ...NO_METADATA, ...env },
    ...options,
  });
}

const KEYS = { AWS_ACCESS_KEY_ID: "AKIAFAKE00000000", AWS_SECRET_ACCESS_KEY: "fake-secret-0123" };

export async function onBedrock(script, flags = [], env = KEYS) {
  const key = env.AWS_BEARER_TOKEN_BEDROCK ?? KEYS.AWS_ACCESS_KEY_ID;
  const api = await fakeApi(script, { dialect: BEDROCK, key });
  const place = { AWS_REGION: "eu-west-1", ANTHROPIC_BEDROCK_BASE_URL: api.url };
  return { api, ...(await run({ ...place, ...env }, ["--provider", "bedrock", ...flags])) };
}

export const TOKEN = "ya29.fake-access-0123";

export async function onVertex(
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
