import { randomUUID } from "node:crypto";
import type { CostTracker } from "../../engine/budget/cost-tracker.js";
import type { TokenBudget } from "../../engine/budget/token-budget.js";
import type { Gates } from "../../gates/gates.js";
import { type Ending, messageOf } from "../../protocol/ending.js";
import type { Denial, GateResult, RunEvent } from "../../protocol/events.js";
import type { Shell } from "../../protocol/shell.js";
import type { StepContext } from "../../protocol/tool.js";
import type { ChangeTracker } from "../../protocol/workspace.js";
import { findSecrets } from "../../secrets/find.js";
import { Secrets } from "../../secrets/secrets.js";
import { systemClock } from "../../util/clock.js";
import type { RunOptions } from "../options/table.js";
import { EventLog } from "./event-log.js";

/** What a run has from its first moment, and what set-up adds: it must be able to end at any point. */
export class RunScope {
  readonly options: RunOptions;
  readonly env: Record<string, string | undefined>;
  readonly runId = randomUUID();
  readonly startedAt = systemClock.now();
  readonly secrets: Secrets;
  readonly events: EventLog;
  readonly step: StepContext;
  readonly denials: Denial[] = [];
  readonly verdicts: GateResult[] = [];
  /** Each runs once the work is over, beside the others. */
  readonly closers: (() => unknown)[] = [];
  readonly #stop = new AbortController();

  cost?: CostTracker;
  budget?: TokenBudget;
  shell?: Shell;
  changes?: ChangeTracker;
  gates?: Gates;
  /** Set once the run has started: a fault in set-up leaves an earlier patch alone. */
  patch?: string;
  /** Runs after the changes are counted, and before the result. */
  lastly?: () => Promise<void>;

  constructor(options: RunOptions) {
    this.options = options;
    this.env = options.env ?? process.env;
    this.secrets = new Secrets(findSecrets(this.env, []));
    this.events = new EventLog({ deltas: options.deltas, onEvent: this.#tell }, this.secrets);
    this.step = { signal: this.#stop.signal, emit: this.events.emit };
  }

  readonly stdin = (): AsyncIterable<Uint8Array> => this.options.stdin ?? process.stdin;

  /** A listener that throws ends the run, which must still be wound down. */
  readonly #tell = (event: RunEvent): void => {
    try {
      this.options.onEvent?.(event);
    } catch (error) {
      this.abort({
        reason: "crash",
        message: `An event could not be passed on: ${messageOf(error)}`,
      });
    }
  };

  abort(ending: Ending): void {
    this.#stop.abort(ending);
  }
}
