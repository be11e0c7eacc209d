import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { ConfigError } from "../protocol/ending.js";
import { address, type Environment, variable } from "../util/variables.js";
import type { CommonOptions, Connection } from "./connection.js";
import { createFetch } from "./http.js";
import { credential, isGateway, type Provider } from "./options.js";

/** Checks the set-up and makes the SDK's client. Nothing is sent yet. */
export async function createClient(
  provider: Provider,
  env: Environment,
  onSecret: (value: string) => void,
): Promise<Connection> {
  const told = new Set(Object.values(env));
  const tell = (secret: string | undefined): void => {
    if (!secret || told.has(secret)) return;
    told.add(secret);
    onSecret(secret);
  };
  const fetch = await createFetch(env, (headers) => {
    tell(/^Bearer (.+)/.exec(headers.authorization ?? "")?.[1]);
    tell(headers["x-amz-security-token"]);
  });
  // ANTHROPIC_LOG would make the SDK write to stdout, which holds only events.
  const common: CommonOptions = { fetch, maxRetries: 0, logLevel: "off", openTelemetry: false };
  if (provider !== "anthropic") return (await import("./clouds.js"))[provider](env, common);

  const baseURL = address(env, "ANTHROPIC_BASE_URL") ?? null;
  for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]) {
    // Both are sent as a bearer token.
    const apiKey = credential(env, name);
    if (!apiKey) continue;
    // Some gateways read a key only from the header in which other clients send it.
    const isKey = name === "ANTHROPIC_API_KEY" && isGateway(provider, env);
    const workspace = credential(env, "ANTHROPIC_WORKSPACE_ID");
    const defaultHeaders = {
      ...(isKey && { "x-api-key": apiKey }),
      ...(workspace && { "anthropic-workspace-id": workspace }),
    };
    const client = new BaseAnthropic({ ...common, baseURL, apiKey, defaultHeaders });
    return { client, credentials: name };
  }
  const keyless = ["ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"];
  if (!keyless.some((name) => variable(env, name))) throw noCredentials(env);
  const { keylessLogin } = await import("./keyless.js");
  const { options, credentials } = await keylessLogin(env, baseURL, fetch, tell);
  const client = new BaseAnthropic({ ...common, baseURL, ...options });
  return { client, credentials, renews: true };
}

function noCredentials(env: Environment): ConfigError {
  const cause =
    env.ANTHROPIC_API_KEY === undefined
      ? "There are no credentials."
      : "ANTHROPIC_API_KEY is empty, as it is when a secret is missing or kept from a fork's pull request.";
  return new ConfigError(
    "credentials",
    `${cause} Set ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN for a gateway, or ` +
      "ANTHROPIC_FEDERATION_RULE_ID for keyless login; or name a cloud with --provider.",
  );
}
