import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { folder } from "../support/project.js";
import { BUBBLEWRAP, LANDLOCK, NO_SANDBOX, server, shellIn, sleeper } from "./support.js";

const JOB = { background: true };
const POLL = { timeout: 20_000 };
const logOf = (started) => /Log: (\S+)/.exec(started)[1];
const serve = (port) =>
  `node -e 'http.createServer((_, reply) => reply.end("served")).listen(${port}, "127.0.0.1", () => console.log("up"))'`;
const whenUp = (started) => `until grep -q up ${logOf(started)}; do sleep 0.05; done`;

async function freePort() {
  const { http, port } = await server("");
  http.close();
  return port;
}

describe.each([BUBBLEWRAP, LANDLOCK, NO_SANDBOX])("under %s", (kind, sandbox, test) => {
  test("later commands reach a job's server and read its log, until it is stopped", async () => {
    const port = await freePort();
    const network = kind === "landlock" ? [`localhost:${port}`] : [];
    const { shell, sh, ok } = await shellIn(folder().dir, { settings: { sandbox, network } });
    const started = await ok(serve(port), JOB);
    expect(started).toMatch(/^Started job-1\. Log: /);
    expect(await ok(`${whenUp(started)}; curl -s 127.0.0.1:${port}`)).toBe("served");
    expect(shell.locate(logOf(started))).toEqual({ area: "logs", path: logOf(started) });
    if (kind !== "none") expect((await sh(`: > ${logOf(started)}`)).exitCode).toBe(1);
    expect(await shell.stopJob("job-1")).toContain("was stopped");
    expect([(await sh(`curl -s 127.0.0.1:${port}`)).exitCode, shell.news()]).toEqual([7, []]);
  });

  test("a job whose line ends in & lasts as long as what it started", async () => {
    const { shell, ok } = await shellIn(folder().dir, { settings: { sandbox } });
    await ok("(sleep 0.2; echo late) & exit 3", JOB);
    const news = [];
    await expect.poll(() => news.push(...shell.news()), POLL).toBe(1);
    expect(news[0]).toMatch(/code 3\..*\nlate$/);
  });

  test("no job outlives its stop, at any delay", async () => {
    const { shell, ok } = await shellIn(folder().dir, { settings: { sandbox } });
    const { command, pids } = sleeper();
    // The delays grow until one is past the start of the command, however slow the machine is.
    for (let delay = 0, begun = 0; begun < 2; delay = delay * 1.3 + 1) {
      const started = await ok(`${command} & echo begun`, JOB);
      if (delay > 0) await sleep(delay);
      await shell.stopJobs();
      expect(pids(), `${delay} ms`).toEqual([]);
      if (readFileSync(logOf(started), "utf8").includes("begun")) begun++;
    }
  });

  test("all jobs end on request, and when the shell closes", async () => {
    const { shell, ok } = await shellIn(folder().dir, { settings: { sandbox } });
    const { command, pids } = sleeper();
    for (const end of [shell.stopJobs, shell.close]) {
      await ok(`${command} & ${command}`, JOB);
      await expect.poll(pids, POLL).toHaveLength(2);
      await ok(command, JOB);
      await end();
      expect(pids()).toEqual([]);
    }
  });
});

BUBBLEWRAP[2]("a job and the commands beside it keep their own grants", async () => {
  const [common, own, upstream] = [
    await server("common"),
    await server("own"),
    await server("host"),
  ];
  const port = await freePort();
  const { sh, ok } = await shellIn(folder().dir, {
    settings: { network: [`localhost:${common.port}`] },
    env: { HTTP_PROXY: upstream.url },
  });
  const grants = { network: [`localhost:${own.port}`, "a.test"] };
  const reach = `curl -s ${common.url} ${own.url} http://a.test/`;
  const started = await ok(`${reach} > seen; echo $http_proxy > proxy; ${serve(port)}`, {
    ...JOB,
    grants,
  });
  const beside = await sh(
    `${whenUp(started)}; cat seen; echo; export http_proxy=$(cat proxy) no_proxy=127.0.0.1; ${reach} 127.0.0.1:${port}`,
  );
  expect(beside.output).toBe("commonownhost\ncommonserved");
  const hostOnly = { grants: { network: ["a.test"] } };
  expect(await ok(`curl -s http://a.test/ 127.0.0.1:${port}`, hostOnly)).toBe("hostserved");

  // Two calls cannot listen on one port, so the second stands apart, and is told.
  const apart = await sh(`curl -s ${own.url} 127.0.0.1:${port}`, { grants });
  expect([apart.output, apart.notes.at(-1)]).toEqual(["own", expect.stringContaining("apart")]);
});

describe("a job", () => {
  const open = (options = {}) =>
    shellIn(folder().dir, { settings: { sandbox: "off" }, ...options });

  test("is reported once when it ends, with its last lines, masked as its log is", async () => {
    const { shell, ok } = await open({ secrets: ["fake-token-123"] });
    const started = await ok(
      "seq 5000; printf 'fake-\\e[1mto'; sleep 0.05; printf ken-123; exit 3",
      JOB,
    );
    const news = [];
    await expect.poll(() => news.push(...shell.news()), POLL).toBe(1);
    expect(news[0]).toMatch(
      /^job-1 \(`seq 5000.*exited with code 3\. Log: \S+\n48\d\d\n.*\n5000\n\*\*\*$/s,
    );
    expect(readFileSync(logOf(started), "utf8")).toMatch(/^1\n2\n.*\n5000\n\*\*\*$/s);
    expect([shell.news(), await shell.stopJob("job-1")]).toEqual([[], news[0]]);
  });

  test("has a log of bounded size, which keeps the latest", async () => {
    const { shell, ok } = await open();
    const started = await ok("yes $(printf %099d 0) | head -c 9000000; echo last", JOB);
    await expect.poll(() => shell.news().length, POLL).toBe(1);
    const log = readFileSync(logOf(started), "utf8");
    expect(log.length).toBeLessThan(2_100_000);
    expect([log.slice(0, 18), log.slice(-5)]).toEqual(["[… earlier output ", "last\n"]);
  });

  test("is refused past eight, and an unknown one is named", async () => {
    const { shell, sh, ok } = await open();
    for (let count = 0; count < 8; count++) await ok(sleeper().command, JOB);
    expect(await sh("true", JOB)).toMatchObject({
      exitCode: 126,
      output: expect.stringContaining("TaskStop"),
    });
    await expect(shell.stopJob("job-9")).rejects.toThrow("There is no job job-9. Running: job-1,");
    await shell.stopJob("job-2");
    expect(await ok("true", JOB)).toContain("job-9");
  });
});
