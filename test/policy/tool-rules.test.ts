import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { describePolicy } from "../../src/policy/describe.js";
import { offersTool } from "../../src/policy/offer.js";
import { notDecided, under } from "./support.js";

describe("with", () => {
  const REVIEW = "mcp__github__review";
  const calls = (...inputs) => inputs.map((input) => JSON.stringify(input));

  test("on an allow lets a review be posted, and not approved", async () => {
    const allow = [{ tool: REVIEW, with: { owner: "${ORG}", event: ["COMMENT", "REQ*"], n: 7 } }];
    const { canUse, policy } = await under({ allow }, { vars: { ORG: "acme" } });
    const review = (input) => canUse(REVIEW, JSON.parse(input));
    const fine = { owner: "acme", event: "COMMENT", n: 7 };
    const changed = (...changes) => calls(...changes.map((change) => ({ ...fine, ...change })));
    const allowed = changed({ body: "x" }, { event: "REQUEST" }, { n: "7" }, { owner: ["acme"] });
    const denied = changed(
      { event: "APPROVE" },
      { event: undefined },
      { event: ["COMMENT", "APPROVE"] },
      { event: [] },
      { event: { x: "COMMENT" } },
      { Event: "APPROVE" },
      { owner: "acme-evil" },
    );
    expect(notDecided("allow", review, allowed)).toEqual([]);
    expect(notDecided("deny", review, denied)).toEqual([]);
    expect(review(denied[0]).reason).toContain("only with owner=acme and event=COMMENT|REQ*");
    expect(offersTool(policy, REVIEW)).toBe(true);
    expect(describePolicy(policy)).toContain("event=COMMENT|REQ*");
  });

  test("on a deny refuses those calls alone, however they are spelt", async () => {
    const { canUse, policy } = await under({
      allow: [{ tool: "mcp__github__*" }, { run: "ls" }],
      deny: [
        { tool: REVIEW, with: { event: "APPROVE" } },
        { tool: "Bash", with: { run_in_background: true } },
      ],
    });
    const review = (input) => canUse(REVIEW, JSON.parse(input));
    const denied = calls({ event: "approve " }, { EVENT: ["x", "APPROVE"] }, { event: { a: 1 } });
    expect(notDecided("deny", review, denied)).toEqual([]);
    expect(notDecided("allow", review, calls({}, { event: "COMMENT" }))).toEqual([]);
    expect([REVIEW, "Bash"].map((name) => offersTool(policy, name))).toEqual([true, true]);
    expect(canUse("Bash", { command: "ls", run_in_background: "true" }).decision).toBe("deny");
  });

  test.each([
    [{ run: "ls", with: { a: "b" } }, "belongs on a tool rule"],
    [{ tool: "Agent", with: { a: [] } }, "empty list"],
    [{ tool: "Agent", with: { a: { b: 1 } } }, '"a" must be text'],
    [{ fetch: "https://example.com/docs" }, "is no host"],
  ])("a mistake is named: %j", async (rule, message) => {
    await expect(under({ allow: [rule] })).rejects.toThrow(message);
  });
});

describe("fetch", () => {
  test("allows WebFetch for its hosts, and gives commands nothing", async () => {
    const { canUse, policy, run } = await under({
      allow: [
        { fetch: ["docs.example.com", "*.example.org", "example.net:8443"] },
        { run: "curl" },
      ],
      deny: [{ fetch: "secret.example.org" }],
    });
    const fetch = (url) => canUse("WebFetch", { url });
    const allowed = [
      "https://DOCS.example.com./a",
      "http://a.b.example.org",
      "https://example.net:8443",
    ];
    const denied = [
      "https://docs.example.com.evil.test",
      "https://docs.example.com@evil.test",
      "https://me:pw@docs.example.com",
      "https://evil.test/.example.org",
      "https://example.org",
      "https://secret.example.org.:8080",
      "https://example.net",
      "file://docs.example.com/a",
      "docs.example.com",
      undefined,
    ];
    expect(notDecided("allow", fetch, allowed)).toEqual([]);
    expect(notDecided("deny", fetch, denied)).toEqual([]);
    expect(fetch("https://example.org/a").suggestion).toBe("- fetch: example.org");
    expect([policy.settings.network, run("curl x").grants.network]).toEqual([[], []]);
  });

  test("alone offers the tool", async () => {
    const offers = async (written) => offersTool((await under(written)).policy, "WebFetch");
    expect(await offers({ allow: [{ fetch: "all" }] })).toBe(true);
    expect(await offers({ allow: [{ tool: "*" }, { run: "*" }], network: ["all"] })).toBe(false);
  });

  test("tells which addresses the rules name for the port", async () => {
    const { canUse } = await under({ allow: [{ fetch: ["all", "10.0.0.5", "localhost:81"] }] });
    const addresses = (url) => canUse("WebFetch", { url }).addresses;
    expect(addresses("http://wiki.test")).toEqual(["10.0.0.5"]);
    expect(addresses("http://wiki.test:81")).toEqual(["10.0.0.5", "127.0.0.1", "::1"]);
  });
});

test("test_files and models add up over extends, and the hash covers every file", async () => {
  const base = "version: 1\ntest_files: qa/**\nmodels: { a: x, b: y }\n";
  const own = "version: 1\nextends: ./base.yaml\ntest_files: ['*.golden']\nmodels: { b: z }\n";
  const { policy } = await under(own, { files: { "base.yaml": base } });
  expect(policy.settings).toMatchObject({
    testFiles: ["qa/**", "*.golden"],
    models: { a: "x", b: "z" },
  });
  expect(policy.sha256).toBe(
    createHash("sha256")
      .update(own + base)
      .digest("hex"),
  );
});
