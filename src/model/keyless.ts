import { readFile } from "node:fs/promises";
import type { ClientOptions } from "@anthropic-ai/sdk/client";
import { loadConfig } from "@anthropic-ai/sdk/lib/credentials";
import { oidcFederationProvider } from "@anthropic-ai/sdk/lib/credentials/oidc-federation";
import { WorkloadIdentityError } from "@anthropic-ai/sdk/lib/credentials/types";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { decodeText } from "../util/text.js";
import { type Environment, variable } from "../util/variables.js";
import type { Fetch } from "./http.js";
import { credentialFile, required } from "./options.js";

const ANTHROPIC = "https://api.anthropic.com";

/** A login whose tokens run out, and which the SDK renews: a named profile, or federation. */
export async function keylessLogin(
  env: Environment,
  baseURL: string | null,
  fetch: Fetch,
  onSecret: (value: string) => void,
): Promise<{ options: ClientOptions; credentials: string }> {
  const profile = variable(env, "ANTHROPIC_PROFILE");
  if (profile) {
    await checkProfile(profile);
    return { options: { profile }, credentials: `the profile "${profile}"` };
  }
  const identity = identitySource(env, fetch);
  const credentials = oidcFederationProvider({
    // An identity token can be exchanged only once, so each renewal asks for another.
    async identityTokenProvider() {
      const token = await identity();
      onSecret(token);
      return token;
    },
    federationRuleId: required(env, "Keyless login also", "ANTHROPIC_FEDERATION_RULE_ID"),
    organizationId: required(env, "Keyless login also", "ANTHROPIC_ORGANIZATION_ID"),
    serviceAccountId: variable(env, "ANTHROPIC_SERVICE_ACCOUNT_ID"),
    workspaceId: variable(env, "ANTHROPIC_WORKSPACE_ID"),
    baseURL: baseURL?.replace(/\/+$/, "") ?? ANTHROPIC,
    fetch,
  });
  return { options: { credentials }, credentials: "the federation rule and its service account" };
}

async function checkProfile(name: string): Promise<void> {
  const config = await loadConfig(name).catch((error: unknown) => {
    throw new ConfigError("credentials", `ANTHROPIC_PROFILE cannot be used: ${messageOf(error)}`);
  });
  if (config) return;
  throw new ConfigError(
    "credentials",
    `ANTHROPIC_PROFILE names "${name}", and there is no such profile. Unset it, or set ANTHROPIC_CONFIG_DIR.`,
  );
}

function identitySource(env: Environment, fetch: Fetch): () => Promise<string> {
  const file = credentialFile(env, "ANTHROPIC_IDENTITY_TOKEN_FILE", "Write the token there first.");
  if (file) return async () => decodeText(await readFile(file)).trim();
  const token = variable(env, "ANTHROPIC_IDENTITY_TOKEN");
  if (token) return async () => token;
  const url = variable(env, "ACTIONS_ID_TOKEN_REQUEST_URL");
  const bearer = variable(env, "ACTIONS_ID_TOKEN_REQUEST_TOKEN");
  if (url && bearer) return () => githubToken(new URL(url), bearer, fetch);
  throw new ConfigError(
    "credentials",
    "Keyless login has no identity token. In GitHub Actions give the job `permissions: " +
      "id-token: write`; elsewhere set ANTHROPIC_IDENTITY_TOKEN_FILE or ANTHROPIC_IDENTITY_TOKEN.",
  );
}

async function githubToken(url: URL, bearer: string, fetch: Fetch): Promise<string> {
  url.searchParams.set("audience", ANTHROPIC);
  const response = await fetch(url, { headers: { authorization: `Bearer ${bearer}` } });
  const text = await response.text();
  const token = response.ok ? (JSON.parse(text) as { value?: unknown }).value : undefined;
  if (typeof token === "string") return token;
  const message = `GitHub gave no identity token (status ${response.status})`;
  throw new WorkloadIdentityError(message, response.status);
}
