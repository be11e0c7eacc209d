/** A copy that stands for another commit has what a checkout of that commit has, or says why not. */

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect } from "vitest";
import { prove } from "../../../src/run.js";
import { environment } from "../../support/agent.js";
import { IN_MEMORY } from "../../support/memory.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { review, shell } from "../review/support.js";
import { bash, CHECK, fix, report, run, SUM, UNSANDBOXED } from "./support.js";

const test = testWithSandbox();
const withLfs = testWith("git", "lfs", "version");

const PRELUDE = `git() { command git -c user.name=T -c user.email=t@example.com -c protocol.file.allow=always "$@"; }
ci() { git add --all; git commit -qm "\${1:-Change}"; }`;
const sh = ({ dir }, script) =>
  execFileSync("sh", ["-ec", `${PRELUDE}\n${script}`], {
    cwd: dir,
    encoding: "utf8",
    stdio: "pipe",
  });

const LFS = "git lfs install --local; git lfs track '*.bin'; echo old > a.bin";
const addLibrary = () => `git submodule add ${repository({ "a.sh": "true\n" }).dir} lib`;
const BUMP = "(cd lib; echo false > a.sh; ci)";
const DIGEST = "find . -name .git -prune -o -type f -exec cksum {} + | sort | cksum";

function proveIn({ dir }, options) {
  const warnings = [];
  const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);
  const env = environment({ TMPDIR: IN_MEMORY });
  return prove({ cwd: dir, env, onEvent, ...options }).then((it) => ({ ...it, warnings }));
}

/** Each of the two commits is checked out anew, and must be what its trial sees. */
async function expectBothSides(base, change) {
  const project = repository({ "run.sh": "true\n", "sub/b.sh": "true\n" });
  const commit = (script) =>
    sh(
      project,
      `{ ${script}; ci; git ls-files -z | xargs -0 rm -f || :; git checkout .; } >&2; ${DIGEST}`,
    );
  const [before, after] = [commit(base), commit(change)].map((it) => it.trim());
  const prove = [`${DIGEST} | grep -x '${after}'`, `${DIGEST} | grep -x '${before}'`];
  const { proof, warnings } = await proveIn(project, { base: "HEAD^", prove });
  expect([proof.commands, proof.caveats, warnings]).toMatchObject([
    [{ after: "passed" }, { before: "passed" }],
    [],
    [],
  ]);
}

const CRLF = "echo '*.sh text eol=crlf' >";

test.each([
  ["new attributes", "touch x", `${CRLF} .gitattributes`],
  ["removed attributes", `${CRLF} .gitattributes`, "rm .gitattributes"],
  [
    "a folder's attributes and an edit",
    "touch x",
    `${CRLF} sub/.gitattributes; echo : >> sub/b.sh`,
  ],
  [
    "attributes over a blob with CRLF",
    "printf 'a\\r\\n' > w",
    "echo '* text=auto' > .gitattributes",
  ],
  [
    "attributes and a file that becomes a folder",
    "touch x",
    `${CRLF} .gitattributes; rm x; mkdir x; echo a > x/a.sh; chmod +x run.sh`,
  ],
])("both sides of %s are as checked out", (_, base, change) => expectBothSides(base, change));

test.each([
  ["removed", "git rm lib"],
  ["moved", "git mv lib other"],
])("both sides of a %s submodule are as checked out", (_, change) =>
  expectBothSides(addLibrary(), change),
);

withLfs.each([
  ["added, edited and renamed", "mv a.bin b.bin; echo new > c.bin; echo newer > d.bin"],
  ["deleted", "rm a.bin"],
  ["no longer tracked", ": > .gitattributes"],
])("both sides of LFS files that are %s are as checked out", (_, change) =>
  expectBothSides(`${LFS}; echo c > c.bin`, change),
);

withLfs("a failure on a base whose LFS content is not here is not held to be old", async () => {
  const project = repository(SUM);
  sh(project, `${LFS}; ci; echo new > a.bin; ci; rm -r .git/lfs; git add --renormalize .`);
  const cause = expect.stringMatching(/lacks a\.bin\..*git lfs fetch/);
  const options = { base: "HEAD^", prove: ["ls a.bin"] };
  expect(await proveIn(project, options)).toMatchObject({
    exit_code: 0,
    proof: { caveats: [cause] },
  });
  for (const more of [{ prove: ["grep -x old a.bin"] }, { requireFix: true }]) {
    const { exit_code, error } = await proveIn(project, { ...options, ...more });
    expect([exit_code, error.message]).toEqual([2, cause]);
  }
});

withLfs("a checkout without LFS content has pointers on both sides", async () => {
  const [project, clone] = [repository(SUM), folder()];
  sh(project, `${LFS}; echo c > c.bin; ci; echo new > a.bin; echo new > b.bin; rm c.bin; ci`);
  sh(clone, `GIT_LFS_SKIP_SMUDGE=1 git clone ${project.dir} .; rm -rf .git/lfs`);
  const result = await proveIn(clone, { base: "HEAD^", prove: ["grep sha256 a.bin"] });
  expect(result).toMatchObject({ exit_code: 0, proof: { caveats: [] } });
});

withLfs.each([
  ["passes", 'test "$(sum 2 1)" = 3', 1, "findings"],
  ["fails", 'test "$(sum 2 1)" = 4', 2, "usage"],
])(
  "a review does not pass if a test %s on a base that lacks content",
  async (_, check, ...ending) => {
    const project = shell.pullRequest();
    sh(
      project,
      `git revert -n HEAD; ${LFS}; ci; git revert -n HEAD; git checkout HEAD .gitattributes`,
    );
    sh(project, "ci; rm -r .git/lfs");
    const findings = [shell.bug("It subtracts", "adds", check)];
    const flags = ["--confirm-findings", "HEAD^", ...shell.flags];
    const { code, result } = await review(project, [report({ findings })], flags);
    expect([code, result.reason]).toEqual(ending);
  },
);

withLfs("the model's change to an LFS file is proved", async () => {
  const project = repository({ ...SUM, "ci.yaml": UNSANDBOXED });
  sh(project, "git lfs install --local; git lfs track src/sum.sh; git add --renormalize .; ci");
  expect((await run([fix], ["--prove", CHECK], { project })).code).toBe(0);
});

test("a submodule that is not checked out is named, and said to be untried", async () => {
  const [project, clone] = [repository({ a: "" }), folder()];
  sh(project, `${addLibrary()}; ci; ${BUMP}; ci; git clone . ${clone.dir}; git rm lib; ci`);
  expect(await proveIn(clone, { base: "HEAD^", prove: ["true"] })).toMatchObject({
    exit_code: 0,
    changed_files: ["lib"],
    proof: { caveats: [expect.stringContaining("submodule lib is not proved")] },
  });
  sh(clone, "git pull");
  const { exit_code, error } = await proveIn(clone, { base: "HEAD^", prove: ["sh lib/a.sh"] });
  expect([exit_code, error.message]).toEqual([2, expect.stringMatching(/lacks lib\..*submodule/)]);
});

test("a submodule's bump counts in a patch file, and when it is staged", async () => {
  const [project, out] = [repository({ a: "" }), folder()];
  sh(project, `${addLibrary()}; ci; ${BUMP}; git diff > ${out.path("p")}; git add lib`);
  const broken = { changed_files: ["lib/a.sh"], proof: { before: "passed", after: "failed" } };
  const prove = ["sh lib/a.sh"];
  expect(await proveIn(project, { base: "HEAD", prove })).toMatchObject(broken);
  sh(project, "git reset; git submodule update");
  expect(await proveIn(project, { apply: out.path("p"), prove })).toMatchObject(broken);
  sh(project, "git submodule deinit lib");
  const { error } = await proveIn(project, { apply: out.path("p"), prove });
  expect(error.message).toContain("lib, which is not checked out");
});

test("a filter of the repository's does not run, and is named", async () => {
  const project = repository({ ".gitattributes": "key filter=lock\n", key: "a\n" });
  sh(project, `git rm key; ci; git config filter.lock.smudge 'touch ${project.path("ran")}'`);
  const { exit_code, error } = await proveIn(project, { base: "HEAD^", prove: ["true"] });
  expect([exit_code, error.message, existsSync(project.path("ran"))]).toEqual([
    2,
    expect.stringContaining('key through git\'s filter "lock"'),
    false,
  ]);
});

test.each([
  ["line ends", `${CRLF} .gitattributes; ci; rm a.sh; git checkout .`, ": > .gitattributes"],
  ["a file outside the cone", "git sparse-checkout set --no-cone /ci.yaml", "echo : > a.sh"],
])("the model's change to %s is proved", async (_, start, change) => {
  const project = repository({ "ci.yaml": UNSANDBOXED, "a.sh": "true\n" });
  sh(project, start);
  const { result, of } = await run(
    [bash(change)],
    ["--prove", "grep -xE 'true|:' a.sh", "--allow-test-changes"],
    { project },
  );
  expect([result.exit_code, result.proof.before]).toEqual([0, "failed"]);
  expect(of("warning").map(({ code }) => code)).not.toContain("gate_wrote");
});

/** `script` makes the commits after the last good one. Gives the subject of the culprit, or why there is none. */
async function search(start, script) {
  const project = repository({ "ci.yaml": UNSANDBOXED, "t.sh": "true\n", "docs/a": "" });
  sh(project, `${start}; touch x; ci; git tag good; ${script}`);
  const flags = ["--prove", "sh t.sh", "--only-if-failing", "--last-good", "good"];
  const { result, of } = await run([], [...flags, "--max-repairs", "0"], { project });
  if (result.culprit) return project.git("log", "-1", "--format=%s", result.culprit).trim();
  return of("warning").find(({ code }) => code === "no_culprit").message;
}

const BREAK = "echo false > t.sh; ci Guilty";

test.each([
  ["is a submodule's bump", addLibrary, `echo sh lib/a.sh > t.sh; ci; ${BUMP}; ci Guilty`],
  [
    "sets line ends",
    () => ":",
    `echo ': >&2' >> t.sh; echo true >> t.sh; ci; ${CRLF} .gitattributes; ci Guilty; rm t.sh; git checkout .`,
  ],
  [
    "comes before a change outside the cone",
    () => ":",
    `${BREAK}; echo > docs/a; ci; git sparse-checkout set src`,
  ],
])("the culprit is found if it %s", async (_, start, script) => {
  expect(await search(start(), script)).toBe("Guilty");
});

withLfs("the search passes a change to an LFS file, or says what to fetch", async () => {
  const script = `${BREAK}; echo new > a.bin; ci`;
  expect(await search(LFS, script)).toBe("Guilty");
  expect(await search(LFS, `${script}; rm -r .git/lfs`)).toMatch(/lacks a\.bin.*git lfs fetch/);
});

test("a file that a merge brings from outside the cone is not said to be a gate's", async () => {
  const project = repository(SUM);
  const added = "mkdir other; echo n > other/n.js; ci; git checkout -";
  sh(
    project,
    `git checkout -b base; ${added}; touch x; ci; git sparse-checkout set src test scripts`,
  );
  const flags = ["--prove", CHECK, "--allow-merge", "base"];
  const steps = [bash("git merge --no-edit base"), fix, bash("echo 1 > src/a.js")];
  const { result, of } = await run(steps, flags, { project });
  expect([result.exit_code, result.merged, of("warning")]).toEqual([0, expect.any(String), []]);
});
