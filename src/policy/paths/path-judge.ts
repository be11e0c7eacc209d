import { resolve } from "node:path";
import type { Locate } from "../../protocol/permission.js";
import { resolveLinks, type Target, targetOf } from "../../util/links.js";
import { isInside, pathBelow, shownPath } from "../../util/paths.js";
import { type Access, type Policy, trustsSandbox } from "../policy.js";
import { protectedScripts } from "../scripts.js";
import { deniedBy, quoted, type Refusal, type Verdict } from "../verdict.js";
import { PathIndex, type PathRule } from "./path-index.js";
import { escapeGlob, reaches } from "./path-pattern.js";
import { BUILT_IN, protections } from "./protections.js";

export interface PathOptions {
  /** Files that the run itself keeps, which no tool may write. Read at each decision. */
  ownFiles?: Iterable<string> | undefined;
  locate?: Locate | undefined;
  /** For the files of a trusted ref, which the checkout's links must not hide. */
  ignoresLinks?: boolean;
}

const SCRIPT = "the script of a hook";
const VERBS = { read: "Reading", write: "Writing" };

/** The path rules of a policy, with the built-in protections. All paths are absolute. */
export class PathJudge {
  readonly allows: Record<Access, PathIndex>;
  readonly denies: Record<Access, PathIndex>;
  /** The policy's own read denies, without the built-in protections. */
  readonly ownReadDenies: PathIndex;
  readonly #policyFiles: string[];
  readonly #scripts: string[];
  readonly #names = new Map<string, string[]>();

  constructor(
    readonly policy: Policy,
    private readonly options: PathOptions = {},
    private readonly opener: "file tool" | "command" = "file tool",
  ) {
    const index = (rules: PathRule[]) => new PathIndex(rules, policy.root);
    const links = options.ignoresLinks ? [] : policy.links;
    const linked = (rules: PathRule[]) => new PathIndex(rules, policy.root, links);
    // A preset's scratch is for its programs' caches: it opens nothing to the model's own writes.
    const allows = [...policy.allow.paths, ...policy.scratch.filter(({ entry }) => !entry.preset)];
    const denies = [...protections(policy.root, policy.unprotect), ...policy.deny.paths];
    this.allows = { read: index(allows), write: index(allows.filter(isKind("write"))) };
    this.denies = { read: linked(denies.filter(isKind("read"))), write: linked(denies) };
    this.ownReadDenies = linked(policy.deny.paths.filter(isKind("read")));
    this.#policyFiles = [...policy.files, ...policy.presets.map(({ file }) => file)];
    this.#scripts = protectedScripts(policy);
    // Links in these paths are resolved now, before a command can put another link in the way.
    for (const file of [...(options.ownFiles ?? []), ...this.#policyFiles]) this.#namesOf(file);
  }

  targetOf(unresolved: string): Target {
    return targetOf(unresolved, this.policy.workspace);
  }

  /** The path as it is written and its real target must both pass. */
  judge(access: Access, path: string, target = this.targetOf(path)): Verdict {
    const allowed = (each: string) => this.allows[access].find(each);
    return this.#judgeNameAndTarget(access, path, target, allowed, false);
  }

  /** For a search that is filtered file by file, or that shows only names. */
  judgeSearch(path: string, target: Target): Verdict {
    const { read } = this.allows;
    // A search may not start above the workspace or a rule's folder: it would cross other files.
    const allowed = (each: string) =>
      read.find(each) ??
      read.rules.find(({ pattern }) =>
        isInside(this.policy.workspace, each)
          ? reaches(pattern, each)
          : pattern.glob !== "" && isInside(pattern.base, each),
      );
    return this.#judgeNameAndTarget("read", path, target, allowed, true);
  }

  /** Why a deny or a protection covers the path, by its name alone. */
  ban(access: Access, path: string, wholeFolder = false, what?: string): Refusal | undefined {
    const { rule, name = path } = this.denies[access].match(path, wholeFolder) ?? {};
    const ours = access === "write" && this.#ownedAs(path);
    if (!rule && !ours) return undefined;
    const alias = name === path ? "" : ` (the target of ${quoted(this.show(name))})`;
    const doing = (what ?? `${VERBS[access]} ${quoted(this.show(path))}`) + alias;
    if (rule && rule.entry !== BUILT_IN) return deniedBy(rule, doing);
    if (ours === SCRIPT)
      return { refused: `${doing} needs a write rule of its own: it is ${ours}.` };
    if (ours) return { refused: `${doing} is never allowed: it is ${ours}.` };
    return {
      refused: `${doing} is denied by the built-in protection of ${rule?.text}, which only "unprotect" lifts.`,
    };
  }

  isBanned(access: Access, path: string, wholeFolder = false): boolean {
    if (access === "write" && this.#ownedAs(path)) return true;
    return this.denies[access].find(path, wholeFolder) !== undefined;
  }

  /** A path through the workspace's own link is judged as one in the workspace. */
  unalias(path: string): string {
    const { workspace, workspaceAlias } = this.policy;
    const rest = workspace === workspaceAlias ? undefined : pathBelow(workspaceAlias, path);
    return rest === undefined ? path : resolve(workspace, rest);
  }

  show(path: string): string {
    return shownPath(this.policy.workspace, path);
  }

  #ownedAs(path: string): string | undefined {
    const lower = path.toLowerCase();
    const isIt = (file: string): boolean => this.#namesOf(file).includes(lower);
    if (this.#policyFiles.some(isIt)) return "part of the policy";
    if (this.#scripts.some(isIt)) return SCRIPT;
    const { ownFiles = [] } = this.options;
    return [...ownFiles].some(isIt) ? "a file that the run itself keeps" : undefined;
  }

  #namesOf(file: string): string[] {
    let names = this.#names.get(file);
    if (!names) {
      names = [this.unalias(resolve(file)), resolveLinks(file)].map((name) => name.toLowerCase());
      this.#names.set(file, names);
    }
    return names;
  }

  #judgeNameAndTarget(
    access: Access,
    written: string,
    { real }: Target,
    allowed: (path: string) => PathRule | undefined,
    wholeFolder: boolean,
  ): Verdict {
    const path = this.unalias(written);
    const doing = () => `${VERBS[access]} ${quoted(this.show(path))}`;
    const area = this.options.locate?.(written)?.area;
    if (area === "logs") {
      return access === "read" ? {} : { refused: `${doing()} is never allowed: it is a log.` };
    }
    if (area === "tmp" && trustsSandbox(this.policy)) return this.ban(access, path) ?? {};
    if (real === undefined) {
      return { refused: `${doing()} is denied: the path is too long, or a loop of links.` };
    }
    // A file tool runs in our own process, whose environment holds the API key.
    if (this.opener === "file tool" && [path, real].some((each) => /^\/proc(\/|$)/.test(each))) {
      return { refused: `${doing()} is never allowed: it is in /proc.` };
    }
    const linked = () => `${doing()}, which leads to ${quoted(this.show(real))},`;
    const byName = this.ban(access, path, wholeFolder);
    const byTarget = real === path ? undefined : this.ban(access, real, wholeFolder, linked());
    const ban = byTarget?.stop ? byTarget : (byName ?? byTarget);
    if (ban) return ban;
    const rule = allowed(path);
    if (rule && real === path) return { rule };
    const missing = [path, real].filter((each) => !(each === path ? rule : allowed(each)));
    if (missing.length === 0) return { rule };
    const patterns = [...new Set(missing)].map((each) => escapeGlob(this.show(each)));
    return {
      refused: `${missing.includes(real) && real !== path ? linked() : doing()} is denied: no ${access} rule allows it.`,
      needs: { [access]: patterns.length === 1 ? patterns[0] : patterns },
    };
  }
}

function isKind(kind: Access): (rule: PathRule) => boolean {
  return (rule) => rule.kind === kind;
}
