import type { JsonObject } from "./messages.js";

/** Where a rule stands: a policy file or a preset, and its line. */
export interface RuleRef {
  source: string;
  line: number;
}

export function where({ source, line }: RuleRef): string {
  return `${source}:${line}`;
}

/** What one shell call gets beyond what every command gets. */
export interface Grants {
  /** Names or patterns of variables. */
  env: readonly string[];
  /** Host names, `localhost:PORT` or `all`. */
  network: readonly string[];
  /** Whether `.git` is writable, but for its config and hooks. */
  gitWrite: boolean;
  /** The only parts of the command line that get `env`. Without these, all of it does. */
  envSpans?: readonly EnvSpan[] | undefined;
}

/** One simple command with its assignments, wrappers and redirects, by its place in the line. */
export interface EnvSpan {
  start: number;
  end: number;
  /** The variables go before it as assignments, which its substitutions cannot see. It is empty. */
  prefix?: boolean;
}

/** Tells a path in the sandbox's private `/tmp`, or among the logs of commands, from any other. */
export type Locate = (path: string) => { area: "tmp" | "logs" } | undefined;

export interface Decision {
  decision: "allow" | "deny";
  /** For a denial, what the model is told: which part was refused, and why. */
  reason?: string;
  rule?: RuleRef | null;
  /** YAML for the narrowest rule that would allow the call. */
  suggestion?: string | null;
  /** This denial ends the run. */
  stop?: boolean;
  /** This call only reads, so it may run beside others that do. */
  readOnly?: boolean;
  grants?: Grants;
  /** For `WebFetch`: the IP addresses that rules name, which it may reach even if they are private. */
  addresses?: string[];
  /** Added to the call's result, such as that a grant was withheld. */
  note?: string;
}

export type CanUseTool = (name: string, input: JsonObject) => Decision | Promise<Decision>;

/** The policy's view of files, for the parts that meet many of them. Paths are absolute. */
export interface PathRules {
  /** The decision that `Read` would get: links are followed. */
  canRead(path: string): boolean;
  /** The remaining checks go by the name alone and never touch the disk. */
  canWrite(path: string): boolean;
  isScratch(path: string): boolean;
  /** A read deny or a protection covers it. For a folder: all that is in it too. */
  isHidden(path: string, isFolder: boolean): boolean;
  /** A write deny or a protection covers it. For a folder: all that is in it too. */
  isSealed(path: string, isFolder: boolean): boolean;
  /** A deny or a hook's script, which the policy itself names: no built-in protection. */
  isDenied(path: string, isFolder: boolean): boolean;
  /** The literal start of each of the policy's read denies (`/` at any depth), and their links' targets. */
  readDenies: readonly string[];
  /** The literal start of each allow, deny or scratch pattern outside the workspace. */
  outside: readonly {
    path: string;
    access: "read" | "write" | "deny";
    /** The pattern goes on below this path, so it is a folder even if it does not exist yet. */
    isFolder?: boolean;
  }[];
}
