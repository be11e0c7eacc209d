import { isJsonObject, type JsonObject } from "../protocol/messages.js";
import { orUndefined } from "../util/or-undefined.js";

const FITS: Record<string, (value: unknown) => boolean> = {
  integer: Number.isInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === "boolean",
  array: Array.isArray,
  object: isJsonObject,
};

/**
 * A call's input as its JSON Schema wants it. Models send numbers, booleans and lists as strings,
 * and null for "not given". What fits no better afterwards is left for the validation to name.
 */
export function coerce(input: JsonObject, schema: JsonObject): JsonObject {
  const properties = isJsonObject(schema.properties) ? schema.properties : {};
  const entries = Object.entries(input).flatMap(([key, value]) => {
    const wanted = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!isJsonObject(wanted) || typeof wanted.type !== "string") return [[key, value]];
    return value === null && wanted.type !== "null" ? [] : [[key, coerceValue(value, wanted)]];
  });
  return Object.fromEntries(entries);
}

function coerceValue(given: unknown, schema: JsonObject): unknown {
  const value = typeof given === "string" ? parsed(given, String(schema.type)) : given;
  const { items } = schema;
  if (Array.isArray(value) && isJsonObject(items)) return value.map((it) => coerceValue(it, items));
  return isJsonObject(value) ? coerce(value, schema) : value;
}

function parsed(text: string, type: string): unknown {
  if (!Object.hasOwn(FITS, type)) return text;
  const value: unknown = orUndefined(() =>
    JSON.parse(type === "boolean" ? text.toLowerCase() : text),
  );
  return FITS[type]?.(value) ? value : text;
}
