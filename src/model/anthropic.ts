import type { Model } from "../protocol/model.js";
import { createClient } from "./client.js";
import { modelNames } from "./names.js";
import { defaultIdleTimeout, type ModelOptions } from "./options.js";
import { countBody, requestBody } from "./request.js";
import { sendCount, sendRequest } from "./send.js";

export { type ModelOptions, PROVIDERS, type Provider } from "./options.js";

/** Claude, through Anthropic's API or a cloud's. Throws a `ConfigError` if the set-up is wrong. */
export async function createModel(options: ModelOptions = {}): Promise<Model> {
  const { provider = "anthropic", env = process.env, onSecret = () => {} } = options;
  const idleMs = options.idleTimeoutMs ?? defaultIdleTimeout(provider, env);
  const names = modelNames(options);
  const connection = await createClient(provider, env, onSecret);
  /** The buffer of the last answered request, which the next request may reuse. */
  let spare: ArrayBufferLike | undefined;
  return {
    info: (model) => names.info(model, connection.regional),

    countTokens(asked, signal) {
      const request = { ...asked, model: names.sent(asked.model) };
      return sendCount(connection, countBody(request, provider, names.known(asked.model)), signal);
    },

    async call(asked, callOptions) {
      const request = { ...asked, model: names.sent(asked.model) };
      const bytes = requestBody(request, provider, spare, names.known(asked.model));
      spare = undefined;
      // A cloud's SDK rewrites the body, and reads it only if it is a string.
      const body = provider === "anthropic" ? bytes : bytes.toString();
      const debug = options.debug?.();
      const { purpose } = request;
      debug?.({ type: "request", purpose, body: JSON.parse(bytes.toString()) });
      try {
        const onModel = (by: string): void => names.answered(asked.model, by);
        const sending = { ...callOptions, idleMs, onModel };
        const reply = await sendRequest(connection, request, body, sending);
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
