/** What a run needs of the events as values. It never loads their schema. */

export const SCHEMA_VERSION = 1;

/** The name of the gate, and the `parent_id` of its model's events. */
export const SECOND_OPINION = "second-opinion";

export const SEVERITIES = ["error", "warning", "note"] as const;

/** Why a run changed nothing, or failed. */
export const CAUSES = [
  "already_fixed",
  "not_reproduced",
  "test_is_wrong",
  "environment",
  "flaky",
  "unclear",
] as const;
