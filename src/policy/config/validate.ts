import * as z from "zod/mini";
import { type PolicyDocument, policySchema } from "./schema.js";
import type { YamlFile } from "./yaml-file.js";

export async function validate(file: YamlFile): Promise<PolicyDocument> {
  const parsed = z.safeParse(policySchema, file.value);
  if (parsed.success) return parsed.data;
  const { explainIssues } = await import("./schema-errors.js");
  throw explainIssues(file, parsed.error.issues);
}
