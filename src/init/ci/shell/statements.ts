/** Splits a step's script into statements, and tells what each is for. */
import { type AndOr, type PipelineNode, parse } from "unbash";
import { nameOf } from "../../../policy/shell/line.js";
import { type Call, callsOf, firstOf, type Role, startsKnownRunner } from "./roles.js";
import { analysed, installsItself, textOf } from "./scripts.js";

export interface Statement {
  text: string;
  role: Role;
  /** With those of the project's scripts that it runs. */
  commands: Call[];
  /** Whether it ends or changes its shell as it works, or reads how the last statement ended. */
  isTied?: boolean;
}

/** A statement, with the state that it runs in. */
export interface Script extends Statement {
  env: Record<string, string>;
  folder: string;
  shell: string | undefined;
  state: string[];
  /** What CI has in its place, if init changed that. */
  original?: string | undefined;
}

const SHOWS_CHANGES = /^git (?!.*--(exit-code|quiet))(\S+ )?(diff|status)\b[^|>&;]*$/;
const GIVES_VERDICT = /^(\[|test|exit|grep|wc|tee)$/;
const READS_STATUS = /\$\?|PIPESTATUS|^set \+/;
const ASSERTS = /^(!|test|\[\[?) (?!.*\|\| (?!exit|[{(]))|^if [^$]*\$[\s\S]*\bexit 1/;
const ENTERS_DOWNLOAD = /\b(git clone|tar|unzip) .*\b(cd|pushd) /s;
const NOT_A_FILE = /^\/dev\/|^\d$|SUMMARY|GITHUB_OUTPUT/;
const OF_THE_RUNNER = /^"?([~/]|\$\{?(HOME|GITHUB_|RUNNER_))/;

export function statementsOf(script: string, cwd: string): Statement[] {
  const { fault, commands } = analysed(script, cwd);
  if (fault) throw new Error(fault);
  const written = parse(script).commands;
  const nodes = written.flatMap(({ command }): readonly (AndOr | PipelineNode)[] =>
    command.type === "AndOr" && !command.operators.includes("||") ? command.commands : [command],
  );
  let [here, seen] = [cwd, 0];
  const read = (text: string, onlyAssigns = false): Statement => {
    here = commands[seen]?.cwds[0] ?? here;
    const line = analysed(text, here);
    seen += line.commands.length;
    const writes = line.redirects.filter(({ target }) => !NOT_A_FILE.test(target.text));
    const { own, all } = callsOf(line.commands);
    let role = firstOf(own.map((it) => it.role));
    const acts = own.filter(({ words }) => !/^(\[|test)$/.test(nameOf(words)));
    const onlySets = acts.length > 0 && acts.every((it) => it.role === "state");
    const assigns = onlyAssigns || /^(eval|export) /.test(text);
    if ((assigns && role !== "publish" && role !== "diff") || onlySets) role = "state";
    if (role === "chore" && ASSERTS.test(text)) role = "other";
    if (SHOWS_CHANGES.test(text)) role = "print";
    const inCheckout = writes.some(({ target }) => !OF_THE_RUNNER.test(target.text));
    if (role === "print" && writes[0]) role = inCheckout ? "chore" : "install";
    if (/^echo .*GITHUB_(ENV|PATH)\b/.test(text)) role = "install";
    const onlyReads =
      text.startsWith("echo ") || /other|chore/.test(role) || text.includes("| jq ");
    if (onlyReads && text.includes("GITHUB_OUTPUT")) role = "print";
    // No patch reaches a copy of the project that was installed before it.
    const lines = all.map(({ words }) => textOf(words));
    const isOwn = lines.some(installsItself) && !ENTERS_DOWNLOAD.test([script, ...lines].join(" "));
    if (role === "install" && isOwn) role = "build";
    // Python's `build` makes an environment that it must download.
    const packs = lines.some((it) => /^python\S* -m build\b/i.test(it));
    if (packs && role !== "publish" && !all.some(startsKnownRunner)) role = "install";
    const inShell = (it: Call) => it.role === "state" || nameOf(it.words) === "exit";
    const keeps = role === "state" && !text.startsWith("eval ");
    const keepsFindings = keeps && all.some((it) => /test|lint/.test(it.role));
    const changesShell = role !== "state" && !text.startsWith("(") && own.some(inShell);
    const isTied = role === "diff" || keepsFindings || changesShell || READS_STATUS.test(text);
    return { text, role: keepsFindings ? "lint" : role, commands: all, isTied };
  };
  // A here-document lies outside its statement's range, and a background job serves the later ones.
  if (/[^<]<<[^<]/.test(script) || written.some(({ background }) => background))
    return [read(script.trim())];
  return nodes.map((node): Statement => {
    const it = read(script.slice(node.pos, node.end), node.type === "Command" && !node.name);
    // A function that only prints must still be there for its callers.
    return node.type === "Function" && it.role === "print" ? { ...it, role: "state" } : it;
  });
}

/** Whether it only asks git what has changed, and so judges the commands before it. */
export function onlyCompares({ role, commands }: Statement): boolean {
  const looks = (it: Call) =>
    /diff|state|print/.test(it.role) || GIVES_VERDICT.test(nameOf(it.words));
  return role === "diff" && commands.every(looks);
}

export function commandLines({ commands }: Statement): string[] {
  return commands.map(({ words }) => words.map(({ text }) => text).join(" "));
}

export function runs(item: Statement | { role: "action" }, pattern: RegExp): boolean {
  return item.role !== "action" && commandLines(item).some((line) => pattern.test(line));
}

export function isCounted({ commands }: Statement): boolean {
  return commands.some((it) => startsKnownRunner(it) || /\b[tn]ox\b/.test(textOf(it.words)));
}
