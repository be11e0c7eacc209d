import { factsOf } from "../protocol/built-in-tools.js";
import { type Finding, SEVERITIES, type Severity } from "../protocol/events.js";
import type { Report } from "../tools/report.js";
import type { OutputSchema } from "./output-schema.js";

export function isWritingTool(tool: string): boolean {
  return ["files", "by call"].includes(factsOf(tool).changes);
}

/** What the model has said by calling `Report`, and whether that still counts. */
export class ModelReport {
  #latest: { report: Report; judged: boolean; outdated: boolean; isAskedAgain?: true } | undefined;
  /** The model's reason for each test file that it rewrote, from any of its reports. */
  readonly testUpdates = new Map<string, string>();
  readonly #toRevert: string[] = [];
  /** The model's last call of `Report` was not accepted, so its verdict is unknown. */
  isOwed = false;

  constructor(
    readonly schema: OutputSchema | undefined,
    private readonly failOn: Severity | undefined,
  ) {}

  /** A pass speaks only for the work before it. A failure stands until another report replaces it. */
  get current(): Report | undefined {
    const latest = this.#latest;
    return latest?.outdated && latest.report.outcome === "pass" ? undefined : latest?.report;
  }

  get wasGiven(): boolean {
    return this.#latest !== undefined;
  }

  receive(given: Report): void {
    this.#toRevert.push(...(given.revert ?? []));
    for (const { path, reason } of given.testUpdates ?? []) this.testUpdates.set(path, reason);
    const latest = this.#latest;
    const dropsBadNews = latest?.isAskedAgain && this.failsTheRun() && !this.failsTheRun(given);
    const report =
      latest && (!latest.judged || dropsBadNews) ? joined(latest.report, given) : given;
    this.#latest = { report, judged: false, outdated: false };
    this.isOwed = false;
  }

  /** A call was not accepted. It may have held bad news, so no earlier pass speaks for it. */
  miss(): void {
    if (this.failsTheRun()) return;
    this.isOwed = true;
    if (this.#latest) this.#latest.outdated = true;
  }

  /** The model is to mend a detail, which must not turn a failure into a pass. */
  askAgain(): void {
    if (this.#latest) this.#latest.isAskedAgain = true;
  }

  /** A gate has checked what the model said. */
  revise(parts: Partial<Report>): void {
    const { current } = this;
    if (current && this.#latest) this.#latest.report = { ...current, ...parts };
  }

  /** The files that the model has asked to have put back since the last call. */
  takeReverts(): string[] {
    return this.#toRevert.splice(0);
  }

  markJudged(): void {
    if (this.#latest) this.#latest.judged = true;
  }

  noteCall(tool: string): void {
    if (this.#latest?.judged && isWritingTool(tool)) this.#latest.outdated = true;
  }

  /** A follow-up began: an earlier pass no longer counts, and bad news stands until replaced. */
  reset(): void {
    if (this.failsTheRun(this.#latest?.report)) this.markJudged();
    else this.#latest = undefined;
  }

  /** Another attempt begins. */
  clear(): void {
    this.#latest = undefined;
    this.isOwed = false;
    this.#toRevert.length = 0;
    this.testUpdates.clear();
  }

  failsTheRun(report = this.current): boolean {
    return report !== undefined && (report.outcome === "fail" || this.failing(report).length > 0);
  }

  /** The findings at or above `--fail-on`. Where they are tested, only the confirmed ones. */
  failing({ findings }: Report): Finding[] {
    const failing = SEVERITIES.slice(0, this.failOn ? SEVERITIES.indexOf(this.failOn) + 1 : 0);
    return findings.filter(
      ({ severity, evidence = "confirmed" }) =>
        failing.includes(severity) && evidence === "confirmed",
    );
  }
}

/** Calls in one reply are parts of one report, so the last must not hide the others. */
function joined(first: Report, second: Report): Report {
  const findings = [...first.findings, ...second.findings];
  return {
    outcome: first.outcome === "fail" ? "fail" : second.outcome,
    summary: [...new Set([first.summary, second.summary])].join("\n\n").trim(),
    findings: [...new Map(findings.map((it) => [JSON.stringify(it), it])).values()],
    cause: second.cause ?? first.cause,
    output: second.output === undefined ? first.output : second.output,
  };
}
