import { QueryEngine } from "../../src/engine/query-engine.js";
import { ToolRegistry } from "../../src/engine/tools/registry.js";
import { createModel } from "../../src/model/anthropic.js";
import { API_KEY } from "./agent.js";

export const tool = (name, run, fields = {}) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: "object" },
  run,
  ...fields,
});

/** An engine on the fake API that allows every call, unless the options say otherwise. */
export async function engineOn(api, { tools = [], idleTimeoutMs = undefined, ...options } = {}) {
  const env = { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
  return new QueryEngine({
    model: await createModel({ env, idleTimeoutMs }),
    getModel: () => "claude-sonnet-5-6",
    canUseTool: () => ({ decision: "allow" }),
    registry: new ToolRegistry(tools),
    ...options,
  });
}

export async function drain(engine, task = "Do the task.") {
  const events = [];
  for await (const event of engine.submitMessage(task)) events.push(event);
  return { ...engine.outcome, events, of: (type) => events.filter((event) => event.type === type) };
}

/** Time passes a hundred times as fast, so that retries take no real wait. */
export const quickClock = {
  now: () => performance.now() * 100,
  after(ms, due) {
    const timer = setTimeout(due, ms / 100);
    return () => clearTimeout(timer);
  },
};
