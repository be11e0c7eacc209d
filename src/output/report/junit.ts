import { clip, firstLine, oneLine } from "../../util/text.js";
import { asPlain } from "../findings.js";
import { gatesOf, proofLines } from "../proof-table.js";
import {
  calledModel,
  deniedCalls,
  findingsOf,
  passed,
  placeOf,
  statusLine,
} from "../run-record.js";
import { escapeMarkup } from "./markup.js";
import { costOf, type LoggedRun } from "./read-log.js";

const MAX_TEXT_CHARS = 100_000;

interface Case {
  name: string;
  ms: number;
  /** `failure`: the work did not pass. `error`: it could not be judged. */
  fault?: { tag: "failure" | "error"; message: string; detail: string } | undefined;
}

/** A suite for each run: one case for its verdict, and one for each gate. */
export function junitReport(runs: readonly LoggedRun[]): string {
  const counts = countsOf(runs.flatMap(casesOf));
  const all = element("testsuites", { name: "checkrein", ...counts }, runs.map(suite));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${all}\n`;
}

function suite(run: LoggedRun): string {
  const cases = casesOf(run);
  const testcases = cases.map(({ name, ms, fault }) =>
    element(
      "testcase",
      { classname: run.file, name, time: ms / 1000 },
      fault ? [element(fault.tag, { message: fault.message }, fault.detail)] : [],
    ),
  );
  const notes = [
    ...proofLines(run),
    run.text ?? "",
    ...findingsOf([run])
      .map(asPlain)
      .map((it) => [placeOf(it), it.severity, it.message].filter(Boolean).join(": ")),
    ...deniedCalls(run).map(({ call, reason }) => `denied ${call}: ${reason}`),
    calledModel(run) && costOf(run),
  ];
  return element("testsuite", { name: run.file, ...countsOf(cases) }, [
    ...testcases,
    element("system-out", {}, notes.filter(Boolean).join("\n")),
  ]);
}

function casesOf(run: LoggedRun): Case[] {
  const tag = run.status === "failed" || run.status === "denied" ? "failure" : "error";
  const fault = { tag, message: statusLine(run), detail: run.error?.message ?? "" } as const;
  const seen = new Map<string, number>();
  const gates = gatesOf(run).map(({ name, passed, detail }): Case => {
    // Viewers merge cases that share a name.
    const nth = (seen.get(name) ?? 0) + 1;
    seen.set(name, nth);
    const message = oneLine(firstLine(detail), 300);
    return {
      name: `gate: ${name}${nth > 1 ? ` ${nth}` : ""}`,
      ms: 0,
      fault: passed ? undefined : { tag: "failure", message, detail },
    };
  });
  return [{ name: "run", ms: run.duration_ms, fault: passed(run) ? undefined : fault }, ...gates];
}

function countsOf(cases: readonly Case[]) {
  return {
    tests: cases.length,
    failures: cases.filter(({ fault }) => fault?.tag === "failure").length,
    errors: cases.filter(({ fault }) => fault?.tag === "error").length,
    time: cases.reduce((sum, { ms }) => sum + ms, 0) / 1000,
  };
}

/** `content` is text, or elements. */
function element(tag: string, attributes: object, content: string | string[]): string {
  const pairs = Object.entries(attributes).map(([name, value]) => ` ${name}="${xml(`${value}`)}"`);
  const inner = typeof content === "string" ? xml(content) : ["", ...content, ""].join("\n");
  return `<${tag}${pairs.join("")}${content.length === 0 ? "/>" : `>${inner}</${tag}>`}`;
}

function xml(text: string): string {
  return escapeMarkup(clip(text, MAX_TEXT_CHARS));
}
