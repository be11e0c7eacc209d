// Sends requests of the given sizes and does nothing else: what a longer history alone costs.
import { once } from "node:events";
import { Agent, request } from "node:http";

const [url, ...sizes] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });
const pieces = [Buffer.from('{"model":"none","max_tokens":9,"messages":[],"system":"')];
let sent = 0;
for (const size of sizes.map(Number)) {
  pieces.push(Buffer.alloc(Math.max(0, size - sent), "x"));
  sent = size;
  const body = Buffer.concat([...pieces, Buffer.from('"}')]);
  const outgoing = request(`${url}/v1/messages`, { method: "POST", agent }).end(body);
  const [response] = await once(outgoing, "response");
  await once(response.resume(), "end");
}
