import type { Ending } from "../protocol/ending.js";
import type { UserBlock } from "../protocol/messages.js";
import type { StepContext } from "../protocol/tool.js";

export interface Instruction {
  /** Kept word for word through compaction. Without it, no model call is due. */
  text?: string;
  /** What to work on. It stands before the text. */
  data?: readonly UserBlock[];
  ending?: Ending;
}

/** A function is called when its turn comes, between model calls: that is how commands run. */
export type Input = string | Instruction | ((step: StepContext) => Promise<Instruction>);

export class Inbox {
  /** Taken after the current batch of tools. */
  readonly steering: Input[] = [];
  /** Taken one at a time, when the model would stop. */
  readonly followUps: Input[] = [];

  get isEmpty(): boolean {
    return this.steering.length === 0 && this.followUps.length === 0;
  }

  clear(): void {
    this.steering.length = 0;
    this.followUps.length = 0;
  }
}
