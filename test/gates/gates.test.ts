import { describe, expect, test } from "vitest";
import { gatesWith } from "./support.js";

describe("Report", () => {
  test("is small, as every request carries it", async () => {
    const { name, description, inputSchema } = (await gatesWith()).reportTool;
    expect(JSON.stringify({ name, description, inputSchema }).length).toBeLessThan(740);
  });

  test("is final, and its findings are made whole and relative to the workspace", async () => {
    const gates = await gatesWith();
    const note = { severity: "note", message: "m" };
    const findings = [
      { ...note, path: "/repo/app/src/a.ts", line: 3, end_line: 5, suggestion: "x" },
      { ...note, path: "./src//b.ts", line: 9, end_line: 2, suggestion: "" },
      { ...note, path: "../lib/c.ts", line: 0, end_line: 4 },
      { ...note, path: null, line: 7, end_line: null, suggestion: null },
    ];
    expect(gates.reportTool.validate({ outcome: "pass", summary: "", findings })).toBeUndefined();
    expect(gates.send({ findings }).final).toBe(true);
    const none = { ...note, line: null, end_line: null, suggestion: null };
    expect(gates.report().findings).toEqual([
      { ...note, path: "src/a.ts", line: 3, end_line: 5, suggestion: "x" },
      { ...none, path: "src/b.ts", line: 9 },
      { ...none, path: "../lib/c.ts" },
      { ...none, path: null },
    ]);
  });

  test.each([
    [{ issues: [] }, "issues"],
    [{ outcome: "ok" }, "outcome"],
    [{ findings: [{ severity: "high", message: "m" }] }, "findings.0.severity"],
    [{ findings: [{ severity: "note", message: "m", file: "a" }] }, "file"],
  ])("refuses %j", async (input, named) => {
    const { reportTool } = await gatesWith();
    expect(reportTool.validate({ outcome: "pass", summary: "", ...input })).toContain(named);
  });
});

describe("the report that counts", () => {
  test("without gates there is nothing to say or to fail", async () => {
    const gates = await gatesWith();
    expect([gates.instructions, await gates.failures()]).toEqual(["", []]);
  });

  test("a reported failure is sent back by no gate", async () => {
    const gates = await gatesWith({ requireChanges: true });
    gates.send({ outcome: "fail" });
    expect((await gates.failures()).map(({ reason, repair }) => [reason, repair])).toEqual([
      ["no_changes", undefined],
      ["reported_failure", undefined],
    ]);
  });

  test("a report with a cause is not sent back, and turns no gate green", async () => {
    const gates = await gatesWith({ requireChanges: true });
    gates.send({ cause: "already_fixed" });
    gates.send({});
    expect(await gates.failures()).toMatchObject([{ reason: "no_changes", repair: undefined }]);
    expect(gates.report().cause).toBe("already_fixed");
  });

  test("only a run that must change or fix something is told of causes", async () => {
    const told = async (flags) => {
      const { instructions, reportTool } = await gatesWith(flags);
      return [instructions.includes("cause"), "cause" in reportTool.inputSchema.properties];
    };
    expect(await told({ requireChanges: true })).toEqual([true, true]);
    expect(await told({ failOn: "error" })).toEqual([false, false]);
  });

  test.each([
    ["error", false],
    ["warning", true],
  ])("with a finding of severity %s, another gate may ask again: %s", async (severity, asks) => {
    const gates = await gatesWith({ failOn: "error", requireCall: ["post"] });
    gates.send({ findings: [{ severity, message: "m" }] });
    expect((await gates.failures()).some(({ repair }) => repair)).toBe(asks);
  });

  test("reports in one reply add up, and a later reply's replaces them", async () => {
    const gates = await gatesWith({ failOn: "error" });
    const bug = { severity: "error", message: "bug" };
    gates.send({ outcome: "fail", summary: "One", findings: [bug], output: 1 });
    gates.send({ summary: "Two", findings: [bug, { severity: "note", message: "nit" }] });
    expect(gates.report()).toMatchObject({
      outcome: "fail",
      summary: "One\n\nTwo",
      findings: [bug, { message: "nit" }],
      output: 1,
    });
    expect(await gates.failures()).toHaveLength(2);
    gates.send({});
    expect(await gates.failures()).toEqual([]);
  });

  test("a pass survives reading, but not work after a stop", async () => {
    const gates = await gatesWith({ requireReport: true });
    gates.send({});
    gates.ran("Write");
    expect(await gates.failures()).toEqual([]);
    gates.ran("Read");
    expect(await gates.failures()).toEqual([]);
    gates.ran("Edit");
    expect(await gates.failures()).toMatchObject([
      { reason: "no_report", repair: expect.stringContaining("older") },
    ]);
    expect(gates.report()).toBeUndefined();
    gates.send({});
    expect(await gates.failures()).toEqual([]);
  });

  test("a failure stands through later work and a follow-up, until another report", async () => {
    const gates = await gatesWith();
    gates.send({ outcome: "fail" });
    await gates.failures();
    gates.ran("Edit");
    expect(await gates.failures()).toMatchObject([{ reason: "reported_failure" }]);
    gates.reset();
    expect(await gates.failures()).toMatchObject([{ reason: "reported_failure" }]);
    gates.send({ outcome: "pass" });
    expect(await gates.failures()).toEqual([]);
  });

  test("a follow-up drops a pass, but not a failing finding", async () => {
    const gates = await gatesWith({ failOn: "error" });
    gates.send({});
    gates.reset();
    expect(await gates.failures()).toMatchObject([{ reason: "no_report" }]);
    gates.send({ findings: [{ severity: "error", message: "Broken" }] });
    gates.reset();
    expect(await gates.failures()).toMatchObject([{ reason: "findings" }]);
  });

  test("a report of failure counts even if the rest of it is malformed", async () => {
    const gates = await gatesWith();
    expect(gates.reportTool.validate({ outcome: "fail", findings: "many" })).toContain("findings");
    expect(await gates.failures()).toMatchObject([{ reason: "reported_failure" }]);
  });
});

test.each([
  ["error", "warning", []],
  ["warning", "warning", ["findings"]],
  ["note", "error", ["findings"]],
  ["warning", "note", []],
])("--fail-on %s with a finding of severity %s", async (failOn, severity, reasons) => {
  const gates = await gatesWith({ failOn });
  expect(await gates.failures()).toMatchObject([{ reason: "no_report" }]);
  gates.send({ findings: [{ severity, message: "m" }] });
  const failures = await gates.failures();
  expect(failures.map(({ reason }) => reason)).toEqual(reasons);
  expect(failures.filter(({ repair }) => repair)).toEqual([]);
});

test("each required call needs a success of its own", async () => {
  const gates = await gatesWith({ requireCall: ["lint", "post"] });
  gates.ran("Bash", { command: "lint" });
  gates.ran("Bash", { command: "post" }, true);
  expect((await gates.failures()).map(({ detail }) => detail)).toEqual([
    "No call of `post` succeeded",
  ]);
});

test("plan mode is not asked for the change that it forbids", async () => {
  const [failure] = await (
    await gatesWith({ requireChanges: true, planMode: () => true })
  ).failures();
  expect([failure.reason, failure.repair]).toEqual(["no_changes", undefined]);
});

test.each([
  [{ verify: ["true", " "] }, "--verify is empty"],
  [{ verify: ["# npm test\n\n# later"] }, "--verify is empty"],
  [{ requireChanges: true, changes: {} }, "needs a git repository"],
  [{ requireChanges: true, staysInPlan: true }, "under --plan"],
  [{ prove: [""] }, "--prove is empty"],
  [{ prove: ["true"], changes: {} }, "--prove needs a git repository"],
  [{ requireFix: true }, "--require-fix needs --prove"],
  [{ allowTestChanges: true, verify: ["true"] }, "--allow-test-changes needs --prove"],
  [{ testReport: "junit.xml" }, "--test-report needs --prove"],
  [{ onlyIfChanged: true }, "--only-if-changed has no gate"],
  [{ onlyIfChanged: true, verify: ["true"], changes: {} }, "needs a git repository"],
  [{ prove: ["true"], testReport: "/tmp/junit.xml" }, "not a path from the workspace"],
  [{ prove: ["true"], requireFix: true, staysInPlan: true }, "under --plan"],
  [{ requireCall: [""] }, "--require-call is empty"],
])("%j cannot work", async (options, message) => {
  await expect(gatesWith(options)).rejects.toMatchObject({
    reason: "usage",
    message: expect.stringContaining(message),
  });
});
