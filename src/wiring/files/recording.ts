import type { QueryEngine } from "../../engine/query-engine.js";
import { ConfigError } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import { type HistoryChange, isHistoryChange, type JournalEntry } from "../../protocol/journal.js";
import type { GitChanges, Work } from "../../protocol/workspace.js";
import type { Session } from "../../session/read.js";
import { continueSession, type SessionWriter, startSession } from "../../session/write.js";
import { plural } from "../../util/text.js";
import type { RunContext } from "../lifecycle/context.js";
import { isSameFile, type OwnFiles } from "./own-files.js";

/** The run's session files: the one that it resumes, the one that it replays, the one it writes. */
export class Recording {
  #writer: SessionWriter | undefined;
  /** The resumed session's work. A run that was killed, or had no git, has not listed it. */
  readonly work: Work | "unknown" | undefined;

  /** Reads only, so that a run which fails in set-up leaves every session as it was. */
  static async read(run: RunContext): Promise<Recording> {
    const { resume, replay, task, taskFile } = run.options;
    const resumed = resume === undefined ? undefined : await load(resume, run.events.warn);
    if (resumed && (task ?? taskFile) === undefined && !hasMessages(resumed)) {
      const message = `${resume} holds no task to go on with. Give one with --task.`;
      throw new ConfigError("input", message);
    }
    const replayed = replay === undefined ? undefined : await load(replay, run.events.warn);
    return new Recording(run, resumed, replayed?.entries);
  }

  private constructor(
    private readonly run: RunContext,
    /** Given up once the engine has it, since it may be large. */
    private resumed: Session | undefined,
    readonly replayed: readonly JournalEntry[] | undefined,
  ) {
    const last = resumed?.entries.at(-1);
    this.work = last?.type === "changes" ? last : resumed && "unknown";
  }

  /** The file that is written, if any. */
  get file(): string | undefined {
    return this.run.options.session ?? this.run.options.resume;
  }

  /** Starts to write. The engine takes over the history that is resumed, if any. */
  open(engine: QueryEngine, git: GitChanges | undefined): void {
    const { options, secrets, events, teardown } = this.run;
    const appends = options.resume !== undefined && this.#writesTo(options.resume);
    if (this.file !== undefined) {
      this.#writer = appends
        ? continueSession(this.file, this.resumed?.repaired, secrets.mask)
        : startSession(this.file, secrets.mask);
      teardown.defer("last", () => {
        const writer = this.#writer;
        this.#writer = undefined;
        const work = writer && git?.work();
        writer?.close(work && { type: "changes", ...work });
      });
    }
    const history = this.resumed?.entries.filter(isHistoryChange);
    this.resumed = undefined;
    const interrupted = history ? engine.restore(history, { record: !appends }) : [];
    if (interrupted.length === 0) return;
    const calls = `${plural(interrupted.length, "call")} of the earlier run had no result`;
    events.warn(
      "interrupted_call",
      `${calls}, and will not be run again: ${interrupted.join(", ")}.`,
    );
  }

  append(entry: JournalEntry): void {
    this.#writer?.append(entry);
  }

  async loadHistory(file: string): Promise<HistoryChange[]> {
    return (await load(file, this.run.events.warn)).entries.filter(isHistoryChange);
  }

  saveHistory(file: string, history: readonly HistoryChange[], ownFiles: OwnFiles): void {
    // The run's own session holds the history already, and more.
    if (this.#writesTo(file)) return;
    ownFiles.addSaved(file, () => {
      const writer = startSession(file, this.run.secrets.mask);
      for (const change of history) writer.append(change);
      writer.close();
    });
  }

  #writesTo(file: string): boolean {
    return this.file !== undefined && isSameFile(this.file, file);
  }
}

async function load(file: string, warn: Warn): Promise<Session> {
  const session = await (await import("../../session/read.js")).readSession(file);
  if (session.tornLine !== undefined) {
    const message = `${file}:${session.tornLine} was cut off while it was written, and is left out.`;
    warn("torn_session", message);
  }
  return session;
}

function hasMessages({ entries }: Session): boolean {
  const last = entries.findLast(({ type }) => type === "message" || type === "history");
  return last?.type === "history" ? last.messages.length > 0 : last !== undefined;
}
