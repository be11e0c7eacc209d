import { expect, onTestFinished } from "vitest";
import { startFakeApi } from "./fake-api/server.js";

export * from "./fake-api/steps.js";
export { problemWith } from "./fake-api/validate.js";

/**
 * A strict Messages API on loopback, closed when the test ends. The script and the options are
 * those of `startFakeApi`. An invalid request fails the test, unless `expectRejected` is set.
 */
export async function fakeApi(script, { expectRejected = false, ...options } = {}) {
  const api = await startFakeApi(script, options);
  onTestFinished(async () => {
    await api.close();
    if (!expectRejected) expect(api.rejected, "requests that the API rejected").toEqual([]);
  });
  return api;
}

export const tokensBilled = ({ billed }) =>
  billed.reduce(
    (sum, u) => sum + u.input_tokens + u.output_tokens + u.cache_read_tokens + u.cache_write_tokens,
    0,
  );
