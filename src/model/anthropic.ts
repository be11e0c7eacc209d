import type { Model } from "../protocol/model.js";
import { modelInfo } from "./catalogue.js";
import { connect } from "./client.js";
import type { ModelOptions } from "./options.js";
import { requestBody } from "./request.js";
import { sendRequest } from "./send.js";

export { type ModelOptions, PROVIDERS, type Provider } from "./options.js";

const DEFAULT_IDLE_TIMEOUT_MS = 120_000;

/** Claude, through Anthropic's API or a cloud's. Throws a `ConfigError` if the set-up is wrong. */
export async function createModel(options: ModelOptions = {}): Promise<Model> {
  const { provider = "anthropic", env = process.env, prices, onSecret = () => {} } = options;
  const idleMs = options.idleTimeoutMs ?? DEFAULT_IDLE_TIMEOUT_MS;
  const connection = await connect(provider, env, onSecret);
  /** The memory of a request that was answered, and so is no longer being sent. */
  let spare: ArrayBufferLike | undefined;
  return {
    info: (model) => modelInfo(model, prices, connection.regional),

    async call(request, callOptions) {
      const bytes = requestBody(request, provider, spare);
      spare = undefined;
      // A cloud's SDK rewrites the body, and reads it only if it is a string.
      const body = provider === "anthropic" ? bytes : bytes.toString();
      const debug = options.debug?.();
      const { purpose } = request;
      debug?.({ type: "request", purpose, body: JSON.parse(bytes.toString()) });
      try {
        const reply = await sendRequest(connection, request, body, { ...callOptions, idleMs });
        spare = bytes.buffer;
        debug?.({ type: "reply", purpose, reply });
        return reply;
      } catch (error) {
        debug?.({ type: "error", purpose, message: String(error) });
        throw error;
      }
    },
  };
}
