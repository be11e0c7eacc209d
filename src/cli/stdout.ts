import { fstatSync, writeFileSync } from "node:fs";
import { EXIT_CODES } from "../protocol/ending.js";
import { orUndefined } from "../util/or-undefined.js";

let fault: NodeJS.ErrnoException | undefined;

/** Why something that was written to stdout did not arrive. */
export const stdoutFault = (): NodeJS.ErrnoException | undefined => fault;

export function isClosedPipe({ code }: NodeJS.ErrnoException): boolean {
  return code === "EPIPE" || code === "ECONNRESET";
}

/** A reader that has seen enough, such as `head`, is no failure. An output that was lost is one. */
export function guardOutput(): void {
  if (orUndefined(() => fstatSync(1).isFile())) {
    // Node takes a short write to a file for a whole one, and that is how a full disk begins.
    process.stdout._write = (chunk: Buffer, _, done) => {
      try {
        writeFileSync(1, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    };
  }
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (fault) return;
    fault = error;
    if (isClosedPipe(error)) return;
    process.stderr.write(`error: Stdout could not be written: ${error.message}.\n`);
    process.on("exit", () => {
      process.exitCode ||= EXIT_CODES.config_error;
    });
  });
  // Progress is a courtesy: nothing depends on anyone reading it.
  process.stderr.on("error", () => {});
}
