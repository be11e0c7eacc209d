import { fakeApi } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { repository } from "../../support/project.js";

export const ARGS = ["--task", "Work", "--policy", "ci.yaml"];

export function projectWith(server, rules = {}) {
  const policy = { version: 1, allow: [{ tool: "mcp__s__*" }], ...rules, mcp: { s: server } };
  return repository({ "ci.yaml": JSON.stringify(policy), ".gitignore": "pids" });
}

export async function run(project, script, { env = {}, args = [], by = runInProcess } = {}) {
  const api = await fakeApi(script);
  return { api, ...(await by([...ARGS, ...args], { api, cwd: project.dir, env })) };
}

export const mcpNames = (request) =>
  request.tools.map((tool) => tool.name).filter((name) => name.startsWith("mcp__"));
