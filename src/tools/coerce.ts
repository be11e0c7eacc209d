import { isJsonObject, type JsonObject } from "../protocol/messages.js";
import { orUndefined } from "../util/or-undefined.js";

const FITS = new Map<unknown, (value: unknown) => boolean>([
  ["string", (value) => typeof value === "string"],
  ["integer", Number.isInteger],
  ["number", Number.isFinite],
  ["boolean", (value) => typeof value === "boolean"],
  ["null", (value) => value === null],
  ["array", Array.isArray],
  ["object", isJsonObject],
]);

/**
 * A call's input as its JSON Schema wants it. Models send numbers, booleans and lists as strings,
 * and null for "not given". What fits no better afterwards is left for the validation to name.
 */
export function coerce<Input>(input: Input, root: JsonObject): Input {
  function coerced(given: unknown, schemas: unknown[]): unknown {
    const shapes = shapesOf(schemas, root);
    if (shapes.length === 0) return given;
    const fitting = (value: unknown) =>
      shapes.filter(({ type }) => FITS.get(type)?.(value) ?? true);
    const isAllowed = (value: unknown) => fitting(value).length > 0;
    if (typeof given === "string" && !isAllowed(given)) {
      const value = orUndefined(() =>
        JSON.parse(/^(true|false)$/i.test(given) ? given.toLowerCase() : given),
      );
      return value !== undefined && isAllowed(value) ? coerced(value, schemas) : given;
    }
    if (given === null) return isAllowed(null) ? null : undefined;
    if (Array.isArray(given)) {
      const items = fitting(given).flatMap((shape) => shape.items ?? []);
      return given.map((item) => coerced(item, items) ?? null);
    }
    if (!isJsonObject(given)) return given;
    const entries = Object.entries(given).map(([key, value]) => {
      const wanted = fitting(given).flatMap(({ properties }) => own(properties, key) ?? []);
      return [key, coerced(value, wanted)];
    });
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  return coerced(input, [root]) as Input;
}

/** Whether parsing kept each number. Beyond 2^53 only a short one, such as 6.02e23, is sure. */
export function hasExactNumbers(value: unknown): boolean {
  if (typeof value === "object") return Object.values(value ?? {}).every(hasExactNumbers);
  if (typeof value !== "number") return true;
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER || /^-?[\d.]{1,11}e/.test(String(value));
}

/** The alternatives that these schemas allow, each with one `type`, or with none for any value. */
function shapesOf(schemas: unknown[], root: JsonObject): JsonObject[] {
  const shapes: JsonObject[] = [];
  // A set visits what is added on the way, and visits a circle of references once.
  const open = new Set(schemas);
  for (const each of open) {
    const schema = isJsonObject(each) ? each : {};
    const { type, $ref, anyOf, oneOf, allOf } = schema;
    const target =
      typeof $ref === "string" ? $ref.split("/").slice(1).reduce<unknown>(own, root) : undefined;
    const branches = [target, anyOf, oneOf, allOf].flat().filter((it) => it !== undefined);
    if (type === undefined && branches.length > 0) for (const it of branches) open.add(it);
    else shapes.push(...[type].flat().map((one) => ({ ...schema, type: one })));
  }
  return shapes;
}

function own(object: unknown, key: string): unknown {
  return isJsonObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}
