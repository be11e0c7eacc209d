/** One command: its assignments, its redirects, and what it starts in turn. */
import { resolve } from "node:path";
import type * as Bash from "unbash";
import { isFolder } from "../../util/disk.js";
import { joinAsWritten } from "../paths/disk.js";
import { assignedBy, unreadableBuiltin } from "./builtins.js";
import { splitFind } from "./find.js";
import { launchesComputed } from "./launchers.js";
import { isKnown, nameOf, type ShellCommand, unknown, type Word } from "./line.js";
import { type After, deeper, LineFault, type Place, stay, union, unreadable } from "./place.js";
import { readRedirect } from "./redirects.js";
import { assignment, isEvaluated, isHarmless } from "./variables.js";
import { readText, readWords } from "./words.js";
import { SHELLS, shellScript, unwrap } from "./wrappers.js";

interface Invocation {
  words: readonly Word[];
  assignments: readonly Word[];
  via: readonly Word[];
  /** A here-document or here-string on stdin. */
  stdin?: Word | undefined;
}

export function readCommand(node: Bash.Command, place: Place): After {
  // The parser drops a bracket here, where it has looked for a function's `()`.
  if (node.name && /^(\\\n|[ \t])*\(/.test(place.source.slice(node.name.end))) {
    throw new LineFault("it does not parse (unexpected token '(')");
  }
  const { line } = place;
  const first = line.commands.length;
  const prefix = node.prefix.filter((each) => each.type === "Assignment");
  const assignments = prefix.map((each) => readAssignment(each, place));
  let words = node.name ? readWords(node.name, place) : [];
  if (node.name?.parts?.some(({ type }) => type.endsWith("Expansion"))) {
    words = [unknown(node.name.text)];
  }
  for (const each of node.args) {
    if (each.type === "Word") words.push(...readWords(each, place));
    else words.push(readAssignment(each, place));
  }
  let stdin: Word | undefined;
  let here = place;
  for (const redirect of node.redirects) {
    const text = readRedirect(redirect, place);
    if (!redirect.operator.startsWith("<")) continue;
    stdin = redirect.descriptor ? undefined : text;
    here = { ...place, input: undefined };
  }
  const redirected = node.redirects.length > 0;
  const own = line.commands.length;
  const after = invoke({ words, assignments, via: [], stdin }, here);
  if (place.source === line.text) {
    const commands = line.commands.slice(own);
    line.spans.push({ start: node.pos, end: node.end, commands, substitutes: own > first });
  }
  // A redirect that fails keeps the command from running.
  return redirected ? { ok: after.ok, any: union(after.any, place.cwds) } : after;
}

export function setVariable(name: string, place: Place): void {
  invoke({ words: [], assignments: [assignment(name, unknown("…", "one"))], via: [] }, place);
}

function invoke(call: Invocation, place: Place): After {
  place.step();
  const program = call.words[0];
  const args = call.words.slice(1);
  if (program && program.kind !== "literal") {
    const what = `A command whose name is computed (${program.text})`;
    unreadable(place, what, "Write the program's name.");
    return stay(place.cwds);
  }
  const command = record(call, place);
  if (!program) return stay(place.cwds);
  const bare = !program.text.includes("/");
  const name = nameOf(call.words);
  const doubt = bare && unreadableBuiltin(name, args);
  if (doubt) place.line.unreadable.push(doubt);

  const wrapped = unwrap(name, args, place.input);
  if (wrapped) {
    command.transparent = bare && !wrapped.needsRule;
    if (!wrapped.inner) {
      unreadable(place, `This use of \`${name}\``, "Give it only its usual options, written out.");
      return stay(place.cwds);
    }
    // The variables set before a wrapper are judged with the command inside it.
    if (command.transparent) command.assignments = [];
    const start = args.indexOf(wrapped.inner[0] as Word);
    const inner = {
      words: wrapped.inner,
      assignments: [...call.assignments, ...wrapped.assignments],
      via: [...call.via, ...call.words.slice(0, start + 1)],
      stdin: name === "xargs" ? undefined : call.stdin,
    };
    const decisive = place.decisive && name !== "xargs";
    const after = invoke(inner, { ...place, depth: deeper(place), decisive, input: undefined });
    return name === "command" || name === "builtin" ? after : stay(place.cwds);
  }
  if (launchesComputed(call.words)) {
    unreadable(place, `A computed command for \`${name}\``, "Write the program's name.");
  }
  if (SHELLS.has(name)) runShell(command, call, place);
  else if (name === "find") runFind(command, call, place);
  else if (bare && /^(cd|pushd|popd)$/.test(name)) return changeFolder(name, args, place);
  return stay(place.cwds);
}

function record({ words, assignments, via }: Invocation, place: Place): ShellCommand {
  const name = words[0]?.text ?? "";
  const set = assignedBy(name, words.slice(1));
  // `IFS= read` holds for that one builtin.
  const prefixes = assignments.filter(({ text }) => !(name === "read" && text.startsWith("IFS=")));
  for (const word of prefixes.concat(set)) {
    if (isEvaluated(word) || place.bound.has(word.text.split("=")[0] ?? "")) {
      unreadable(place, `Setting ${word.text.split("=")[0]}`, "Leave that variable as it is.");
    }
  }
  const all = name === "read" ? [...prefixes, ...set] : prefixes;
  const harmless = all.filter((word) => isHarmless(word, name !== "" && name !== "read"));
  const exportsLittle =
    name === "export" && set.length > 0 && set.every((word) => isHarmless(word, true));
  const command = {
    words,
    assignments: all.filter((word) => !harmless.includes(word)),
    harmless,
    via,
    cwds: place.cwds,
    transparent: exportsLittle || words.length === 0 || (name === "exec" && words.length === 1),
    decisive: place.decisive,
  };
  place.line.commands.push(command);
  return command;
}

function runShell(command: ShellCommand, { stdin }: Invocation, place: Place): void {
  const [program, ...args] = command.words;
  const source = shellScript(args);
  if (source === undefined) return;
  const script = source === "stdin" ? stdin : source;
  // Other shells have a syntax of their own, and a login shell runs a profile first.
  const login = args.some((word) => word !== script && /^-\w*l/.test(word.text));
  command.transparent = /^(ba)?sh$/.test(program?.text ?? "") && !login;
  // A script on stdin shares it with its commands, which can swallow a part and so change the rest.
  const plain = script?.kind === "literal" && source !== "stdin";
  // Dash reads `$'…'`, `&>`, `[[` and `((` in its own way.
  const foreign = nameOf(command.words) !== "bash" && /\$'|&>|\[\[|\(\(/.test(script?.text ?? "");
  if (!plain || foreign) {
    unreadable(place, `What \`${program?.text}\` would run here`, "Write the command out.");
  }
  if (script?.kind === "literal") {
    place.script(script.text, { ...place, bound: new Map(), input: undefined });
  }
}

function runFind(command: ShellCommand, { assignments }: Invocation, place: Place): void {
  const { own, actions } = splitFind(command.words);
  const couldAct = (word: Word) =>
    word.kind === "many" || (actions.length > 0 && !isKnown(word) && word.shape[0] === "");
  const hidden = own.some(
    (word, at) => at > 1 && !isKnown(word) && !own[at - 1]?.text.startsWith("-"),
  );
  if (command.words.some(couldAct) || hidden) {
    unreadable(place, "A computed argument of `find`", "Write the value out.");
  }
  for (const { words, elsewhere } of actions) {
    const cwds = elsewhere ? [undefined] : place.cwds;
    const inner = { ...place, depth: deeper(place), cwds, decisive: false, input: undefined };
    invoke({ words, assignments, via: [] }, inner);
  }
}

function changeFolder(name: string, args: readonly Word[], { cwds }: Place): After {
  const [target, ...more] = args[0]?.text === "--" ? args.slice(1) : args;
  const plain = target?.kind === "literal" && more.length === 0 && !/^[-+]/.test(target.text);
  if (name === "popd" || !plain) return { ok: [undefined], any: union(cwds, [undefined]) };
  const path = target.text;
  const moved = (cwd: string | undefined) =>
    cwd === undefined && !path.startsWith("/") ? undefined : resolve(cwd ?? "/", path);
  const ok = union([], cwds.map(moved));
  const exists = (cwd: string | undefined) =>
    cwd !== undefined && isFolder(joinAsWritten(cwd, path));
  const sure = cwds.every(exists) && ok.every((cwd) => cwd !== undefined && isFolder(cwd));
  // Where `..` after a link names no folder, bash follows the link instead.
  const astray = !sure && path.split("/").includes("..") && cwds.some(exists);
  const reached = astray ? union(ok, [undefined]) : ok;
  return { ok: reached, any: sure ? ok : union(reached, cwds) };
}

function readAssignment(node: Bash.Assignment, place: Place): Word {
  const { value, index, name } = node;
  const words = value.type === "Word" ? [value] : value.elements;
  const [read] = [...words, ...(index ? [index] : [])].map((word) => readText(word, place));
  if (index || value.type !== "Word") unreadable(place, "An array", "Use plain words.");
  const plain = read && value.type === "Word" && !node.append;
  return assignment(name, plain ? read : unknown(node.text.slice(name.length + 1), "one"));
}
