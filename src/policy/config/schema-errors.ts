/** Turns what zod found into `file:line: cause. fix`. */
import * as z from "zod/mini";
import { ConfigError } from "../../protocol/ending.js";
import { nearest } from "../../util/nearest.js";
import { oneLine } from "../../util/text.js";
import { policySchema } from "./schema.js";
import type { KeyPath, YamlFile } from "./yaml-file.js";

type Schema = z.core.JSONSchema.JSONSchema;

const MAX_SHOWN = 5;

const TYPES: Readonly<Record<string, string>> = {
  array: "a list",
  object: "a map",
  boolean: "true or false",
  integer: "a whole number",
  number: "a number",
};

const MISPLACED: Readonly<Record<string, string>> = {
  "allow.stop": '"stop" belongs on a deny rule.',
  "deny.exact": '"exact" belongs on an allow rule: a deny matches its words anywhere.',
  "deny.env": '"env" belongs on an allow rule.',
  "deny.network": '"network" belongs on an allow rule.',
  ".mcpServers": 'Write "mcp".',
  ".permissions": "Convert Claude Code's settings with `agent policy import`.",
  ".ask": 'Nothing ever prompts. Move these rules to "allow" or "deny".',
};

export function explainIssues(file: YamlFile, issues: readonly z.core.$ZodIssue[]): ConfigError {
  const root = z.toJSONSchema(policySchema, { io: "input" });
  // A misspelt key also shows as a missing one, so it comes first.
  const unknown = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => [...issue.path, key]) : [],
  );
  const others = issues.filter(({ code }) => code !== "unrecognized_keys").map(({ path }) => path);
  const errors = [
    ...unknown.slice(0, MAX_SHOWN).map((path) => file.error(path, unknownKey(root, path))),
    ...others.slice(0, MAX_SHOWN).map((path) => file.error(path, wrongValue(root, path, file))),
  ];
  const messages = new Set(errors.slice(0, MAX_SHOWN).map(({ message }) => message));
  return new ConfigError("policy", [...messages].join("\n"));
}

function unknownKey(root: Schema, path: KeyPath): string {
  const key = String(path.at(-1));
  const keys = forms(root, path.slice(0, -1)).flatMap((form) => Object.keys(form.properties ?? {}));
  const section = path.length > 1 ? String(path[0]) : "";
  const meant = nearest(key, keys);
  if (section === "hooks" && path.length === 2) {
    const hint = meant ? `Did you mean "${meant}"? ` : "";
    return `The hook event "${key}" is not supported. ${hint}The events are ${keys.join(", ")}.`;
  }
  const fix =
    MISPLACED[`${section}.${key}`] ??
    (meant ? `Did you mean "${meant}"?` : `The keys here are ${keys.join(", ")}.`);
  return `Unknown key "${oneLine(key, 60)}". ${fix}`;
}

function wrongValue(root: Schema, path: KeyPath, file: YamlFile): string {
  const value = path.reduce<unknown>((outer, key) => Object(outer)[key], file.value);
  const name = path.findLast((key) => typeof key === "string");
  const shown = oneLine(JSON.stringify(value) ?? "", 60);
  if (path.length === 0) return 'A policy is a map of keys. Start it with "version: 1".';
  if (name === "version") {
    return value === undefined
      ? 'The key "version" is missing. Add "version: 1" at the top.'
      : `This release reads policies of version 1, not ${shown}. Write "version: 1".`;
  }
  if (path.length === 2 && (name === "allow" || name === "deny")) {
    return `A rule is a map, not ${shown}. Write it as "- run: npm test" or "- write: src/**".`;
  }
  const expected = forms(root, path).filter(({ type }) => type !== "null");
  const wanted = [...new Set(expected.map(describe))].join(" or ");
  if (value === undefined) return `The key "${name}" is missing. Add it: ${wanted}.`;
  const choices = expected.flatMap((form) => form.enum ?? []).map(String);
  const meant = typeof value === "string" && nearest(value, choices);
  const unquoted = [value].flat().some((each) => /^(number|boolean)$/.test(typeof each));
  const [fix = ""] = [
    meant && ` Did you mean "${meant}"?`,
    path[0] === "hooks" && name === "type" && " Other types of hook are not supported.",
    unquoted && wanted.includes("text") && " Put it in quotes.",
  ].filter(Boolean);
  const subject = typeof path.at(-1) === "number" ? `Each item of "${name}"` : `"${name}"`;
  return `${subject} must be ${wanted}, not ${value === null ? "empty" : shown}.${fix}`;
}

/** The forms that the value at this path may take. */
function forms(schema: Schema, path: KeyPath): Schema[] {
  if (schema.anyOf) return schema.anyOf.flatMap((form) => forms(form, path));
  if (Array.isArray(schema.type))
    return schema.type.flatMap((type) => forms({ ...schema, type }, path));
  const [key, ...rest] = path;
  if (key === undefined) return [schema];
  const inner = schema.items ?? schema.properties?.[String(key)] ?? schema.additionalProperties;
  return typeof inner === "object" && !Array.isArray(inner) ? forms(inner, rest) : [];
}

function describe(form: Schema): string {
  if (form.const !== undefined) return String(form.const);
  if (form.enum) return `one of ${form.enum.join(", ")}`;
  if (form.exclusiveMinimum !== undefined) return `a number above ${form.exclusiveMinimum}`;
  const type = TYPES[String(form.type)] ?? "text";
  return form.minimum === undefined ? type : `${type} from ${form.minimum}`;
}
