/** What a command needs to do its work, beside a rule that lets it start. */
import { resolve } from "node:path";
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

export function needsUnder(policy: Policy) {
  const { workspace } = policy;
  const runs = new RunJudge(policy);
  const paths = pathRules(policy);

  /** A write rule for each of these files that lacks one and is not denied. */
  function toWrite(files: readonly string[], folder = workspace): SuggestedRule[] {
    return files.flatMap((file) => {
      const path = resolve(folder, file);
      const name = pathBelow(workspace, path);
      const lacking = name && !paths.canWrite(path) && !paths.isSealed(path, false);
      return lacking ? [{ write: escapeGlob(name) }] : [];
    });
  }

  /** The hosts and the files of an install, and the files of `rm`, `mv` and their like. */
  function toRun(command: ShellCommand): SuggestedRule[] {
    const [install] = spellingsOf(command.words, LANGUAGES).flatMap(
      (words) => installNeeds(words.map(({ text }) => text)) ?? [],
    );
    const { action, operands = [] } = changesOf(command.words) ?? {};
    const changed = action === "folder" ? [] : operands.slice(action === "copy" ? -1 : 0);
    const files = [...(install?.writes ?? []), ...changed.map(({ text }) => text)];
    const granted = runs.matching(command).flatMap(({ entry }) => entry.network ?? []);
    const network = beyond(
      install?.hosts ?? [],
      [...policy.settings.network, ...granted],
      coversHost,
    );
    const rule = network.length > 0 && runs.draft(command);
    return [...(rule ? [{ ...rule, network }] : []), ...toWrite(files, command.cwds[0])];
  }

  return { toWrite, ofLine: (text: string) => analyse(text, workspace).commands.flatMap(toRun) };
}
