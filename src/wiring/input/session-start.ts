import type { StepContext } from "../../protocol/tool.js";
import type { ConnectedRun } from "../connected-run.js";

/** Runs the SessionStart hooks, and passes their variables on to commands. */
export async function fireSessionStart(
  { hooks, changes, shell, state, events }: ConnectedRun,
  source: "startup" | "resume" | "clear" | "compact",
  step: StepContext,
) {
  if (!hooks) return {};
  await changes.ready;
  const started = await hooks.sessionStart(source, state.model, step);
  // No model has had a turn yet, so what has changed is the hooks' own work.
  if (source === "startup" || source === "resume") changes.git?.acceptIgnored();
  const refused = shell.setVariables(started.variables ?? {});
  if (refused.length > 0) {
    const why = "which commands do not get: the run keeps those under its own control";
    events.warn("hook", `CLAUDE_ENV_FILE sets ${refused.join(", ")}, ${why}.`);
  }
  return started;
}
