import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { toolsOf } from "../../support/requests.js";

async function run(policy, script) {
  const project = repository({ "ci.yaml": JSON.stringify({ version: 1, ...policy }) });
  const api = await fakeApi(script);
  const args = ["--task", "Work", "--policy", "ci.yaml"];
  return { api, ...(await runInProcess(args, { api, cwd: project.dir })) };
}

test("a fetch rule offers WebFetch, which reads a page of that host", async () => {
  const site = createServer((_, response) => response.end("Version 2 drops Node 18."));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void site.close());
  const host = `127.0.0.1:${site.address().port}`;
  const script = [call("WebFetch", { url: `http://${host}/` }), say("Done.")];
  const { api, of } = await run({ allow: [{ fetch: host }] }, script);
  expect(toolsOf(api.requests[0])).toEqual(["WebFetch", "Report"]);
  expect(of("tool_result")[0].content).toContain("Version 2 drops Node 18.");
});

testWithSandbox()("the file tools see the /tmp and the logs that commands see", async () => {
  const opening = (body) => {
    const [log] = /\/[^\s"]+\.log/.exec(JSON.stringify(body.messages));
    return calls(
      ["Read", { file_path: "/tmp/made.txt" }],
      ["Grep", { pattern: "by a", path: "/tmp" }],
      ["Glob", { pattern: "*.txt", path: "/tmp" }],
      ["Read", { file_path: log, offset: 30_000, limit: 1 }],
      ["Grep", { pattern: "^30000$", path: log, output_mode: "content" }],
      ["Write", { file_path: "/tmp/back.txt", content: "by a tool" }],
      ["Bash", { command: "cat /tmp/back.txt" }],
    );
  };
  const steps = [call("Bash", { command: "echo by a command >/tmp/made.txt; seq 60000" })];
  const script = (body, index) => steps[index] ?? (index === 1 ? opening(body) : say("Done."));
  const { of, result } = await run({ extends: ["sandboxed"] }, script);
  const expected = [/by a command/, /^\/tmp\/made.txt/, /^\/tmp\/made.txt$/, /\t30000/, /:30000$/];
  expect(of("tool_result").slice(1)).toMatchObject(
    [...expected, /back.txt/, /^by a tool$/].map((text) => ({
      is_error: false,
      content: expect.stringMatching(text),
    })),
  );
  expect(result.changed_files).toEqual([]);
});
