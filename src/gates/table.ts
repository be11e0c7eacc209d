import type { OptionRows } from "../util/option.js";
import { advice } from "./advice.js";
import type { GateDefinition } from "./gate.js";
import { merge } from "./merge.js";
import { prove } from "./proof/prove.js";
import { reported } from "./reported.js";
import { requireCall } from "./require-call.js";
import { requireChanges } from "./require-changes.js";
import { review } from "./review/review.js";
import { verify } from "./verify.js";

/** Every gate, in the order in which they are asked. Each brings its own flags. */
export const GATES = [
  advice,
  merge,
  verify,
  requireChanges,
  requireCall,
  review,
  reported,
  prove,
] as const;

type FlagsOf<Rows> = Rows extends readonly [GateDefinition<infer Flags, never>, ...infer Rest]
  ? Flags & FlagsOf<Rest>
  : unknown;

export type GateFlags = FlagsOf<typeof GATES>;

export const GATE_OPTIONS: OptionRows<GateFlags> = Object.assign(
  {},
  ...GATES.map(({ options }) => options),
);
