import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { Secrets } from "../../src/secrets/secrets.js";
import { trackChanges } from "../../src/workspace/changes/tracker.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { folder } from "../support/project.js";

export function sh(project, script) {
  const identity = 'git() { command git -c user.name=Test -c user.email=test@example.com "$@"; }';
  return execFileSync("bash", ["-ec", `${identity}\n${script}`], {
    cwd: project.dir,
    encoding: "latin1",
    stdio: "pipe",
  });
}

/** Lets the files grow old enough to be known by their times, as those of a real checkout are. */
export async function settled(project) {
  sh(project, "find . -name .git -prune -o -type f -exec touch -d 2020-01-01 {} +");
  sh(project, "git update-index -q --refresh || true");
  await setTimeout(60);
  return project;
}

/** Starts tracking. `finish` gives the changes, the patch and the warnings. */
export async function track(
  project,
  {
    cwd = project.dir,
    secrets = [],
    ownFiles = [],
    patchFile = folder().path("out/run.patch"),
    options = {},
    ...rules
  } = {},
) {
  const warnings = [];
  const tracker = trackChanges({
    workspace: cwd,
    repository: await findRepository(cwd),
    paths: { canWrite: () => true, isScratch: () => false, isHidden: () => false, ...rules },
    ...options,
    ownFiles,
    patchFile,
    secrets: new Secrets(new Map(secrets.map((value) => [value, "A_TOKEN"]))),
    warn: (code, message) => warnings.push({ code, message }),
  });
  // Removes its temporary files.
  onTestFinished(() => tracker.finish().catch(() => {}));
  await tracker.ready;
  async function finish() {
    const { patchDigest, ...changes } = await tracker.finish(patchFile);
    const patch = readFileSync(patchFile);
    expect(patchDigest).toBe(createHash("sha256").update(patch).digest("hex"));
    return { ...changes, patch: patch.toString() };
  }
  return { tracker, warnings, patchFile, finish };
}

/** Runs a script under tracking, and checks that the patch makes the same of a copy of the start. */
export async function changesOf(project, script, { unlike = [], ...options } = {}) {
  const copy = folder();
  sh(project, `cp -a . ${copy.dir}`);
  const run = await track(project, options);
  sh(project, script);
  const changes = await run.finish();
  if (changes.patch !== "") sh(copy, `git apply ${run.patchFile}`);
  expect(contents(copy, unlike)).toBe(contents(project, unlike));
  return changes;
}

function contents(project, unlike) {
  const skipped = [".git", ...unlike].map((name) => `-name '${name}' -prune -o`).join(" ");
  const files = "-type f -exec cksum {} + -perm -100 -printf 'x %p\\n'";
  return sh(project, `find . ${skipped} -type l -printf '%p -> %l\\n' -o ${files} | LC_ALL=C sort`);
}
