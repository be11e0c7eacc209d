import { factsOf } from "../protocol/built-in-tools.js";
import type { Policy, Rule, Wildcard } from "./policy.js";
import { deniedBy, quoted, type Refusal, type Verdict } from "./verdict.js";
import { fits, lowerCase } from "./wildcard.js";

export function judgeTool({ allow, deny }: Policy, name: string): Verdict {
  const ban = banIn(deny.tool, name);
  if (ban) return ban;
  const rule = allow.tool.find(
    ({ pattern, except }) =>
      fits(pattern, name) && !except.some((each) => fitsAnyCase(each.pattern, name)),
  );
  if (rule) return { rule };
  return {
    refused: `The tool ${quoted(name)} is denied: no tool rule allows it.`,
    needs: { tool: name },
  };
}

/** A built-in tool has rules of its own kind. Only a deny of its very name removes it. */
export function builtInBan({ deny }: Policy, name: string): Refusal | undefined {
  if (factsOf(name).always) return undefined;
  return banIn(
    deny.tool.filter(({ pattern }) => pattern.length === 1),
    name,
  );
}

function banIn(denies: readonly Rule<Wildcard>[], name: string): Refusal | undefined {
  const matching = denies.filter(
    ({ pattern, except }) =>
      fitsAnyCase(pattern, name) && !except.some((each) => fits(each.pattern, name)),
  );
  const rule = matching.find(({ entry }) => entry.stop) ?? matching[0];
  return rule && deniedBy(rule, `The tool ${quoted(name)}`);
}

function fitsAnyCase(pattern: Wildcard, name: string): boolean {
  return fits(lowerCase(pattern), name.toLowerCase());
}
