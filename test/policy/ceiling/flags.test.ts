import { symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { run } from "../../../src/run.js";
import { API_KEY } from "../../support/agent.js";
import { calls, fakeApi, say } from "../../support/fake-api.js";
import { folder, repository } from "../../support/project.js";

const CEILING = `version: 1
sandbox: "off"
allow: [{ read: [src, pkg, secrets, AGENTS.md] }, { write: src }, { run: "true" }]
deny: [{ read: [secrets, pkg/private/keys] }, { write: AGENTS.md }]
`;
const FILES = {
  ...{ "secrets/in/a": "TOP", "pkg/private/keys/a": "TOP", "unlisted/a": "TOP" },
  ...{ "pkg/src/a": "", "src/a": "plain", "AGENTS.md": "Be brief. @unlisted/a" },
  "open.yaml": "version: 1\nextends: unconfined",
};

async function under(optionsOf, script = [say("Done.")]) {
  const project = repository(FILES);
  symlinkSync("../secrets/in/a", project.path("src/link"));
  const api = await fakeApi(script);
  const result = await run({
    ...{ task: "Work", cwd: project.dir, policy: project.path("open.yaml") },
    ceiling: folder({ "most.yaml": CEILING }).path("most.yaml"),
    env: { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url },
    ...optionsOf(project.path),
  });
  expect(JSON.stringify(api.requests)).not.toContain("TOP");
  return { ...result, api };
}

test.each([
  ["--cwd", (at) => ({ cwd: at("secrets") })],
  ["--cwd", (at) => ({ cwd: at("secrets/in") })],
  ["--cwd", (at) => ({ cwd: at("pkg/private/keys") })],
  ["--cwd", () => ({ cwd: folder().dir })],
  ["--attach", (at) => ({ attach: [at("src/a"), at("secrets/in/a")] })],
  ["--attach", (at) => ({ attach: [at("src/link")] })],
  ["--attach", (at) => ({ attach: [at("unlisted/a")] })],
  ["--attach", () => ({ attach: [import.meta.filename] })],
  ["--task-file", (at) => ({ task: undefined, taskFile: at("secrets/in/a") })],
  ["--output-schema", (at) => ({ outputSchema: at("secrets/in/a") })],
  ["--resume", (at) => ({ resume: at("secrets/in/a") })],
  ["--replay", (at) => ({ replay: at("secrets/in/a") })],
  ["--memory", (at) => ({ memory: at("unlisted/a") })],
  ["--memory", (at) => ({ memory: at("AGENTS.md") })],
  ["--patch", (at) => ({ patch: at(".github/workflows/ci.yml") })],
  ["--patch", (at) => ({ patch: at("unlisted/a") })],
  ["--memory", (at) => ({ memory: at("pkg/src/a") })],
  ["--debug-log", (at) => ({ debugLog: at("pkg/src/a") })],
  ["--session", (at) => ({ session: at("secrets/run.jsonl") })],
  ["--debug-log", (at) => ({ debugLog: at("AGENTS.md") })],
  ["--verify", () => ({ verify: ["cat secrets/in/a; false"] })],
  ["--prove", () => ({ prove: ["make"] })],
  ["/load", (at) => ({ task: `/load ${at("secrets/in/a")}` })],
  ["/save", (at) => ({ task: `/save ${at("secrets/run.jsonl")}` })],
])("%s cannot pass the ceiling (%#)", async (flag, optionsOf) => {
  const { exit_code, error, api } = await under(optionsOf);
  expect(error.message).toContain(`The ceiling refuses ${flag} `);
  expect([exit_code, api.requests]).toEqual([2, []]);
});

test("--cwd moves neither a deny nor an allow", async () => {
  const tries = calls(
    ["Read", { file_path: "private/keys/a" }],
    ["Write", { file_path: "src/a", content: "new" }],
    ["Read", { file_path: "src/a" }],
  );
  const { denials } = await under((at) => ({ cwd: at("pkg") }), [tries, say("Done.")]);
  expect(denials.map(({ name }) => name)).toEqual(["Read", "Write"]);
});

test("flags within the ceiling work, and --trusted-ref imports nothing past it", async () => {
  const { status, api } = await under((at) => ({
    attach: [at("src/a"), folder({ log: "from an earlier step" }).path("log")],
    ...{ verify: ["true"], patch: at("fix.patch"), trustedRef: "HEAD" },
  }));
  expect(status).toBe("success");
  expect(JSON.stringify(api.requests)).toMatch(/Be brief.*from an earlier step/);
});

test("the library's `env` does not drop the runner's ceiling", async () => {
  vi.stubEnv("CHECKREIN_CEILING", folder({ "most.yaml": CEILING }).path("most.yaml"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { error } = await under((at) => ({ ceiling: undefined, cwd: at("secrets") }));
  expect(error.message).toContain("The ceiling refuses --cwd");
});
