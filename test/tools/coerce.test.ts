import { expect, test } from "vitest";
import { coerce } from "../../src/tools/coerce.js";

const [INTEGER, STRING, NULL] = ["integer", "string", "null"].map((type) => ({ type }));
const $defs = {
  Page: { type: "object", properties: { size: INTEGER, next: { $ref: "#/$defs/Page" } } },
  Loop: { anyOf: [{ $ref: "#/$defs/Loop" }, INTEGER] },
};
const coerced = (a, schema) => coerce({ a }, { type: "object", properties: { a: schema }, $defs });

test.each([
  ["2", INTEGER, 2],
  ["2.5", INTEGER, "2.5"],
  ["False", { type: "boolean" }, false],
  ["2", { type: ["integer", "null"] }, 2],
  ["null", { type: ["integer", "null"] }, null],
  [null, { type: ["integer", "null"] }, null],
  ["2", { anyOf: [INTEGER, NULL] }, 2],
  [null, { oneOf: [INTEGER, NULL] }, null],
  ['["1"]', { anyOf: [{ type: "array", items: INTEGER }, NULL] }, [1]],
  [["1", null], { type: "array", items: INTEGER }, [1, null]],
  ['{"next":{"size":"3"}}', { allOf: [{ $ref: "#/$defs/Page" }] }, { next: { size: 3 } }],
  ["2", { $ref: "#/$defs/Loop" }, 2],
])("%j under %j is %j", (given, schema, wanted) => {
  expect(coerced(given, schema)).toStrictEqual({ a: wanted });
});

test.each([
  STRING,
  { type: ["string", "null"] },
  { anyOf: [INTEGER, STRING] },
  { anyOf: [INTEGER, { enum: ["2"] }] },
  { $ref: "#/$defs/Missing" },
  {},
  true,
])("text stays text where %j may mean text", (schema) => {
  for (const text of ["2", "null", "[]"]) expect(coerced(text, schema)).toEqual({ a: text });
});

test("null is dropped only where the schema refuses it", () => {
  expect(coerced(null, { anyOf: [INTEGER, STRING] })).toStrictEqual({});
  const free = { unlisted: null, constructor: "1", deep: [{ a: null }] };
  expect(coerced(free, { type: "object", properties: {} })).toEqual({ a: free });
});
