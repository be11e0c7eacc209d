/** Commands that go on after their call has returned. */
import { messageOf } from "../protocol/ending.js";
import type { CommandResult } from "../protocol/shell.js";
import { type Mask, oneLine } from "../util/text.js";
import type { Logs } from "./output/logs.js";
import { JobOutput, type Output } from "./output/output.js";

const MAX_RUNNING = 8;
const SHOWN_CHARS = 60;

interface Job {
  stop: AbortController;
  running: boolean;
  /** How it ended, in words for the model. */
  ended: Promise<string>;
}

export class Jobs {
  readonly #all = new Map<string, Job>();
  readonly #news = new Map<string, string>();

  constructor(
    private readonly logs: Logs,
    private readonly mask: Mask,
  ) {}

  get running(): number {
    return this.#runningIds().length;
  }

  whyNoMore(): string | undefined {
    if (this.running < MAX_RUNNING) return undefined;
    return `Not run: ${MAX_RUNNING} jobs are running. End one with TaskStop: ${this.#runningIds().join(", ")}.`;
  }

  /** Returns at once, with what the model needs to follow the job. */
  start(
    line: string,
    run: (output: Output, signal: AbortSignal) => Promise<CommandResult>,
  ): string {
    const id = `job-${this.#all.size + 1}`;
    const log = this.logs.create(id);
    const stop = new AbortController();
    const outcome = run(new JobOutput(log, this.mask), stop.signal).then(
      ({ exitCode, timedOut, output, notes }) => {
        if (exitCode === null) return `${timedOut ? "timed out" : "was stopped"}. Log: ${log}`;
        return [`exited with code ${exitCode}. Log: ${log}`, output, ...notes].join("\n").trim();
      },
      (error: unknown) => (stop.signal.aborted ? "was stopped." : `failed: ${messageOf(error)}`),
    );
    const ended = outcome.then((how) => {
      const text = `${id} (\`${oneLine(this.mask(line), SHOWN_CHARS)}\`) ${this.mask(how)}`;
      job.running = false;
      this.logs.release(log);
      this.#news.set(id, text);
      return text;
    });
    const job = { stop, running: true, ended };
    this.#all.set(id, job);
    return `Started ${id}. Log: ${log}\nEnd it with TaskStop, not with kill.`;
  }

  async stop(id: string): Promise<string> {
    const job = this.#all.get(id);
    if (!job) {
      const running = this.#runningIds().join(", ") || "none";
      throw new Error(`There is no job ${oneLine(id, SHOWN_CHARS)}. Running: ${running}.`);
    }
    job.stop.abort();
    const text = await job.ended;
    this.#news.delete(id);
    return text;
  }

  async stopAll(): Promise<void> {
    const jobs = [...this.#all.values()];
    for (const { stop } of jobs) stop.abort();
    await Promise.all(jobs.map(({ ended }) => ended));
  }

  news(): string[] {
    const lines = [...this.#news.values()];
    this.#news.clear();
    return lines;
  }

  #runningIds(): string[] {
    return [...this.#all].flatMap(([id, { running }]) => (running ? id : []));
  }
}
