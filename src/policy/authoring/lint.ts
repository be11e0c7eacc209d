/** What is valid in a policy, but probably not what its author meant. */

import { join } from "node:path";
import { factsOf, TOOL_NAMES } from "../../protocol/built-in-tools.js";
import type { RuleRef } from "../../protocol/permission.js";
import { where } from "../../protocol/permission.js";
import { entriesOf } from "../../util/disk.js";
import { nearest } from "../../util/nearest.js";
import type { RunRule } from "../commands/run-judge.js";
import { hits } from "../commands/run-match.js";
import { isAnyCommand, literalWords } from "../commands/run-pattern.js";
import { deadHooks } from "../config/hook-conditions.js";
import { inspect } from "../inspect/inspect.js";
import { offersTool } from "../offer.js";
import type { PathRule } from "../paths/path-index.js";
import { PathJudge } from "../paths/path-judge.js";
import { covers, reaches } from "../paths/path-pattern.js";
import { BUILT_IN } from "../paths/protections.js";
import type { Policy, Rule, Wildcard } from "../policy.js";
import { isWrapper } from "../shell/wrappers.js";
import { fits, lowerCase, overlap } from "../wildcard.js";

export interface Warning {
  at: RuleRef;
  message: string;
}

export const RUNS_ANYTHING =
  /^((ba|da|z|k)?sh|(node|deno|bun|python[\d.]*|perl|ruby|php)( -[cemprE]| --eval)?|sudo|doas|su|watch|setsid|flock|parallel|source|ssh|npx|bunx|uvx|make|git|g?awk|npm|pnpm|yarn|uv|docker( run)?|(npm|pnpm|yarn|bundle) (exec|dlx)|(uv|poetry|pipx|go|deno) run)( \*)?$/;

export function lint(policy: Policy): Warning[] {
  const paths = new PathJudge(policy);
  const { allow, deny } = policy;
  const each = <R extends Rule>(rules: R[], find: (rule: R) => string | false | undefined) =>
    rules.flatMap((rule) => {
      const found = !rule.entry.preset && find(rule);
      const message = `"${rule.kind}: ${rule.text}" ${found}`;
      return found ? [{ at: rule.entry.at, message }] : [];
    });
  const anyCommand = allow.run.find((rule) => isAnyCommand(rule.pattern) || runsAnything(rule));
  const runsCode = anyCommand ?? allow.run.find((rule) => !onlyLooks(rule));
  const exposed = policy.settings.sandbox === "off" && runsCode;
  const warnings = [
    ...each([...allow.paths, ...deny.paths], (rule) => deadPath(rule, policy)),
    ...each(allow.paths, (rule) => fromMachineRoot(rule, policy)),
    ...each(allow.run, (rule) => deadCommand(rule) ?? deadAllow(rule)),
    ...each(deny.run, deadCommand),
    ...each(allow.tool, (rule) => builtInTool(rule) || deadTool(rule, policy)),
    ...each(deny.tool, (rule) => !hasOwnRules(rule.text) && deadTool(rule, policy)),
    ...each(allow.paths, (rule) => coveredBy(coveringPath(rule, paths))),
    ...each(allow.run, (rule) => coveredBy(coveringCommand(rule, deny.run))),
    ...each(allow.tool, (rule) => coveredBy(coveringTool(rule, deny.tool))),
    ...each(allow.run, (rule) => runsAnything(rule) && ANY_COMMAND),
    ...each(deny.paths, ({ kind }) => kind === "read" && exposed && onlySandboxHides(exposed)),
    ...each(deny.run, () => anyCommand && onlyStopsTyping(anyCommand)),
    ...(exposed ? exposedDotEnv(policy, paths, exposed) : []),
    ...unconfined(policy),
    ...bypassedHooks(policy),
    ...deadHooks(policy.settings),
  ];
  return warnings.sort((a, b) => a.at.source.localeCompare(b.at.source) || a.at.line - b.at.line);
}

const ANY_COMMAND =
  "amounts to any command, so only the sandbox limits what runs. Name the commands or scripts that the task needs.";

function named({ kind, text, entry }: Rule): string {
  return entry === BUILT_IN
    ? `the built-in protection of ${text}`
    : `"${kind}: ${text}" (${where(entry.at)})`;
}

function never(why: string): string {
  return `can never match: ${why}`;
}

function onlySandboxHides(program: Rule): string {
  return `can be kept only by the sandbox: ${named(program)} runs code that can open any file. Set "sandbox: required".`;
}

function onlyStopsTyping(program: Rule): string {
  return `stops only what is typed: a script under ${named(program)} can do the same, and then only the sandbox limits it.`;
}

function coveredBy(deny: Rule | undefined): string | undefined {
  const fix = deny?.entry === BUILT_IN ? 'Add it to "unprotect".' : 'Give the deny an "except".';
  return deny && `allows nothing: it is covered by ${named(deny)}, and deny beats allow. ${fix}`;
}

function wordsOf({ pattern }: RunRule): string[] {
  return pattern.words.map((word) => word.join("*"));
}

function runsAnything(rule: RunRule): boolean {
  if (rule.entry.preset) return false;
  const command = wordsOf(rule).join(" ");
  const text = command.replace(/^\/\S*\//, "");
  return isAnyCommand(rule.pattern) || (!rule.pattern.exact && RUNS_ANYTHING.test(text));
}

function onlyLooks(rule: RunRule): boolean {
  const { preset = "" } = rule.entry;
  if (["inspect", "files"].includes(preset) || rule.pattern.words.length === 0) return true;
  if (/^(sed|awk)$/.test(wordsOf(rule)[0] ?? "")) return false;
  return inspect(literalWords(rule.pattern)) !== undefined;
}

/** A deny that is written so covers the workspace's file too. */
function fromMachineRoot({ text, pattern }: PathRule, { workspace }: Policy): string | false {
  const top = /^\/[^/]+/.exec(pattern.base)?.[0];
  const has = (folder: string) => entriesOf(folder).some(({ name }) => `/${name}` === top);
  const isMeantHere = text.startsWith("/") && has(workspace) && !has("/");
  return isMeantHere && never(`a leading / is the machine's root. Write ${text.slice(1)}.`);
}

function deadPath({ text, pattern, except }: PathRule, { workspace }: Policy): string | undefined {
  if (/(?<!\\)\$[A-Z_]{2}/.test(text)) return never("a variable is written ${NAME}.");
  if (/(?<!\\)(, (?![^{]*\})|\n)/.test(text))
    return never("it is one pattern. Write a list: [a, b].");
  if (/[^/{, ]\*\*|\*\*[^/},\\ ]/.test(text)) {
    return "does not reach into folders: ** must stand alone between slashes, as in src/**/*.ts.";
  }
  const idle = except.find(
    (each) => each.pattern.base !== "" && !reaches(pattern, each.pattern.base),
  );
  if (idle) return `has an exception that can never match: ${idle.text} lies outside it.`;
  const whole = except.find(
    (each) =>
      each.text === text || (!each.pattern.glob && covers(each.pattern, pattern.base, workspace)),
  );
  return whole && never(`its exception ${whole.text} covers all of it.`);
}

function deadCommand(rule: RunRule): string | undefined {
  const words = wordsOf(rule);
  if (/^[A-Z]\w+\(/.test(rule.text)) {
    return never("write the command alone, or convert it with `agent policy import`.");
  }
  const isList = /\s|,$/.test(words[0] ?? "") || /^[^"']*\w, \w/.test(rule.text);
  if (isList) {
    return never("write one command a pattern, without quotes round it all, as in [ls, npm test].");
  }
  const namesScript = /^(yarn|pnpm|rake|task)$| run$/.test(words.slice(0, -1).join(" "));
  if (words.at(-1)?.endsWith(":*") && !namesScript) {
    return 'matches only a word with a colon in it. Drop ":*": a rule already allows further words.';
  }
  return undefined;
}

function deadAllow(rule: RunRule): string | undefined {
  const [program = "", second] = wordsOf(rule);
  const { syntax } = rule.pattern;
  if (syntax) {
    return never(`it holds ${syntax}, and each command and redirect is judged alone. Split it.`);
  }
  const passesOn =
    (/^(ba)?sh$/.test(program) && second === "-c") ||
    (isWrapper(program) && program !== "env" && (second ?? "*") === "*");
  return passesOn ? never("the command inside is what is judged. Allow that one.") : undefined;
}

function hasOwnRules(name: string): boolean {
  return factsOf(name).rules !== "tool";
}

function builtInTool({ text }: Rule): string | false {
  const { rules } = factsOf(text);
  const kinds = rules === "fetch" ? rules : "read, write or run";
  const needs = rules === "none" ? "needs no rule" : `takes ${kinds} rules`;
  return hasOwnRules(text) && never(`${text} ${needs}.`);
}

function deadTool({ text, pattern }: Rule<Wildcard>, { settings }: Policy): string | undefined {
  const prefixes = settings.mcp.map(({ name }) => `mcp__${name}__`);
  const named = TOOL_NAMES.filter((name) => !hasOwnRules(name));
  if (named.some((name) => fits(pattern, name))) return undefined;
  if (prefixes.some((prefix) => overlap(pattern, [prefix, ""]))) return undefined;
  if (prefixes.includes(`${text}__`)) return never(`for all its tools, write ${text}__*.`);
  if (text.startsWith("mcp__")) return never('"mcp" has no such server.');
  const near = nearest(text, named);
  return never(near ? `did you mean "${near}"?` : "there is no such tool.");
}

function coveringPath({ kind, pattern }: PathRule, paths: PathJudge): Rule | undefined {
  // Read as a path, a glob is matched only by a deny that is at least as wide.
  const sample = join(pattern.base, pattern.glob.replaceAll("**", "*/*").replaceAll("*", "\0\0"));
  const denies = paths.denies[kind === "write" ? "write" : "read"];
  const rule = denies.find(sample, true);
  return rule ?? (denies.find(sample)?.entry === BUILT_IN ? denies.find(sample) : undefined);
}

function coveringCommand(rule: RunRule, denies: readonly RunRule[]): Rule | undefined {
  const words = literalWords(rule.pattern);
  return denies.find(
    ({ pattern, except }) => except.length === 0 && hits(pattern, words, []) === "yes",
  );
}

function coveringTool({ text }: Rule, denies: readonly Rule<Wildcard>[]): Rule | undefined {
  return denies.find(
    ({ pattern, except, entry }) =>
      except.length === 0 && !entry.with && fits(lowerCase(pattern), text.toLowerCase()),
  );
}

function exposedDotEnv({ workspace }: Policy, paths: PathJudge, program: RunRule): Warning[] {
  const present = entriesOf(workspace).map(({ name }) => name);
  const name = [...present, ...(runsAnything(program) ? [".env"] : [])].find(
    (each) => paths.denies.read.find(join(workspace, each))?.entry === BUILT_IN,
  );
  const message = `The built-in protection of ${name} ${onlySandboxHides(program)}`;
  return name ? [{ at: program.entry.at, message }] : [];
}

function unconfined({ allow, settings: { sandbox } }: Policy): Warning[] {
  const ofPreset = (name: string) => allow.run.find(({ entry }) => entry.preset === name)?.entry;
  const { at, preset } = ofPreset("unconfined") ?? ofPreset("sandboxed") ?? {};
  if (!at || sandbox !== "off") return [];
  const message =
    preset === "unconfined"
      ? "The unconfined preset allows everything, with no sandbox: the model has all that the job has. Use it only in a container that is thrown away."
      : `The sandboxed preset allows any command, and with "sandbox: ${sandbox}" nothing confines it. Remove that line, or set "sandbox: confined".`;
  return [{ at, message }];
}

function bypassedHooks(policy: Policy): Warning[] {
  if (!offersTool(policy, "Bash") || !offersTool(policy, "Write")) return [];
  const { hooks } = policy.settings;
  return hooks
    .filter(({ event, matches }) => /^(Pre|Post)ToolUse$/.test(event) && !matches("Bash"))
    .filter(({ matches }) => matches("Write") || matches("Edit"))
    .map(({ event, at }) => {
      const fix =
        event === "PreToolUse"
          ? 'To protect a file, deny "write" on it.'
          : "To see every change, use a Stop hook.";
      const message = `This ${event} hook sees Write and Edit, but not a command such as \`cat > file\`. ${fix}`;
      return { at, message };
    });
}
