import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const HELPERS = ["protocol", "util", "process", "secrets", "toolchains"];
const ANY = readdirSync("src").filter((part) => part !== "cli");

/** Beyond the helpers, which all may import. */
const MAY_IMPORT = {
  cli: ANY,
  doctor: ANY,
  "run.ts": ANY,
  "index.ts": ANY,
  wiring: ANY,
  tools: ["sandbox"],
  gates: ["tools", "proof"],
  proof: ["workspace", "sandbox"],
  github: ["output", "tools", "workspace"],
  init: ["workspace", "policy", "proof"],
  commands: ["engine"],
};

const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts"));

/** A target in `src` is its path from there; any other is as it is written. */
const importsOf = new Map(
  files.map((file) => [
    file,
    [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)]
      .map(([, target]) => target)
      .filter((target) => !target.endsWith(".json"))
      .map((target) =>
        target.startsWith(".") ? join(dirname(file), target).replace(/\.js$/, ".ts") : target,
      ),
  ]),
);
const partOf = (file) => file.split("/")[0];

function reachedFrom(file, reached = new Set()) {
  for (const target of importsOf.get(file) ?? []) {
    if (!reached.has(target)) reachedFrom(target, reached.add(target));
  }
  return reached;
}

test("each part imports only the parts below it", () => {
  const strays = files.flatMap((file) => {
    const allowed = [partOf(file), ...HELPERS, ...(MAY_IMPORT[partOf(file)] ?? [])];
    return importsOf
      .get(file)
      .filter((target) => importsOf.has(target) && !allowed.includes(partOf(target)))
      .map((target) => `${file} -> ${target}`);
  });
  expect(strays).toEqual([]);
  expect([...importsOf.values()].flat().length).toBeGreaterThan(300);
});

test("the engine and the commands reach nothing of Node's, also through a helper", () => {
  const pure = files.filter((file) => ["engine", "commands"].includes(partOf(file)));
  const reached = pure.flatMap((file) => [...reachedFrom(file)]);
  expect(reached.filter((target) => target.startsWith("node:"))).toEqual([]);
  expect(pure.flatMap((file) => importsOf.get(file)).filter((it) => !importsOf.has(it))).toEqual(
    [],
  );
});

test("no files import each other in a circle", () => {
  expect(files.filter((file) => reachedFrom(file).has(file))).toEqual([]);
});

test("no folder of code holds more than 16 files", () => {
  const tracked = String(execFileSync("git", ["ls-files", "src", "test"])).split("\n");
  const counts = new Map();
  for (const folder of tracked.map(dirname)) counts.set(folder, (counts.get(folder) ?? 0) + 1);
  expect([...counts].filter(([, count]) => count > 16)).toEqual([]);
});
