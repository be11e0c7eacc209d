import { createHash } from "node:crypto";
import manifest from "../../package.json" with { type: "json" };
import { inertText } from "../output/inert.js";
import { atifReport } from "../output/report/atif.js";
import { codeQualityReport } from "../output/report/codequality.js";
import { htmlReport } from "../output/report/html/page.js";
import { MAX_TEXT_CHARS } from "../output/report/html/text.js";
import { junitReport } from "../output/report/junit.js";
import { jsonReport, markdownReport } from "../output/report/overview.js";
import { type LoggedRun, readLog, unreadable } from "../output/report/read-log.js";
import { hunksOf, reviewReport } from "../output/report/review.js";
import { sarifReport } from "../output/report/sarif.js";
import { passed, statusLine } from "../output/run-record.js";
import { ConfigError, EXIT_CODES, messageOf } from "../protocol/ending.js";
import { openInput, readUpTo } from "../util/streams.js";
import { decodeText, oneLine } from "../util/text.js";
import type { ReportFlags } from "./report-flags.js";

const MAX_DIFF_BYTES = 64 * 1024 * 1024;

interface Format {
  /** Gets each run as its log is read. */
  render(runs: AsyncIterable<LoggedRun>): AsyncIterable<string>;
  /** For a format that shows each step: how much of each text it needs. */
  stepChars?: number;
}

/** Prints the report and gives the exit code. One bad log never costs the others their report. */
export async function report(files: string[], flags: ReportFlags): Promise<number> {
  const { render, stepChars } = await formatFor(flags);
  const failures: string[] = [];
  let exitCode: number = EXIT_CODES.success;
  async function* runs() {
    for (const file of new Set(files)) {
      const found = await readLog(file, openInput(file), stepChars).catch((error) => [
        unreadable(file, messageOf(error)),
      ]);
      for (const run of found.filter((each) => !passed(each))) {
        failures.push(oneLine(`${run.file}: ${statusLine(run)}. ${run.error?.message ?? ""}`, 500));
        const status = run.reason === "unreadable" ? "config_error" : "failed";
        exitCode = Math.max(exitCode, EXIT_CODES[status]);
      }
      yield* found;
    }
  }

  for await (const piece of render(runs())) {
    // Waiting keeps a long report from piling up before a slow reader.
    await new Promise((written) => process.stdout.write(piece, written));
  }
  for (const line of failures) process.stderr.write(`${inertText(line)}\n`);
  return exitCode;
}

/** For a format that needs all runs before its first line. */
function ofAll(render: (runs: LoggedRun[]) => string | Iterable<string>, patch?: string): Format {
  return {
    async *render(each) {
      const runs: LoggedRun[] = [];
      for await (const run of each) runs.push(run);
      if (patch !== undefined) await addPatch(runs, patch);
      const text = render(runs);
      yield* typeof text === "string" ? [text] : text;
    },
  };
}

async function formatFor({ format, diff, patch }: ReportFlags): Promise<Format> {
  if (patch !== undefined && format !== "markdown" && format !== "html") {
    throw new ConfigError("usage", "--patch needs --format markdown or html.");
  }
  if (format === "github-review") {
    if (!diff) throw new ConfigError("usage", "--format github-review needs --diff FILE.");
    const hunks = hunksOf(decodeText(await readDiff("--diff", diff)), diff);
    return ofAll((runs) => reviewReport(runs, hunks));
  }
  if (diff !== undefined) throw new ConfigError("usage", "--diff needs --format github-review.");
  if (format === "otlp") {
    const { otlpReport, contentChars } = await import("../output/report/spans.js");
    return { render: otlpReport, stepChars: contentChars() };
  }
  return {
    markdown: ofAll(markdownReport, patch),
    json: ofAll(jsonReport),
    junit: ofAll(junitReport),
    sarif: ofAll((runs) => sarifReport(runs, manifest.version)),
    codequality: ofAll(codeQualityReport),
    html: { ...ofAll(htmlReport, patch), stepChars: MAX_TEXT_CHARS },
    atif: { render: atifReport, stepChars: Infinity },
  }[format];
}

/** A patch is never shown beside the proof of another. A run without `--patch` logs no hash. */
async function addPatch(runs: LoggedRun[], file: string): Promise<void> {
  const bytes = await readDiff("--patch", file);
  const hash = createHash("sha256").update(bytes).digest("hex");
  const owners = runs.filter(({ patch_sha256, changed_files }) =>
    patch_sha256 ? patch_sha256 === hash : runs.length === 1 && changed_files.length > 0,
  );
  if (owners.length === 0) {
    const message = `--patch ${file} is not the patch that the log names by its hash. Give the file that the run wrote, unchanged.`;
    throw new ConfigError("input", message);
  }
  for (const run of owners) run.patch = decodeText(bytes);
}

async function readDiff(flag: string, file: string): Promise<Uint8Array> {
  const bytes = await readUpTo(openInput(file), MAX_DIFF_BYTES).catch((error) => {
    throw new ConfigError("input", `${flag} ${file}: ${messageOf(error)}. Check the path.`);
  });
  if (bytes.length > MAX_DIFF_BYTES) {
    throw new ConfigError("input", `${flag} ${file} is over 64 MiB. Leave generated files out.`);
  }
  return bytes;
}
