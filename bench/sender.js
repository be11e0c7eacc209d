// Sends requests of the given sizes and does nothing else: what a longer history alone costs.
import { once } from "node:events";
import { Agent, request } from "node:http";

const [url, ...sizes] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });
const pieces = [];
let sent = 0;
for (const size of sizes.map(Number)) {
  // Any real history holds a character that makes V8 store it in two bytes each.
  pieces.push(`${"x".repeat(Math.max(0, size - sent - 3))}好`);
  sent = size;
  const body = `{"model":"none","max_tokens":9,"messages":[],"system":"${pieces.join("")}"}`;
  const outgoing = request(`${url}/v1/messages`, { method: "POST", agent }).end(body);
  const [response] = await once(outgoing, "response");
  await once(response.resume(), "end");
}
