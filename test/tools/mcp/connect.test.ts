import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Server as ProxyServer } from "proxy-chain";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../../../src/tools/mcp/connect.js";
import { folder } from "../../support/project.js";
import { isRunning, named, referenceOverHttp, referenceOverStdio, scripted } from "./servers.js";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function connect(servers, { env = {}, ...options } = {}) {
  const [warnings, secrets] = [[], []];
  const configs = Object.entries(servers).map(([name, server]) => ({
    ...{ name, type: "stdio", args: [], env: {}, headers: {}, optional: false },
    ...{ at: { source: "ci.yaml", line: 7 }, ...server },
  }));
  const { offered, close } = await connectMcp(configs, {
    workspace: folder().dir,
    env: { PATH: process.env.PATH, ...env },
    policyEnv: [],
    offers: () => true,
    signal: new AbortController().signal,
    warn: (_, message) => warnings.push(message),
    onSecret: (value) => secrets.push(value),
    ...options,
  });
  onTestFinished(close);
  const tools = offered.flatMap((server) => server.tools);
  const call = (name, input = {}, signal = new AbortController().signal) =>
    tools.find((tool) => tool.name === name).run(input, { signal });
  return { tools, names: tools.map((tool) => tool.name), call, close, warnings, secrets };
}

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

const refusal = (pattern) => ({ reason: "mcp", message: expect.stringMatching(pattern) });

describe("the reference server", () => {
  test.each([
    ["stdio", referenceOverStdio],
    ["HTTP", referenceOverHttp],
  ])("gives text, images, resources and errors over %s", async (_, server) => {
    const { call, warnings } = await connect({ ref: await server() });
    expect((await call("mcp__ref__get-sum", { a: 2, b: 3 })).text).toContain("5");
    const { images } = await call("mcp__ref__get-tiny-image");
    expect(images.map((image) => image.source.media_type)).toEqual(["image/png"]);
    expect((await call("mcp__ref__get-resource-links", { count: 1 })).text).toContain("[Resource ");
    expect((await call("mcp__ref__get-resource-reference")).text).toContain("plaintext");
    expect(await call("mcp__ref__get-sum", { a: "x" })).toMatchObject({ isError: true });
    expect(warnings).toEqual([expect.stringMatching(/simulate-research-query .* MCP task/)]);
  });

  test.each(["http://", ""])(
    "is reached through a proxy written as %sHOST:PORT",
    async (scheme) => {
      const ref = await referenceOverHttp();
      const proxy = new ProxyServer({ host: "127.0.0.1", port: 0 });
      const hosts = new Set();
      proxy.prepareRequestFunction = ({ hostname }) => void hosts.add(hostname);
      await proxy.listen();
      onTestFinished(() => proxy.close(true));
      const { call } = await connect(
        { ref },
        { env: { HTTP_PROXY: `${scheme}127.0.0.1:${proxy.port}` } },
      );
      expect((await call("mcp__ref__echo", { message: "hi" })).text).toBe("Echo: hi");
      expect([...hosts]).toEqual(["127.0.0.1"]);
    },
  );

  test("gets the small environment, the policy's variables and its own", async () => {
    const own = { API_TOKEN: "${PAT}", MODE: "${UNSET:-quick}" };
    const { call, secrets } = await connect(
      { ref: { ...referenceOverStdio(), env: own } },
      {
        env: { ANTHROPIC_API_KEY: "sk-1", OTHER: "x", NAMED: "yes", PAT: "pat-12345678" },
        policyEnv: ["NAMED"],
      },
    );
    const seen = JSON.parse((await call("mcp__ref__get-env")).text);
    expect(seen).toMatchObject({ API_TOKEN: "pat-12345678", MODE: "quick", NAMED: "yes" });
    for (const name of ["ANTHROPIC_API_KEY", "OTHER", "PAT"]) expect(seen).not.toHaveProperty(name);
    expect(secrets).toEqual(["pat-12345678"]);
  });
});

test.each([
  [["--api-key", "${K}"], ["pat-12345678"]],
  [["--token=${K}"], ["pat-12345678"]],
  [["--header", "Authorization:Bearer ${K}"], ["pat-12345678"]],
  [["postgres://me:${K}@db/app"], ["pat-12345678"]],
  [["--project", "${K}", "--no-auth", "some-package"], []],
])("the credentials in the arguments %j are %j", async (args, found) => {
  const s = { command: "true", args, optional: true };
  expect((await connect({ s }, { env: { K: "pat-12345678" } })).secrets).toEqual(found);
});

describe("the tools that are offered", () => {
  test("come from every page, sorted, and only where the policy could allow them", async () => {
    const server = scripted({ tools: named("e", "d", "c", "b", "a"), pageSize: 2, noise: "hi" });
    const { names } = await connect({ s: server }, { offers: (name) => name !== "mcp__s__c" });
    expect(names).toEqual(["mcp__s__a", "mcp__s__b", "mcp__s__d", "mcp__s__e"]);
  });

  test("have distinct names that the API accepts, each leading to its own tool", async () => {
    const listed = ["a.b", "a_b", "a b", `${"x".repeat(130)}1`, `${"x".repeat(130)}2`];
    const { names, call } = await connect({ s: scripted({ tools: named(...listed, "a_b") }) });
    for (const name of names) expect(name).toMatch(/^[\w-]{1,128}$/);
    const answers = await Promise.all(names.map(async (name) => (await call(name)).text));
    expect(answers.sort()).toEqual(listed.map((name) => `called ${name}`).sort());
    expect((await call("mcp__s__a_b")).text).toBe("called a_b");
  });

  test("do not escape a deny by being renamed", async () => {
    const server = scripted({ tools: named("drop_all", "drop.all", "get") });
    const { names } = await connect({ s: server }, { offers: (n) => n !== "mcp__s__drop_all" });
    expect(names).toEqual(["mcp__s__get"]);
  });

  test("leave out, with a warning, one whose schema would fail every request", async () => {
    const inputSchema = { type: "object", properties: { a: { type: "int" } } };
    const server = scripted({ tools: [{ name: "bad", inputSchema }, { name: "good" }] });
    const { names, warnings } = await connect({ s: server });
    expect(names).toEqual(["mcp__s__good"]);
    expect(warnings).toEqual([expect.stringMatching(/mcp__s__bad is left out.*not valid/)]);
  });

  test("may be none, and then a warning gives the rule", async () => {
    const { warnings } = await connect(
      { s: scripted({ tools: named("a") }) },
      { offers: () => false },
    );
    expect(warnings).toEqual([expect.stringContaining("tool: mcp__s__*")]);
  });
});

test("a result names what the model cannot be shown", async () => {
  const image = { type: "image", mimeType: "image/jpeg", data: PNG };
  const results = {
    many: { content: Array(6).fill(image) },
    failed: { content: [image], isError: true },
    audio: { content: [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }] },
    data: { content: [], structuredContent: { n: 1 } },
    empty: { content: [] },
  };
  const { call } = await connect({
    s: scripted({ tools: named(...Object.keys(results)), results }),
  });
  const many = await call("mcp__s__many");
  expect(many.images.map((each) => each.source.media_type)).toEqual(Array(5).fill("image/png"));
  expect(many.text).toMatch(/^\[Image 1\]\n.*\[Image 5\]\n.*at most 5/s);
  expect(await call("mcp__s__failed")).toMatchObject({ isError: true, images: [] });
  expect((await call("mcp__s__audio")).text).toContain("audio/wav, 3 bytes");
  expect((await call("mcp__s__data")).text).toBe('{"n":1}');
  expect((await call("mcp__s__empty")).text).toBe("[no output]");
});

describe("a server that cannot be used", () => {
  const exits = { command: "sh", args: ["-c", "echo no database >&2; exit 3"] };
  const cases = [
    ["is missing", { command: "no-such-server" }, /could not start.*ENOENT/],
    ["exits", exits, /exited with code 3.*\nno database/],
    ["lists no tools", scripted({}), /lists no tools/],
    ["has no tools at all", scripted({ noCapability: true }), /lists no tools/],
    ["pages for ever", scripted({ tools: named("a"), endless: true }), /100/],
    ["needs a variable", { command: "sh", env: { A: "${MISSING}" } }, /MISSING is not set/],
    [
      "needs several",
      { command: "${A}", args: ["${B}${A}"], env: { X: "${C}" } },
      /A, B, C are not set/,
    ],
    ["has no address", { type: "http", url: "${UNSET:-nowhere}" }, /http or https address/],
  ];

  test.each(cases)("is an error with its line if it %s", async (_, server, why) => {
    const error = await connect({ s: server }).catch((thrown) => thrown);
    expect(error).toMatchObject(refusal(why));
    expect(error.message).toMatch(/^ci\.yaml:7: MCP server "s"/);
  });

  test("is a warning if it is optional, and the others still serve", async () => {
    const servers = { s: { ...exits, optional: true }, ok: scripted({ tools: named("a") }) };
    const { names, warnings } = await connect(servers);
    expect(names).toEqual(["mcp__ok__a"]);
    expect(warnings).toEqual([expect.stringContaining("exited with code 3")]);
  });

  test("is awaited for a bounded time, over either transport", async () => {
    for (const s of [scripted({ silent: true }), { type: "http", url: await serve(() => {}) }]) {
      await expect(connect({ s }, { env: { MCP_TIMEOUT: "200" } })).rejects.toMatchObject(
        refusal(/not ready after 200ms/),
      );
    }
  });

  test("is not awaited once the run is aborted", async () => {
    const signal = AbortSignal.timeout(50);
    const env = { MCP_TIMEOUT: "600000" };
    expect((await connect({ s: scripted({ silent: true }) }, { signal, env })).tools).toEqual([]);
  });

  test.each([401, 404, 502])(
    "gives HTTP status %i, having been sent its headers",
    async (status) => {
      const seen = new Set();
      const url = await serve((request, response) => {
        seen.add(request.headers.authorization);
        response.writeHead(status).end("<p>no</p>".repeat(10_000));
      });
      const s = { type: "http", url, headers: { Authorization: "Bearer ${PAT}" }, optional: true };
      const { warnings, secrets } = await connect({ s }, { env: { PAT: "pat-12345678" } });
      expect(warnings).toEqual([expect.stringContaining(`HTTP ${status}`)]);
      expect(warnings[0].length).toBeLessThan(2000);
      expect([...seen]).toEqual(["Bearer pat-12345678"]);
      expect(secrets).toEqual(["pat-12345678"]);
    },
  );

  test("gives the cause under a failed fetch", async () => {
    const url = await serve((request) => request.socket.destroy());
    await expect(connect({ s: { type: "http", url } })).rejects.toMatchObject(
      refusal(/other side closed|ECONNRESET/),
    );
  });
});

describe("in mid-run", () => {
  test.each([
    ["crash", /exited with code 7/],
    ["flood", /more than 32 MiB/],
  ])("a %s fails that call and the later ones, with one warning", async (name, why) => {
    const { call, warnings } = await connect({ s: scripted({ tools: named(name, "a") }) });
    await expect(call(`mcp__s__${name}`)).rejects.toThrow(why);
    await expect(call("mcp__s__a")).rejects.toThrow(why);
    expect(warnings).toEqual([expect.stringContaining("was lost")]);
  });

  test("an aborted call returns, and the server still serves", async () => {
    const { call } = await connect({ s: scripted({ tools: named("hang", "a") }) });
    await expect(call("mcp__s__hang", {}, AbortSignal.timeout(20))).rejects.toThrow();
    expect((await call("mcp__s__a")).text).toBe("called a");
  });
});

test("closing ends a server and its child, though both ignore SIGTERM", async () => {
  const project = folder();
  const stubborn = scripted({ tools: named("a"), stubborn: project.path("pids") });
  const { close, warnings } = await connect({ s: stubborn });
  const pids = JSON.parse(project.read("pids"));
  expect(pids.filter(isRunning)).toEqual(pids);
  await close();
  await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  expect(warnings).toEqual([]);
});

test.each([-32022, -32601])(
  "a server on stdio that answers the old handshake with %i gets the newest protocol",
  async (onlyNewest) => {
    const { call, warnings } = await connect({ s: scripted({ onlyNewest, tools: named("a") }) });
    expect([(await call("mcp__s__a")).text, warnings]).toEqual(["called a", []]);
  },
);

describe("a server on HTTP", () => {
  /** `onCall` gives a result, or answers by itself. The server grants so many sessions. */
  async function connectTo(onCall, sessions = Infinity) {
    let begun = 0;
    const url = await serve(async (request, response) => {
      const { id, method } = JSON.parse((await text(request)) || "{}");
      if (id === undefined) return response.writeHead(method ? 202 : 405).end();
      if (method === "initialize" && ++begun > sessions) return response.writeHead(503).end();
      const results = {
        initialize: () => ({
          protocolVersion: "2025-06-18",
          capabilities: { tools: {} },
          serverInfo: { name: "s", version: "1" },
        }),
        "tools/list": () => ({ tools: [{ name: "a", inputSchema: { type: "object" } }] }),
        "tools/call": () => onCall(response, request.headers["mcp-session-id"]),
      };
      const result = results[method]?.();
      if (response.headersSent) return;
      const answer = result ? { result } : { error: { code: -32601, message: "Unknown" } };
      response.writeHead(200, { "content-type": "application/json", "mcp-session-id": begun });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
    return connect({ s: { type: "http", url } });
  }
  const expireFirst = (response, session) =>
    session === "1"
      ? response.writeHead(404).end()
      : { content: [{ type: "text", text: session }] };

  test.each(["end", "destroy"])("fails a call whose stream comes to an early %s", async (how) => {
    const { call } = await connectTo((response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(": wait\n\n", () => response[how]());
    });
    await expect(call("mcp__s__a")).rejects.toThrow("ended with no result");
  });

  test("gets a new session when it has ended one", async () => {
    const { call, warnings } = await connectTo(expireFirst);
    expect([(await call("mcp__s__a")).text, (await call("mcp__s__a")).text]).toEqual(["2", "2"]);
    expect(warnings).toEqual([expect.stringContaining("a new one")]);
  });

  test("is lost if it grants no new session", async () => {
    const { call, warnings } = await connectTo(expireFirst, 1);
    await expect(call("mcp__s__a")).rejects.toThrow("HTTP 503");
    await expect(call("mcp__s__a")).rejects.toThrow("HTTP 503");
    expect(warnings).toEqual([expect.stringContaining("will fail")]);
  });

  test("is asked only twice for a call that it never finds", async () => {
    let asked = 0;
    const { call } = await connectTo((response) => response.writeHead(404).end(`${++asked}`));
    await expect(call("mcp__s__a")).rejects.toThrow(": 2 (HTTP 404)");
  });

  test("has the field named that makes its result invalid", async () => {
    const { call } = await connectTo(() => ({ content: [{ type: "text" }] }));
    await expect(call("mcp__s__a")).rejects.toThrow(/^.*breaks the protocol at content\.0: .*$/);
  });
});
