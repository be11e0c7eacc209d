/** What a run needs of the events as values. It never loads their schema. */

export const SCHEMA_VERSION = 1;

export const SEVERITIES = ["error", "warning", "note"] as const;
