/** A Messages API that plays a scenario's replies and faults, and keeps the true bill. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { MODEL, PRICES, READER, STRONGER } from "./project.js";

const STATUS = { overloaded: 529, limited: 429, unauthorised: 401 };
const tokensIn = (json) => Math.ceil(json.length / 4);

export async function startService({ replies, escalation, opinion, reportsZero }) {
  const left = structuredClone({
    [MODEL]: replies,
    [STRONGER]: escalation?.replies,
    [READER]: opinion,
  });
  const bill = { input: 0, output: 0, usd: 0 };
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    requests.push(body);
    const input = tokensIn(body);
    if (request.url.includes("count_tokens")) {
      return response
        .setHeader("content-type", "application/json")
        .end(`{"input_tokens":${input}}`);
    }
    const { model, max_tokens } = JSON.parse(body);
    const { calls = [], fault, hiddenTokens = 0 } = left[model].shift() ?? {};
    if (STATUS[fault]) {
      const error = JSON.stringify({ type: "error", error: { type: "api_error", message: fault } });
      return response.writeHead(STATUS[fault], { "retry-after-ms": "1" }).end(error);
    }
    // A service that reports nothing does no thinking either, or no client could know the bill.
    const wanted = tokensIn(JSON.stringify(calls)) + (reportsZero ? 0 : hiddenTokens);
    const output = Math.min(wanted, max_tokens);
    bill.input += input;
    bill.output += output;
    bill.usd += (input * PRICES[model].input + output * PRICES[model].output) / 1e6;
    const usage = reportsZero ? { input: 0, output: 0 } : { input, output };
    const cut = output < wanted;
    const stop = cut ? "max_tokens" : ["refusal", "end_turn"].includes(fault) ? fault : undefined;
    const events = eventsOf(requests.length, cut ? [] : calls, usage, stop);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (fault === "drop") response.write(events[0], () => response.destroy());
    else if (fault === "stall") response.write(events[0]);
    else
      response.end(
        fault === "garbage" ? `${events[0]}event: message_delta\ndata: {\n\n` : events.join(""),
      );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, bill, requests, close: () => server.close().closeAllConnections() };
}

function eventsOf(number, calls, usage, stop) {
  const blocks = calls.map(([name, input], index) => [
    { type: "tool_use", id: `toolu_${number}_${index}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ]);
  if (blocks.length === 0)
    blocks.push([
      { type: "text", text: "" },
      { type: "text_delta", text: "Done." },
    ]);
  const stop_reason = stop ?? (calls.length > 0 ? "tool_use" : "end_turn");
  return [
    { type: "message_start", message: { usage: { input_tokens: usage.input, output_tokens: 0 } } },
    ...blocks.flatMap(([content_block, delta], index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output } },
    { type: "message_stop" },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
}
