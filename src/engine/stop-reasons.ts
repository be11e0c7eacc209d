import type { Ending } from "../protocol/ending.js";
import { callsOf, textOf } from "../protocol/messages.js";
import type { ModelReply } from "../protocol/model.js";
import { isThinking } from "./history/history.js";

export type Action =
  | { do: "finish" }
  | { do: "run_tools" }
  | { do: "end"; ending: Ending }
  /** `ending` applies when replies of this kind keep coming. */
  | { do: "ask_again"; keep: boolean; notice?: string; ending: Ending }
  | { do: "compact"; ending: Ending };

/** What a reply calls for. Only one that is whole can finish a run or start a tool. */
export function actionFor(reply: ModelReply): Action {
  const { stopReason, content } = reply;
  const hasCalls = callsOf(content).length > 0;
  switch (stopReason) {
    case "tool_use":
      return hasCalls ? { do: "run_tools" } : unusable("announced a tool call and made none");
    case "end_turn":
    case "stop_sequence":
      // Gateways pass on the plain stop that many models give after their calls.
      if (hasCalls) return { do: "run_tools" };
      if (textOf(content).trim() !== "") return { do: "finish" };
      return {
        ...unusable("was empty"),
        notice: "Your reply was empty. Go on, or give your answer.",
      };
    case "max_tokens":
      return cutShort(hasCalls || (reply.cutCalls ?? 0) > 0, textOf(content) !== "");
    case "pause_turn": {
      // A paused turn is resent as it is, but one that ends in text would be a forbidden prefill.
      const last = content.findLast((block) => !isThinking(block));
      const notice = last?.type === "text" ? "Go on." : undefined;
      return { ...unusable("paused"), keep: true, notice };
    }
    case "schema_enforcement_failed":
      return unusable("broke its schema");
    case "model_context_window_exceeded":
      return {
        do: "compact",
        ending: { reason: "context", message: "The reply outgrew the model's context window." },
      };
    case "refusal": {
      const message = `The model refused (category: ${reply.stopDetail ?? "not given"}). Reword the task, or try another model.`;
      return { do: "end", ending: { reason: "refusal", message } };
    }
    default: {
      const message = `The model stopped for a reason that this version does not know: ${stopReason}.`;
      return { do: "end", ending: { reason: "bad_response", message } };
    }
  }
}

function unusable(how: string): Action & { do: "ask_again" } {
  const message = `The model gave no usable reply several times in a row: the last ${how}.`;
  return {
    do: "ask_again",
    keep: false,
    ending: { reason: "bad_response", message, retryable: true },
  };
}

function cutShort(inCall: boolean, hasText: boolean): Action {
  const advice = inCall
    ? "No tool call of it was run. Make the call again, in smaller pieces."
    : hasText
      ? "Go on exactly where it stopped."
      : "Think less, and act.";
  return {
    do: "ask_again",
    keep: true,
    notice: `Your reply was cut at the output limit. ${advice}`,
    ending: { reason: "stuck", message: "Reply after reply was cut at the output limit." },
  };
}
