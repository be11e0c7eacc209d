import { existsSync } from "node:fs";
import { ConfigError } from "../protocol/ending.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Price } from "../protocol/model.js";
import { type Environment, variable } from "../util/variables.js";

export const PROVIDERS = ["anthropic", "bedrock", "vertex", "foundry"] as const;
export type Provider = (typeof PROVIDERS)[number];

export interface ModelOptions {
  provider?: Provider | undefined;
  /** Credentials, address and proxy. By default the process's own. */
  env?: Environment | undefined;
  /** By model id. They beat the catalogue's. */
  prices?: Record<string, Price> | undefined;
  /** Which known model an id stands for, as in `{ "my-deployment": "claude-sonnet-4-6" }`. */
  models?: Record<string, string> | undefined;
  /** The longest wait for the next bytes of a reply, its headers included. */
  idleTimeoutMs?: number | undefined;
  /** Asked at each call: where to put the full request and its outcome, if anywhere. */
  debug?: (() => ((entry: JsonObject) => void) | undefined) | undefined;
  /** Told of each token that is fetched in mid-run, so that it can be masked. */
  onSecret?: ((value: string) => void) | undefined;
}

export function isGateway(provider: Provider, env: Environment): boolean {
  const address = variable(env, "ANTHROPIC_BASE_URL");
  return (
    provider === "anthropic" && !!address && !/^https:\/\/api\.anthropic\.com\/?$/.test(address)
  );
}

/** Bedrock and many gateways pass on no pings, so a model that thinks is silent for minutes. */
export function defaultIdleTimeout(
  provider: Provider = "anthropic",
  env: Environment = {},
): number {
  return (provider === "bedrock" || isGateway(provider, env) ? 10 : 2) * 60_000;
}

export function credential(env: Environment, name: string): string | undefined {
  const value = variable(env, name);
  if (value === undefined || /^[ -~]+$/.test(value)) return value;
  throw new ConfigError(
    "credentials",
    `${name} holds a line break or another character that no key has. Copy the key again.`,
  );
}

/** The first of these variables that is set. `who` begins the sentence of the error. */
export function required(env: Environment, who: string, ...names: string[]): string {
  const value = names.map((name) => credential(env, name)).find(Boolean);
  if (value) return value;
  throw new ConfigError("credentials", `${who} needs ${names[0]}. Set it.`);
}

/** The file that a variable names, if it is set. */
export function credentialFile(env: Environment, name: string, fix: string): string | undefined {
  const file = variable(env, name);
  if (!file || existsSync(file)) return file;
  throw new ConfigError("credentials", `${name} names ${file}, which does not exist. ${fix}`);
}
