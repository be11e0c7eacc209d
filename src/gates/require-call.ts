import { refuse } from "../protocol/ending.js";
import { fail, type Gate, type GateContext, pass } from "./gate.js";

export function callGate(pattern: string, { offersCall, provesCall, warn }: GateContext): Gate {
  if (pattern.trim() === "") refuse("--require-call is empty. Name a command or a tool.");
  // Not refused: that the one call was denied is the very verdict that this gate is asked for.
  if (!offersCall(pattern)) {
    const message = `--require-call '${pattern}' will fail: the policy never allows it. Add an allow rule for it.`;
    warn("call_not_allowed", message);
  }
  const repair =
    `This task needs a successful call of \`${pattern}\`, and there was none. ` +
    "Make it as a call of its own: a pipe, `;` or `||` hides whether it succeeded.";
  let succeeded = false;
  return {
    name: "require-call",
    demand: `a call of \`${pattern}\` has succeeded`,
    restart() {
      succeeded = false;
    },
    onCall(tool, input) {
      succeeded ||= provesCall(pattern, tool, input);
      return undefined;
    },
    check: () =>
      succeeded
        ? pass(`\`${pattern}\` succeeded`)
        : fail("no_call", `No call of \`${pattern}\` succeeded`, repair),
  };
}
