/** What a command needs to do its work, beside a rule that lets it start. */
import { resolve } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { installNeeds } from "../../toolchains/for-policy.js";
import { pathBelow } from "../../util/paths.js";
import { RunJudge } from "../commands/run-judge.js";
import { LANGUAGES, spellingsOf } from "../commands/spellings.js";
import { beyond, coversHost } from "../covers.js";
import { changesOf } from "../inspect/changes.js";
import { escapeGlob } from "../paths/path-pattern.js";
import { pathRules } from "../paths/path-rules.js";
import type { Policy } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import type { ShellCommand } from "../shell/line.js";
import type { SuggestedRule } from "../verdict.js";

export class Needs {
  readonly #policy: Policy;
  readonly #runs: RunJudge;
  readonly #paths: PathRules;

  constructor(policy: Policy) {
    this.#policy = policy;
    this.#runs = new RunJudge(policy);
    this.#paths = pathRules(policy);
  }

  /** The hosts and the files of installs, and the files of `rm`, `mv` and their like. */
  ofLine(text: string): SuggestedRule[] {
    return analyse(text, this.#policy.workspace).commands.flatMap((command) => {
      const [install] = spellingsOf(command.words, LANGUAGES).flatMap(
        (words) => installNeeds(words.map(({ text }) => text)) ?? [],
      );
      const { action, operands = [] } = changesOf(command.words) ?? {};
      const changed = action === "folder" ? [] : operands.slice(action === "copy" ? -1 : 0);
      const files = [...(install?.writes ?? []), ...changed.map(({ text }) => text)];
      return [
        ...this.#toReach(install?.hosts ?? [], command),
        ...this.toWrite(files, command.cwds[0]),
      ];
    });
  }

  /** A rule for each of these files that only lacks one. */
  toWrite(files: readonly string[], folder = this.#policy.workspace): SuggestedRule[] {
    return files.flatMap((file) => {
      const path = resolve(folder, file);
      const name = pathBelow(this.#policy.workspace, path);
      const lacking = name && !this.#paths.canWrite(path) && !this.#paths.isSealed(path, false);
      return lacking ? [{ write: escapeGlob(name) }] : [];
    });
  }

  #toReach(hosts: readonly string[], command: ShellCommand): SuggestedRule[] {
    const ofRules = this.#runs.matching(command).flatMap(({ entry }) => entry.network ?? []);
    const granted = [...this.#policy.settings.network, ...ofRules];
    const network = beyond(hosts, granted, coversHost);
    const rule = network.length > 0 && this.#runs.draft(command);
    return rule ? [{ ...rule, network }] : [];
  }
}
