import assert from "node:assert";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createCanUseTool } from "../../src/policy/can-use-tool.js";
import { loadPolicy } from "../../src/policy/load.js";
import { median, quantile, shown, withSpread } from "../figures.js";
import { settings } from "../settings.js";
import { POLICY, repository } from "../workspace.js";

const MOST_MS = 0.2;

/** The commands are judged once each, with no warming up, and are never run. */
export async function policy() {
  const title = "One policy decision";
  const columns = ["Commands", "Allowed", "Time, ms", "99th percentile", "Median at most"];
  if (!existsSync(settings.commands)) {
    return { title, columns, rows: [{ cells: ["Not measured: give --commands", "", "", "", ""] }] };
  }
  const lines = readFileSync(settings.commands, "utf8").trim().split("\n");
  const cwd = repository({ "ci.yaml": POLICY.replace("inspect", "inspect, node, python") });
  const canUseTool = createCanUseTool(await loadPolicy(join(cwd, "ci.yaml"), { cwd }));
  const ms = [];
  let allowed = 0;
  for (const { command } of lines.map((line) => JSON.parse(line))) {
    const started = performance.now();
    const { decision } = await canUseTool("Bash", { command });
    ms.push(performance.now() - started);
    assert(["allow", "deny"].includes(decision));
    if (decision === "allow") allowed++;
  }
  const cells = [
    shown(ms.length),
    shown(allowed),
    withSpread(ms),
    shown(quantile(ms, 0.99)),
    MOST_MS,
  ];
  return { title, columns, rows: [{ cells, holds: median(ms) < MOST_MS }] };
}
