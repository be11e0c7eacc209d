import { expect, test } from "vitest";
import * as z from "zod/mini";
import { eventSchema, resultSchema } from "../../src/output/event-schema.js";

// The input form allows further fields, so a log of a later release still validates.
test.each([
  ["event", eventSchema, "One line of the output of agent run"],
  ["result", resultSchema, "The last line of the output of agent run"],
])("schemas/%s.schema.json is current (npm run schemas)", async (name, schema, title) => {
  const json = JSON.stringify({ title, ...z.toJSONSchema(schema, { io: "input" }) }, null, 2);
  await expect(`${json}\n`).toMatchFileSnapshot(`../../schemas/${name}.schema.json`);
});
