import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { OWN_GIT } from "../../src/proof/copy-git.js";
import { folder, repository } from "../support/project.js";
import { BUBBLEWRAP, LANDLOCK, NO_SANDBOX, server, shellIn } from "./support.js";

function copyOf(shell, at, overlaid) {
  const make = () => mkdtempSync(join(shell.folder, "copy-"));
  const from = make();
  execFileSync("cp", ["-a", `${at}/.`, from]);
  return { at, from, overlay: overlaid ? { upper: make(), work: make() } : undefined };
}

const runIn = (shell) => (command, grants) =>
  shell.run(command, { signal: new AbortController().signal, grants });

describe.each([
  ["bubblewrap and an overlay", ...BUBBLEWRAP, true],
  ["bubblewrap", ...BUBBLEWRAP, false],
  ["Landlock", ...LANDLOCK, false],
  ["no sandbox", ...NO_SANDBOX, false],
])("a shell on a copy, with %s,", (_, kind, sandbox, test, overlaid) => {
  test("sees nothing that the model did, and changes nothing of the workspace", async (context) => {
    const project = repository({
      "api/a.txt": "start\n",
      "api/.env": "secret",
      "top.txt": "top\n",
    });
    const cache = folder({ "kept.txt": "warm\n" });
    const { shell, ok } = await shellIn(project.path("api"), {
      settings: { sandbox },
      env: { TMPDIR: folder().dir, HOME: kind === "none" ? folder().dir : "/nonexistent" },
      hidden: [".env"],
      outside: [{ path: cache.dir, access: "write" }],
    });
    if (overlaid && !(await shell.overlays())) context.skip("there are no overlays here");
    const copies = [project.dir, cache.dir].map((at) => copyOf(shell, at, overlaid));
    await ok(`echo model | tee a.txt ~/mark $TMPDIR/mark ${cache.path("kept.txt")}`);
    const log = /\/\S+\.log/.exec(await ok("seq 100000"))[0];
    await ok(`test -s ${log} && head -1 ${log}`);

    const fresh = shell.onCopy(copies);
    const sh = runIn(fresh);
    const first = await sh("cat a.txt ../top.txt; git status --short; echo try > a.txt", OWN_GIT);
    expect(first.output).toBe("start\ntop\n");
    expect((await sh("cat a.txt; ls $TMPDIR/mark")).output).toMatch(/^try\n.*No such file/);
    if (kind !== "none") expect((await sh("test -e ~/mark")).exitCode).toBe(1);
    if (kind !== "none") expect((await sh(`head -1 ${log}`)).exitCode).toBe(1);
    if (kind === "landlock")
      expect((await sh(`cat ${project.path("api/a.txt")}`)).exitCode).toBe(1);
    if (kind === "bubblewrap") {
      const seen = await sh(
        `pwd; cat ${cache.path("kept.txt")}; grep -c secret .env; git branch b`,
      );
      expect(seen.output).toMatch(new RegExp(`^${project.path("api")}\nwarm\n0\n.*Read-only`));
    }
    expect(project.read("api/a.txt")).toBe("model\n");
    const lower = execFileSync("cat", [join(copies[0].from, "api/a.txt")], { encoding: "utf8" });
    expect(lower).toBe(overlaid ? "start\n" : "try\n");

    await fresh.close();
    expect(readdirSync(shell.folder).filter((name) => name.startsWith("shell"))).toEqual(["shell"]);
    await shell.close();
    expect(existsSync(shell.folder)).toBe(false);
  });
});

const sandboxed = BUBBLEWRAP[2];

sandboxed("copies run beside each other and the model, each with its own ports", async () => {
  const [project, service] = [repository(), await server("service")];
  const settings = { network: [`localhost:${service.port}`, "a.test"] };
  const { shell } = await shellIn(project.dir, { settings });
  const onCopy = () => shell.onCopy([copyOf(shell, project.dir, false)]);
  const [first, second] = [onCopy(), onCopy()];
  await first.close();
  // The service answers only once all three have come.
  const waiting = [];
  service.http.removeAllListeners("request").on("request", (_, response) => {
    if (waiting.push(response) === 3) for (const each of waiting) each.end("met ");
  });
  const listen = `net.createServer().listen(4000, () => fetch("${service.url}").then((r) => r.text()).then((text) => { fs.writeSync(1, text); process.exit() }))`;
  const results = await Promise.all(
    [shell, second, onCopy()].map((each, at) =>
      runIn(each)(`echo ${at} | tee a ~/a > /tmp/a; node -e '${listen}'; cat a ~/a /tmp/a | uniq`),
    ),
  );
  expect(results.map(({ output }) => output)).toEqual(["met 0\n", "met 1\n", "met 2\n"]);
});

sandboxed("a whole copy shows what is committed, and no other secret", async () => {
  const files = { ".env": "MODE=on\n", ".env.ci": "KEY=\n", "vault/a": "rows\n" };
  const project = repository(files);
  for (const name of [".env.ci", ".env.local", "vault/b"]) project.write(name, "private\n");
  const hidden = [".env", ".env.ci", ".env.local", "vault"];
  const { shell } = await shellIn(project.dir, { hidden });
  const show = "cat .env* vault/* 2>/dev/null; git cat-file blob HEAD:vault/a; git status -s";
  const seen = async (options) => {
    const copy = shell.onCopy([copyOf(shell, project.dir, false)], options);
    return (await runIn(copy)(show)).output.replace(/\n+/g, " ").trim();
  };
  expect(await Promise.all([seen({ whole: true }), seen({})])).toEqual([
    "MODE=on KEY= rows rows",
    "(hidden by the policy)",
  ]);
  expect(await shell.hidesCommitted()).toBe(true);

  const other = repository();
  other.write(".env", "private");
  expect(await (await shellIn(other.dir, { hidden })).shell.hidesCommitted()).toBe(false);
});

sandboxed.each([
  ["required", [], false],
  ["required", ["a.test"], false],
  ["required", ["localhost:5432"], true],
  ["required", ["all"], true],
  ["off", [], true],
])("sandbox %s with the grants %j shares a service: %s", async (sandbox, network, shares) => {
  const { shell } = await shellIn(folder().dir, { settings: { sandbox } });
  expect(shell.sharesService({ network })).toBe(shares);
});
