import { ConfigError } from "../../protocol/ending.js";
import type { JsonObject } from "../../protocol/messages.js";
import { offersTool } from "../offer.js";
import { Mistake, type Policy, type RunPattern, type Wildcard } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import { isKnown, type ShellCommand, type Word } from "../shell/line.js";
import { fits, overlap } from "../wildcard.js";
import { programName, startsWith } from "./run-match.js";
import { literalWords, parseRunPattern } from "./run-pattern.js";
import { spellingsOf } from "./spellings.js";

/** A stand-in for the workspace: only relative paths are compared, so an empty one will do. */
const WORKSPACE = "/dev/null/workspace";

const IDLE =
  /^(--?(help|version|list|dry-?run)|--(usage|list-?tests|collect-?only|co|no-run|show-?config|if-present|fixtures|markers))(=(?!false).*)?$/i;

/** Whether this call's success shows that a matching command, or tool, ran and succeeded. */
export function provesCall(pattern: string, name: string, input: JsonObject): boolean {
  if (name !== "Bash" || pattern === "Bash") return fits(pattern.split("*"), name);
  // The success of a background job only says that it started.
  const isJob = String(input.run_in_background ?? false).toLowerCase() !== "false";
  if (typeof input.command !== "string" || isJob) return false;
  const { commands, unreadable, fault } = analyse(input.command, WORKSPACE);
  if (fault || unreadable.length > 0 || commands.some(mayFakeSuccess)) return false;
  const wanted = parseRequired(pattern);
  const { command: text } = input;
  return commands.some(
    (command) =>
      command.decisive && startsWith(wanted, command, WORKSPACE) && !idles(command, wanted, text),
  );
}

/** Whether an added option, such as `--help`, lets the command succeed without doing its work. */
function idles({ words }: ShellCommand, wanted: RunPattern, line: string): boolean {
  const added = words.slice(wanted.words.length);
  // To some programs `-h` names a host.
  const asksHelp = ({ text }: Word, at: number) =>
    text === "-h" && (added[at + 1]?.text ?? "-").startsWith("-");
  const computed = added.every(isKnown) ? [] : line.split(/[\s"'`=();]+/);
  const texts = [...added.map(({ text }) => text), ...computed];
  return added.some(asksHelp) || texts.some((text) => IDLE.test(text));
}

/** False where the policy surely allows no call that would prove the pattern. */
export function offersCall(policy: Policy, pattern: string): boolean {
  if (policy.ceiling && !offersCall(policy.ceiling, pattern)) return false;
  const wanted = parseRequired(pattern);
  const isTool = !/[\s/]/.test(pattern);
  const byWildcard = policy.allow.tool.some((rule) => overlap(rule.pattern, pattern.split("*")));
  if (isTool && (offersTool(policy, pattern) || byWildcard)) return true;
  const presets = policy.presets.map(({ name }) => name);
  const [, ...others] = spellingsOf(literalWords(wanted), presets);
  const shapes = others.map((each) => each.map(({ text }) => text.split("*")));
  const spellings = [wanted.words, ...shapes];
  const overlaps = (word: Wildcard, other: Wildcard, at: number) =>
    at === 0 ? overlap(programName(word), programName(other)) : overlap(word, other);
  const agrees = (rule: RunPattern) => (words: readonly Wildcard[]) =>
    rule.words.length > 0 &&
    (!rule.exact || rule.words.length >= words.length) &&
    words.every((word, at) => !rule.words[at] || overlaps(word, rule.words[at], at));
  if (!offersTool(policy, "Bash")) return false;
  return policy.allow.run.some((rule) => spellings.some(agrees(rule.pattern)));
}

function parseRequired(pattern: string): RunPattern {
  try {
    return parseRunPattern(pattern);
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    throw new ConfigError("usage", `--require-call: ${error.message}`);
  }
}

/** Whether the command can end the shell early with status 0, or put another program behind the name. */
function mayFakeSuccess({ words, assignments, via, decisive }: ShellCommand): boolean {
  const [name, status] = words.map(({ text }) => text);
  if ([...assignments, ...words].some(({ text }) => text.startsWith("PATH="))) return true;
  if (name === "exit") return !/^([1-9]\d?|1\d\d)$/.test(status ?? "");
  return !decisive && via.some(({ text }) => text === "exec");
}
