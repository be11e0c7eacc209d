import { expect, test } from "vitest";
import { annotationsOf } from "../../../src/output/github/annotations.js";
import { finding, result } from "../../output/support.js";
import { agentInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";

const findings = [
  finding({ severity: "error", message: "Doubtful", evidence: null, suggestion: "UNTRIED" }),
  finding({ severity: "error", message: "REFUTED", evidence: "refuted" }),
  finding({
    severity: "warning",
    message: "Proved",
    evidence: "confirmed",
    observed: "The test fails here.\nOUTPUT",
    repro: { files: [{ path: "a.test.js", content: "SOURCE" }], command: "COMMAND" },
  }),
];
const IN_FULL = /confirmed by a test.*Proved.*OUTPUT.*SOURCE.*COMMAND.*unconfirmed.*Doubtful/s;
const IN_SHORT = /confirmed by a test.*Proved.*unconfirmed.*Doubtful/s;

test.each([
  ["markdown", IN_FULL],
  ["html", IN_FULL],
  ["sarif", IN_FULL],
  ["codequality", IN_SHORT],
  ["junit", IN_SHORT],
])("%s tells a confirmed finding from the rest", async (format, pattern) => {
  const log = folder({ events: `${JSON.stringify(result({ findings }))}\n` }).path("events");
  const { stdout } = await agentInProcess(["report", log, "--format", format]);
  expect(stdout).toMatch(pattern);
  expect(stdout).not.toMatch(/REFUTED|UNTRIED|"level":"error"|critical/);
});

test("an unconfirmed error is annotated as a warning", () => {
  expect(annotationsOf({ ...result({ findings }), repo_prefix: "", warnings: [] })).toMatchObject([
    { severity: "warning", message: expect.stringMatching(/Proved.*OUTPUT.*SOURCE/s) },
    { severity: "warning", message: "(unconfirmed) Doubtful" },
  ]);
});
