import { deliverInstructions } from "../context/instructions/deliver.js";
import { describeSurroundings } from "../context/surroundings.js";
import { systemPrompt } from "../context/system-prompt.js";
import type { EngineOptions } from "../engine/options.js";
import { QueryEngine } from "../engine/query-engine.js";
import type { ToolRegistry } from "../engine/tools/registry.js";
import { describePolicy } from "../policy/describe.js";
import { mayChangeFiles } from "../policy/offer.js";
import type { StopContext } from "../protocol/stop-check.js";
import type { Tool } from "../protocol/tool.js";
import { toolchainsAtHand } from "../toolchains/at-hand.js";
import { jobNews } from "../tools/bash.js";
import type { ConfiguredRun } from "./config.js";
import type { ConnectedRun } from "./connected-run.js";
import { fireSessionStart } from "./input/session-start.js";
import type { MeteredModel } from "./model.js";
import { subAgentTool } from "./sub-agents.js";
import { builtInTools, fileToolOptions, registryOf } from "./tools.js";

export interface MainEngine {
  engine: QueryEngine;
  registry: ToolRegistry;
  /** Goes with the run's first prompt, and again with the first after `/clear`. */
  surroundings(): string;
}

/** What all of a run's engines share: the one route to the model, and the limits. */
export function engineOptions(run: ConfiguredRun, metered: MeteredModel) {
  const { limits } = run;
  return {
    ...metered,
    maxRounds: limits.turns,
    toolTimeout: limits.tool_timeout_ms,
    maxRetries: limits.retries,
    denials: run.tally.denials,
    maxDenials: limits.denials,
    contextWindow: run.chosen.context_window,
    deadline: run.deadline,
    mask: run.secrets.mask,
  };
}

export function assembleEngine(
  run: ConnectedRun,
  timeShare?: EngineOptions["timeShare"],
): MainEngine {
  const { policy, state, project, memory, hooks, gates, changes, judge, metered, mcpTools } = run;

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
      ...run,
      hosts: run.shell.kind === "none" ? undefined : policy.settings.network,
      toolchains: toolchainsAtHand(run.env),
    });

  const shared: EngineOptions = {
    ...engineOptions(run, metered),
    timeShare,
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

  const news = jobNews(run.shell);

  function create(options: EngineOptions, tools: Tool[], sections: string[], type = "") {
    const isSubAgent = options.parentId !== undefined;
    const caller = options.parentId ? { agent_id: options.parentId, agent_type: type } : undefined;
    const hooking = hooks ? [hooks.observer(caller)] : [];
    const registry = registryOf(tools, run);
    const instructing = deliverInstructions(project.local, () => engine, run.secrets.mask);
    const engine: QueryEngine = new QueryEngine({
      ...options,
      registry,
      observers: [gates.observer, ...hooking, news, instructing],
      getSystemPrompt: () => systemPrompt({ policy: rules, ...state, isSubAgent, sections }),
    });
    return { engine, registry };
  }

  const toolParts = {
    ...run,
    fileOptions: {
      ...fileToolOptions(run, run.shell, gates.copy?.folder),
      onWrite: (path: string) => changes.noteWrite(path),
    },
    subAgentTool: () =>
      subAgentTool(run, {
        shared,
        create(options, has, type) {
          const ofServers = mcpTools(has);
          const tools = [...working.filter(({ name }) => has(name)), ...ofServers.tools];
          const sections = [...backgroundFor(tools), ofServers.section, type.prompt];
          return create(options, tools, sections, type.name).engine;
        },
        surroundings,
        canOnlyRead: () =>
          state.planMode || !tools.some(({ name }) => mayChangeFiles(policy, name)),
      }),
  };
  const working: Tool[] = builtInTools(toolParts, { mainOnly: false });
  const mcp = mcpTools(() => true);
  const tools: Tool[] = [...working, ...mcp.tools];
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
      async afterCompaction(step) {
        const { context, ending } = await fireSessionStart(run, "compact", step);
        if (ending) run.abort(ending);
        return context;
      },
      signal: run.step.signal,
    },
    [...tools, ...builtInTools(toolParts, { mainOnly: true })],
    [gates.instructions, ...backgroundFor(tools), mcp.section],
  );
  return { ...main, surroundings };
}
