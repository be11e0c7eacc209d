/** The clouds' own SDKs, beyond the plain runs in providers.test.ts. */
import { describe, expect, test } from "vitest";
import { call, errorEvent, say, stall } from "../../support/fake-api.js";
import { folder } from "../../support/project.js";
import { JOB, json, onBedrock, onVertex } from "./clouds.js";

describe("Bedrock", () => {
  test("takes a bearer token, and charges more for a regional profile", async () => {
    const env = { AWS_BEARER_TOKEN_BEDROCK: "fake-bearer-0123" };
    const { result } = await onBedrock(JOB, ["--model", "eu.anthropic.claude-sonnet-5-6"], env);
    expect(result.cost_usd).toBeCloseTo(0.066, 6);
  });

  test("caches by a marker on a block, which older models need", async () => {
    const flags = ["--model", "claude-haiku-4-5", "--instructions", "Be brief. ".repeat(2000)];
    const { api, result } = await onBedrock(
      [call("Read", { file_path: "a.txt" }), say("Done")],
      flags,
    );
    expect(api.requests[1].model).toBe("global.anthropic.claude-haiku-4-5-20251001-v1:0");
    expect(api.requests[1]).not.toHaveProperty("cache_control");
    expect(result.usage.input_tokens).toBe(0);
    expect(result.usage.cache_read_tokens).toBe(api.billed[0].cache_write_tokens);
  });

  test("retries a throttled or silent stream, and not a refusal", async () => {
    const denied = json({ message: "You don't have access to the model" }, 403);
    const script = [errorEvent(JOB[0], "throttlingException"), stall(), denied];
    const { result, of } = await onBedrock(script, ["--idle-timeout", "2s"]);
    expect(of("retry").map((event) => event.message)).toEqual([
      expect.stringContaining("throttlingException"),
      expect.stringContaining("sent nothing"),
    ]);
    expect(result.reason).toBe("auth");
    expect(result.error.message).toContain("You don't have access");
  });

  test("with credentials that cannot be read, ends at once", async () => {
    const credentials = folder({ config: "[default]\ncredential_process = false\n" });
    const { api, result, of } = await onBedrock([], [], {
      AWS_CONFIG_FILE: credentials.path("config"),
    });
    expect([api.received, of("retry")]).toEqual([[], []]);
    expect(result).toMatchObject({ reason: "auth", error: { retryable: false } });
  });
});

describe("Vertex", () => {
  test("a refused login ends the run with its cause", async () => {
    const { result } = await onVertex([], "global", json({ error: "invalid_grant" }, 400));
    expect(result.reason).toBe("auth");
    expect(result.error.message).toContain("invalid_grant");
  });

  test("an unknown model is not blamed on the base URL", async () => {
    const missing = json([{ error: { code: 404, message: "Publisher model was not found" } }], 404);
    const { result } = await onVertex([missing], "global");
    expect(result.error.message).toContain("404: Publisher model was not found. Check the model");
  });
});
