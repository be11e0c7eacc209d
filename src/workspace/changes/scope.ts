/** Which of a repository's paths count as a run's changes, and how they are named to the user. */

import { relative } from "node:path";
import type { Warn } from "../../protocol/events.js";
import type { PathRules } from "../../protocol/permission.js";
import { resolveLinks } from "../../util/links.js";
import { isInside, pathBelow } from "../../util/paths.js";
import { listOf } from "../../util/text.js";
import { gitName, type Name } from "../git/names.js";
import type { Baseline } from "./baseline.js";
import { WARNINGS } from "./warnings.js";

export interface ScopeOptions {
  paths: PathRules;
  /** Real paths of our own output files, stdout and stderr aside. The list may grow in the run. */
  ownFiles: Iterable<string>;
  /** Real paths of the files that instruct the run, which nobody expects in a commit. */
  inputFiles?: readonly string[];
  /** A new file for which this holds is no change. */
  isTestReport?: ((path: string) => boolean) | undefined;
  warn: Warn;
  /** The patch that `finish` will be asked for. */
  patchFile?: string | undefined;
}

export class Scope {
  readonly workspace: string;
  /** Where the patch's path led before the run could put a link in its way. */
  readonly patchPath: string | undefined;
  takesOutput = (_path: string) => false;

  constructor(
    private readonly baseline: Baseline,
    private readonly options: ScopeOptions,
  ) {
    const { root, prefix } = baseline.repository;
    this.workspace = `${root}/${prefix}`.replace(/\/$/, "");
    this.patchPath = options.patchFile && resolveLinks(options.patchFile);
  }

  isExcluded(name: Name): boolean {
    const { paths, isTestReport } = this.options;
    const path = this.baseline.pathOf(name);
    const isReport = isTestReport?.(path) === true && !this.baseline.entryOf(name);
    return isReport || this.isOwn(path) || this.takesOutput(path) || paths.isScratch(path);
  }

  isOwn(path: string): boolean {
    return path === this.patchPath || [...this.options.ownFiles].includes(path);
  }

  isInput(name: Name): boolean {
    const { inputFiles = [] } = this.options;
    return inputFiles.some((input) => isInside(input, this.baseline.pathOf(name)));
  }

  canWrite = (name: Name): boolean => this.options.paths.canWrite(this.baseline.pathOf(name));

  /** No scan enters an ignored folder, so there only the run's inputs are known. */
  async protectedButIgnored(): Promise<string[]> {
    const { tree } = this.baseline;
    const { paths, inputFiles = [] } = this.options;
    const names = tree.rules.ignoredFiles();
    for (const below of inputFiles.flatMap(
      (file) => pathBelow(this.baseline.repository.root, file) || [],
    )) {
      if (await tree.isIgnored(gitName(below))) names.push(gitName(below));
    }
    return names
      .filter((name) => !this.isExcluded(name))
      .map((name) => this.baseline.pathOf(name))
      .filter((path) => paths.isSealed(path, false));
  }

  shown(name: Name): string {
    return relative(this.workspace, this.baseline.pathOf(name));
  }

  shownAll(names: Iterable<Name>): string[] {
    return Array.from(names, (name) => this.shown(name)).sort();
  }

  warn(code: keyof typeof WARNINGS, paths: string[] = []): void {
    if (paths.length > 0) this.options.warn(code, WARNINGS[code](listOf(paths)));
  }
}
