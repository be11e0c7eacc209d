import EVENT_NAMES from "../../schemas/event-names.json" with { type: "json" };

/** The fields and fixed values of sessions and tool calls, but for plain words. */
const OTHER_NAMES = `
  file_path head_limit inputSchema media_type new_string old_string output_mode redacted_thinking
  replace_all run_in_background stopReason subagent_type tool_use_id
`
  .trim()
  .split(/\s+/);

/** A value within one of our field names, as in `SORT_KEY=duration_ms`, is public and never masked. */
export function isInOwnName(value: string): boolean {
  return [...EVENT_NAMES, ...OTHER_NAMES].some((name) => name.includes(value));
}
