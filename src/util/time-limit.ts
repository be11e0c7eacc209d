import { runInNewContext } from "node:vm";
import { orUndefined } from "./or-undefined.js";

/** For synchronous work, which no timer or signal can interrupt. Nothing if it is late or throws. */
export function withTimeLimit<T>(ms: number, work: () => T): T | undefined {
  return orUndefined<T>(() => runInNewContext("work()", { work }, { timeout: ms }));
}
