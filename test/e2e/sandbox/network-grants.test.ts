import { expect } from "vitest";
import { contents, running, server, under } from "../../sandbox/support.js";
import { runInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { repository } from "../../support/project.js";

const test = testWith("bwrap", "--unshare-all", "--ro-bind", "/", "/", "curl", "--version");

test("tests reach a service container, and no other port", async () => {
  const [service, other] = [await server("service"), await server("other")];
  const scripts = { test: `curl -sS ${service.url} && curl -sS ${other.url}` };
  const project = repository({ "package.json": JSON.stringify({ scripts }) });
  const policy = `allow: [{ run: npm test }]\nnetwork: [localhost:${service.port}]\nsandbox: required`;
  const run = await runInProcess(under(policy), {
    cwd: project.dir,
    api: await running("npm test"),
  });
  expect([service.seen, other.seen]).toEqual([["/"], []]);
  expect(contents(run)[0]).toContain(`network: [localhost:${other.port}]`);
});

test("a rule's host is reached through the runner's proxy, and another is refused", async () => {
  const proxy = await server("package");
  const api = await running(
    "curl -sS http://registry.example.com/a",
    "curl -sS https://other.example.com",
  );
  const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url, NO_PROXY: "127.0.0.1" };
  const policy = "allow: [{ run: curl, network: [registry.example.com] }]\nsandbox: required";
  const run = await runInProcess(under(policy), { cwd: repository().dir, api, env });
  expect(contents(run)).toEqual([
    "package",
    expect.stringContaining("network: [other.example.com]"),
  ]);
  expect(proxy.seen).toEqual(["http://registry.example.com/a"]);
});

test("a grant does not spread along a command line", async () => {
  const service = await server("service");
  const script = `curl -s ${service.url}; echo " [$GRANTED]"`;
  const project = repository({ "granted.sh": script, "other.sh": script });
  const policy = `extends: [inspect]
allow:
  - { run: sh granted.sh, network: ["localhost:${service.port}"], env: [GRANTED] }
  - { run: sh other.sh }`;
  const api = await running("sh granted.sh | tail -1", "sh granted.sh; sh other.sh", "sh other.sh");
  const run = await runInProcess(under(policy), { cwd: project.dir, api, env: { GRANTED: "yes" } });
  const [alone, joined, other] = contents(run);
  expect([alone, other, service.seen]).toEqual(["service [yes]", " []", ["/"]]);
  expect(joined).toMatch(/^ \[\]\n \[\]\n+.*without/s);
});
