import type { Ending } from "./ending.js";
import type { StepContext } from "./tool.js";

export interface StopContext extends StepContext {
  /** The model's last words. */
  text: string | null;
}

export type StopVerdict =
  | { passed: true; detail: string }
  | {
      passed: false;
      detail: string;
      /** How the run ends if this stays so. One whose status is not `failed` ends it at once. */
      ending: Ending;
      /** What the model is told. Absent where it cannot fix the failure. */
      repair?: string;
      /** The run ends at once, whatever else could be fixed or is queued. */
      fatal?: true;
    };

/**
 * Asked each time that the model would stop. All checks run, in order, and each verdict is a `gate`
 * event. Failures with a `repair` go back to the model together; when none can, the failure whose
 * reason has precedence ends the run.
 */
export interface StopCheck {
  name: string;
  /** How often it may still send the model back. Checks that share one object share the count. */
  repairs: { left: number };
  /** Nothing, where the check has nothing to judge. */
  check(context: StopContext): StopVerdict | undefined | Promise<StopVerdict | undefined>;
  /** Asked after all checks, while the model can still be sent back. The run may pass unheeded. */
  advise?(context: StopContext): Promise<string | undefined>;
}
