import { Ajv2020 } from "ajv/dist/2020.js";
import { isJsonObject, type JsonObject } from "../../protocol/messages.js";
import { mapStrings } from "../../util/text.js";

const MAX_SCHEMA_CHARS = 100_000;
const PARAMETER_NAME = /^[\w.-]{1,64}$/;
const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const HOLD_SCHEMAS = [...COMBINATORS, "items", "prefixItems", "additionalProperties", "not"];
const HOLD_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

let ajv: Ajv2020 | undefined;

/**
 * The schema as the API takes it, or an error: one bad schema would fail every request. It may
 * accept more than the server's does, since the server checks the input itself.
 */
export function acceptedSchema(listed: JsonObject): JsonObject {
  if (JSON.stringify(listed).length > MAX_SCHEMA_CHARS) {
    throw new Error(`its schema is longer than ${MAX_SCHEMA_CHARS} characters.`);
  }
  const schema = modernise(mapStrings(listed, (text) => text.toWellFormed())) as JsonObject;
  ajv ??= new Ajv2020({ logger: false });
  if (!ajv.validateSchema(schema)) {
    throw new Error(
      `its schema is not valid: ${ajv.errorsText(ajv.errors, { dataVar: "schema" })}`,
    );
  }
  const flat = flatten(schema);
  const refused = Object.keys(flat.properties).find((name) => !PARAMETER_NAME.test(name));
  if (refused !== undefined) throw new Error(`the API refuses a parameter named "${refused}".`);
  return flat;
}

/** Rewrites what older drafts and OpenAPI say differently from draft 2020-12. */
function modernise(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(modernise);
  if (!isJsonObject(node)) return node;
  const { $schema: _, nullable, ...schema } = node;
  if (nullable === true && typeof schema.type === "string" && schema.type !== "null") {
    schema.type = [schema.type, "null"];
  }
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    delete schema.items;
    delete schema.additionalItems;
  }
  for (const key of ["required", "exclusiveMinimum", "exclusiveMaximum"]) {
    if (typeof schema[key] === "boolean") delete schema[key];
  }
  for (const [key, value] of Object.entries(schema)) {
    if (HOLD_SCHEMAS.includes(key)) schema[key] = modernise(value);
    if (HOLD_NAMED_SCHEMAS.includes(key) && isJsonObject(value)) {
      const entries = Object.entries(value).map(([name, each]) => [name, modernise(each)]);
      schema[key] = Object.fromEntries(entries);
    }
  }
  return schema;
}

/** The API refuses a combinator at the root, so the parameters of its branches move up. */
function flatten(schema: JsonObject): JsonObject & { properties: JsonObject } {
  const { allOf, anyOf, oneOf, ...root } = schema;
  const branches = (list: unknown) =>
    (Array.isArray(list) ? list : []).filter(isJsonObject).map((branch) => resolve(branch, schema));
  const binding = [root, ...branches(allOf)];
  const shapes = new Map<string, unknown[]>();
  for (const { properties } of [...binding, ...branches(anyOf), ...branches(oneOf)]) {
    for (const [name, shape] of Object.entries(isJsonObject(properties) ? properties : {})) {
      shapes.set(name, [...(shapes.get(name) ?? []), shape]);
    }
  }
  const properties = Object.fromEntries(
    [...shapes].map(([name, all]) => [name, all.length === 1 ? all[0] : { anyOf: all }]),
  );
  const required = [...new Set(binding.flatMap((part) => part.required ?? []))];
  return { ...root, type: "object", properties, ...(required.length > 0 && { required }) };
}

function resolve(branch: JsonObject, root: JsonObject): JsonObject {
  const [, place = "", name = ""] = /^#\/(\$defs|definitions)\/(.+)$/.exec(`${branch.$ref}`) ?? [];
  const definitions = root[place];
  const target = isJsonObject(definitions) ? definitions[name] : undefined;
  return isJsonObject(target) ? target : branch;
}
