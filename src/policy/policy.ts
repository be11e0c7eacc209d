/** A loaded policy: plain data, merged over all that it extends. */
import type { JsonObject } from "../protocol/messages.js";
import type { RuleRef } from "../protocol/permission.js";
import type { PolicySettings } from "../protocol/settings.js";

export const KINDS = ["read", "write", "run", "tool", "fetch"] as const;
export type RuleKind = (typeof KINDS)[number];
export type Access = "read" | "write";

/** The literal pieces of a word, with a wildcard between each two. */
export type Wildcard = readonly string[];

export interface PathPattern {
  /** The absolute, literal start. Empty for a pattern that matches at any depth. */
  base: string;
  /** What must match below the base. Empty where the base is all. */
  glob: string;
  ignoreCase: boolean;
}

/** A path that leads elsewhere. Both ends are absolute. */
export interface Link {
  at: string;
  target: string;
}

export interface RunPattern {
  /** The `NAME=value` words before the program. */
  assignments: Wildcard[];
  words: Wildcard[];
  exact: boolean;
  /** Shell syntax in the rule, which no single command holds. */
  syntax?: string | undefined;
}

/** One entry of `allow` or `deny`, shared by all of its patterns. */
export interface Entry {
  at: RuleRef;
  preset?: string | undefined;
  reason?: string | undefined;
  stop?: boolean | undefined;
  env?: string[] | undefined;
  network?: string[] | undefined;
  /** The patterns that a tool's parameters must match, by name. */
  with?: [name: string, patterns: Wildcard[]][] | undefined;
}

export interface Rule<Pattern = unknown> {
  kind: RuleKind;
  /** The pattern as people read it, with its variables filled. */
  text: string;
  pattern: Pattern;
  except: { text: string; pattern: Pattern }[];
  entry: Entry;
}

export interface RuleSet {
  paths: Rule<PathPattern>[];
  run: Rule<RunPattern>[];
  tool: Rule<Wildcard>[];
  fetch: Rule<string>[];
}

/** A call in the form of `tests` and `--calls`. */
export interface SampleCall {
  kind: RuleKind;
  subject: string;
  /** A tool's input. */
  with?: JsonObject | undefined;
}

export interface PolicyTest extends SampleCall {
  expect: "allow" | "deny";
  at: RuleRef;
}

export interface Policy {
  /** The file as it was named, or `preset:inspect`. */
  source: string;
  /** The absolute paths of the policy and the files that it extends. */
  files: string[];
  /** The digest of `files`, in the order in which they were read. Null if there are none. */
  sha256: string | null;
  /** The real path of the workspace. */
  workspace: string;
  /** Where its paths start: the workspace, or for a ceiling a folder that holds the workspace. */
  root: string;
  /** The workspace as it was named, which may lead through a link. */
  workspaceAlias: string;
  presets: { name: string; file: string }[];
  allow: RuleSet;
  deny: RuleSet;
  scratch: Rule<PathPattern>[];
  unprotect: string[];
  /** As they were at the start. A deny that covers a link covers its target. */
  links: Link[];
  settings: PolicySettings;
  tests: PolicyTest[];
  /** A second policy that must allow each call too. `settings` goes no further than it. */
  ceiling?: Policy;
  /** The settings before the ceiling cut them. */
  asked?: PolicySettings;
}

/** Under `sandboxed` and `unconfined`, no rule judges `.git` or the files outside the workspace. */
export function trustsSandbox({ presets }: Policy): boolean {
  return presets.some(({ name }) => name === "sandboxed" || name === "unconfined");
}

/** A mistake in one value of a policy. The loader adds the file and the line. */
export class Mistake extends Error {}
