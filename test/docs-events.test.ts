import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/agent.js";
import { testWith } from "./support/needs.js";
import { folder } from "./support/project.js";

const read = (name) => readFileSync(join(ROOT, name), "utf8");
const page = read("docs/events.md");

testWith("jq", "--version")("each recipe prints what the page says", () => {
  const { dir } = folder({ "events.ndjson": read("test/output/fixtures/events-v1.ndjson") });
  const recipes = [...page.matchAll(/^(jq .*)\n((?:# .*\n)+)/gm)];
  expect(recipes).toHaveLength(6);
  for (const [, command, printed] of recipes) {
    expect(execSync(command, { cwd: dir, encoding: "utf8" })).toBe(printed.replace(/^# /gm, ""));
  }
});

test("the page names every event and field", () => {
  const schema = JSON.parse(read("schemas/event.schema.json"));
  const names = (schema.oneOf ?? schema.anyOf).flatMap(({ properties }) => [
    properties.type.const,
    ...Object.keys(properties),
  ]);
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
