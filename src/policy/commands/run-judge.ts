import { groupBy } from "../../util/group-by.js";
import { plainGitOptions } from "../inspect/git.js";
import type { Policy, Rule, RunPattern } from "../policy.js";
import { launchedBy } from "../shell/launchers.js";
import { isKnown, nameOf, type ShellCommand, type Word, wordText } from "../shell/line.js";
import { deniedBy, quoted, type Refusal, type SuggestedRule } from "../verdict.js";
import { type Hit, hits, isSurelySet, programName, programOf, startsWith } from "./run-match.js";
import { isAnyCommand, literalWords, writeWord } from "./run-pattern.js";
import { LANGUAGES, spellingsOf } from "./spellings.js";
import { commonName } from "./synonyms.js";

export type RunRule = Rule<RunPattern>;

const LONGEST_SUGGESTED_WORD = 80;
const MAX_RULE_WORDS = 8;

/** The `run` rules of a policy, indexed by program. */
export class RunJudge {
  /** The `run: "*"` rule, if there is one. */
  readonly anyCommand: RunRule | undefined;
  /** A deny, or an allow with an exception, that unreadable syntax could get round. */
  readonly evadable: RunRule | undefined;
  readonly #allows: ReturnType<typeof indexByProgram>;
  readonly #denies: ReturnType<typeof indexByProgram>;
  /** Rules that only name a variable: it may be set for any allowed command. */
  readonly #variables: RunRule[];
  readonly #languages: string[];
  /** The rules by each spelling of their words. */
  #bySpelling: Map<string, RunRule> | undefined;

  constructor(private readonly policy: Policy) {
    const { allow, deny, presets } = policy;
    const any = allow.run.filter(({ pattern }) => isAnyCommand(pattern));
    const whole = any.find(({ except }) => except.length === 0);
    this.anyCommand = whole ?? any[0];
    this.evadable = deny.run[0] ?? (whole ? undefined : any[0]);
    this.#allows = indexByProgram(allow.run);
    this.#denies = indexByProgram(deny.run);
    this.#variables = allow.run.filter(({ pattern }) => pattern.words.length === 0);
    this.#languages = LANGUAGES.filter((language) => presets.some(({ name }) => name === language));
  }

  /** Every allow whose words the command starts with, whatever variables it sets besides. */
  matching(command: ShellCommand): RunRule[] {
    const rules = this.#matchingAsWritten(command);
    if (rules.length > 0) return rules;
    // Another spelling must not get round a deny of the plain one.
    const isOpen = (words: readonly Word[]) => this.denials({ ...command, words }).length === 0;
    return this.#languages.flatMap((language) =>
      spellingsOf(command.words, [language], isOpen)
        .slice(1)
        .flatMap((words) => this.#matchingAsWritten({ ...command, words }))
        .filter(({ entry }) => entry.preset === language),
    );
  }

  /** An allowed command that does the same, for a command that no rule allows. */
  equivalent(command: ShellCommand): string | undefined {
    const spellings = (rule: RunRule) =>
      spellingsOf(literalWords(rule.pattern), LANGUAGES).map((it) => [keyOf(it), rule] as const);
    this.#bySpelling ??= new Map(this.policy.allow.run.toReversed().flatMap(spellings));
    for (const words of spellingsOf(command.words, LANGUAGES)) {
      for (let length = Math.min(words.length, MAX_RULE_WORDS); length > 0; length--) {
        const rule = this.#bySpelling.get(keyOf(words.slice(0, length)));
        if (!rule) continue;
        const { exact } = rule.pattern;
        // Without its operands, a command does something else.
        if (exact && words.slice(length).some(({ text }) => !text.startsWith("-"))) continue;
        const start = literalWords(rule.pattern);
        const other = { ...command, words: exact ? start : [...start, ...words.slice(length)] };
        const passes = this.matching(other).includes(rule) && this.denials(other).length === 0;
        if (passes) return wordText(other.words);
      }
    }
    return undefined;
  }

  #matchingAsWritten(command: ShellCommand): RunRule[] {
    const { words, via } = command;
    const skipped = words[0]?.text === "git" ? plainGitOptions(words.slice(1)).count : 0;
    const plainGit = skipped > 0 && { ...command, words: words.toSpliced(1, skipped) };
    const excepted = ({ except }: RunRule) =>
      except.some(({ pattern }) => matchBroadly(pattern, command) !== "no");
    return this.#allows(via.length > 0 ? [words, via] : [words]).filter((rule) => {
      const seen = plainGit && rule.entry.preset === "inspect" ? plainGit : command;
      const matches =
        isAnyCommand(rule.pattern) || startsWith(rule.pattern, seen, this.policy.workspace);
      return matches && !excepted(rule);
    });
  }

  /** The assignments that neither this rule nor a rule for the variable allows. */
  unnamed(command: ShellCommand, rule?: RunRule): Word[] {
    if (rule && isAnyCommand(rule.pattern)) return [];
    if (command.assignments.length === 0) return [];
    // A preset's variable is for its own commands: it could steer one that holds a token.
    const shapes = [...this.#variables, ...(rule ? [rule] : [])]
      .filter(({ entry }) => !entry.preset || entry.preset === rule?.entry.preset)
      .flatMap(({ pattern }) => pattern.assignments);
    return command.assignments.filter((word) => !shapes.some((shape) => isSurelySet(shape, word)));
  }

  denials(command: ShellCommand): Refusal[] {
    if (!this.evadable) return [];
    const commands = [command.words, ...launchedBy(command.words)];
    return this.#denies(commands).flatMap((rule): Refusal[] => {
      const hit = matchBroadly(rule.pattern, command);
      const excepted = ({ pattern }: RunRule["except"][number]) =>
        startsWith(pattern, command, this.policy.workspace);
      if (hit === "no" || rule.except.some(excepted)) return [];
      const what = quoted(wordText(command.words, command.assignments));
      if (hit === "yes") return [deniedBy(rule, what)];
      const denial = deniedBy(rule, `${what}, with an argument that could be anything,`);
      return [{ rule, refused: `${denial.refused} Write the arguments out.` }];
    });
  }

  /** The narrowest rule for a command. Long and computed words are left open. */
  draft(command: ShellCommand): SuggestedRule | undefined {
    const program = programOf(command, this.policy.workspace);
    if (command.words.length > 0 && !program) return undefined;
    const words = program ? command.words.with(0, program) : [];
    const isPlain = (word: Word) =>
      isKnown(word) && word.text.length <= LONGEST_SUGGESTED_WORD && !word.text.includes("\n");
    const open = words.findIndex((word, index) => index > 0 && !isPlain(word));
    const variables = command.assignments.map((word) =>
      isPlain(word) ? word.shape : [`${word.text.split("=")[0]}=`, ""],
    );
    const shapes = (open < 0 ? words : words.slice(0, open)).map(({ shape }) => shape);
    const run = [...variables, ...shapes].map(writeWord).join(" ");
    return open < 0 && program ? { run, exact: true } : { run };
  }
}

function keyOf(words: readonly Word[]): string {
  return words.map(({ text }) => text).join(" ");
}

export function matchBroadly(pattern: RunPattern, command: ShellCommand): Hit {
  const set = [...command.assignments, ...command.harmless];
  const assigned = pattern.words.length === 0 ? [...set, ...command.words] : set;
  const found = [command.words, ...launchedBy(command.words)].map((words) =>
    hits(pattern, words, assigned),
  );
  return found.includes("yes") ? "yes" : found.includes("maybe") ? "maybe" : "no";
}

/** Gives the rules that could match any of these commands: their programs', and those with a wildcard. */
function indexByProgram(rules: readonly RunRule[]) {
  const byProgram = groupBy(rules, ({ pattern }) => {
    const [name, ...more] = programName(pattern.words[0] ?? ["", ""]);
    return more.length === 0 ? name : undefined;
  });
  return (commands: readonly (readonly Word[])[]): RunRule[] => {
    const names = commands.map((words) => commonName(nameOf(words).toLowerCase()));
    return [...names.reverse(), undefined].flatMap((name) => byProgram.get(name) ?? []);
  };
}
