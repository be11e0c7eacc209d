import type { CommandContext } from "../../commands/context.js";
import type { CommandRegistry } from "../../commands/registry.js";
import type { Memory } from "../../context/memory.js";
import type { QueryEngine } from "../../engine/query-engine.js";
import type { ToolRegistry } from "../../engine/tools/registry.js";
import { describePolicy } from "../../policy/describe.js";
import type { RunConfig } from "../config.js";
import type { DebugLog } from "../files/debug-log.js";
import type { Recording } from "../files/recording.js";
import type { RunContext } from "../lifecycle/context.js";
import type { MeteredModel } from "../model.js";
import { describeLimits } from "../options/limits.js";
import type { SharedContext } from "./messages.js";

interface Parts {
  engine: QueryEngine;
  registry: ToolRegistry;
  metered: MeteredModel;
  commands: CommandRegistry<CommandContext>;
  memory: Memory | undefined;
  recording: Recording;
  debugLog: DebugLog;
}

/** The parts of a run that its slash commands may touch. */
export function commandContext(
  { tally: { denials } }: RunContext,
  { state, limits, policy, ownFiles, reach }: RunConfig,
  { engine, registry, metered, commands, memory, recording, debugLog }: Parts,
): SharedContext {
  return {
    state,
    engine,
    limits: { ...limits, context_window: engine.window },
    describeLimits: () => describeLimits({ ...limits, context_window: engine.window }),
    tools: registry,
    cost: metered.cost,
    budget: metered.budget,
    modelInfo: metered.model.info,
    commands: () => commands.list(),
    policy: { source: policy.source, describe: () => describePolicy(policy), denials },
    notes: () => memory?.notes(),
    debugLogPath: debugLog.path,
    async loadSession(file) {
      reach?.read("/load", file);
      return recording.loadHistory(file);
    },
    async saveSession(file, history) {
      reach?.write("/save", file);
      recording.saveHistory(file, history, ownFiles);
    },
  };
}
