import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { folder, repository } from "../support/project.js";
import { BUBBLEWRAP, LANDLOCK, NO_SANDBOX, shellIn } from "./support.js";

function copyOf(shell, at, overlaid) {
  const make = () => mkdtempSync(join(shell.folder, "copy-"));
  const from = make();
  execFileSync("cp", ["-a", `${at}/.`, from]);
  return { at, from, overlay: overlaid ? { upper: make(), work: make() } : undefined };
}

const runIn = (shell) => (command) => shell.run(command, { signal: new AbortController().signal });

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
    expect((await sh("cat a.txt ../top.txt; git status --short; echo try > a.txt")).output).toBe(
      "start\ntop\n",
    );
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
