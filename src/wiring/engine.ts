import { systemPrompt } from "../context/system-prompt.js";
import type { EngineOptions } from "../engine/options.js";
import { QueryEngine } from "../engine/query-engine.js";
import type { ToolRegistry } from "../engine/tools/registry.js";
import { describePolicy } from "../policy/describe.js";
import { offersTool } from "../policy/offer.js";
import { rememberTool } from "../tools/remember.js";
import type { Ground } from "./config.js";
import type { Extensions } from "./extensions.js";
import type { Guards } from "./gates.js";
import type { RunScope } from "./lifecycle/context.js";
import type { MeteredModel } from "./model.js";
import { subAgentTool } from "./sub-agents.js";
import { mayChangeFiles, registryOf, workingTools } from "./tools.js";

export async function assembleEngine(
  scope: RunScope,
  ground: Ground,
  parts: { guards: Guards; metered: MeteredModel; extensions: Extensions },
): Promise<{ engine: QueryEngine; registry: ToolRegistry }> {
  const { guards, metered, extensions } = parts;
  const { gates } = guards;
  const { project, memory, hooks } = extensions;
  const { policy, limits, state } = ground;
  const tools = await workingTools(scope, ground, { ...guards, project });

  const rules = describePolicy(policy);
  // The notes are those of the start: a prompt that changed with each note would lose the cache.
  const notes = memory?.notes().trim();
  const background = [
    project.instructions,
    offersTool(policy, "Skill") ? project.skillsSection : "",
    notes ? `# Your notes from earlier runs\n\n${notes}` : "",
    scope.options.instructions ?? "",
  ];
  const promptFor = (isSubAgent: boolean) => (): string => {
    const sections = isSubAgent ? background : [gates.instructions, ...background];
    return systemPrompt({ policy: rules, ...state, isSubAgent, sections });
  };

  const shared: EngineOptions = {
    ...metered,
    canUseTool: guards.canUseTool,
    getModel: () => state.model,
    getEffort: () => state.effort,
    maxRounds: limits.turns,
    toolTimeout: limits.tool_timeout_ms,
    maxRetries: limits.retries,
    denials: scope.denials,
    maxDenials: limits.denials,
    contextWindow: ground.chosen.context_window,
    observers: hooks ? [gates.observer, hooks.observer] : [gates.observer],
    beforeCompaction: hooks?.preCompact,
    deadline: ground.deadline,
    mask: scope.secrets.mask,
  };
  const forSubAgents = {
    ...shared,
    registry: registryOf(tools, ground),
    getSystemPrompt: promptFor(true),
  };
  const canOnlyRead = (): boolean =>
    state.planMode || !tools.some(({ name }) => mayChangeFiles(name));
  const ownTools = [
    ...(offersTool(policy, "Agent") ? [subAgentTool(forSubAgents, canOnlyRead)] : []),
    ...(memory && offersTool(policy, "Remember") ? [rememberTool(memory)] : []),
    gates.reportTool,
  ];
  const registry = registryOf([...tools, ...ownTools], ground);
  const engine = new QueryEngine({
    ...shared,
    registry,
    getSystemPrompt: promptFor(false),
    stopChecks: hooks ? [...gates.checks, hooks.stopCheck] : gates.checks,
    verdicts: scope.verdicts,
    signal: scope.step.signal,
  });
  return { engine, registry };
}
