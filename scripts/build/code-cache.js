import { writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import bundle from "../../bin/bundle.js";

export function writeCodeCache() {
  // Left to itself, V8 compiles a function at its first call, and would cache almost nothing.
  setFlagsFromString("--no-lazy");
  const script = bundle.compile();
  // A cache is refused under other flags than those that it was written with.
  setFlagsFromString("--lazy");
  writeFileSync(bundle.cacheFile, script.createCachedData());
}
