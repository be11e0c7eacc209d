import type * as z from "zod/mini";
import english from "zod/v4/locales/en.js";

/** Parse options. `zod/mini` has no messages of its own, and its global setting is not ours to set. */
export const IN_ENGLISH = { error: english().localeError };

export function describeIssues(error: z.core.$ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}
