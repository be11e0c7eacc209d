import { systemPrompt } from "../context/system-prompt.js";
import type { EngineOptions } from "../engine/options.js";
import { QueryEngine } from "../engine/query-engine.js";
import type { ToolRegistry } from "../engine/tools/registry.js";
import { describePolicy } from "../policy/describe.js";
import { mayChangeFiles, offersTool } from "../policy/offer.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Tool } from "../protocol/tool.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";
import type { MeteredModel } from "./model.js";
import { subAgentTool } from "./sub-agents.js";
import { builtInTools, registryOf, type ToolParts } from "./tools.js";

interface EngineParts extends Pick<ToolParts, "shell" | "changes" | "gates" | "extensions"> {
  judge: CanUseTool;
  metered: MeteredModel;
  mcpTools: Tool[];
}

export function assembleEngine(
  run: RunContext,
  config: RunConfig,
  { judge, metered, mcpTools, ...parts }: EngineParts,
): { engine: QueryEngine; registry: ToolRegistry } {
  const { gates, changes } = parts;
  const { project, memory, hooks } = parts.extensions;
  const { policy, limits, state } = config;

  const rules = describePolicy(policy);
  // The notes are those of the start: a prompt that changed with each note would lose the cache.
  const notes = memory?.notes().trim();
  const background = [
    project.instructions,
    offersTool(policy, "Skill") ? project.skillsSection : "",
    notes ? `# Your notes from earlier runs\n\n${notes}` : "",
    run.options.instructions ?? "",
  ];
  const promptFor = (isSubAgent: boolean) => (): string => {
    const sections = isSubAgent ? background : [gates.instructions, ...background];
    return systemPrompt({ policy: rules, ...state, isSubAgent, sections });
  };

  const shared: EngineOptions = {
    ...metered,
    async canUseTool(name, input) {
      const decision = await judge(name, input);
      if (!decision.readOnly) await changes.ready;
      return decision;
    },
    getModel: () => state.model,
    getEffort: () => state.effort,
    maxRounds: limits.turns,
    toolTimeout: limits.tool_timeout_ms,
    maxRetries: limits.retries,
    denials: run.tally.denials,
    maxDenials: limits.denials,
    contextWindow: config.chosen.context_window,
    observers: hooks ? [gates.observer, hooks.observer] : [gates.observer],
    beforeCompaction: hooks?.preCompact,
    deadline: config.deadline,
    mask: run.secrets.mask,
  };
  const toolParts: ToolParts = {
    ...parts,
    config,
    subAgentTool: () =>
      subAgentTool(
        { ...shared, registry: registryOf(tools, config), getSystemPrompt: promptFor(true) },
        () => state.planMode || !tools.some(({ name }) => mayChangeFiles(policy, name)),
      ),
  };
  const tools = [...builtInTools(toolParts, { mainOnly: false }), ...mcpTools];
  const registry = registryOf([...tools, ...builtInTools(toolParts, { mainOnly: true })], config);
  const engine = new QueryEngine({
    ...shared,
    registry,
    getSystemPrompt: promptFor(false),
    stopChecks: hooks ? [...gates.checks, hooks.stopCheck] : gates.checks,
    verdicts: run.tally.verdicts,
    signal: run.step.signal,
  });
  return { engine, registry };
}
