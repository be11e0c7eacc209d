import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod/mini";
import { readLog } from "../../src/output/report/read-log.js";
import { events, result, stamp } from "../../src/protocol/event-schema.js";
import { isInOwnName } from "../../src/secrets/own-names.js";

const stamped = ({ shape }) => z.object({ type: shape.type, ...stamp, ...shape });
const anyEvent = z.discriminatedUnion("type", events.map(stamped));
// The input form allows further fields, so a log of a later release still validates.
const published = (schema) => z.toJSONSchema(schema, { io: "input" });
const fileOf = (value) => `${JSON.stringify(value, null, 2)}\n`;

test.each([
  ["event", anyEvent, "One line of the output of agent run"],
  ["result", stamped(result), "The last line of the output of agent run"],
])("schemas/%s.schema.json is current (npm run schemas)", async (name, schema, title) => {
  const file = `../../schemas/${name}.schema.json`;
  await expect(fileOf({ title, ...published(schema) })).toMatchFileSnapshot(file);
});

test("schemas/event-names.json is current (npm run schemas), and no secret masks them", async () => {
  const names = JSON.stringify(published(anyEvent)).match(/(?<=")\w+_\w+(?=")/g);
  const file = "../../schemas/event-names.json";
  await expect(fileOf([...new Set(names)].sort())).toMatchFileSnapshot(file);
  expect(["duration_ms", "known_failures", "hunter2_x"].map(isInOwnName)).toEqual([
    true,
    true,
    false,
  ]);
});

test("only the readers of logs load the schema", () => {
  const loaders = execFileSync("git", ["grep", "-lE", "^import [^t].*/event-schema", "src"]);
  expect(String(loaders).trim().split("\n")).toEqual([
    "src/gates/review/findings.ts",
    "src/output/report/read-log.ts",
    "src/output/report/timeline.ts",
  ]);
});

const sample = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");
const read = async (text) => (await readLog("log", [Buffer.from(text)]))[0];

test("the first release's log is read, with no proof", async () => {
  const run = await read(sample("events-v1.ndjson"));
  expect(run).toMatchObject({ status: "success", proof: null, patch_sha256: null, task: null });
});

test("a later release's statuses, values and fields are read", async () => {
  const last = JSON.parse(sample("events-v1.ndjson").trim().split("\n").at(-1));
  const findings = [{ ...last.findings[0], severity: "fatal", more: 1 }];
  const later = { ...last, status: "paused", reason: "new", sandbox: "vm", findings, more: 1 };
  expect(await read(JSON.stringify(later))).toMatchObject({
    status: "paused",
    sandbox: "vm",
    findings: [{ severity: "error" }],
  });
});
