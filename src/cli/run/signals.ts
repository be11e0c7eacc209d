import { constants } from "node:os";
import { endingOfAbort, onAbort } from "../../engine/abort.js";
import { type Ending, exitCodeOf } from "../../protocol/ending.js";
import { endingOfError } from "../../wiring/lifecycle/conclude.js";
import { isClosedPipe, stdoutFault } from "../stdout.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
/** After a signal, a reader that takes nothing is not waited for longer than this. */
const LAST_WRITE_MS = 2500;

/** Aborts with the right `Ending` on a signal, a closed stdout or an error that nothing caught. */
export function watchProcess(): AbortController {
  const stop = new AbortController();
  const end = (ending: Ending): void => stop.abort(ending);
  for (const name of SIGNALS) {
    const exitCode = 128 + constants.signals[name];
    process.on(name, () => end({ reason: "signal", exitCode, message: `${name} ended the run.` }));
  }
  process.stdout.on("error", (error: Error) => {
    if (!isClosedPipe(error)) {
      return end({ reason: "input", message: `Stdout could not be written: ${error.message}.` });
    }
    const exitCode = 128 + constants.signals.SIGPIPE;
    end({ reason: "output_closed", exitCode, message: "Stdout was closed, which ends the run." });
  });
  process.on("uncaughtException", (error) => end(endingOfError(error)));
  return stop;
}

/** `process.exit` alone would cut what a slow reader has not taken yet. */
export function exitWhenWritten(code: number, stop: AbortSignal): void {
  // A result that never reached its reader is no pass.
  const exitUnheard = (): never => process.exit(code || exitCodeOf(endingOfAbort(stop)));
  onAbort(stop, () => {
    if (endingOfAbort(stop).reason === "signal") setTimeout(exitUnheard, LAST_WRITE_MS);
  });
  process.stdout.write("", (error) => {
    // The fault of an earlier write is announced a moment after it.
    setImmediate(() =>
      process.stderr.write("", () => (error || stdoutFault() ? exitUnheard() : process.exit(code))),
    );
  });
}
