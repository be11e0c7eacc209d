import * as z from "zod/mini";
import { messageOf } from "../protocol/ending.js";
import type { JsonObject } from "../protocol/messages.js";
import type { Tool, ToolContext, ToolOutput } from "../protocol/tool.js";
import { describeIssues, IN_ENGLISH } from "../util/schema-issues.js";
import { listOf } from "../util/text.js";
import { coerce } from "./coerce.js";

interface ToolSpec<Input> extends Omit<Tool, "inputSchema" | "validate" | "run"> {
  input: z.ZodMiniType<Input>;
  /** Parameters that work, but are not worth their bytes in every request. */
  unlisted?: string[];
  run(input: Input, context: ToolContext): ReturnType<Tool["run"]>;
}

/** A tool whose zod schema gives both what the model is shown and what is checked. */
export function defineTool<Input>({ input, run, unlisted = [], ...rest }: ToolSpec<Input>): Tool {
  const whole = shortSchema(input);
  const properties = Object.entries(whole.properties as JsonObject);
  const listed = properties.filter(([name]) => !unlisted.includes(name));
  // Claude adds a `description` to any call, for a person who watches. It is taken and ignored.
  const known = ["description", ...properties.map(([name]) => name)];
  return {
    ...rest,
    inputSchema: { ...whole, properties: Object.fromEntries(listed) },
    validate(value) {
      const parsed = z.safeParse(input, coerce(value, whole), IN_ENGLISH);
      return parsed.success ? undefined : describeIssues(parsed.error);
    },
    run(value, context) {
      const work = () => run(z.parse(input, coerce(value, whole)), context);
      const unknown = Object.keys(value).filter((name) => !known.includes(name));
      if (unknown.length === 0) return work();
      const takes = listed.map(([name]) => name).join(", ");
      return withNote(work, `[Ignored: ${listOf(unknown)}. ${rest.name} takes only ${takes}.]`);
    },
  };
}

async function withNote(work: () => ReturnType<Tool["run"]>, note: string): Promise<ToolOutput> {
  const given = await Promise.resolve()
    .then(work)
    .catch((error: unknown) => ({ text: messageOf(error), isError: true }));
  const output = typeof given === "string" ? { text: given } : given;
  return { ...output, text: `${output.text}\n${note}` };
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
