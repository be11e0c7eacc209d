import { deliverInstructions } from "../context/instructions/deliver.js";
import { describeSurroundings } from "../context/surroundings.js";
import { systemPrompt } from "../context/system-prompt.js";
import type { EngineOptions } from "../engine/options.js";
import { QueryEngine } from "../engine/query-engine.js";
import type { ToolRegistry } from "../engine/tools/registry.js";
import { describePolicy } from "../policy/describe.js";
import { mayChangeFiles } from "../policy/offer.js";
import type { StopContext } from "../protocol/stop-check.js";
import type { CallObserver, Tool } from "../protocol/tool.js";
import { toolchainsAtHand } from "../toolchains/at-hand.js";
import { jobNews } from "../tools/bash.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";
import type { McpTools } from "./mcp.js";
import type { MeteredModel } from "./model.js";
import { subAgentTool } from "./sub-agents.js";
import { builtInTools, fileToolOptions, registryOf, type ToolParts } from "./tools.js";

export interface EngineParts
  extends Omit<ToolParts, "config" | "env" | "fileOptions" | "subAgentTool"> {
  metered: MeteredModel;
  mcpTools: McpTools;
}

/** What all of a run's engines share: the one route to the model, and the limits. */
export function engineOptions(run: RunContext, config: RunConfig, metered: MeteredModel) {
  const { limits } = config;
  return {
    ...metered,
    maxRounds: limits.turns,
    toolTimeout: limits.tool_timeout_ms,
    maxRetries: limits.retries,
    denials: run.tally.denials,
    maxDenials: limits.denials,
    contextWindow: config.chosen.context_window,
    deadline: config.deadline,
    mask: run.secrets.mask,
  };
}

export function assembleEngine(
  run: RunContext,
  config: RunConfig,
  { metered, mcpTools, ...parts }: EngineParts,
  observers: readonly CallObserver[],
): { engine: QueryEngine; registry: ToolRegistry; surroundings(): string } {
  const { gates, changes, judge } = parts;
  const { project, memory, hooks } = parts.extensions;
  const { policy, limits, state } = config;

  const rules = describePolicy(policy);
  // The notes are those of the start: a prompt that changed with each note would lose the cache.
  const notes = memory?.notes().trim();
  const backgroundFor = (tools: readonly Tool[]): string[] => [
    ...project.instructions.map(({ text }) => text),
    tools.some(({ name }) => name === "Skill") ? project.skillsSection : "",
    notes ? `# Your notes from earlier runs\n\n${notes}` : "",
    run.options.instructions ?? "",
  ];

  const surroundings = (): string =>
    describeSurroundings({
      ...config,
      hosts: parts.shell.kind === "none" ? undefined : policy.settings.network,
      toolchains: toolchainsAtHand(run.env),
      limits,
    });

  const shared: EngineOptions = {
    ...engineOptions(run, config, metered),
    async canUseTool(name, input) {
      const decision = await judge(name, input);
      if (!decision.readOnly) await changes.ready;
      return decision;
    },
    getModel: () => state.model,
    getEffort: () => state.effort,
    beforeCompaction: hooks?.preCompact,
    getSurroundings: surroundings,
  };

  const news = jobNews(parts.shell);

  function create(options: EngineOptions, tools: Tool[], sections: string[], type = "") {
    const isSubAgent = options.parentId !== undefined;
    const caller = options.parentId ? { agent_id: options.parentId, agent_type: type } : undefined;
    const hooking = hooks ? [hooks.observer(caller)] : [];
    const registry = registryOf(tools, config);
    const instructing = deliverInstructions(project.local, () => engine, run.secrets.mask);
    const engine: QueryEngine = new QueryEngine({
      ...options,
      registry,
      observers: [...observers, gates.observer, ...hooking, news, instructing],
      getSystemPrompt: () => systemPrompt({ policy: rules, ...state, isSubAgent, sections }),
    });
    return { engine, registry };
  }

  const toolParts: ToolParts = {
    ...parts,
    config,
    env: run.env,
    fileOptions: {
      ...fileToolOptions(config, parts.shell, gates.copy?.folder),
      onWrite: (path) => changes.noteWrite(path),
    },
    subAgentTool: () =>
      subAgentTool({
        shared,
        files: project.agents,
        skills: project.skills,
        create(options, has, type) {
          const ofServers = mcpTools(has);
          const tools = [...working.filter(({ name }) => has(name)), ...ofServers.tools];
          const sections = [...backgroundFor(tools), ofServers.section, type.prompt];
          return create(options, tools, sections, type.name).engine;
        },
        surroundings,
        resolveModel: metered.resolveModel,
        canOnlyRead: () =>
          state.planMode || !tools.some(({ name }) => mayChangeFiles(policy, name)),
        warn: run.events.warn,
      }),
  };
  const working = builtInTools(toolParts, { mainOnly: false });
  const mcp = mcpTools(() => true);
  const tools = [...working, ...mcp.tools];
  // A recording that ends before some advice must end as it did then.
  const checks = gates.checks.map((check) => ({
    ...check,
    advise: async (stop: StopContext) => (metered.canAnswer() ? check.advise?.(stop) : undefined),
  }));
  const main = create(
    {
      ...shared,
      // A hook may change files, as a formatter does, and the gates must judge what it leaves.
      stopChecks: hooks ? [hooks.stopCheck, ...checks] : checks,
      verdicts: run.tally.verdicts,
      signal: run.step.signal,
    },
    [...tools, ...builtInTools(toolParts, { mainOnly: true })],
    [gates.instructions, ...backgroundFor(tools), mcp.section],
  );
  return { ...main, surroundings };
}
