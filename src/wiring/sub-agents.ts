import * as z from "zod/mini";
import type { AgentFile } from "../context/agent-files.js";
import { described } from "../context/project.js";
import type { EngineOptions } from "../engine/options.js";
import type { QueryEngine } from "../engine/query-engine.js";
import { factsOf, isWithheldInPlan } from "../protocol/built-in-tools.js";
import { messageOf, type Reason } from "../protocol/ending.js";
import { isHistoryChange } from "../protocol/journal.js";
import { textBlock } from "../protocol/messages.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Tool } from "../protocol/tool.js";
import { defineTool } from "../tools/define.js";
import { skillNamed } from "../tools/skill.js";
import { anyOf } from "../util/text.js";
import type { ConnectedRun } from "./connected-run.js";

interface SubAgentParts {
  /** The run's policy, caps and denials. */
  shared: EngineOptions;
  /** An engine with those of the working tools that `has` accepts. `Agent` is never among them. */
  create(options: EngineOptions, has: (tool: string) => boolean, type: AgentFile): QueryEngine;
  /** What it is told beside its prompt. */
  surroundings(): string;
  canOnlyRead(): boolean;
}

const MAX_SUB_AGENTS = 20;

/** These reasons end only the sub-agent. Any other ends the whole run. */
export const ITS_OWN: readonly Reason[] = ["max_turns", "stuck", "context", "refusal"];

const USUAL_TYPE = "general-purpose";
const BUILT_IN: AgentFile[] = [
  { name: USUAL_TYPE, description: "the default, with your tools", prompt: "" },
  { name: "Explore", description: "only reads", prompt: "", readOnly: true },
];

export function subAgentTool(run: ConnectedRun, parts: SubAgentParts): Tool {
  const own = run.project.agents.map((file) => resolved(file, run));
  const types = [...BUILT_IN.filter(({ name }) => !typeNamed(name, own)), ...own];

  const tool = defineTool({
    name: "Agent",
    description: `Hand a self-contained job to a sub-agent. It sees only the prompt, and only its answer returns. Its types:\n${described(types)}`,
    input: z.object({
      prompt: z.string().check(z.trim(), z.minLength(1)),
      description: z.optional(z.string()),
      subagent_type: z.optional(z.string()),
    }),
    untimed: true,
    async run({ prompt, subagent_type: typeName }, { id, signal, emit }) {
      const type = typeNamed(typeName || USUAL_TYPE, types);
      if (!type) {
        const names = types.map(({ name }) => name).join(", ");
        return { text: `There is no subagent_type "${typeName}". Use: ${names}.`, isError: true };
      }
      if (++run.tally.subAgents > MAX_SUB_AGENTS) {
        const text = `A run may start at most ${MAX_SUB_AGENTS} sub-agents. Do the rest yourself.`;
        return { text, isError: true };
      }
      const options = asSubAgent(narrowed(parts.shared, type), id, signal);
      const engine = parts.create(options, toolFilter(type), type);
      const input = { text: prompt, data: [textBlock(parts.surroundings())] };
      const { ending, text } = await engine.run(input, emit);
      if (ending.reason === "completed") return { text: text ?? "" };
      return {
        text: `The sub-agent did not finish (${ending.reason}). ${ending.message ?? ""}`,
        isError: true,
        ending: ITS_OWN.includes(ending.reason) ? undefined : ending,
      };
    },
  });
  return {
    ...tool,
    get readOnly() {
      return parts.canOnlyRead();
    },
  };
}

/** The session keeps its replies, for a replay, and not its history. */
export function asSubAgent(
  options: EngineOptions,
  parentId: string,
  signal: AbortSignal,
): EngineOptions {
  return {
    ...options,
    signal,
    parentId,
    record: (entry) => (isHistoryChange(entry) ? undefined : options.record?.(entry)),
  };
}

function typeNamed(name: string, types: readonly AgentFile[]): AgentFile | undefined {
  return types.find((type) => type.name.toLowerCase() === name.toLowerCase());
}

/** The file with its model's real id, and with its skills in its prompt. */
function resolved(file: AgentFile, { project, metered, events }: ConnectedRun): AgentFile {
  const lacks = (what: string): undefined =>
    void events.warn("project_setting", `The sub-agent ${file.name} ${what}`);
  let model: string | undefined;
  try {
    model = file.model && metered.resolveModel(file.model);
  } catch (error) {
    lacks(`uses the run's model, and not ${file.model}: ${messageOf(error)}`);
  }
  const bodies = (file.skills ?? []).map(
    (name) =>
      skillNamed(name, project.skills)?.expand("") ??
      lacks(`names ${name}, which is no skill here.`),
  );
  return { ...file, model, prompt: [...bodies, file.prompt].filter(Boolean).join("\n\n") };
}

function narrowed(shared: EngineOptions, type: AgentFile): EngineOptions {
  const { model, effort, maxTurns } = type;
  return {
    ...shared,
    ...(model && { getModel: () => model }),
    ...(effort && { getEffort: () => effort }),
    ...(maxTurns && { maxRounds: Math.min(maxTurns, shared.maxRounds ?? maxTurns) }),
    ...(type.readOnly && { canUseTool: onlyReading(shared.canUseTool) }),
  };
}

function onlyReading(canUseTool: CanUseTool): CanUseTool {
  return async (name, input) => {
    const decision = await canUseTool(name, input);
    const isHarmless = decision.readOnly || factsOf(name).changes === "nothing";
    if (decision.decision === "deny" || isHarmless) return decision;
    return { decision: "deny", reason: "This sub-agent may only read." };
  };
}

function toolFilter({ tools = ["*"], disallowedTools = [], readOnly }: AgentFile) {
  const allowed = anyOf(tools);
  const refused = new RegExp(anyOf(disallowedTools), "i");
  return (name: string): boolean => {
    const { needs = name } = factsOf(name);
    const isRefused = refused.test(name) || refused.test(needs);
    return allowed.test(needs) && !isRefused && !(readOnly && isWithheldInPlan(name));
  };
}
