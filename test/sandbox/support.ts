import { readdirSync, readFileSync } from "node:fs";

let counter = 0;

/** A `sleep` whose length is this test's own, so that it can be found among all processes. */
export function sleeper() {
  const seconds = `600.${process.pid}0${++counter}`;
  const isOurs = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, pids: () => readdirSync("/proc").filter(isOurs) };
}
