import { expect, test } from "vitest";
import { acceptedSchema } from "../../../src/tools/mcp/schema.js";

const text = { type: "string" };

test("combinators at the root become plain parameters", () => {
  const $defs = { byId: { properties: { id: { type: "integer" } }, required: ["id"] } };
  const schema = acceptedSchema({
    type: "object",
    $defs,
    allOf: [{ properties: { repo: text }, required: ["repo"] }],
    oneOf: [{ $ref: "#/$defs/byId" }, { properties: { id: text, name: text } }],
  });
  expect(schema).toEqual({
    type: "object",
    $defs,
    properties: { repo: text, id: { anyOf: [{ type: "integer" }, text] }, name: text },
    required: ["repo"],
  });
});

test("older drafts are rewritten, and a parameter named like a keyword is kept", () => {
  const schema = acceptedSchema({
    $schema: "http://json-schema.org/draft-04/schema#",
    type: "object",
    properties: {
      nullable: { type: "string", nullable: true, required: true },
      pair: { type: "array", items: [text, { minimum: 0, exclusiveMinimum: true }] },
    },
  });
  expect(schema).toEqual({
    type: "object",
    properties: {
      nullable: { type: ["string", "null"] },
      pair: { type: "array", prefixItems: [text, { minimum: 0 }] },
    },
  });
});

test.each([
  [{ properties: { "filter[name]": text } }, /parameter named "filter\[name\]"/],
  [{ required: "a" }, /not valid/],
  [{ description: "x".repeat(100_001) }, /longer than/],
])("what cannot be fixed is refused: %#", (schema, why) => {
  expect(() => acceptedSchema({ type: "object", ...schema })).toThrow(why);
});
