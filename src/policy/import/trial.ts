import { ConfigError } from "../../protocol/ending.js";
import { MAX_POLICY_BYTES } from "../config/yaml-file.js";
import { loadPolicy } from "../load.js";

/** What the loader would say against this policy, so that the importer need not know its rules. */
export async function problemWith(yaml: string): Promise<string | undefined> {
  const bytes = new TextEncoder().encode(yaml);
  if (bytes.length > MAX_POLICY_BYTES) return "It is too large. Import fewer rules at a time.";
  try {
    await loadPolicy("imported", { files: { read: async () => bytes, list: async () => [] } });
    return undefined;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.message.replace(/^imported:\d+: /gm, "");
  }
}

export function problemWithPart(part: object): Promise<string | undefined> {
  return problemWith(JSON.stringify({ version: 1, ...part }));
}
