import { ConfigError, messageOf } from "../protocol/ending.js";
import { address, type Environment } from "../util/variables.js";
import type { CommonOptions, Connection } from "./connection.js";
import { credential, credentialFile, type Provider, required } from "./options.js";

// These SDKs are optional installs outside the bundle. An import is resolved from this file, so a
// package of the same name in the workspace is never run.

export async function bedrock(env: Environment, common: CommonOptions): Promise<Connection> {
  const { AnthropicBedrock } = await installed("bedrock", import("@anthropic-ai/bedrock-sdk"));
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

export async function vertex(env: Environment, common: CommonOptions): Promise<Connection> {
  const { AnthropicVertex } = await installed("vertex", import("@anthropic-ai/vertex-sdk"));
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

export async function foundry(env: Environment, common: CommonOptions): Promise<Connection> {
  const { AnthropicFoundry } = await installed("foundry", import("@anthropic-ai/foundry-sdk"));
  const key = "ANTHROPIC_FOUNDRY_API_KEY";
  const apiKey = required(env, "--provider foundry", key);
  const baseURL = address(env, "ANTHROPIC_FOUNDRY_BASE_URL") ?? null;
  const resource = baseURL
    ? null
    : required(env, "--provider foundry", "ANTHROPIC_FOUNDRY_RESOURCE");
  const client = new AnthropicFoundry({ ...common, apiKey, baseURL, resource });
  return { client, credentials: key };
}

async function installed<Module>(provider: Provider, loading: Promise<Module>): Promise<Module> {
  const name = `@anthropic-ai/${provider}-sdk`;
  try {
    return await loading;
  } catch (error) {
    const isAbsent = new RegExp(`Cannot find (package|module) '${name}'`).test(messageOf(error));
    throw new ConfigError(
      "usage",
      `--provider ${provider} needs ${name}, which ` +
        (isAbsent ? "is not installed. " : `could not be loaded: ${messageOf(error)}. `) +
        `Run \`npm install ${name}\` where checkrein is installed, with --global if checkrein is global.`,
    );
  }
}
