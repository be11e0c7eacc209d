/** What the fake API can be told to do with one request. A step is plain data. */

/**
 * A reply. It begins with a signed thinking block, unless `thinking` is false, the model does not
 * think, or `content` has its own. Blocks get the `id` or `signature` that they lack. `usage`
 * replaces the simulated counts: `{ output_tokens }` alone leaves the prompt's simulated.
 * With `counts` "zero", "low" or "none", the stream hides what it is billed, as some gateways do.
 * Also: `model`, `stop_reason`, `stop_details`, `delayMs`.
 */
export const reply = (fields) => ({ kind: "reply", content: [], ...fields });

export const say = (text, fields = {}) => reply({ content: [{ type: "text", text }], ...fields });

export const call = (name, input = {}, fields = {}) =>
  reply({ content: [{ type: "tool_use", name, input }], ...fields });

export const calls = (...pairs) =>
  reply({ content: pairs.map(([name, input = {}]) => ({ type: "tool_use", name, input })) });

/** Fields: `type` (by default the status's own), `message`, `code` (`error_code`), `paths`, `headers`. */
export const httpError = (status, fields = {}) => ({ kind: "error", status, ...fields });

/** Any response at all, byte for byte. */
export const raw = (body, { status = 200, headers = {} } = {}) => ({
  kind: "raw",
  status,
  headers: { "content-type": "text/event-stream", ...headers },
  body,
});

export const htmlPage = (status = 200) =>
  raw("<html><body><h1>Please sign in to the network</h1></body></html>", {
    status,
    headers: { "content-type": "text/html" },
  });

/** Takes the request and never sends headers. */
export const hang = () => ({ kind: "hang" });

/** Takes the request and resets the connection. */
export const reset = () => ({ kind: "reset" });

// Each of the stream faults sends its reply up to the middle of the last block, and then breaks.

const HALF_SAID = say("This reply never reaches its end.");

/** The socket is destroyed. */
export const drop = (step = HALF_SAID) => ({ ...step, fault: "drop" });

/** The socket stays open and silent. */
export const stall = (step = HALF_SAID) => ({ ...step, fault: "stall" });

/** The response ends cleanly, with no `message_stop`. */
export const closeEarly = (step = HALF_SAID) => ({ ...step, fault: "close" });

/** An event follows that is not JSON. */
export const garbage = (step = HALF_SAID) => ({ ...step, fault: "garbage" });

/** An `error` event follows: `errorEvent(call("Write", …))` sends half a tool call before it. */
export const errorEvent = (step = HALF_SAID, errorType = "overloaded_error") => ({
  ...step,
  fault: "error",
  errorType,
});
