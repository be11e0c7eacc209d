import { expect, test } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";
import { lastText } from "../../support/requests.js";

test("a long run under --max-cost 1 is told in time, and can report that it failed", async () => {
  const { dir } = folder({ "a.txt": "Some words on a line.\n".repeat(900) });
  const api = await fakeApi((body) =>
    /Wrap up.*call Report with outcome fail/.test(lastText(body))
      ? call("Report", { outcome: "fail", summary: "Half is done." })
      : call("Read", { file_path: "a.txt" }, { usage: { output_tokens: 400 } }),
  );
  const { result } = await runInProcess(["--task", "Read on", "--max-cost", "1"], {
    api,
    cwd: dir,
  });
  expect(result).toMatchObject({ reason: "reported_failure", text: "Half is done." });
  expect(result.cost_usd).toBeGreaterThan(0.5);
  expect(result.cost_usd).toBeLessThanOrEqual(1);
});

test("a large attachment passes under twice its cost, and so does its replay", async () => {
  const { dir } = folder({ "log.txt": "word ".repeat(80_000) });
  const api = await fakeApi([say("Fine.")]);
  const flags = ["--task", "Review", "--attach", "log.txt", "--max-cost", "0.5"];
  const first = await runInProcess([...flags, "--session", "s.jsonl"], { api, cwd: dir });
  const again = await runInProcess([...flags, "--replay", "s.jsonl"], { cwd: dir });
  expect(first.result.cost_usd).toBeGreaterThan(0.25);
  for (const { result } of [first, again])
    expect(result).toMatchObject({ status: "success", text: "Fine." });
});
