import * as z from "zod/mini";
import type { JsonObject } from "../protocol/messages.js";
import type { Tool, ToolContext } from "../protocol/tool.js";
import { describeIssues, IN_ENGLISH } from "../util/schema-issues.js";

interface ToolSpec<Input> extends Omit<Tool, "inputSchema" | "validate" | "run"> {
  input: z.ZodMiniType<Input>;
  run(input: Input, context: ToolContext): ReturnType<Tool["run"]>;
}

/** A tool whose zod schema gives both what the model is shown and what is checked. */
export function defineTool<Input>({ input, run, ...rest }: ToolSpec<Input>): Tool {
  return {
    ...rest,
    inputSchema: shortSchema(input),
    validate(value) {
      const parsed = z.safeParse(input, value, IN_ENGLISH);
      return parsed.success ? undefined : describeIssues(parsed.error);
    },
    run: (value, context) => run(z.parse(input, value), context),
  };
}

/** Every byte of a schema is paid for on every turn, so what tells the model nothing is dropped. */
function shortSchema(input: z.ZodMiniType): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      delete jsonSchema.minimum;
      delete jsonSchema.maximum;
      delete jsonSchema.minLength;
    },
  });
  return schema;
}
