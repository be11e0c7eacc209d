import { expect } from "vitest";
import { createModel } from "../../src/model/anthropic.js";
import { ModelError } from "../../src/protocol/model.js";
import { fakeApi } from "../support/fake-api.js";

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] });

export const request = (fields = {}) => ({
  purpose: "main",
  model: "claude-sonnet-5-6",
  system: "Be brief.",
  tools: [],
  messages: [user("Hi")],
  maxTokens: 1000,
  ...fields,
});

/** The real client, on a fake API. `fault` is a call that must fail. */
export async function modelOn(script, options = {}, apiOptions = {}) {
  const api = await fakeApi(script, apiOptions);
  const env = { ANTHROPIC_API_KEY: "fake-key", ANTHROPIC_BASE_URL: api.url, ...options.env };
  const model = await createModel({ ...options, env });
  const ask = (fields = {}, { signal = new AbortController().signal, onText = () => {} } = {}) =>
    model.call(request(fields), { signal, onText });
  async function fault(...args) {
    const error = await ask(...args).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ModelError);
    return { message: error.message, ...error.fault };
  }
  return { api, ask, fault };
}
