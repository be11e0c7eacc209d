import { ConfigError } from "../../protocol/ending.js";
import type { JsonObject } from "../../protocol/messages.js";
import { offersTool } from "../offer.js";
import { Mistake, type Policy, type RunPattern } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import type { ShellCommand } from "../shell/line.js";
import { fits, overlap } from "../wildcard.js";
import { programName, startsWith } from "./run-match.js";
import { parseRunPattern } from "./run-pattern.js";

/** Only paths relative to it are compared, so any folder that holds no files will do. */
const WORKSPACE = "/dev/null/workspace";

/** Whether this call's success shows that a matching command, or tool, ran and succeeded. */
export function provesCall(pattern: string, name: string, input: JsonObject): boolean {
  if (name !== "Bash" || pattern === "Bash") return fits(pattern.split("*"), name);
  if (typeof input.command !== "string") return false;
  const { commands, unreadable, fault } = analyse(input.command, WORKSPACE);
  if (fault || unreadable.length > 0 || commands.some(mayFakeSuccess)) return false;
  const wanted = parseRequired(pattern);
  return commands.some((command) => command.decisive && startsWith(wanted, command, WORKSPACE));
}

/** False where the policy surely allows no call that would prove the pattern. */
export function offersCall(policy: Policy, pattern: string): boolean {
  const { words } = parseRequired(pattern);
  const isTool = !/[\s/]/.test(pattern);
  const byWildcard = policy.allow.tool.some((rule) => overlap(rule.pattern, pattern.split("*")));
  if (isTool && (offersTool(policy, pattern) || byWildcard)) return true;
  const agrees = (rule: RunPattern) =>
    rule.words.length > 0 &&
    (!rule.exact || rule.words.length >= words.length) &&
    words.every((word, at) => {
      const other = rule.words[at];
      return (
        !other || (at === 0 ? overlap(programName(word), programName(other)) : overlap(word, other))
      );
    });
  return offersTool(policy, "Bash") && policy.allow.run.some((rule) => agrees(rule.pattern));
}

function parseRequired(pattern: string): RunPattern {
  try {
    return parseRunPattern(pattern);
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    throw new ConfigError("usage", `--require-call: ${error.message}`);
  }
}

/** It can end the shell early with status 0, or put another program behind the name. */
function mayFakeSuccess({ words, assignments, via, decisive }: ShellCommand): boolean {
  const [name, status] = words.map(({ text }) => text);
  if ([...assignments, ...words].some(({ text }) => text.startsWith("PATH="))) return true;
  if (name === "exit") return !/^([1-9]\d?|1\d\d)$/.test(status ?? "");
  return !decisive && via.some(({ text }) => text === "exec");
}
