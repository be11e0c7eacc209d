import { createReadStream } from "node:fs";
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { deeperThan, isJsonObject, type JsonObject } from "../protocol/messages.js";
import { coerce, hasExactNumbers } from "../tools/coerce.js";
import { orUndefined } from "../util/or-undefined.js";
import { readUpTo } from "../util/streams.js";
import { decodeText, oneLine } from "../util/text.js";

const MAX_BYTES = 256 * 1024;
const MAX_DEPTH = 64;
const MAX_PROBLEMS = 20;

export type OutputSchema = Awaited<ReturnType<typeof loadOutputSchema>>;

export async function loadOutputSchema(file: string) {
  try {
    const schema = await readSchema(file);
    const validate = compile(schema);
    const parameter = parameterFor(schema);
    return { parameter, judge: (output: unknown) => judge(validate, schema, output) };
  } catch (error) {
    throw new ConfigError("input", `--output-schema ${file}: ${messageOf(error)}`);
  }
}

async function readSchema(file: string): Promise<JsonObject> {
  const bytes = await readUpTo(createReadStream(file), MAX_BYTES).catch((error) => {
    throw new Error(`it cannot be read (${messageOf(error)}). Check the path.`);
  });
  if (bytes.length > MAX_BYTES) {
    throw new Error(`it is over ${MAX_BYTES / 1024} KiB. Keep only what the output needs.`);
  }
  let schema: unknown;
  try {
    schema = JSON.parse(decodeText(bytes));
  } catch (error) {
    throw new Error(`it is not JSON (${oneLine(messageOf(error), 200)}). Fix its syntax.`);
  }
  if (schema === true) return {};
  if (!isJsonObject(schema)) {
    throw new Error('it is no schema that an output can meet. Start from {"type": "object"}.');
  }
  if (deeperThan(MAX_DEPTH, schema)) {
    throw new Error(`it nests more than ${MAX_DEPTH} levels deep. Move parts into $defs.`);
  }
  return schema;
}

/** `$async` is ajv's own keyword. It would turn each verdict into a promise, which is truthy. */
function compile({ $schema, $async: _, ...schema }: JsonObject): ValidateFunction {
  const options: Options = {
    strict: false,
    logger: false,
    allErrors: true,
    ownProperties: true,
    multipleOfPrecision: 9,
    code: { regExp: Object.assign(pattern, { code: "pattern" }) },
  };
  const drafts = draftsFor($schema).map((Draft) => new Draft(options));
  const ajv = drafts.find((draft) => draft.validateSchema(schema));
  if (!ajv) {
    const problems = describe(drafts[0]?.errors ?? [], "schema").slice(0, 3);
    throw new Error(`it is not a valid JSON Schema: ${problems.join("; ")}.`);
  }
  formats.default(ajv);
  ajv.removeKeyword("id");
  try {
    const validate = ajv.compile(schema);
    validate(null);
    return validate;
  } catch (error) {
    if (error instanceof RangeError) throw new Error("a $ref leads back to itself. Remove it.");
    if (!(error instanceof Error && "missingRef" in error)) throw error;
    throw new Error(`$ref ${error.missingRef} is not in this file. Put its target under $defs.`);
  }
}

/** A schema that names no draft may still use the older form of `items`, which 2019-09 reads. */
function draftsFor(name: unknown) {
  if (name === undefined || /json-schema\.org\/schema#?$/.test(String(name))) {
    return [Ajv2020, Ajv2019];
  }
  if (String(name).includes("2020-12")) return [Ajv2020];
  if (String(name).includes("2019-09")) return [Ajv2019];
  if (/draft-0[67]/.test(String(name))) return [Ajv];
  throw new Error(`$schema is ${JSON.stringify(name)}. Use draft 7, 2019-09 or 2020-12.`);
}

/** Schemas from other languages escape characters such as `\-`, which Unicode mode refuses. */
function pattern(source: string, flags: string): RegExp {
  return orUndefined(() => new RegExp(source, flags)) ?? new RegExp(source);
}

/** For `Report`. The schema is text: embedded, its `$ref`s would move, and the API might refuse it. */
function parameterFor(schema: JsonObject): JsonObject {
  return {
    ...(typeof schema.type === "string" && { type: schema.type }),
    description: `Must satisfy this JSON Schema: ${JSON.stringify(schema)}`,
  };
}

function judge(validate: ValidateFunction, schema: JsonObject, output: unknown) {
  if (output === undefined) return { value: null, problems: ["output is missing"] };
  if (validate(output)) return { value: output, problems: [] };
  const problems = describe(validate.errors ?? [], "output");
  // Models often send a parameter that has no plain type as a string of JSON.
  const inner = typeof output === "string" ? orUndefined(() => JSON.parse(output)) : undefined;
  const readings = [inner, coerce(output, schema), coerce(inner, schema)];
  const value = readings.find(
    (each) => each !== undefined && hasExactNumbers(each) && validate(each),
  );
  return value === undefined ? { value: null, problems } : { value, problems: [] };
}

function describe(errors: readonly ErrorObject[], root: string): string[] {
  const lines = errors.map(({ instancePath, message, params }) => {
    const subject: unknown =
      params.allowedValues ??
      params.allowedValue ??
      params.additionalProperty ??
      params.unevaluatedProperty;
    const detail = subject === undefined ? "" : `: ${JSON.stringify(subject)}`;
    return oneLine(`${root}${instancePath} ${message}${detail}`, 300);
  });
  return [...new Set(lines)].slice(0, MAX_PROBLEMS);
}
