import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { testWith } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { BUBBLEWRAP, server, shellIn, sleeper } from "../support.js";

const test = testWith("bwrap", "--unshare-all", "--ro-bind", "/", "/", "curl", "--version");
const granting = (...network) => ({ grants: { network } });
const curl = (url, flags = "") => `curl -fsS --max-time 20 ${flags} ${url}`;

/** Stands for the runner's own proxy, so that no name is ever looked up. */
async function upstream() {
  const [proxy, target] = [await server("by proxy"), await server("by tunnel")];
  proxy.http.on("connect", (request, near) => {
    proxy.seen.push(`CONNECT ${request.url} ${request.headers["proxy-authorization"]}`);
    near.write("HTTP/1.1 200 OK\r\n\r\n");
    near
      .on("error", () => {})
      .pipe(connect(target.port, "127.0.0.1"))
      .pipe(near);
  });
  const url = proxy.url.replace("//", "//user:pass@");
  return { ...proxy, env: { HTTP_PROXY: url, HTTPS_PROXY: url } };
}

test("without a grant nothing answers, and the result names the grant", async () => {
  const service = await server("service");
  const { sh } = await shellIn(folder().dir);
  const result = await sh(curl(service.url));
  expect([result.exitCode, service.seen]).toEqual([7, []]);
  expect(result.notes.join()).toContain(`network: [localhost:${service.port}]`);
});

test.each([
  "curl: (6) Could not resolve host: registry.example.com",
  "npm error request failed, reason: getaddrinfo EAI_AGAIN registry.example.com",
  "dial tcp: lookup registry.example.com on 127.0.0.53:53: connection refused",
  "HTTPSConnectionPool(host='registry.example.com', port=443): Temporary failure in name resolution",
])("a failure that reads %j names the grant", async (message) => {
  const { sh } = await shellIn(folder({ log: message }).dir);
  expect((await sh("cat log; false")).notes.join()).toContain("network: [registry.example.com]");
  expect((await sh("cat log")).notes).toEqual([]);
});

test("localhost:PORT forwards that port, for that call", async () => {
  const [service, other] = [await server("service"), await server("other")];
  const { sh, ok } = await shellIn(folder().dir);
  const grant = granting(`localhost:${service.port}`);
  expect(await ok(`${curl(service.url)} && ${curl(`localhost:${service.port}`)}`, grant)).toBe(
    "serviceservice",
  );
  expect((await sh(curl(other.url), grant)).exitCode).toBe(7);
  expect((await sh(curl(service.url))).exitCode).toBe(7);
  expect([service.seen.length, other.seen.length]).toEqual([2, 0]);
});

test("a forward carries any protocol, large and half closed", async () => {
  const counter = createServer({ allowHalfOpen: true }, (socket) => {
    socket.resume().on("end", () => socket.end(String(socket.bytesRead)));
  });
  onTestFinished(() => void counter.close());
  await once(counter.listen(0, "127.0.0.1"), "listening");
  const { port } = counter.address();
  const { ok } = await shellIn(folder().dir, { settings: { network: [`localhost:${port}`] } });
  const client = `net.connect(${port}, "127.0.0.1").end(Buffer.alloc(2e7)).pipe(process.stdout)`;
  expect(await ok(`node -e '${client}'`)).toBe("20000000");
});

test("a granted host is reached, and any other is refused by name", async () => {
  const [granted, other] = [await server("granted", "127.0.0.2"), await server("x", "127.0.0.3")];
  const local = await server("local");
  const { sh, ok } = await shellIn(folder().dir, { settings: { network: ["127.0.0.2"] } });
  expect(await ok(`${curl(granted.url)} && ${curl(granted.url, "-p")}`)).toBe("grantedgranted");
  for (const flags of ["", "-p"]) {
    const result = await sh(curl(other.url, flags));
    expect(result.output).toContain("403");
    expect(result.notes.join()).toContain("network: [127.0.0.3]");
  }
  expect((await sh(curl(local.url, "--noproxy ''"))).output).toContain("403");
  expect((await sh(curl(granted.url, "--noproxy '*'"))).exitCode).toBe(7);
  expect([other.seen, local.seen]).toEqual([[], []]);
});

test("names match whole, and go through the runner's own proxy", async () => {
  const proxy = await upstream();
  const { sh, ok } = await shellIn(folder().dir, { env: proxy.env });
  const grant = granting("Registry.example.com", "*.cdn.example.com", "api.example.com:8443");
  expect(await ok(curl("http://registry.example.com/a"), grant)).toBe("by proxy");
  expect(await ok(curl("http://eu.cdn.example.com", "-p"), grant)).toBe("by tunnel");
  await ok(curl("http://api.example.com:8443"), grant);
  for (const host of ["xregistry.example.com", "registry.example.com.test", "api.example.com"]) {
    expect((await sh(curl(`https://${host}`), grant)).notes.join()).toContain(`[${host}]`);
  }
  expect(proxy.seen).toEqual([
    "http://registry.example.com/a",
    `CONNECT eu.cdn.example.com:80 Basic ${btoa("user:pass")}`,
    "http://api.example.com:8443/",
  ]);
  expect(await ok("env", grant)).not.toContain("user:pass");
});

test("the runner's NO_PROXY is honoured", async () => {
  const [proxy, direct] = [await upstream(), await server("direct", "127.0.0.2")];
  const env = { ...proxy.env, NO_PROXY: ".example.com, 127.0.0.2" };
  const { ok } = await shellIn(folder().dir, { env });
  expect(await ok(curl(direct.url), granting("127.0.0.2"))).toBe("direct");
});

test("a granted host or port where nothing listens is the command's failure", async () => {
  const gone = await server("gone");
  gone.http.close();
  const { sh } = await shellIn(folder().dir);
  const grant = granting("127.0.0.1", `localhost:${gone.port}`);
  for (const command of ["", "--noproxy x", "-p --noproxy x"].map((flags) =>
    curl(gone.url, flags),
  )) {
    const { exitCode, notes } = await sh(command, grant);
    expect([exitCode > 0, notes]).toEqual([true, []]);
  }
});

test("a call that runs beside a granted one gets nothing from it", async () => {
  const service = await server("service");
  const { sh, ok } = await shellIn(folder().dir);
  const granted = sh(
    "touch up; until [ -e done ]; do sleep 0.02; done",
    granting(`localhost:${service.port}`),
  );
  const beside = `until [ -e up ]; do sleep 0.02; done; ${curl(service.url)} 2>/dev/null; echo $?`;
  expect(
    await ok(`${beside}; test -e /run/network; echo $?; find /tmp ~ -type s; touch done`),
  ).toBe("7\n1\n");
  await granted;
});

test("all shares the runner's network", async () => {
  const service = await server("service");
  const { ok } = await shellIn(folder().dir);
  expect(await ok(curl(service.url), granting("all"))).toBe("service");
});

test("behind the bridge a command behaves as ever", async () => {
  const service = await server("service");
  const { sh, ok } = await shellIn(folder().dir, {
    env: { NODE_OPTIONS: "--require ./absent.js" },
    settings: { network: [`localhost:${service.port}`], env: ["NODE_OPTIONS"] },
  });
  expect(await sh("echo $NODE_OPTIONS >/dev/stderr; exit 3")).toEqual({
    ...{ output: "--require ./absent.js\n", exitCode: 3, timedOut: false, notes: [] },
  });
  const { command, pids } = sleeper();
  expect((await sh(`${command} &`)).notes).toHaveLength(1);
  expect((await sh(command, { timeoutMs: 300 })).timedOut).toBe(true);
  expect(pids()).toEqual([]);
  expect(await ok(curl(service.url))).toBe("service");
});

test("a port that cannot be forwarded is a fault that names the fix", async () => {
  const { sh } = await shellIn(folder().dir);
  expect((await sh("true", granting("localhost:80"))).sandboxFault).toContain("higher port");
  const settings = { network: ["localhost:80"] };
  await expect(shellIn(folder().dir, { settings })).rejects.toMatchObject({ reason: "sandbox" });
});

BUBBLEWRAP[2]("a hint names the host of an address, and never a made-up one", async () => {
  const { sh } = await shellIn(folder().dir);
  const failing = (text) => sh(`echo '${text}: Temporary failure in name resolution'; false`);
  expect(await failing("error sending request for url (https://jsr.test/a)")).toMatchObject({
    notes: [expect.stringContaining("`network: [jsr.test]`")],
    lacked: ["jsr.test"],
  });
  expect((await failing("dns")).notes).toEqual([expect.stringMatching(/no network[^[]*$/)]);
});
