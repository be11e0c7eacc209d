import { type Context, createContext, runInContext } from "node:vm";
import { orUndefined } from "./or-undefined.js";

/** One for all calls: each new context costs a millisecond and holds memory. */
let context: Context | undefined;

/** For synchronous work, which no timer or signal can interrupt. Nothing if it is late or throws. */
export function withTimeLimit<T>(ms: number, work: () => T): T | undefined {
  context ??= createContext();
  const shared = Object.assign(context, { work });
  return orUndefined<T>(() => runInContext("work()", shared, { timeout: ms }));
}
