import { relative, resolve } from "node:path";
import * as z from "zod/mini";
import { CAUSES, type Cause, type Finding, SEVERITIES } from "../protocol/events.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Tool } from "../protocol/tool.js";
import { hasExactNumbers } from "./coerce.js";
import { defineTool } from "./define.js";

export interface Report {
  outcome: "pass" | "fail";
  summary: string;
  findings: Finding[];
  output: unknown;
  cause?: Cause | undefined;
  /** Files to put back as they were, from the workspace. */
  revert?: string[];
  testUpdates?: { path: string; reason: string }[];
}

interface ReportToolOptions {
  workspace: string;
  /** What the model is shown as the `output` parameter. */
  outputParameter?: JsonObject | undefined;
  /** Parameters that this run has no use for. They are taken, but cost no bytes on every turn. */
  unlisted: string[];
  takesRepro?: boolean;
  onReport(report: Report): void;
  /** A call was not accepted. */
  onError?(): void;
}

const HELD =
  "Not accepted: another call of this reply failed. Read its result, then call Report again, in full and alone.";

const exact = z.refine(
  hasExactNumbers,
  "a number is too large to keep exactly. Send it as a string if that is allowed, or else report fail",
);

// Strict, because findings under a misspelt key would pass `--fail-on` unseen.
const finding = z.strictObject({
  path: z.optional(z.string()),
  line: z.optional(z.int()),
  end_line: z.optional(z.int()),
  severity: z.enum(SEVERITIES),
  message: z.string().check(z.minLength(1)),
  suggestion: z.optional(z.string().check(z.describe("Code to replace those lines"))),
  repro: z.optional(
    z.object({
      files: z.array(z.object({ path: z.string(), content: z.string() })),
      command: z.string().check(z.minLength(1)),
    }),
  ),
});

export function reportTool(options: ReportToolOptions): Tool {
  const { workspace, outputParameter, unlisted, takesRepro, onReport } = options;
  const fromWorkspace = (path: string): string => relative(workspace, resolve(workspace, path));
  const tool = defineTool({
    name: "Report",
    description: "End the run with a verdict. Use fail if the task is not done.",
    input: z.strictObject({
      outcome: z.enum(["pass", "fail"]),
      summary: z.string(),
      cause: z.optional(z.enum(CAUSES)),
      findings: z.optional(
        z.array(takesRepro ? finding : (z.omit(finding, { repro: true }) as typeof finding)),
      ),
      output: z.optional(z.unknown().check(exact, z.meta(outputParameter ?? {}))),
      revert: z.optional(z.array(z.string())),
      test_updates: z.optional(z.array(z.object({ path: z.string(), reason: z.string() }))),
    }),
    unlisted,
    last: true,
    onError: () => options.onError?.(),
    run(input, { followsFailure }) {
      const { outcome, summary, cause, output } = input;
      const { findings = [], revert = [], test_updates = [] } = input;
      // Findings must not be lost, and a command that fails is often their evidence.
      if (outcome === "pass" && followsFailure && findings.length === 0) throw new Error(HELD);
      onReport({
        outcome,
        summary,
        cause,
        output,
        findings: findings.map((given) => tidy(given, fromWorkspace(given.path ?? "") || null)),
        revert: revert.map(fromWorkspace),
        testUpdates: test_updates.map((each) => ({ ...each, path: fromWorkspace(each.path) })),
      });
      return { text: "Report received.", final: true };
    },
  });
  return {
    ...tool,
    validate(input) {
      const problem = tool.validate?.(input);
      // The model may never send a valid report, and a failure that it has admitted must not pass.
      if (problem !== undefined && /^fail/i.test(String(input.outcome))) {
        const summary = typeof input.summary === "string" ? input.summary : "";
        onReport({ outcome: "fail", summary, findings: [], output: undefined });
      }
      return problem;
    },
  };
}

function tidy(given: z.infer<typeof finding>, path: string | null): Finding {
  const line = path && given.line && given.line > 0 ? given.line : null;
  return {
    path,
    line,
    end_line: line && given.end_line && given.end_line >= line ? given.end_line : null,
    severity: given.severity,
    message: given.message,
    suggestion: given.suggestion || null,
    ...(given.repro && { repro: given.repro }),
  };
}
