import type { QueryEngine } from "../../engine/query-engine.js";
import { ConfigError } from "../../protocol/ending.js";
import { type HistoryChange, isHistoryChange, type JournalEntry } from "../../protocol/journal.js";
import type { Session } from "../../session/read.js";
import { continueSession, type SessionWriter, startSession } from "../../session/write.js";
import { plural } from "../../util/text.js";
import type { RunScope } from "../lifecycle/context.js";
import { isSameFile, refuseSaveOverOutputs } from "./own-files.js";

/** The run's session files: the one that it resumes, the one that it replays, the one it writes. */
export class Recording {
  readonly #scope: RunScope;
  #resumed: Session | undefined;
  #writer: SessionWriter | undefined;
  replayed: readonly JournalEntry[] | undefined;

  constructor(scope: RunScope) {
    this.#scope = scope;
  }

  /** The file that is written, if any. */
  get file(): string | undefined {
    return this.#scope.options.session ?? this.#scope.options.resume;
  }

  /** Reads only, so that a run which fails in set-up leaves every session as it was. */
  async read(): Promise<void> {
    const { resume, replay, task, taskFile } = this.#scope.options;
    if (resume !== undefined) this.#resumed = await this.#load(resume);
    if (this.#resumed && (task ?? taskFile) === undefined && !hasMessages(this.#resumed)) {
      throw new ConfigError(
        "input",
        `${resume} holds no task to go on with. Give one with --task.`,
      );
    }
    if (replay !== undefined) this.replayed = (await this.#load(replay)).entries;
  }

  /** Starts to write. The engine takes over the history that is resumed, if any. */
  open(engine: QueryEngine): void {
    const { options, secrets, events } = this.#scope;
    const appends = options.resume !== undefined && this.#writesTo(options.resume);
    if (this.file !== undefined) {
      this.#writer = appends
        ? continueSession(this.file, this.#resumed?.repaired, secrets.mask)
        : startSession(this.file, secrets.mask);
      this.#scope.closers.push(() => {
        this.#writer?.close();
        this.#writer = undefined;
      });
    }
    const history = this.#resumed?.entries.filter(isHistoryChange);
    this.#resumed = undefined;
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
    return (await this.#load(file)).entries.filter(isHistoryChange);
  }

  saveHistory(file: string, history: readonly HistoryChange[]): void {
    // The run's own session holds the history already, and more.
    if (this.#writesTo(file)) return;
    refuseSaveOverOutputs(this.#scope.options, file);
    const writer = startSession(file, this.#scope.secrets.mask);
    for (const change of history) writer.append(change);
    writer.close();
  }

  async #load(file: string): Promise<Session> {
    const session = await (await import("../../session/read.js")).readSession(file);
    if (session.tornLine !== undefined) {
      const message = `${file}:${session.tornLine} was cut off while it was written, and is left out.`;
      this.#scope.events.warn("torn_session", message);
    }
    return session;
  }

  #writesTo(file: string): boolean {
    return this.file !== undefined && isSameFile(this.file, file);
  }
}

function hasMessages({ entries }: Session): boolean {
  const last = entries.findLast(({ type }) => type === "message" || type === "history");
  return last?.type === "history" ? last.messages.length > 0 : last !== undefined;
}
