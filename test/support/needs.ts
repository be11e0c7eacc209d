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

/** `test`, if its need is met. If not, a visible skip; under `.ci/run`, a failure. */
function testIf(met, whyNot) {
  if (met) return test;
  if (process.env.CHECKREIN_NO_SKIPS) throw new Error(whyNot);
  return skippedBecause(whyNot);
}

const works = new Map();

export function testWith(program, ...args) {
  const line = JSON.stringify([program, args]);
  if (!works.has(line)) works.set(line, spawnSync(program, args, { stdio: "ignore" }).status === 0);
  return testIf(works.get(line), `${program} is missing or does not work here`);
}

export const testAsRoot = () => testIf(process.getuid?.() === 0, "it needs root");

export const testWithSandbox = () =>
  testWith("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true");

export const testWithData = () =>
  existsSync(SHARED_DATA) ? test : skippedBecause("there is no ../shared/data");
