/** What an allowed call gets beyond what every command gets. */
import type { EnvSpan } from "../../protocol/permission.js";
import { where } from "../../protocol/permission.js";
import { beyond, coversHost, coversName } from "../covers.js";
import type { Entry } from "../policy.js";
import type { Line, ShellCommand } from "../shell/line.js";
import type { RunRule } from "./run-judge.js";
import type { ShellContext } from "./shell-files.js";

export interface Judged {
  /** Nothing for syntax that cannot be read. */
  command?: ShellCommand | undefined;
  /** Every rule that allows the command. */
  rules: RunRule[];
  /** The rules that would allow it too, but for a variable that it sets. */
  missed?: RunRule[];
  /** The command only reads: it is an `inspect` command, or a wrapper. */
  onlyReads: boolean;
}

const GIT = /^((\/usr)?(\/local)?\/bin\/)?git$/;

/** Commands that change the shell itself, and so cannot get their variables in a subshell. */
const CHANGES_SHELL = /^(cd|pushd|popd|set|read|export|unset|source|\.|exit|break|continue)$/;

export function grantsFor(commands: Judged[], readsProc: boolean, context: ShellContext) {
  const { line, planMode, confined, trusting, common } = context;
  const acting = commands.filter(({ onlyReads }) => !onlyReads);
  const programs = acting.map(({ command }) => command?.words[0]?.text ?? "");
  // `git mv` makes no folder, so `mkdir` usually comes before it.
  const isGit = (program: string) => GIT.test(program);
  const onlyGit = programs.some(isGit) && programs.every((each) => isGit(each) || each === "mkdir");
  const gitWrite = !planMode && acting.length > 0 && (trusting || onlyGit);
  const missed = commands.flatMap(({ missed = [] }) => missed).map(({ entry }) => entry);
  const matched = commands.flatMap(({ rules }) => rules).map(({ entry }) => entry);
  const entries = new Set([...matched, ...missed]);
  const granting = [...entries].filter(({ env, network }) => env?.length || network?.length);
  if (granting.length === 0) return { grants: { env: [], network: [], gitWrite } };

  const held = granting.filter((entry) => acting.every((each) => matches(each, entry)));
  const withEnv = held.filter(({ env }) => env?.length);
  const envSpans = spansFor(withEnv, commands, line, readsProc);
  const env = envSpans === false ? [] : [...new Set(held.flatMap((entry) => entry.env ?? []))];
  const network = [...new Set(held.flatMap((entry) => entry.network ?? []))];
  const grants = { env, network, gitWrite, ...(envSpans && { envSpans }) };

  const notes = granting.flatMap((entry) => {
    // With no sandbox, every command has the network.
    const reached = confined ? [...network, ...common.network] : ["all"];
    const hosts = beyond(entry.network ?? [], reached, coversHost);
    const names = beyond(entry.env ?? [], [...env, ...common.env], coversName);
    const withheld = [...names, ...hosts.map((host) => `network ${host}`)];
    return withheld.length > 0 ? [`${withheld.join(", ")} (granted at ${where(entry.at)})`] : [];
  });
  if (notes.length === 0) return { grants };
  const cause = granting.some((entry) => missed.includes(entry))
    ? "sets a variable that the rule does not name. Run the command alone, without the variable"
    : "also holds other commands. Run the command that needs it in a call of its own";
  return { grants, note: `This call ran without ${notes.join(" and ")}, because it ${cause}.` };
}

function matches({ rules }: Judged, entry: Entry): boolean {
  return rules.some((rule) => rule.entry === entry);
}

/**
 * The parts of the line that get the granted variables: undefined if the whole line does, and
 * false if the variables must be withheld because another command could read them.
 */
function spansFor(entries: Entry[], commands: Judged[], line: Line, readsProc: boolean) {
  const isOwner = (each: Judged) => entries.every((entry) => matches(each, entry));
  const others = commands.filter((each) => !isOwner(each) && !each.command?.transparent);
  if (others.length === 0) return undefined;
  const owners = new Set(commands.filter(isOwner).map(({ command }) => command));
  if (readsProc || owners.size === 0 || others.some(showsVariables)) return false;

  const names = entries.flatMap(({ env = [] }) => env.map((name) => name.replaceAll("*", "\\w*")));
  const named = new RegExp(`\\$\\{?\\W?(${names.join("|")})\\b`);
  const spans = new Map<number, EnvSpan>();
  const placed = new Set<ShellCommand | undefined>();
  for (const { start, end, commands: started, substitutes } of line.spans) {
    if (!started.some((command) => owners.has(command))) continue;
    if (!started.every((command) => owners.has(command) || command.transparent)) return false;
    // A command whose words expand the variable cannot hide it from its own substitutions.
    if (substitutes && named.test(line.text.slice(start, end))) return false;
    const prefix = substitutes || CHANGES_SHELL.test(started[0]?.words[0]?.text ?? "");
    spans.set(start, prefix ? { start, end: start, prefix } : { start, end });
    for (const command of started) placed.add(command);
  }
  const inOrder = [...spans.values()].sort((a, b) => a.start - b.start);
  return [...owners].every((command) => placed.has(command)) && inOrder;
}

/** `set` alone lists the variables, and `set -x` prints each assignment. */
function showsVariables({ command }: Judged): boolean {
  const [name, ...args] = command?.words.map(({ text }) => text) ?? [];
  return name === "set" && (args.length === 0 || args.some((arg) => /^-\w*x|xtrace/.test(arg)));
}
