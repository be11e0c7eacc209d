import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { sh } from "../../workspace/support.js";

const POLICY = "version: 1\nextends: [sandboxed]\nallow:\n  - write: [src/**, test/**]\n";
const PROVE = ["--prove", "sh test/run.sh", "--only-if-changed", "--max-repairs", "1"];
const bash = (command) => call("Bash", { command });

/** What the sandbox's hint tells the model to do, once `git merge` has met a protected file. */
const HINTED =
  'git merge -s ours --no-ff --no-commit main; git restore -s "$(git merge-tree --write-tree HEAD main | head -1)" :/';
const MERGE = [bash("git merge main"), bash(HINTED)];

async function run(project, args, script) {
  const patch = folder().path("run.patch");
  const api = await fakeApi(script);
  const all = ["--task", "Work", "--policy", "ci.yaml", "--patch", patch, ...args];
  return { api, patch, ...(await runInProcess(all, { cwd: project.dir, api })) };
}

/** Main has a new test, and changed the policy and a workflow, which the sandbox keeps read-only. */
function diverged(onFeature) {
  const project = repository({
    "ci.yaml": POLICY,
    ".github/workflows/ci.yml": "old\n",
    "src/a": "old\n",
    "src/b": "old\n",
    "test/run.sh": "true\n",
  });
  sh(
    project,
    `git branch feature; echo main | tee src/a .github/workflows/{ci,new}.yml; echo '# main' >> ci.yaml
    echo 'grep main src/a && grep -v broken src/b' > test/run.sh; git add -A; git commit -qm Main
    git switch -q feature; ${onFeature}; git commit -qam Feature`,
  );
  return project;
}

testWithSandbox()(
  "a merge is proved as merged, and its conflict markers go back to the model",
  async () => {
    const project = diverged("echo feature > src/a");
    const script = [...MERGE, say("Merged"), bash("echo main feature > src/a"), say("Done")];
    const { result, api, patch, of } = await run(
      project,
      ["--allow-merge", "main", ...PROVE],
      script,
    );
    expect(result, JSON.stringify(of("tool_result"))).toMatchObject({
      reason: "completed",
      merged: project.git("rev-parse", "main").trim(),
      changed_files: ["src/a"],
      proof: { before: "failed", after: "passed", changed_tests: [] },
    });
    expect(of("tool_result")[0].content).toContain(HINTED.replaceAll("main", "BRANCH"));
    expect(JSON.stringify(api.requests[3].messages.at(-1))).toContain(
      "Conflicts are left in src/a",
    );
    sh(project, `git reset -q --hard; git apply --index ${patch}`);
    expect(project.git("diff", "--name-only", "main")).toBe("src/a\n");
  },
);

testWithSandbox()(
  "a merge with no conflict is proved too, and fails if the two sides break together",
  async () => {
    const project = diverged("echo broken > src/b");
    const script = [...MERGE, say("Merged"), say("Merged")];
    const { result } = await run(project, ["--trusted-ref", "main", ...PROVE], script);
    expect(result).toMatchObject({ reason: "unproven", changed_files: [], violations: [] });
  },
);

for (const flag of ["--apply", "--include-uncommitted"]) {
  testWithSandbox()(`${flag} is part of the patch, and of no trial without it`, async () => {
    const project = repository({
      "ci.yaml": POLICY,
      "src/a": "old\n",
      "test/run.sh": "grep new src/a\n",
    });
    project.write("src/a", "new\n");
    const earlier = folder({ patch: project.git("diff") }).path("patch");
    if (flag === "--apply") project.git("reset", "-q", "--hard");
    const args = [...(flag === "--apply" ? [flag, earlier] : [flag]), ...PROVE, "--require-fix"];
    const { result, of } = await run(project, args, [
      bash("cp src/a src/b"),
      say("Done"),
      say("Both are meant"),
    ]);
    expect(result).toMatchObject({
      reason: "completed",
      changed_files: ["src/a", "src/b"],
      proof: { before: "failed", after: "passed" },
    });
    expect(of("warning")).toEqual([]);
  });
}

test("a patch that does not apply, a dirty start, or a folder outside git, is refused before any model call", async () => {
  const files = { "ci.yaml": "version: 1\n", patch: "no patch\n" };
  const dirty = repository({ "ci.yaml": POLICY, "src/a": "1", lock: "1" });
  for (const name of ["src/a", "src/new", "lock"]) dirty.write(name, "2");
  for (const [project, flag, cause] of [
    [dirty, "--require-clean --policy=ci.yaml --patch=out", /^An earlier step changed src\/a, so/],
    [repository(files), "--apply=patch", /--apply patch: it is not a whole patch/],
    [folder(files), "--include-uncommitted", /needs a git repository/],
  ]) {
    const api = await fakeApi([]);
    const { result } = await runInProcess(["--task", "Work", ...flag.split(" ")], {
      cwd: project.dir,
      api,
    });
    expect([result.exit_code, result.error.message, api.requests]).toEqual([
      2,
      expect.stringMatching(cause),
      [],
    ]);
  }
});

function bothChange(onMain, onFeature) {
  const project = repository({ "ci.yaml": POLICY, "src/a": "old\n" });
  const commit = "git add -A; git commit -qm Change";
  sh(project, `git branch feature; ${onMain}; ${commit}`);
  sh(project, `git switch -q feature; ${onFeature}; ${commit}`);
  return project;
}

testWithSandbox().each([
  ["binary", "printf '\\0a' > src/a", "printf '\\0b' > src/a", "git add src/a"],
  ["deleted by the base", "rm src/a", "echo b > src/a", "rm src/a"],
  ["deleted by the branch", "echo a > src/a", "rm src/a", "git rm -q src/a"],
])("a conflict in a file that is %s goes back to the model", async (_, main, feature, mend) => {
  const script = [bash("git merge main"), say("Merged"), bash(mend), say("Done")];
  const { result, api } = await run(bothChange(main, feature), ["--allow-merge", "main"], script);
  expect(JSON.stringify(api.requests[2]?.messages.at(-1))).toContain("left in src/a");
  expect(result.reason).toBe("completed");
});

testWithSandbox()("a protected file that the base added needs no rule", async () => {
  const project = bothChange("echo A=1 > .env.test", "echo b > src/a");
  const script = [bash("git merge main"), say("Merged")];
  const { result, patch } = await run(project, ["--allow-merge", "main"], script);
  expect(result).toMatchObject({ reason: "completed", changed_files: [] });
  expect(readFileSync(patch, "utf8")).toContain("+A=1");
});

for (const [how, command, violations] of [
  ["takes an old version of", "git checkout main~ -- .env.test; git commit -qm Old", [".env.test"]],
  ["leaves alone", "echo c > src/a; git commit -qam New", []],
] as const) {
  testWithSandbox()(`a commit that ${how} a hidden file is judged by that`, async () => {
    const project = repository({ "ci.yaml": POLICY, "src/a": "a\n", ".env.test": "V=1\n" });
    sh(project, "echo V=2 > .env.test; git commit -qam Two");
    const { result } = await run(project, [], [bash(command), say("Done"), say("Done")]);
    expect(project.git("rev-list", "--count", "HEAD")).toBe("3\n");
    expect([result.violations, project.read(".env.test")]).toEqual([violations, "V=2\n"]);
  });
}

for (const [state, command] of [
  ["open", "true"],
  ["committed", "git -c user.name=T -c user.email=t@example.com commit -qm Merge"],
]) {
  testWithSandbox()(
    `a merge that a session left ${state} is in the resumed run's patch`,
    async () => {
      const [project, session] = [diverged("echo feature > src/b"), folder().path("s.jsonl")];
      const flags = ["--allow-merge", "main", ...PROVE];
      const steps = [...MERGE, bash(`echo more >> src/b; ${command}`)];
      const first = await run(project, [...flags, "--session", session, "--max-turns", "3"], steps);
      const again = await run(project, [...flags, "--resume", session], [say("Done"), say("Done")]);
      expect(again.result).toMatchObject({
        reason: "completed",
        changed_files: ["src/b"],
        merged: project.git("rev-parse", "main").trim(),
        patch_sha256: first.result.patch_sha256,
      });
    },
  );
}
