import type { Limits } from "../../protocol/events.js";
import { flagOf } from "../../util/option.js";
import { OPTION_ROWS, type RunOption, type RunOptions } from "./table.js";

const ROWS = OPTION_ROWS.flatMap(([key, row]) =>
  row.limit ? { ...row, key, limit: row.limit } : [],
);

/** The window has no default of ours: it follows the model. */
export const DEFAULT_LIMITS = Object.fromEntries(
  ROWS.filter(({ usual }) => usual !== undefined).map(({ limit, usual }) => [limit, usual]),
) as Omit<Limits, "context_window">;

/** The limits that somebody set: a flag beats the policy. */
export function chosenLimits(options: RunOptions, ofPolicy: Partial<Limits>): Partial<Limits> {
  const flags = ROWS.filter(({ key }) => options[key] !== undefined).map(({ key, limit }) => [
    limit,
    options[key] === "none" ? null : options[key],
  ]);
  return { ...ofPolicy, ...Object.fromEntries(flags) };
}

/** A line for each, as `/config` shows them. */
export function describeLimits(limits: Limits): string[] {
  return ROWS.map(
    (row) => `${flagOf(row.key, row).replaceAll("-", " ")}: ${showLimit(row, limits[row.limit])}`,
  );
}

/** With its default, for `--help` and the action. */
export function helpOf(row: RunOption): string {
  return row.usual ? `${row.help} (default: ${showLimit(row, row.usual)})` : row.help;
}

function showLimit({ value }: RunOption, limit: number | null): string {
  return limit === null ? "none" : (value.show ?? String)(limit);
}
