import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { runAgent } from "../../support/agent.js";
import { call, fakeApi, say, stall } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { folder } from "../../support/project.js";

const JOB = [call("Read", { file_path: "a.txt" }), say("Done")];
const testWithTls = testWith("openssl", "version");

function run(api, env, flags = []) {
  const cwd = folder({ "a.txt": "text\n" }).dir;
  return runAgent(["--task", "Do it", ...flags], { api, cwd, env });
}

/** The API behind a certificate that only `trusted` vouches for. */
async function privateApi(script) {
  const files = folder();
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
  const names = "-subj /CN=fake -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
  execFileSync("openssl", `${request} ${names}`.split(" "), { cwd: files.dir, stdio: "ignore" });
  const api = await fakeApi(script, { tls: { key: files.read("key"), cert: files.read("cert") } });
  return { api, trusted: { NODE_EXTRA_CA_CERTS: files.path("cert") } };
}

/** A proxy that tunnels to this API, whatever it is asked for, unless `status` says otherwise. */
async function proxyTo(api, status = () => 200) {
  const asked = [];
  const server = createServer().on("connect", ({ url, headers }, client) => {
    asked.push(url);
    client.on("error", () => {});
    onTestFinished(() => void client.destroy());
    const code = status(headers);
    if (code) client.write(`HTTP/1.1 ${code} Proxy\r\n\r\n`);
    if (code !== 200) return;
    const upstream = connect(Number(new URL(api.url).port), "127.0.0.1");
    client.pipe(upstream.on("error", () => client.destroy())).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { host: `127.0.0.1:${server.address().port}`, asked };
}

test("a gateway with a path prefix, a bearer token and no betas is sent nothing else", async () => {
  const dialect = { accepts: (path) => path === "/llm/claude/v1/messages" };
  const api = await fakeApi(JOB, { dialect, key: "gateway-token-0123" });
  const { result } = await run(undefined, {
    ANTHROPIC_BASE_URL: `${api.url}/llm/claude/`,
    ANTHROPIC_API_KEY: "",
    ANTHROPIC_AUTH_TOKEN: "gateway-token-0123\n",
    ANTHROPIC_CUSTOM_HEADERS: "X-Team: platform",
  });
  expect(result.status).toBe("success");
  expect([api.received.length, api.connections]).toEqual([2, 1]);
  for (const { headers, bytes } of api.received) {
    expect(headers).toMatchObject({ "x-team": "platform", "content-length": String(bytes) });
    expect(headers).not.toHaveProperty("anthropic-beta");
  }
});

testWithTls(
  "a private authority is refused with the fix, and trusted once it is named",
  async () => {
    const { api, trusted } = await privateApi(JOB);
    const { result, of } = await run(api, {});
    expect([result.reason, result.error.retryable, of("retry")]).toEqual(["network", false, []]);
    expect(result.error.message).toMatch(/self.signed certificate.*NODE_EXTRA_CA_CERTS/);
    expect((await run(api, trusted)).result.status).toBe("success");
  },
);

testWithTls("HTTPS_PROXY carries every request, with its login", async () => {
  const { api, trusted } = await privateApi(JOB);
  const login = `Basic ${btoa("ci:p@ss")}`;
  const proxy = await proxyTo(api, (headers) =>
    headers["proxy-authorization"] === login ? 200 : 407,
  );
  const refused = await run(api, { ...trusted, HTTPS_PROXY: `http://ci:wrong-word@${proxy.host}` });
  expect(refused.result.error).toMatchObject({
    retryable: false,
    message: expect.stringContaining("407"),
  });
  expect(refused.stdout + refused.stderr).not.toContain("wrong-word");

  const { result } = await run(api, { ...trusted, HTTPS_PROXY: `http://ci:p%40ss@${proxy.host}` });
  expect(result.status).toBe("success");
  expect(new Set(proxy.asked)).toEqual(new Set([new URL(api.url).host]));
  expect(api.connections).toBe(proxy.asked.length - 1);
});

testWithTls("NO_PROXY goes round the proxy", async () => {
  const { api, trusted } = await privateApi(JOB);
  const proxy = await proxyTo(api);
  const env = { ...trusted, https_proxy: proxy.host, NO_PROXY: "example.com, 127.0.0.1" };
  expect((await run(api, env)).result.status).toBe("success");
  expect(proxy.asked).toEqual([]);
});

testWithTls.each([
  ["forbids the host", () => 403, "NO_PROXY"],
  ["never answers", () => undefined, "sent nothing"],
])("a proxy that %s ends the run with the cause", async (_, status, text) => {
  const { api, trusted } = await privateApi([]);
  const proxy = await proxyTo(api, status);
  const flags = ["--max-retries", "0", "--idle-timeout", "2s"];
  const { result } = await run(api, { ...trusted, HTTPS_PROXY: proxy.host }, flags);
  expect(result.reason).toBe("network");
  expect(result.error.message).toContain(text);
});

testWithTls("a stream that stalls behind a proxy is retried", async () => {
  const { api, trusted } = await privateApi([stall(), ...JOB]);
  const proxy = await proxyTo(api);
  const { result, of } = await run(api, { ...trusted, HTTPS_PROXY: proxy.host }, [
    "--idle-timeout",
    "2s",
  ]);
  expect([result.status, of("retry").length]).toEqual(["success", 1]);
});

test("a plain run never loads Node's own fetch, which would slow every start", async () => {
  const listModules = "process.on('exit', () => console.error(process.moduleLoadList.join()))";
  const probe = folder({ "probe.cjs": listModules }).path("probe.cjs");
  const { result, stderr } = await run(await fakeApi(JOB), { NODE_OPTIONS: `--require ${probe}` });
  expect(result.status).toBe("success");
  expect(stderr).toContain("NativeModule _http_client");
  expect(stderr).not.toContain("undici");
});
