import { BaseAnthropic, type ClientOptions } from "@anthropic-ai/sdk/client";
import { ConfigError } from "../protocol/ending.js";
import { address, type Environment, variable } from "../util/variables.js";
import { createFetch, type Fetch } from "./http.js";
import { credential, type Provider } from "./options.js";

export interface Connection {
  /** Only the base class: the full client would load every resource of the API at start-up. */
  client: Pick<BaseAnthropic, "post">;
  /** What to look at when the service refuses the credentials. */
  credentials: string;
  /** After a 401 the SDK fetches another token. */
  renews?: boolean;
  /** The endpoint charges the regional premium on every model. */
  regional?: boolean;
}

/** What every provider's client is given. */
export type CommonOptions = Pick<ClientOptions, "maxRetries" | "logLevel" | "openTelemetry"> & {
  fetch: Fetch;
};

/** Checks the set-up and makes the SDK's client. Nothing is sent yet. */
export async function connect(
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
    return { client: new BaseAnthropic({ ...common, baseURL, apiKey }), credentials: name };
  }
  const keyless = ["ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"];
  if (!keyless.some((name) => variable(env, name))) throw noCredentials(env);
  const { keylessLogin } = await import("./keyless.js");
  const { options, credentials } = await keylessLogin(env, baseURL, fetch, tell);
  return {
    client: new BaseAnthropic({ ...common, baseURL, ...options }),
    credentials,
    renews: true,
  };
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
