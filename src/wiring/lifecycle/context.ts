import { randomUUID } from "node:crypto";
import { type Ending, messageOf } from "../../protocol/ending.js";
import type { RunEvent } from "../../protocol/events.js";
import type { StepContext } from "../../protocol/tool.js";
import { secretsInVariables } from "../../secrets/find.js";
import { Secrets } from "../../secrets/secrets.js";
import { systemClock } from "../../util/clock.js";
import type { ByteSource } from "../../util/streams.js";
import type { Environment } from "../../util/variables.js";
import type { RunOptions } from "../options/table.js";
import { EventLog } from "./event-log.js";
import { Tally } from "./tally.js";
import { Teardown } from "./teardown.js";

/** What a run has from its first moment. It is enough to end with a true result. */
export interface RunContext {
  readonly options: Readonly<RunOptions>;
  readonly env: Environment;
  readonly runId: string;
  readonly startedAt: number;
  readonly secrets: Secrets;
  readonly events: EventLog;
  readonly step: StepContext;
  readonly teardown: Teardown;
  readonly tally: Tally;
  stdin(): ByteSource;
  abort(ending: Ending): void;
}

export function createContext(options: RunOptions): RunContext {
  const env = options.env ?? process.env;
  const stop = new AbortController();
  const abort = (ending: Ending): void => stop.abort(ending);
  // A listener that throws ends the run, which must still be wound down.
  const crash = (error: unknown): void =>
    abort({ reason: "crash", message: `An event could not be passed on: ${messageOf(error)}` });
  const onEvent = (event: RunEvent): void => {
    try {
      Promise.resolve(options.onEvent?.(event)).catch(crash);
    } catch (error) {
      crash(error);
    }
  };
  const secrets = new Secrets(secretsInVariables(env, []));
  const events = new EventLog({ deltas: options.deltas, onEvent }, secrets);
  return {
    options,
    env,
    runId: randomUUID(),
    startedAt: systemClock.now(),
    secrets,
    events,
    step: { signal: stop.signal, emit: events.emit },
    teardown: new Teardown(),
    tally: new Tally(),
    stdin: () => options.stdin ?? process.stdin,
    abort,
  };
}
