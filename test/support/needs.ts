import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";

/** Real data for tests, kept beside the project and never in it. */
export const SHARED_DATA = join(import.meta.dirname, "../../../shared/data");

function skippedBecause(why) {
  const skipped = (name) =>
    test(name, (context) => {
      process.stderr.write(`skipped "${name}": ${why}\n`);
      context.skip(why);
    });
  return Object.assign(skipped, { each: () => skipped });
}

/** `test`, if this command works here. If not, a visible skip; under `.ci/run`, a failure. */
export function testWith(program, ...args) {
  if (spawnSync(program, args, { stdio: "ignore" }).status === 0) return test;
  const why = `${program} is missing or does not work here`;
  if (process.env.CHECKREIN_NO_SKIPS) throw new Error(why);
  return skippedBecause(why);
}

export const testWithSandbox = () =>
  testWith("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true");

export const testWithData = () =>
  existsSync(SHARED_DATA) ? test : skippedBecause("there is no ../shared/data");
