/** The shape of a policy file. `schemas/policy.schema.json` is generated from it. */
import * as z from "zod/mini";
import { HOOK_EVENTS, type HookEvent, SANDBOX_MODES } from "../../protocol/settings.js";

const text = z.string().check(z.minLength(1));
const texts = z.optional(z.union([text, z.array(text)]));
const flag = z.optional(z.boolean());
const count = (least: number) => z.int().check(z.gte(least));
const amount = z.number().check(z.gte(0));
const duration = z.optional(z.union([z.string(), z.number()]));

const scalar = () => z.union([z.string(), z.number(), z.boolean()]);
const parameters = z.optional(
  z.lazy(() => z.record(z.string(), z.union([...scalar().def.options, z.array(scalar())]))),
);

const eachKind = <T>(it: T) => ({ read: it, write: it, run: it, tool: it, fetch: it });
const kinds = eachKind(texts);
const reason = z.optional(z.string());
const allow = z.strictObject({
  ...kinds,
  except: texts,
  with: parameters,
  exact: flag,
  env: texts,
  network: texts,
  reason,
});
const deny = z.strictObject({ ...kinds, except: texts, with: parameters, reason, stop: flag });

/** The schema of a rare key is built only for a policy that has the key, which speeds the start. */
const later = <T extends z.ZodMiniType>(build: () => T) => z.nullish(z.lazy(build));

const test = () =>
  z.strictObject({
    ...eachKind(z.optional(text)),
    with: z.optional(z.record(z.string(), z.unknown())),
    expect: z.enum(["allow", "deny"]),
  });

const limits = () =>
  z.strictObject({
    turns: z.optional(count(1)),
    cost_usd: z.optional(z.union([z.number().check(z.gt(0)), z.literal("none")])),
    total_tokens: z.optional(z.union([count(1), z.literal("none")])),
    timeout: duration,
    tool_timeout: duration,
    denials: z.optional(count(0)),
  });

const price = () =>
  z.strictObject({
    input: amount,
    output: amount,
    cache_read: z.optional(amount),
    cache_write: z.optional(amount),
  });

const scalarMap = () => z.optional(z.record(z.string(), scalar()));

const hook = () =>
  z.strictObject({
    type: z.optional(z.literal("command")),
    command: text,
    args: z.optional(z.array(scalar())),
    env: scalarMap(),
    timeout: duration,
    if: z.optional(text),
    shell: z.optional(z.literal("bash")),
    async: z.optional(z.literal(false)),
    statusMessage: z.optional(z.string()),
  });

const hooks = () => {
  const group = z.strictObject({ matcher: z.optional(z.string()), hooks: z.array(hook()) });
  const groups = z.optional(z.array(group));
  const events = Object.fromEntries(HOOK_EVENTS.map((event) => [event, groups]));
  return z.strictObject(events as Record<HookEvent, typeof groups>);
};

const server = () =>
  z.strictObject({
    type: z.optional(z.enum(["stdio", "http", "streamable-http"])),
    command: z.optional(text),
    args: z.optional(z.array(scalar())),
    env: scalarMap(),
    url: z.optional(text),
    headers: scalarMap(),
    optional: flag,
  });

export const policySchema = z.strictObject({
  version: z.literal(1),
  extends: z.nullable(texts),
  allow: z.nullish(z.array(allow)),
  deny: z.nullish(z.array(deny)),
  env: z.nullable(texts),
  unmask: z.nullable(texts),
  network: z.nullable(texts),
  scratch: z.nullable(texts),
  sandbox: z.optional(z.enum(SANDBOX_MODES)),
  unprotect: z.nullable(texts),
  limits: later(limits),
  prices: later(() => z.record(z.string(), price())),
  models: later(() => z.record(z.string(), text)),
  test_files: z.nullable(texts),
  hooks: later(hooks),
  mcp: later(() => z.record(z.string(), server())),
  tests: later(() => z.array(test())),
});

export type PolicyDocument = z.infer<typeof policySchema>;
