import type { Gates } from "../gates/gates.js";
import type { GateParts } from "./gates.js";
import type { LoadedRun } from "./load.js";
import type { McpTools } from "./mcp.js";
import type { MeteredModel } from "./model.js";

/** A run whose parts have all been started. Its engines and tools are made from this. */
export interface ConnectedRun extends LoadedRun, GateParts {
  gates: Gates;
  metered: MeteredModel;
  mcpTools: McpTools;
}
