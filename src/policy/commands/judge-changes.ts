/** The files that a command of the `files` preset would read and write. */

import { basename, join } from "node:path";
import { entriesOf, isFolder } from "../../util/disk.js";
import { changesOf } from "../inspect/changes.js";
import { FORGED, mayBeForged } from "../inspect/git.js";
import { joinAsWritten } from "../paths/disk.js";
import { escapeGlob, reaches } from "../paths/path-pattern.js";
import type { Access } from "../policy.js";
import type { ShellCommand } from "../shell/line.js";
import { isRefusal, type Verdict } from "../verdict.js";
import {
  expand,
  fileNamedBy,
  MAX_SEARCH_ENTRIES,
  needsNoRule,
  type ShellContext,
  type ShellFile,
  unknownFile,
} from "./shell-files.js";

/** `unsafe` is what keeps its files from being told. */
export function judgeChanges({ words, cwds }: ShellCommand, context: ShellContext) {
  const verdicts: Verdict[] = [];
  for (const cwd of cwds) {
    const changes = changesOf(words.flatMap((word) => expand(word, cwd)));
    if (!changes || changes.unsafe) return { unsafe: changes?.unsafe ?? "these words", verdicts };
    if (words[0]?.text === "git" && mayBeForged(".", cwd, context.line)) {
      return { unsafe: FORGED, verdicts };
    }
    const { action, operands } = changes;
    const lost = operands.find((word) => !fileNamedBy(word, cwd));
    if (lost) return { verdicts: [unknownFile(lost)] };
    const files = operands.flatMap((word) => fileNamedBy(word, cwd) ?? []);
    const target = action === "copy" || action === "move" ? files.pop() : undefined;
    const intoFolder =
      target &&
      (files.length > 1 || target.unresolved.endsWith("/") || isFolder(target.unresolved));
    for (const file of files) {
      const inside = action === "folder" ? [] : filesIn(file, context);
      verdicts.push(judgeAll(action === "copy" ? "read" : "write", file, inside, context));
      if (!target) continue;
      const copy = intoFolder ? below(target, basename(file.unresolved)) : target;
      verdicts.push(judgeAll("write", copy, inside, context));
    }
  }
  return { verdicts: verdicts.filter(isRefusal) };
}

/** The relative paths of a folder's files, up to just past the limit. Undefined if it is no folder. */
function filesIn(file: ShellFile, context: ShellContext): string[] | undefined {
  if (needsNoRule("read", file, context) || !isFolder(file.unresolved)) return undefined;
  const names: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of entriesOf(joinAsWritten(file.unresolved, folder))) {
      (entry.isDirectory() ? folders : names).push(join(folder, entry.name));
    }
    if (names.length > MAX_SEARCH_ENTRIES) break;
  }
  return names;
}

function judgeAll(
  access: Access,
  file: ShellFile,
  inside: string[] | undefined,
  context: ShellContext,
): Verdict {
  const { paths } = context;
  const free = needsNoRule(access, file, context);
  if (free) return free;
  const target = paths.targetOf(file.unresolved);
  const itself = paths.judge(access, file.path, target);
  if (!inside || (isRefusal(itself) && !itself.needs)) return itself;
  if (inside.length > MAX_SEARCH_ENTRIES) {
    return { refused: `It would touch over ${MAX_SEARCH_ENTRIES} files. Name smaller folders.` };
  }
  // A folder is no change of its own: it passes where a file in it could.
  const real = target.real ?? file.path;
  if (!paths.allows[access].rules.some(({ pattern }) => reaches(pattern, real))) return itself;
  for (const name of inside) {
    const { path, unresolved } = below(file, name);
    const verdict = paths.judge(access, path, paths.targetOf(unresolved));
    if (!isRefusal(verdict)) continue;
    return { ...verdict, needs: verdict.needs && { [access]: escapeGlob(paths.show(real)) } };
  }
  return {};
}

function below({ path, unresolved }: ShellFile, name: string): ShellFile {
  return { path: join(path, name), unresolved: joinAsWritten(unresolved, name) };
}
