/** Adds the rules, scratch and tests of one file to a policy. */
import { resolve } from "node:path";
import { checkoutAround } from "../../util/disk.js";
import { foldersUp, isInside } from "../../util/paths.js";
import { checkCall } from "../authoring/calls.js";
import { parseRunPattern } from "../commands/run-pattern.js";
import type { PathRule } from "../paths/path-index.js";
import { fillPath, missesRoot, parsePathPattern } from "../paths/path-pattern.js";
import { checkUnprotect } from "../paths/protections.js";
import {
  type Entry,
  KINDS,
  Mistake,
  type PathPattern,
  type Policy,
  type Rule,
  type RuleKind,
  type Wildcard,
} from "../policy.js";
import { commandMeanings, pathMeanings } from "./meanings.js";
import type { PolicyDocument } from "./schema.js";
import { checkHost, checkVariableName, eachOf } from "./values.js";
import { fillVariables, type Variables } from "./variables.js";
import type { KeyPath, YamlFile } from "./yaml-file.js";

export interface Origin {
  file: YamlFile;
  document: PolicyDocument;
  variables: Variables;
  preset?: string | undefined;
}

type Parsed<Pattern> = Pick<Rule<Pattern>, "text" | "pattern">;
type Written = NonNullable<PolicyDocument["allow"]>[number] &
  NonNullable<PolicyDocument["deny"]>[number];

export function addRules(policy: Policy, origin: Origin): void {
  const { file, document, variables, preset } = origin;
  // A preset's scratch is for the programs that run in the workspace.
  const workspace = preset ? policy.workspace : policy.root;
  for (const effect of ["allow", "deny"] as const) {
    for (const [index, written] of (document[effect] ?? []).entries()) {
      addRule(policy, origin, effect, written, [effect, index]);
    }
  }
  eachOf(file, ["scratch"], document.scratch, (written, path) => {
    const text = fillPath(written, variables);
    const pattern = parsePathPattern(text, { workspace, anyDepth: false, ignoreCase: false });
    const entry = { at: file.at(path), preset };
    policy.scratch.push({ kind: "write", text, pattern, except: [], entry });
  });
  eachOf(file, ["unprotect"], document.unprotect, (text) => {
    checkUnprotect(text, policy.root);
    policy.unprotect.push(text);
  });
  for (const [index, test] of (document.tests ?? []).entries()) {
    file.atKey(["tests", index], () => {
      const kind = soleKindOf(test, "test");
      const subject = fillVariables(test[kind] ?? "", variables).replaceAll("\\${", "${");
      const call = checkCall({ kind, subject, with: test.with });
      policy.tests.push({ ...call, expect: test.expect, at: file.at(["tests", index]) });
    });
  }
}

function addRule(
  policy: Policy,
  { file, variables, preset }: Origin,
  effect: "allow" | "deny",
  written: Written,
  path: KeyPath,
): void {
  const kind = file.atKey(path, () => soleKindOf(written, "rule"));
  const misplaced = (["exact", "env", "network"] as const).find((key) => key in written);
  if (misplaced && kind !== "run") {
    throw file.error([...path, misplaced], `"${misplaced}" belongs on a run rule. Remove it here.`);
  }
  if (written.with && kind !== "tool") {
    throw file.error([...path, "with"], '"with" belongs on a tool rule. Remove it here.');
  }
  const parameters = Object.entries(written.with ?? {}).map(([name, value]) => {
    const here = [...path, "with", name];
    const texts = [value].flat().map(String);
    if (texts.length === 0)
      throw file.error(here, `"${name}" is an empty list. Give it a pattern.`);
    const split = (text: string) => text.split("*").map((piece) => fillVariables(piece, variables));
    return [name, eachOf(file, here, texts, split)] as [string, Wildcard[]];
  });
  const filled = (key: "env" | "network", check: (text: string) => string) =>
    eachOf(file, [...path, key], written[key], (text) =>
      check(fillVariables(text, variables, noWildcard)),
    );
  const entry: Entry = {
    at: file.at(path),
    preset,
    reason: written.reason,
    stop: written.stop,
    env: filled("env", checkVariableName),
    network: filled("network", checkHost),
    with: parameters.length > 0 ? parameters : undefined,
  };
  /** An exception is read the other way round: narrowly in a deny, and broadly in an allow. */
  function add<P>(rules: Rule<P>[], parse: (text: string, broad: boolean, of?: P) => Parsed<P>) {
    const deny = effect === "deny";
    const read = (key: RuleKind | "except", broad: boolean, of?: P) =>
      eachOf(file, [...path, key], written[key], (text, here) =>
        (broad ? meaningsOf(text, here) : [text]).map((each) => parse(each, broad, of)),
      ).flat();
    const parsed = read(kind, deny);
    if (parsed.length === 0) throw file.error(path, `"${kind}" is an empty list. Remove the rule.`);
    for (const { text, pattern } of parsed)
      rules.push({ kind, text, pattern, except: read("except", !deny, pattern), entry });
  }
  function meaningsOf(text: string, here: KeyPath): string[] {
    if (kind === "tool" || kind === "fetch") return [text];
    if (kind === "run") return commandMeanings(text, file.linesOf(here));
    return pathMeanings(text, file.linesOf(here), variables);
  }

  const rules = policy[effect];
  if (kind === "run") {
    add(rules.run, (text, broad, of) => {
      const pattern = parseRunPattern(text, !of && written.exact, variables);
      if (broad && pattern.syntax) {
        throw new Mistake(
          `\`${text}\` holds ${pattern.syntax}, so it would stop nothing: a rule is matched against one command at a time. Name each command alone.`,
        );
      }
      return { text: fillVariables(text, variables), pattern };
    });
  } else if (kind === "tool") {
    // A server's `db.drop` is offered as `db_drop`, and a deny of either must hold.
    const offered = (piece: string) => fillVariables(piece, variables).replace(/[^\w-]/g, "_");
    add(rules.tool, (text) => ({
      text: fillVariables(text, variables),
      pattern: checkToolName(text).split("*").map(offered),
    }));
  } else if (kind === "fetch") {
    add(rules.fetch, (written) => {
      const text = checkHost(fillVariables(written, variables, noWildcard));
      return { text, pattern: text };
    });
  } else {
    // A ceiling's or preset's deny holds from each folder down to the workspace: any may be the project.
    const top = preset ? checkoutAround(policy.root) : policy.root;
    const below = foldersUp(policy.workspace).filter((folder) => isInside(top, folder));
    for (const workspace of effect === "deny" ? below : [policy.root]) {
      const parsed: PathRule[] = [];
      add(parsed, (each, broad, of) => {
        const text = fillPath(each, variables);
        const reading = { anyDepth: broad || of?.base === "", ignoreCase: broad };
        return { text, pattern: parsePathPattern(text, { workspace, ...reading }) };
      });
      rules.paths.push(...parsed.flatMap((rule) => asInGitignore(rule, effect, workspace)));
    }
  }
}

/** Where the machine has no `/secrets`, a rule that keeps it out also means the workspace's. */
function asInGitignore(rule: PathRule, effect: "allow" | "deny", workspace: string): PathRule[] {
  const moved = ({ text, pattern }: Parsed<PathPattern>) =>
    text.startsWith("/") && missesRoot(pattern)
      ? [{ text, pattern: { ...pattern, base: resolve(workspace, `.${pattern.base}`) } }]
      : [];
  const except = [...rule.except, ...rule.except.flatMap(moved)];
  if (effect === "allow") return [{ ...rule, except }];
  return [rule, ...moved(rule).map((each) => ({ ...rule, ...each, except }))];
}

export function soleKindOf(written: Partial<Record<RuleKind, unknown>>, noun: string): RuleKind {
  const [kind, second] = KINDS.filter((each) => written[each] !== undefined);
  if (!kind) throw new Mistake(`This ${noun} needs one of ${KINDS.join(", ")}.`);
  if (second) {
    throw new Mistake(
      `This ${noun} has both "${kind}" and "${second}". Split it into two ${noun}s.`,
    );
  }
  return kind;
}

function checkToolName(text: string): string {
  if (!/[\s(),]/.test(text)) return text;
  throw new Mistake(
    `"${text}" is no tool name. Write a name such as mcp__github__get_*; commands go under "run".`,
  );
}

function noWildcard(value: string, name: string): string {
  if (!value.includes("*") && value.toLowerCase() !== "all") return value;
  throw new Mistake(`--var ${name}=${value} would widen the grant. Give one plain name.`);
}
