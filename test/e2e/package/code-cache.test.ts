import { spawnSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runAgent } from "../../support/agent.js";
import { folder } from "../../support/project.js";

test("V8 accepts the code cache that the build made", () => {
  const script = `console.error(require("./bin/bundle.js").start().cachedDataRejected)`;
  const { stderr } = spawnSync(process.execPath, ["-e", script], { cwd: ROOT, encoding: "utf8" });
  expect(stderr).toMatch(/^false$/m);
});

test("the command works with a cache that V8 refuses", async () => {
  const copy = folder();
  for (const part of ["bin", "dist/cli", "presets"])
    cpSync(join(ROOT, part), copy.path(part), { recursive: true });
  const cache = readdirSync(copy.path("dist/cli")).find((name) => name.endsWith(".cache"));
  copy.write(`dist/cli/${cache}`, "not a cache");
  const run = await runAgent(["--task", "/help"], {
    bin: copy.path("bin/agent.js"),
    cwd: copy.dir,
  });
  expect(run.result.status).toBe("success");
});
