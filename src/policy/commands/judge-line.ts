/** The decision on one `Bash` call. */

import type { Decision } from "../../protocol/permission.js";
import { where } from "../../protocol/permission.js";
import { FORGED, mayBeForged } from "../inspect/git.js";
import { inspect, opensFiles } from "../inspect/inspect.js";
import {
  isKnown,
  literal,
  type ShellCommand,
  type Unreadable,
  type Word,
  wordText,
} from "../shell/line.js";
import { decide, isRefusal, quoted, type Verdict } from "../verdict.js";
import { grantsFor, type Judged } from "./grants.js";
import { judgeChanges } from "./judge-changes.js";
import type { RunRule } from "./run-judge.js";
import {
  about,
  expand,
  judgeOperand,
  judgeRedirect,
  type ShellContext,
  writesFile,
} from "./shell-files.js";

const PLAN_MODE = "In plan mode with no sandbox, only commands that just read may run.";

export function judgeLine(context: ShellContext): Decision {
  const { line, runs } = context;
  if (line.fault) {
    const refused = `The command is denied because ${line.fault}. Write it more simply.`;
    return decide([{ refused }]);
  }
  const judged = line.commands.map((command) => judgeCommand(command, context));
  const unreadable = line.unreadable.map((part) => judgeUnreadable(part, context));
  const verdicts = unreadable.concat(
    ...judged.map((each) => each.verdicts),
    ...line.redirects.map((redirect) => judgeRedirect(redirect, context)),
  );
  const decision = decide(verdicts);
  if (decision.decision === "deny") return decision;
  if (line.unreadable.length > 0) {
    judged.push({
      rules: runs.anyCommand ? [runs.anyCommand] : [],
      onlyReads: false,
      verdicts: [],
    });
  }
  const readOnly = judged.every(({ onlyReads }) => onlyReads) && !line.redirects.some(writesFile);
  const readsProc = verdicts.some((verdict) => "mayBeProc" in verdict && verdict.mayBeProc);
  return Object.assign(decision, { readOnly }, grantsFor(judged, readsProc, context));
}

function judgeUnreadable({ what, instead }: Unreadable, context: ShellContext): Verdict {
  const { anyCommand, evadable } = context.runs;
  const cause = `${what} is denied, because its effect cannot be read`;
  if (!anyCommand) return { refused: `${cause}. ${instead}` };
  if (evadable) {
    const rule = `the rule "run: ${evadable.text}" (${where(evadable.entry.at)})`;
    return { refused: `${cause} and could get round ${rule}. ${instead}` };
  }
  return context.planMode && !context.confined ? { refused: PLAN_MODE } : { rule: anyCommand };
}

function judgeCommand(
  command: ShellCommand,
  context: ShellContext,
): Judged & { verdicts: Verdict[] } {
  const { runs } = context;
  const verdicts: Verdict[] = runs.denials(command);
  const shown = () => quoted(wordText(command.words, command.assignments));
  if (command.transparent && command.assignments.length === 0) {
    return { command, rules: [], onlyReads: true, verdicts };
  }
  const { unsafe, onlyReads, operands } = inspectCommand(command, context);
  const matching = runs.matching(command);
  const isOf = (preset: string) => (rule: RunRule) => rule.entry.preset === preset;
  const open = matching.filter((rule) => !isOf("inspect")(rule) || !unsafe);
  // A rule of the policy's own for the same program leaves its files to the change check.
  const changes =
    open.length > 0 && open.every(isOf("files")) ? judgeChanges(command, context) : undefined;
  const usable = changes?.unsafe ? [] : open;
  operands.push(...(changes?.verdicts ?? []));
  const rules = usable.filter((rule) => runs.unnamed(command, rule).length === 0);
  const variable = runs.unnamed(command, usable[0])[0];

  if (rules.length > 0 || (command.transparent && !variable)) verdicts.push({ rule: rules[0] });
  else {
    const cause =
      variable && (usable.length > 0 || command.transparent)
        ? notNamed(variable, command)
        : matching.length > 0
          ? leftOut(changes ? "files" : "inspect", changes?.unsafe ?? unsafe, command)
          : noRule(runs.equivalent(command));
    verdicts.push({ refused: `${shown()} is denied: ${cause}`, needs: runs.draft(command) });
  }
  if (!onlyReads && context.planMode && !context.confined) {
    verdicts.push({ refused: `${shown()} is denied. ${PLAN_MODE}` });
  }
  const missed = usable.filter(({ entry }) => !rules.some((rule) => rule.entry === entry));
  const ofFiles = operands.length > 0 ? operands.map(about(shown())) : [];
  return { command, rules, missed, onlyReads, verdicts: verdicts.concat(ofFiles) };
}

function noRule(equivalent: string | undefined): string {
  return `no run rule allows it.${equivalent ? ` ${quoted(equivalent)} is allowed.` : ""}`;
}

function notNamed(variable: Word, { words }: ShellCommand): string {
  const [name = ""] = variable.text.split("=");
  const own = words.length === 0 && name !== name.toLowerCase();
  const fix = own ? " A variable of the line's own needs none if its name is in lower case." : "";
  return `no run rule allows setting ${name}.${fix}`;
}

function leftOut(preset: string, unsafe: string | undefined, { words }: ShellCommand): string {
  const cause = `the ${preset} preset does not allow it with ${unsafe}, and no other run rule does.`;
  if (words.every(isKnown)) return cause;
  return `${cause} Get the value in one call, and write it out in the next.`;
}

function inspectCommand(command: ShellCommand, context: ShellContext) {
  const written = command.words[0]?.text ?? "";
  // `/bin/cat` opens its operands as `cat` does, but only the bare name is trusted to do no more.
  const name = written.replace(/^(\/usr)?(\/local)?\/bin\//, "");
  const words = name === written ? command.words : command.words.with(0, literal(name));
  const globs = words.some(({ kind }) => kind === "glob") && opensFiles(name);
  let onlyReads = name === written && command.assignments.length === 0;
  let unsafe: string | undefined;
  const operands: Verdict[] = [];
  for (const cwd of command.cwds) {
    const inspection = inspect(globs ? words.flatMap((word) => expand(word, cwd)) : words);
    if (!inspection) return { onlyReads: false, operands };
    unsafe ??= inspection.unsafe;
    const folder = inspection.operands[0]?.word.text ?? ".";
    if (name === "git" && mayBeForged(folder, cwd, context.line)) unsafe ??= FORGED;
    onlyReads &&= !unsafe;
    for (const operand of inspection.operands) {
      const verdicts = judgeOperand(operand, cwd, context);
      operands.push(...verdicts.filter((verdict) => isRefusal(verdict) || verdict.mayBeProc));
    }
  }
  return { unsafe, onlyReads, operands };
}
