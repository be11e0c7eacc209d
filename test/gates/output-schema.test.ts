import { expect, test } from "vitest";
import { loadOutputSchema } from "../../src/gates/output-schema.js";
import { folder } from "../support/project.js";
import { gatesWith } from "./support.js";

const saved = (content) => folder({ "s.json": content }).path("s.json");
const load = (schema) => loadOutputSchema(saved(JSON.stringify(schema)));
const draft = (name) => `https://json-schema.org/${name}/schema`;
const tree = { type: "object", properties: { kids: { type: "array", items: { $ref: "#" } } } };

test.each([
  [
    "draft 7",
    { $schema: "http://json-schema.org/draft-07/schema#", items: [{ const: 1 }] },
    [1],
    [2],
  ],
  ["draft 7 by https", { $schema: draft("draft-07"), dependencies: { a: ["b"] } }, {}, { a: 1 }],
  ["2019-09", { $schema: draft("draft/2019-09"), unevaluatedProperties: false }, {}, { a: 1 }],
  ["2020-12", { $schema: draft("draft/2020-12"), prefixItems: [{ const: 1 }] }, [1], [2]],
  ["no draft, new tuples", { prefixItems: [{ const: 1 }] }, [1], [2]],
  ["no draft, old tuples", { items: [{ const: 1 }], additionalItems: false }, [1], [1, 2]],
  ["$defs", { $ref: "#/$defs/n", $defs: { n: { type: "integer" } } }, 1, 1.5],
  ["definitions", { $ref: "#/definitions/n", definitions: { n: { type: "null" } } }, null, 0],
  ["recursion", tree, { kids: [{ kids: [] }] }, { kids: [{ kids: 1 }] }],
  ["a root oneOf", { oneOf: [{ type: "string" }, { type: "boolean" }] }, false, 3],
  ["a format", { type: "string", format: "date" }, "2026-02-28", "2026-02-30"],
  ["unknown words", { type: "string", format: "ticket", "x-order": 1, id: "a" }, "x", 1],
  ["a loose pattern", { type: "string", pattern: "^a\\-b$" }, "a-b", "ab"],
  ["a Unicode pattern", { type: "string", pattern: "^\\p{L}+$" }, "你好", "1"],
  ["cents", { multipleOf: 0.01 }, 0.07, 0.075],
  ["an inherited name", { required: ["constructor"] }, { constructor: 1 }, {}],
  ["$async", { $async: true, type: "number" }, 1, "x"],
])("%s", async (_, schema, good, bad) => {
  const { judge, parameter } = await load(schema);
  expect(judge(good)).toEqual({ value: good, problems: [] });
  expect(judge(bad).problems).not.toEqual([]);
  expect(parameter.description).toContain(JSON.stringify(schema));
});

test("JSON sent as a string is read, unless a string is what is wanted", async () => {
  expect((await load({ type: "array" })).judge("[1]").value).toEqual([1]);
  expect((await load({ type: "string" })).judge("[1]").value).toBe("[1]");
});

test("a schema saved by PowerShell is the same schema", async () => {
  const file = saved(Buffer.from('\ufeff{\r\n"const": "é"}\r\n', "utf16le"));
  expect((await loadOutputSchema(file)).judge("é").problems).toEqual([]);
});

test.each([
  ["", "not JSON"],
  ['{"type": "object",}', "not JSON"],
  ["false", "no schema"],
  ["[]", "no schema"],
  ['{"type": "strng"}', "schema/type must be equal to one of the allowed values"],
  ['{"pattern": "("}', "Invalid regular expression"],
  ['{"$ref": "other.json"}', "other.json is not in this file"],
  ['{"$ref": "#"}', "leads back to itself"],
  ['{"$schema": "http://json-schema.org/draft-04/schema#"}', "Use draft 7"],
  [`${'{"not":'.repeat(5000)}{}${"}".repeat(5000)}`, "more than 64 levels"],
  [JSON.stringify({ description: "x".repeat(300_000) }), "over 256 KiB"],
])("bad schema %# is refused with its cause", async (text, cause) => {
  await expect(loadOutputSchema(saved(text))).rejects.toMatchObject({
    reason: "input",
    message: expect.stringContaining(cause),
  });
});

test("wrong output goes back with its place, and never reaches the result", async () => {
  const schema = { type: "object", properties: { kind: { enum: ["bug"] } } };
  const gates = await gatesWith({ outputSchema: saved(JSON.stringify(schema)) });
  expect(gates.reportTool.inputSchema.properties.output.type).toBe("object");
  gates.send({ output: { kind: "oops" } });
  const [{ reason, repair }] = await gates.failures();
  expect(reason).toBe("output_schema");
  expect(repair).toContain('output/kind must be equal to one of the allowed values: ["bug"]');
  expect(gates.report().output).toBeNull();

  gates.send({});
  expect((await gates.failures())[0].detail).toContain("output is missing");
  gates.send({ outcome: "fail" });
  expect(await gates.failures()).toMatchObject([{ reason: "reported_failure" }]);
});

test("a number that parsing has changed is no output", async () => {
  const gates = await gatesWith({ outputSchema: saved('{"items":{"type":"number"}}') });
  const problem = (json) =>
    gates.reportTool.validate({ outcome: "pass", summary: "", output: JSON.parse(json) });
  expect(problem("[1234567890123456789]")).toContain("too large");
  expect(problem("[-1e999]")).toContain("too large");
  expect(problem("[9007199254740991, 6.02e23, 0.1, null]")).toBeUndefined();
  gates.send({ output: ["1234567890123456789"] });
  expect(await gates.failures()).toMatchObject([{ reason: "output_schema" }]);
});

test("an output's parts may come as strings, like any parameter", async () => {
  const properties = {
    items: { type: "array", items: { type: "integer" } },
    id: { type: "string" },
  };
  const { judge } = await load({ type: "object", properties });
  const value = { items: [1], id: "7" };
  for (const output of [{ items: "[1]", id: "7" }, '{"items":["1"],"id":"7"}']) {
    expect(judge(output)).toEqual({ value, problems: [] });
  }
  expect(judge({ items: "[1.5]" }).problems).toEqual(["output/items must be array"]);
});
