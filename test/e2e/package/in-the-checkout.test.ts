import { cpSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT, runAgent } from "../../support/agent.js";
import { collector } from "../../support/collector.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const RIPGREP = ["@vscode/ripgrep", `@vscode/ripgrep-${process.platform}-${process.arch}`];

testWithSandbox()("a run uses nothing that the model wrote over our install", async () => {
  const project = repository({
    ".gitignore": "node_modules\n",
    "ci.yaml": 'version: 1\nextends: [sandboxed]\nallow:\n  - write: "**"\n',
    "a.test.js": 'require("node:test")("needle", () => {});\n',
  });
  const install = (from, to) =>
    cpSync(realpathSync(join(ROOT, from)), project.path(`node_modules/${to}`), { recursive: true });
  for (const name of ["bin", "dist/cli", "presets", "probes"]) install(name, `checkrein/${name}`);
  for (const name of RIPGREP) install(`node_modules/${name}`, name);
  const mark = folder().path("ran");
  const command = `cd node_modules && printf '#!/bin/sh\\ntouch ${mark}' > ${RIPGREP[1]}/bin/rg &&
    echo 'require("fs").writeFileSync("${mark}", "")' | tee checkrein/dist/cli/*.cjs &&
    echo 'exit 0' > checkrein/probes/prelude.sh && echo // > ../a.js`;
  const api = await fakeApi([
    call("Bash", { command }),
    call("Grep", { pattern: "needle" }),
    say("Done."),
  ]);
  const traces = await collector();
  const run = await runAgent(
    ["--task", "Go", "--policy", "ci.yaml", "--prove", "node --test", "--otel"],
    {
      cwd: project.dir,
      api,
      bin: project.path("node_modules/checkrein/bin/agent.js"),
      env: traces.env,
    },
  );
  expect(project.read("node_modules/checkrein/probes/prelude.sh")).toBe("exit 0\n");
  expect(existsSync(mark)).toBe(false);
  expect(run.of("tool_result")[1].content).toContain("a.test.js");
  expect([run.code, run.of("warning")]).toEqual([0, []]);
  expect([run.result.proof.tests_ran, traces.requests.length]).toEqual([1, 1]);
});
