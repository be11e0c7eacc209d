import type { Effort } from "../protocol/model.js";

export const STYLES = ["default", "concise", "explanatory"] as const;
export type Style = (typeof STYLES)[number];

/** All state that a command can change. The engine reads it through getters, each round. */
export interface AppState {
  model: string;
  /** Unset, the model's own default is sent. */
  effort: Effort | undefined;
  style: Style;
  debug: boolean;
  planMode: boolean;
  /** What the steps of `--escalate` have set so far. Each attempt repeats the follow-ups. */
  escalated?: Partial<Pick<AppState, "model" | "effort">>;
}

export function createAppState(given: Pick<AppState, "model"> & Partial<AppState>): AppState {
  return {
    model: given.model,
    effort: given.effort,
    style: given.style ?? "default",
    debug: given.debug ?? false,
    planMode: given.planMode ?? false,
  };
}
