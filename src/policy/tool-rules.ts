import { factsOf } from "../protocol/built-in-tools.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Entry, Policy, Rule, Wildcard } from "./policy.js";
import { deniedBy, quoted, type Refusal, type Verdict } from "./verdict.js";
import { fits, lowerCase } from "./wildcard.js";

/** Without an input: whether some call of the tool could be allowed. */
export function judgeTool({ allow, deny }: Policy, name: string, input?: JsonObject): Verdict {
  const ban = banIn(deny.tool, name, input);
  if (ban) return ban;
  const named = allow.tool.filter(
    ({ pattern, except }) =>
      fits(pattern, name) && !except.some((each) => fitsAnyCase(each.pattern, name)),
  );
  const rule = named.find(({ entry }) => !input || surelyHas(entry, input));
  if (rule) return { rule };
  const denied = `The tool ${quoted(name)} is denied`;
  if (named.length === 0) {
    return { refused: `${denied}: no tool rule allows it.`, needs: { tool: name } };
  }
  const choices = new Set(named.map(({ entry }) => describeParameters(entry)));
  const given = (named[0]?.entry.with ?? []).flatMap(([key]) =>
    isScalar(input?.[key]) ? [[key, String(input?.[key])]] : [],
  );
  return {
    refused: `${denied}: it is allowed only with ${[...choices].join(", or with ")}.`,
    needs: { tool: name, ...(given.length > 0 && { with: Object.fromEntries(given) }) },
  };
}

/** A built-in tool has rules of its own kind. Only a deny of its very name removes it. */
export function builtInBan({ deny }: Policy, name: string, input?: JsonObject) {
  if (factsOf(name).always) return undefined;
  const denies = deny.tool.filter(({ pattern }) => pattern.length === 1);
  return banIn(denies, name, input);
}

export function describeParameters(entry: Entry): string {
  const written = (shapes: Wildcard[]) => shapes.map((shape) => shape.join("*")).join("|");
  return (entry.with ?? []).map(([name, shapes]) => `${name}=${written(shapes)}`).join(" and ");
}

function banIn(
  denies: Rule<Wildcard>[],
  name: string,
  input: JsonObject = {},
): Refusal | undefined {
  const matching = denies.filter(
    ({ pattern, except, entry }) =>
      fitsAnyCase(pattern, name) &&
      !except.some((each) => fits(each.pattern, name)) &&
      mayHave(entry, input),
  );
  const rule = matching.find(({ entry }) => entry.stop) ?? matching[0];
  const condition = rule?.entry.with ? ` with ${describeParameters(rule.entry)}` : "";
  return rule && deniedBy(rule, `The tool ${quoted(name)}${condition}`);
}

/** For an allow: each parameter is given, and all of its values match. */
function surelyHas(entry: Entry, input: JsonObject): boolean {
  return (entry.with ?? []).every(([name, shapes]) => {
    const matches = (value: unknown) =>
      isScalar(value) && shapes.some((shape) => fits(shape, String(value)));
    const values = valuesOf(name, input);
    return Object.hasOwn(input, name) && values.length > 0 && values.every(matches);
  });
}

/** For a deny: one value of each parameter matches as a lenient server would read it, or is a map. */
function mayHave(entry: Entry, input: JsonObject): boolean {
  return (entry.with ?? []).every(([name, shapes]) =>
    valuesOf(name, input).some((value) =>
      isScalar(value)
        ? shapes.some((shape) => fitsAnyCase(shape, String(value).trim()))
        : value !== null,
    ),
  );
}

/** Some servers read a parameter's name in any letter case. */
function valuesOf(name: string, input: JsonObject): unknown[] {
  const isNamed = (key: string) => key.toLowerCase() === name.toLowerCase();
  return Object.entries(input).flatMap(([key, value]) => (isNamed(key) ? value : []));
}

function isScalar(value: unknown): boolean {
  return ["string", "number", "boolean"].includes(typeof value);
}

function fitsAnyCase(pattern: Wildcard, name: string): boolean {
  return fits(lowerCase(pattern), name.toLowerCase());
}
