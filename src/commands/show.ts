/** The commands that show something and change nothing. */
import { tokensOf } from "../engine/budget/prompt-size.js";
import { promptTokensOf, type Usage } from "../protocol/model.js";
import { formatCost, oneLine, plural } from "../util/text.js";
import type { CommandContext } from "./context.js";
import type { Command } from "./registry.js";

export const SHOW_COMMANDS: Command[] = [
  showing("help", "List the commands", ({ commands }) =>
    commands().map(({ name, args, desc }) => `/${name}${args ? ` ${args}` : ""}: ${desc}`),
  ),

  showing("config", "Show the settings and limits", ({ state, policy, describeLimits }) => [
    `model: ${state.model}`,
    `effort: ${state.effort ?? "the model's default"}`,
    `style: ${state.style}`,
    `plan mode: ${state.planMode ? "on" : "off"}`,
    `debug: ${state.debug ? "on" : "off"}`,
    `policy: ${policy.source}`,
    ...(describeLimits?.() ?? []),
  ]),

  showing("tools", "List the tools on offer", ({ tools }) =>
    tools.list().map(({ name, description }) => `${name}: ${oneLine(description, 120)}`),
  ),

  showing("permissions", "Show the policy and the denials so far", ({ policy }) => [
    `Policy: ${policy.source}`,
    policy.describe(),
    `${plural(policy.denials.length, "denial")} so far.`,
    ...policy.denials.map(({ name, reason }) => `- ${name}: ${oneLine(reason, 300)}`),
  ]),

  showing("memory", "Show the notes", ({ notes }) => {
    const text = notes();
    if (text === undefined) return ["This run keeps no notes. Give it a file with --memory."];
    return [text.trim() || "There are no notes yet."];
  }),

  showing("cost", "Show the spend by model, with cache hits", ({ cost, budget }) => [
    ...[...cost.byModel].map(([model, spend]) => spendLine(model, spend.costUsd, spend.usage)),
    spendLine("total", cost.totalUsd, budget.usage),
  ]),

  showing("context", "Show what fills the context window", ({ engine }) => {
    const { window, total, system, tools } = engine.contextUse();
    const messages = engine.getMessages();
    const results = messages.flatMap(({ content }) =>
      content.filter((b) => b.type === "tool_result"),
    );
    return [
      `About ${total} of ${window} tokens (${Math.round((100 * total) / window)}%). Estimates:`,
      `system prompt: ${system}`,
      `tools: ${tools}`,
      `${plural(messages.length, "message")}: ${Math.max(0, total - system - tools)}`,
      `in those, ${plural(results.length, "tool result")}: ${results.length && tokensOf(results)}`,
    ];
  }),
];

function showing(
  name: string,
  desc: string,
  lines: (context: CommandContext) => string[],
): Command {
  return {
    name,
    desc,
    atOnce: true,
    check: noArguments,
    run: (_, context) => lines(context).join("\n"),
  };
}

/** Words after such a command were meant as a task, and dropping them would pass for success. */
export function noArguments(args: string): string | undefined {
  return args === "" ? undefined : "it takes no arguments. Give further work with --follow-up.";
}

function spendLine(label: string, costUsd: number | null, usage: Usage): string {
  const hits = Math.round((100 * usage.cache_read_tokens) / (promptTokensOf(usage) || 1));
  return `${label}: ${formatCost(costUsd)}; tokens: ${usage.input_tokens} input, ${usage.output_tokens} output, ${usage.cache_write_tokens} cache write, ${usage.cache_read_tokens} cache read (${hits}% cache hits)`;
}
