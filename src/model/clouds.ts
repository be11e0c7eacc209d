import { createRequire } from "node:module";
import { installedPackage } from "../process/install.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { address, type Environment } from "../util/variables.js";
import type { CommonOptions, Connection } from "./connection.js";
import { credential, credentialFile, required } from "./options.js";

interface Sdks {
  bedrock: typeof import("@anthropic-ai/bedrock-sdk");
  vertex: typeof import("@anthropic-ai/vertex-sdk");
  foundry: typeof import("@anthropic-ai/foundry-sdk");
}

export function bedrock(env: Environment, common: CommonOptions): Connection {
  const { AnthropicBedrock } = loadSdk("bedrock");
  const apiKey = credential(env, "AWS_BEARER_TOKEN_BEDROCK") ?? null;
  const options = {
    ...common,
    apiKey,
    awsRegion: required(env, "--provider bedrock", "AWS_REGION", "AWS_DEFAULT_REGION"),
    baseURL: address(env, "ANTHROPIC_BEDROCK_BASE_URL"),
  };
  const awsAccessKey = credential(env, "AWS_ACCESS_KEY_ID");
  const awsSecretKey = credential(env, "AWS_SECRET_ACCESS_KEY");
  const awsSessionToken = credential(env, "AWS_SESSION_TOKEN");
  return {
    // Without keys the SDK tries AWS's usual chain: profiles, web identity, the runner's role.
    client:
      awsAccessKey && awsSecretKey
        ? new AnthropicBedrock({ ...options, awsAccessKey, awsSecretKey, awsSessionToken })
        : new AnthropicBedrock(options),
    credentials: apiKey
      ? "AWS_BEARER_TOKEN_BEDROCK"
      : "the AWS credentials, and that they allow bedrock:InvokeModelWithResponseStream",
  };
}

export function vertex(env: Environment, common: CommonOptions): Connection {
  const { AnthropicVertex } = loadSdk("vertex");
  const needed = (...names: string[]) => required(env, "--provider vertex", ...names);
  const region = needed("CLOUD_ML_REGION");
  const projectId = needed("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT");
  credentialFile(
    env,
    "GOOGLE_APPLICATION_CREDENTIALS",
    "Log in to Google Cloud in an earlier step.",
  );
  const baseURL = address(env, "ANTHROPIC_VERTEX_BASE_URL");
  return {
    client: new AnthropicVertex({ ...common, region, projectId, baseURL }),
    credentials: "the Google credentials, and that they may use Vertex AI in this project",
    regional: region !== "global",
  };
}

export function foundry(env: Environment, common: CommonOptions): Connection {
  const { AnthropicFoundry } = loadSdk("foundry");
  const key = "ANTHROPIC_FOUNDRY_API_KEY";
  const apiKey = required(env, "--provider foundry", key);
  const baseURL = address(env, "ANTHROPIC_FOUNDRY_BASE_URL") ?? null;
  const resource = baseURL
    ? null
    : required(env, "--provider foundry", "ANTHROPIC_FOUNDRY_RESOURCE");
  const client = new AnthropicFoundry({ ...common, apiKey, baseURL, resource });
  return { client, credentials: key };
}

/** An optional install beside our own. Each SDK loads more of its files whenever it logs in anew. */
function loadSdk<Cloud extends keyof Sdks>(provider: Cloud): Sdks[Cloud] {
  const name = `@anthropic-ai/${provider}-sdk`;
  try {
    return createRequire(import.meta.url)(installedPackage(name));
  } catch (error) {
    const isAbsent = messageOf(error).includes(`Cannot find module '${name}'`);
    throw new ConfigError(
      "usage",
      `--provider ${provider} needs ${name}, which ` +
        (isAbsent ? "is not installed. " : `could not be loaded: ${messageOf(error)}. `) +
        `Run \`npm install ${name}\` where checkrein is installed, with --global if checkrein is global.`,
    );
  }
}
