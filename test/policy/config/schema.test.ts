import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod/mini";
import { policySchema } from "../../../src/policy/config/schema.js";
import { PRESETS } from "../../../src/policy/load.js";
import { PROTECTED } from "../../../src/policy/paths/protections.js";

/** For editors. They stand here so that no run pays for loading them. */
const DESCRIPTIONS = {
  version: "The format of this file.",
  extends: `Presets (${PRESETS.join(", ")}), or other policy files by their path from this one.`,
  allow: "What the model may do. Anything else is denied.",
  "allow.read": "Globs from the workspace. A folder covers all that is in it.",
  "allow.write": "Globs from the workspace. These paths may be read too.",
  "allow.run":
    'The words that a command starts with. * is a wildcard in a word; "*" is any command.',
  "allow.tool": "Agent, or MCP tools such as mcp__github__get_*.",
  "allow.fetch": "Hosts that WebFetch may read: a name, *.example.com, localhost:PORT, or all.",
  "allow.with": "Patterns that the tool's parameters must match, by name. * is a wildcard.",
  "allow.except": "What this rule leaves out, read as a deny is.",
  "allow.exact": "The command may have no further words.",
  "allow.env": "Variables that only this command gets.",
  "allow.network": "Hosts that only this command may reach.",
  "allow.reason": "A note for people who read the policy.",
  deny: "What the model may never do. A deny beats every allow.",
  "deny.read":
    "Globs, in any letter case; one with no slash matches at any depth. Denies writing too.",
  "deny.write": "Globs, in any letter case; one with no slash matches at any depth.",
  "deny.run": "A program, its subcommand, and words that may stand anywhere among its arguments.",
  "deny.tool": "Names of tools. * is a wildcard.",
  "deny.fetch": "Hosts that WebFetch may not read.",
  "deny.with": "Denies only the calls whose parameters match these patterns, in any letter case.",
  "deny.except": "What this rule leaves out. It still needs an allow.",
  "deny.reason": "What the model is told.",
  "deny.stop": "A match ends the run with exit code 3.",
  env: "Names of variables that every command gets. * is a wildcard.",
  unmask: "Names of variables that look secret and are not.",
  network: "Hosts that every command may reach: a name, localhost:PORT, or all.",
  scratch: "Globs that may be written, but do not count as the run's changes.",
  sandbox:
    "auto warns where there is no sandbox; required refuses to run without bubblewrap; confined also takes Landlock.",
  unprotect: `Built-in protections to lift: ${PROTECTED.join(", ")}, or a path under one.`,
  limits: "A flag of agent run beats these.",
  "limits.turns": "Model calls of the main loop.",
  "limits.cost_usd": "A hard cap over all model calls, or none.",
  "limits.total_tokens": "A hard cap on input, cache and output tokens together.",
  "limits.timeout": "For the whole run, such as 90s, 15m or 1h.",
  "limits.tool_timeout": "For one tool call.",
  "limits.denials": "One denial more than this ends the run.",
  prices: "USD per million tokens, by model id.",
  models: "The known model that an id stands for, such as my-deployment: claude-sonnet-4-6.",
  test_files: "Globs of further test files, which --prove holds intact.",
  hooks: "Commands to run at points of the run, in the shape of Claude Code's hooks.",
  mcp: "MCP servers by name, in the shape of mcpServers.",
  "mcp.optional": "If the server does not start, warn and go on.",
  tests: "Calls and their expected decisions, for agent policy check.",
};

function editorSchema() {
  const unused = new Set(Object.keys(DESCRIPTIONS));
  const annotate = (node, path) => {
    for (const [key, inner] of Object.entries(node.properties ?? {})) {
      const name = [...path, key].join(".");
      if (unused.delete(name)) inner.description = DESCRIPTIONS[name];
      annotate(inner, [...path, key]);
    }
    for (const inner of [node.items, node.additionalProperties, ...(node.anyOf ?? [])]) {
      if (inner) annotate(inner, path);
    }
  };
  const schema = JSON.parse(JSON.stringify(z.toJSONSchema(policySchema, { io: "input" })));
  annotate(schema, []);
  expect([...unused]).toEqual([]);

  const { properties } = schema;
  const oneKind = ["read", "write", "run", "tool", "fetch"].map((kind) => ({ required: [kind] }));
  for (const key of ["allow", "deny", "tests"]) properties[key].anyOf[0].items.oneOf = oneKind;
  properties.extends.examples = PRESETS.map((name) => [name]);
  const events = properties.hooks.anyOf[0].properties;
  const $defs = { hookGroups: events.Stop };
  for (const event of Object.keys(events)) events[event] = { $ref: "#/$defs/hookGroups" };
  return { $schema: schema.$schema, title: "checkrein policy", ...schema, $defs };
}

test("the schema for editors is the one that policies are checked by", async () => {
  const text = `${JSON.stringify(editorSchema(), null, 2)}\n`;
  await expect(text).toMatchFileSnapshot("../../../schemas/policy.schema.json");
});

test("it accepts a whole policy, and refuses a rule of two kinds", () => {
  const valid = new Ajv2020({ strict: false }).compile(editorSchema());
  const frozen = readFileSync(join(import.meta.dirname, "../fixtures/version-1.yaml"), "utf8");
  expect(valid(parse(frozen)), JSON.stringify(valid.errors)).toBe(true);
  expect(valid({ version: 1, allow: [{ read: "a", run: "b" }] })).toBe(false);
  expect(valid({ version: 1, denny: [] })).toBe(false);
});
