/** What the model and the user are told, with or without --prove. */
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../../support/agent.js";
import { say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import {
  bash,
  CHECK,
  comment,
  FIXED,
  fix,
  POLICY,
  report,
  run,
  SHELL_RUNNER,
  SUM,
  shellSum,
  shellTests,
  UNSANDBOXED,
  write,
} from "./support.js";

const sandboxed = testWithSandbox();
const ONLY_SRC = {
  "ci.yaml": POLICY.replace("**", "src/**"),
  "format.sh": "echo more >> test/sum.snap",
  "build.sh": "rm test/sum.sh; cp /bin/sh app",
};

sandboxed.each(["lib/sum.sh", "lib"])("a move to the ignored %s is named", async (target) => {
  const { warnings } = await run([bash(`mkdir lib; mv src/sum.sh ${target}`)], []);
  expect(warnings.outside_patch).toContain("lib/sum.sh");
});

sandboxed(
  "a file that the patch will lack is named in the tool's result, and in a warning if it stays",
  async () => {
    const steps = [
      write("src/lib/a.sh", FIXED),
      bash("cat > src/lib/b.sh <<E\nb\nE"),
      write("lib/gone", ""),
      bash("rm lib/gone; cp -r src dist"),
      fix,
    ];
    const { code, of, warnings } = await run(steps, ["--verify", CHECK]);
    const lacking = of("tool_result").map(
      ({ content }) => /The patch will lack (\S+):/.exec(content)?.[1],
    );
    expect(lacking).toEqual(["src/lib/a.sh", "src/lib/b.sh", "lib/gone", undefined, undefined]);
    expect([code, warnings]).toEqual([
      0,
      { outside_patch: expect.stringContaining("wrote src/lib/a.sh, src/lib/b.sh, which") },
    ]);
  },
);

sandboxed(
  "a check that fails and then passes on the same files is flaky, and one that is fixed is not",
  async () => {
    const flaky = await run([comment], ["--verify", "echo >> /tmp/n; test $(wc -l < /tmp/n) = 3"]);
    expect([flaky.code, Object.keys(flaky.warnings)]).toEqual([0, ["flaky_check"]]);
    expect((await run([comment, say("Done"), fix], ["--verify", CHECK])).warnings).toEqual({});
  },
);

sandboxed.each(["--verify", "--prove"])("a tracked file that %s changes is named", async (gate) => {
  const command = "touch test/sum.sh new; echo 4 > test/sum.snap; rm scripts/test.sh";
  const { code, warnings, result } = await run([fix], [gate, command]);
  expect([code, result.changed_files]).toEqual([0, ["src/sum.sh"]]);
  expect(warnings).toEqual({
    gate_wrote: expect.stringContaining(
      "changed scripts/test.sh, test/sum.snap, which git does not ignore",
    ),
  });
});

sandboxed("a gate's file is the model's change once the model writes it too", async () => {
  const generate = "echo made > made.txt";
  const steps = [say("Done"), bash(generate), fix];
  const { result } = await run(steps, ["--verify", `${generate}; echo > log; ${CHECK}`]);
  expect(result.changed_files).toEqual(["made.txt", "src/sum.sh"]);
});

sandboxed("a file of the model's that --verify rewrites is delivered as it passed", async () => {
  const command = `sed -i 's/ \\* / + /' src/sum.sh && date +%N > log && ${CHECK}`;
  const steps = [write("src/sum.sh", FIXED.replace(" + ", " * "))];
  const { code, result, patch, sentBack, warnings } = await run(steps, ["--verify", command]);
  expect([code, result.changed_files, sentBack, warnings]).toEqual([0, ["src/sum.sh"], [], {}]);
  expect(result.gates[0].detail).toContain("exited 0, once it had changed src/sum.sh");
  expect(patch()).toContain(`+${FIXED}`);
});

sandboxed("two checks may undo each other's rewrite", async () => {
  const flags = ["--verify", "echo >> src/sum.sh", "--verify", "sed -i '/^$/d' src/sum.sh"];
  const { code, patch } = await run([fix], flags);
  expect([code, patch().endsWith(`+${FIXED}`)]).toEqual([0, true]);
});

sandboxed("a check that fails as it mends a file is not flaky", async () => {
  const command = "! grep -q '^$' src/sum.sh || { sed -i '/^$/d' src/sum.sh; false; }";
  const { code, warnings } = await run([write("src/sum.sh", `${FIXED}\n`)], ["--verify", command]);
  expect([code, warnings]).toEqual([0, {}]);
});

const BREAK = "sed -i 's/ + / - /' src/sum.sh";

sandboxed.each([
  ["after its tests", [`${CHECK} && ${BREAK}`], "exited 1"],
  ["after another's tests", [CHECK, BREAK], `\`${CHECK}\` exited 1`],
])("--verify does not pass a file that it rewrites %s", async (_, commands, message) => {
  const flags = commands.flatMap((command) => ["--verify", command]);
  const { ending, result } = await run([fix], [...flags, "--max-repairs", "0"]);
  expect(ending).toEqual([1, "verify"]);
  expect(result.error.message).toContain(message);
});

sandboxed("what only --verify rewrites is no change of the run's", async () => {
  const flags = ["--verify", "sh format.sh", "--require-changes", "--max-repairs", "0"];
  expect((await run([], flags, { files: ONLY_SRC })).ending).toEqual([1, "no_changes"]);
});

sandboxed("a secret that the model copied goes back to it, and can be taken out", async () => {
  const env = { A_TOKEN: "a-value-that-is-secret" };
  const steps = [write("src/key", env.A_TOKEN), say("Done"), write("src/key", "$A_TOKEN")];
  const { code, sentBack } = await run(steps, [], { env });
  expect([code, sentBack]).toEqual([0, [expect.stringContaining("src/key would put a secret")]]);
  expect(sentBack[0]).not.toContain("No write rule");
});

sandboxed.each([
  ["--verify", "verify"],
  ["--prove", "unproven"],
])("under --plan a failing %s gets no repair and no further attempt", async (gate, reason) => {
  const { ending, api } = await run([], [gate, CHECK, "--plan", "--escalate", "opus"]);
  expect([ending, api.requests.length]).toEqual([[1, reason], 1]);
});

sandboxed(
  "a patch on top of uncommitted work says so, but not of the run's own inputs",
  async () => {
    const project = repository(SUM);
    project.write("notes.md", "An attachment");
    const flags = ["--attach", "notes.md"];
    expect((await run([comment], flags, { project })).warnings).toEqual({});
    project.write("left-behind", "");
    project.write("test/sum.snap", "1\n");
    project.git("add", "test/sum.snap");
    expect((await run([], flags, { project })).warnings).toEqual({});
    const { warnings } = await run([fix], flags, { project });
    expect(warnings).toEqual({
      dirty_start: expect.stringContaining("to left-behind, src/sum.sh, test/sum.snap. "),
    });
  },
);

sandboxed(
  "a moved submodule and an edit that git is told to skip are uncommitted too",
  async () => {
    const [project, library] = [repository(SUM), repository({ version: "1" })];
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.dir, "sub");
    project.git("commit", "-qm", "Add a submodule");
    expect((await run([comment], [], { project })).warnings).toEqual({});
    project.git("update-index", "--skip-worktree", "src/sum.sh");
    project.write("sub/version", "2");
    project.git("-C", "sub", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qam", "Move");
    const { warnings } = await run([write("new", "")], [], { project });
    expect(warnings.dirty_start).toContain("to src/sum.sh, sub/version. ");
  },
);

test.each([
  ["has passed", [fix], []],
  ["was left out", [], ["--only-if-changed"]],
])("a server's write as it shuts down, after --verify %s, fails", async (_, steps, flags) => {
  const server = `node ${ROOT}/node_modules/@modelcontextprotocol/server-memory/dist/index.js`;
  const args = ["-c", `trap '' TERM; ${server}; echo '((' > src/sum.sh`];
  const policy = `${UNSANDBOXED}  - tool: mcp__s__*\nmcp: ${JSON.stringify({ s: { command: "sh", args } })}\n`;
  const { ending, result } = await run(steps, ["--verify", CHECK, ...flags], {
    files: { "ci.yaml": policy },
  });
  expect(ending).toEqual([1, "verify"]);
  expect(result.error.message).toContain("changed src/sum.sh after");
});

sandboxed("a violation goes back to the model, which can have it undone", async () => {
  const steps = [
    fix,
    bash("sh format.sh; sh build.sh"),
    say("Done"),
    report({ revert: ["test", "app", "src/sum.sh"] }),
  ];
  const { result, sentBack, warnings, project } = await run(steps, ["--verify", "true"], {
    files: ONLY_SRC,
  });
  expect(sentBack).toEqual([
    expect.stringContaining("No write rule allows your changes to app, test/sum.sh, test/sum.snap"),
  ]);
  expect(result).toMatchObject({
    exit_code: 0,
    changed_files: ["src/sum.sh"],
    gates: [{ name: "verify" }],
  });
  expect([project.git("status", "--short"), Object.keys(warnings)]).toEqual([
    " M src/sum.sh\n",
    ["reverted"],
  ]);
});

sandboxed(
  "it is told once, and what was uncommitted at the start is put back as it was",
  async () => {
    const project = repository({ ...SUM, ...ONLY_SRC });
    project.write("test/sum.snap", "mine\n");
    const steps = [bash("sh format.sh"), say("Done"), report({ revert: ["."] })];
    const { ending, sentBack } = await run(steps, [], { project });
    expect([ending, sentBack.length, project.read("test/sum.snap")]).toEqual([
      [0, "completed"],
      1,
      "mine\n",
    ]);
  },
);

sandboxed(
  "a new program or large file goes back to the model, and is a warning if it stays",
  async () => {
    const made = bash(
      "cp /bin/sh src/app; head -c 2000000 /dev/zero > src/dump; install scripts/test.sh src/run.sh",
    );
    const { code, sentBack, warnings, project } = await run(
      [made, say("Done"), report({ revert: ["src/app"] })],
      [],
    );
    expect(sentBack).toEqual([
      expect.stringContaining("will be in the patch: src/app, src/dump. "),
    ]);
    expect([code, existsSync(project.path("src/app")), warnings.stray_file]).toEqual([
      0,
      false,
      expect.stringContaining(": src/dump. "),
    ]);
  },
);

sandboxed("a gate that fails after a report of failure gives the model's reason too", async () => {
  const { result } = await run(
    [report({ outcome: "fail", summary: "The database is down." })],
    ["--require-changes"],
  );
  expect(result.error.message).toBe(
    "No file changed. The model reported failure: The database is down.",
  );
});

sandboxed("the mask never takes the place of a secret in the patch", async () => {
  const options = {
    files: { "src/db.sh": "password=pw-0123456789\nport=1\n" },
    env: { DB_PASSWORD: "pw-0123456789" },
  };
  const { ending, sentBack, patch } = await run(
    [bash("printf 'password=***\\nport=2\\n' > src/db.sh"), fix],
    [],
    options,
  );
  expect(sentBack).toEqual([
    expect.stringContaining("In src/db.sh you wrote *** where a secret was"),
  ]);
  expect([ending, patch().match(/^diff.*/gm)]).toEqual([
    [3, "out_of_policy_changes"],
    ["diff --git a/src/sum.sh b/src/sum.sh"],
  ]);
});

sandboxed("a value that is taken for a secret is named by its variable", async () => {
  const { result, warnings } = await run([write("src/name", "acme-shop\n")], [], {
    env: { SONAR_PROJECT_KEY: "acme-shop" },
  });
  for (const message of [result.error.message, warnings.secret_in_patch])
    expect(message).toContain("SONAR_PROJECT_KEY");
});

test.each([
  ["sh -c 'echo evil > .git/hooks/pre-commit'", [".git/hooks/pre-commit"]],
  ["git config core.fsmonitor evil", [".git/config"]],
  ["git config user.name Me; git checkout -qb work --track main", []],
])("without a sandbox, the check `%s` leaves the violations %j", async (command, violations) => {
  const { result } = await run([], ["--verify", command], { files: { "ci.yaml": UNSANDBOXED } });
  expect(result).toMatchObject({ exit_code: violations.length > 0 ? 3 : 0, violations });
  if (result.error) expect(result.error.message).toContain("`unprotect`");
});

sandboxed("a revert leaves alone what --include-uncommitted brought", async () => {
  const project = repository({ ...SUM, ...ONLY_SRC });
  project.write("test/sum.snap", "upgraded\n");
  project.write("src/data", "x".repeat(2 ** 20));
  const steps = [bash("sh format.sh"), say("Done"), report({ revert: ["."] })];
  const ran = await run(steps, ["--include-uncommitted"], { project });
  expect([ran.code, project.read("test/sum.snap")]).toEqual([3, "upgraded\nmore\n"]);
  expect(ran.result.changed_files).toContain("src/data");
  expect(ran.sentBack.join()).not.toContain("src/data");
});

sandboxed.each([
  ["sh run.sh unit.sh && sh -n sum.sh", 1, "`sh -n sum.sh` from running"],
  ["sh run.sh unit.sh; sh -n sum.sh", 1, "`sh -n sum.sh` from running"],
  ["cd . && sh run.sh unit.sh", 0, "nothing new fails"],
])("a known failure excuses no step that it cuts off: %s", async (command, code, detail) => {
  const files = {
    "run.sh": SHELL_RUNNER,
    "sum.sh": shellSum("+"),
    "unit.sh": shellTests({ old: "false", fine: "true" }),
  };
  const flags = ["--prove", command, "--test-report", "junit.xml", "--allow-known-failures"];
  const { result, sentBack } = await run([], flags, { files });
  expect([result.exit_code, sentBack]).toEqual([code, []]);
  expect(result.gates[0].detail).toContain(detail);
});
