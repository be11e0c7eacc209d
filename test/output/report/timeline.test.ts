import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { atifReport } from "../../../src/output/report/atif.js";
import { htmlReport } from "../../../src/output/report/html/page.js";
import { LogReader } from "../../../src/output/report/read-log.js";
import { otlpReport } from "../../../src/output/report/spans.js";
import { Timeline } from "../../../src/output/report/timeline.js";
import { FIRST_RELEASE } from "../../e2e/reports/support.js";
import { parseLines } from "../../support/agent.js";
import { share } from "../../support/runs.js";

test("a call is timed by when it ran, not by when its result was logged", () => {
  const timeline = new Timeline();
  const at = (ms, type, fields) =>
    timeline.add({ type, ts: new Date(ms).toISOString(), ...fields });
  at(1000, "turn_start", { turn: 1 });
  for (const id of ["slow read", "quick read", "write"]) at(2000, "tool_call", { id });
  at(2900, "tool_result", { id: "slow read", duration_ms: 900 });
  at(2900, "tool_result", { id: "quick read", duration_ms: 100 });
  at(3200, "tool_result", { id: "write", duration_ms: 300 });
  at(5000, "warning", { code: "flaky_check" });
  at(5000, "gate", { name: "verify" });
  const [turn, , gate] = timeline.steps;
  expect([...turn.calls, gate].map(({ start, end }) => [start, end])).toEqual([
    [2000, 2900],
    [2000, 2100],
    [2900, 3200],
    [3200, 5000],
  ]);
});

test("any part of a log, with any field spoilt, still gives each view", async () => {
  const events = parseLines(FIRST_RELEASE);
  const fields = [...new Set(events.flatMap(Object.keys)), "parent_id"];
  const value = fc.oneof(fc.jsonValue(), fc.constantFrom(events[4].id, 1e300, -1, { toString: 1 }));
  const spoilt = fc.array(fc.tuple(fc.nat(29), fc.constantFrom(...fields), value), {
    size: "large",
  });
  const property = fc.asyncProperty(
    fc.subarray(events, { minLength: 1 }),
    spoilt,
    async (kept, changes) => {
      const log = structuredClone(kept);
      for (const [index, field, value] of changes) log[index % log.length][field] = value;
      const reader = new LogReader("log", 100);
      for (const event of log) reader.add(event);
      expect([...htmlReport(reader.runs)].at(-1)).toContain("</html>");
      const trajectories = (await text(atifReport(reader.runs))).trim().split("\n");
      expect(trajectories.map((it) => JSON.parse(it).steps[0].step_id)).toContain(1);
      const [{ spans }] = JSON.parse(await text(otlpReport(reader.runs))).resourceSpans[0]
        .scopeSpans;
      for (const span of spans) {
        expect(BigInt(span.endTimeUnixNano)).toBeGreaterThanOrEqual(BigInt(span.startTimeUnixNano));
      }
    },
  );
  await fc.assert(property, { seed: 20, numRuns: share(200) });
});
