/** The commands that set a field of the `AppState`. */
import { unpricedMessage } from "../engine/budget/reservation.js";
import { EFFORTS, type Effort } from "../protocol/model.js";
import { STYLES, type Style } from "./app-state.js";
import type { Command } from "./registry.js";

export const SET_COMMANDS: Command[] = [
  {
    name: "model",
    args: "[ID]",
    desc: "Set or show the model",
    atOnce: true,
    check(id, { cost, modelInfo }) {
      if (/\s/.test(id)) return "give one model id. Give further work with --follow-up.";
      const capFails = id !== "" && !cost.allowsUnpriced && !modelInfo(id).price;
      return capFails ? unpricedMessage(id) : undefined;
    },
    run(id, { state }) {
      if (state.escalated?.model) return `model: ${state.model} (set by --escalate)`;
      if (id) state.model = id;
      return `model: ${state.model}`;
    },
  },
  {
    name: "think",
    ...choice(EFFORTS),
    desc: "Set or show the effort",
    atOnce: true,
    run(level, { state, modelInfo }) {
      if (state.escalated?.effort) return `effort: ${state.effort} (set by --escalate)`;
      if (level) state.effort = level.toLowerCase() as Effort;
      if (!state.effort) return "effort: the model's default";
      const taken = modelInfo(state.model).efforts.includes(state.effort);
      return `effort: ${state.effort}${taken ? "" : ` (${state.model} does not take this level)`}`;
    },
  },
  {
    name: "style",
    ...choice(STYLES),
    desc: "Set or show the manner of the answers",
    atOnce: true,
    run(style, { state }) {
      if (style) state.style = style.toLowerCase() as Style;
      return `style: ${state.style}`;
    },
  },
  {
    name: "debug",
    ...choice(["on", "off"]),
    desc: "Write full requests and replies to the debug log",
    atOnce: true,
    run(value, { state, debugLogPath }) {
      state.debug = value.toLowerCase() !== "off";
      return state.debug ? `debug: on, to ${debugLogPath()}` : "debug: off";
    },
  },
  {
    name: "plan",
    ...choice(["on", "off"]),
    desc: "Enter or leave plan mode, in which nothing may change",
    run(value, { state }) {
      state.planMode = value.toLowerCase() !== "off";
      return `plan mode: ${state.planMode ? "on" : "off"}`;
    },
  },
];

function choice(values: readonly string[]): Pick<Command, "args" | "check"> {
  return {
    args: `[${values.join("|")}]`,
    check: (value) =>
      value === "" || values.includes(value.toLowerCase())
        ? undefined
        : `expected one of ${values.join(", ")}, not "${value}".`,
  };
}
