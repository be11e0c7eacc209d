import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { toolCall } from "../../src/policy/authoring/calls.js";
import { createCanUseTool } from "../../src/policy/can-use-tool.js";
import { loadPolicy } from "../../src/policy/load.js";
import { analyse } from "../../src/policy/shell/analyse.js";
import { testWith } from "../support/needs.js";
import { folder } from "../support/project.js";
import { share } from "../support/runs.js";

const seed = Number(process.env.SEED ?? 20261225);
const runs = (count) => ({ seed, numRuns: share(count) });

const path = fc.constantFrom("**", "src", "src/**", "src/*.ts", "*.ts", "src/gen", "docs/a", "gen");
const command = fc.constantFrom("*", "git", "git push", "git log", "npm test", "cat", "sed", "A=*");
const tool = fc.constantFrom("*", "Agent", "mcp__a__*", "mcp__a__b");
const ruleOf = (kind, pattern, more) =>
  fc.record({ [kind]: pattern, except: pattern, ...more }, { requiredKeys: [kind] });
const rule = (more, forRun = {}) =>
  fc.oneof(
    ruleOf("read", path, more),
    ruleOf("write", path, more),
    ruleOf("run", command, { ...more, ...forRun }),
    ruleOf("tool", tool, more),
  );
const denyRule = rule({ stop: fc.boolean() });
const rules = fc.record({
  extends: fc.subarray(["inspect", "git-commit"]),
  allow: fc.array(rule({}, { exact: fc.boolean(), env: fc.subarray(["X", "Y"]) }), {
    maxLength: 8,
  }),
  deny: fc.array(denyRule, { maxLength: 4 }),
});

const FILES = ["a.ts", "src/a.ts", "src/gen/b.ts", "docs/a", "src/a b [1].$x"];
const CALLS = [
  ...FILES.flatMap((subject) => ["read", "write"].map((kind) => ({ kind, subject }))),
  ...["Agent", "mcp__a__b", "mcp__a__c"].map((subject) => ({ kind: "tool", subject })),
  ...[
    "git push",
    "git log | cat",
    "git $x",
    "A=1 npm test > src/gen/log",
    "git push; npm test",
    "sed -i 's/*/\"${a}\"/' src/a.ts",
    "cat src/*.ts docs/a",
    "cd src && ./check *.ts ''",
    "eval x",
  ].map((subject) => ({ kind: "run", subject })),
];

async function decisions(project, written) {
  project.write("ci.yaml", stringify({ version: 1, ...written }));
  const canUse = createCanUseTool(await loadPolicy(project.path("ci.yaml"), { cwd: project.dir }));
  return CALLS.map((call) => canUse(...toolCall(call)));
}

const workspace = () => folder(Object.fromEntries(FILES.map((name) => [name, ""])));

test("the order of rules never matters", async () => {
  const project = workspace();
  const shuffle = (list) => fc.shuffledSubarray(list, { minLength: list.length });
  const pairs = rules.chain((a) =>
    fc.tuple(
      fc.constant(a),
      fc.record({ extends: shuffle(a.extends), allow: shuffle(a.allow), deny: shuffle(a.deny) }),
    ),
  );
  const effects = async (written) =>
    (await decisions(project, written)).map(({ decision, stop, readOnly, grants }) => [
      decision,
      stop,
      readOnly,
      grants?.gitWrite,
      grants?.env.toSorted(),
    ]);
  await fc.assert(
    fc.asyncProperty(
      pairs,
      async ([a, b]) => void expect(await effects(b)).toEqual(await effects(a)),
    ),
    runs(60),
  );
});

test("a further deny never allows more", async () => {
  const project = workspace();
  await fc.assert(
    fc.asyncProperty(rules, denyRule, async (written, further) => {
      const before = await decisions(project, written);
      const after = await decisions(project, { ...written, deny: [...written.deny, further] });
      const opened = (_, at) => before[at].decision === "deny" && after[at].decision === "allow";
      expect(CALLS.filter(opened)).toEqual([]);
    }),
    runs(60),
  );
});

test("a suggestion allows the call that it was made for", async () => {
  const project = workspace();
  let suggested = 0;
  await fc.assert(
    fc.asyncProperty(rules, async (written) => {
      const before = await decisions(project, written);
      const added = before.flatMap(({ suggestion }) => parse(suggestion ?? "[]"));
      const after = await decisions(project, { ...written, allow: [...written.allow, ...added] });
      suggested += added.length;
      expect(
        after.filter(({ decision }, at) => before[at].suggestion && decision === "deny"),
      ).toEqual([]);
    }),
    runs(30),
  );
  expect(suggested).toBeGreaterThan(share(100));
});

const single = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const shaped = (parts, ...forms) =>
  fc.tuple(fc.constantFrom(...forms), ...parts).map(([form, ...values]) => form(...values));

/** `P` and `F` stand for a program and a file. Each gets a name of its own afterwards. */
const { line } = fc.letrec((tie) => {
  const nested = (leaf, ...others) =>
    fc.oneof({ maxDepth: 3, depthIdentifier: "line" }, leaf, ...others);
  const name = fc.constantFrom("P", "P", '"P"', "'P'", "\\P", "$'P'", "P''", "{P,x}", "$v");
  return {
    word: nested(
      fc.constantFrom(
        "a",
        "'a; P'",
        '"a | P"',
        "\\; P",
        "'$(P)'",
        '"\\$(P)"',
        "*",
        "{a,b}",
        "$v",
        "a#P",
        "\\\n",
      ),
      shaped(
        [tie("line")],
        (a) => `$( ${a} )`,
        (a) => `"x$( ${a} )"`,
        (a) => `\`${a.replace(/[\\`$]/g, "\\$&")}\``,
        (a) => `<( ${a} )`,
        (a) => `\${u:-$( ${a} )}`,
        (a) => `"\${u:-'$( ${a} )'}"`,
        (a) => `"\${v#"$( ${a} )"}"`,
        (a) => `{a,$( ${a} )}`,
        (a) => `[$( ${a} )]`,
        (a) => `$(( $( ${a} ) + 1 ))`,
        (a) => `"$(cat <<'E'\n${a}\nE\n)"`,
      ),
    ),
    simple: shaped(
      [name, tie("word")],
      (p, w) => `${p} ${w}`,
      (p, w) => `${p} ${w} > F`,
      (p, w) => `2>> F ${p} ${w}`,
      (p, w) => `${p} <<< ${w}`,
      (p, w) => `x=${w} ${p}`,
      (p, w) => `env A=1 timeout -s 9 5 ${p} ${w}`,
      (p, w) => `nice -n 1 command ${p} ${w}`,
      (p, w) => `command ${p} ${w} &> F`,
      (p, w) => `time ${p} ${w}`,
      (p, w) => `echo a | xargs -n 1 ${p} ${w}`,
      (p, w) => `echo a | xargs -I{} ${p} {} ${w}`,
      (p, w) => `find . -maxdepth 0 -exec ${p} {} ${w} \\; -exec P {} +`,
      (_, w) => `[[ ${w} ]]`,
      () => "cd sub",
      () => "cd missing",
    ),
    line: nested(
      tie("simple"),
      shaped(
        [tie("line"), tie("line")],
        (a, b) => `${a}; ${b}`,
        (a, b) => `${a}\n${b}`,
        (a, b) => `${a} # P\n${b}`,
        (a, b) => `${a} && ${b}`,
        (a, b) => `! { ${a}; } || ${b}`,
        (a, b) => `${a} | ${b}`,
        (a, b) => `{ ${a}; } & ${b}; wait`,
        (a, b) => `( ${a} ) > F; ${b}`,
        (a, b) => `if ${a}; then ${b}; else P; fi`,
        (a, b) => `for n in 1 2; do ${a}; done; ${b}`,
        (a, b) => `while ${a}; do ${b}; break; done`,
        (a, b) => `case a in b) ${a};; a) ${b};; esac`,
        (a, b) => `{ P <<T\n'$( ${a} )'\nT\n}; ${b}`,
        (a, b) => `{ P <<'Q'\n$( ${a} )\nQ\n}; ${b}`,
        (a, b) => `bash -c ${single(a)}; ${b}`,
        (a, b) => `eval ${single(a)}; ${b}`,
      ),
    ),
  };
});

const REAL = ["bash", "env", "timeout", "nice", "xargs", "find", "cat", "echo"];
const STUBS = 200;

testWith(
  "bash",
  "-c",
  `type -P ${REAL.join(" ")}`,
)("every program that real bash ran, and every file that it wrote, was judged", () => {
  const project = folder({ "bin/stub": '#!/bin/sh\necho "${0##*/}" >> "$LOG"\n' });
  chmodSync(project.path("bin/stub"), 0o755);
  for (let n = 0; n < STUBS; n++) symlinkSync("stub", project.path(`bin/p${n}`));
  const found = spawnSync("bash", ["-c", `type -P ${REAL.join(" ")}`], { encoding: "utf8" });
  for (const real of found.stdout.trim().split("\n")) {
    symlinkSync(real, project.path(`bin/${basename(real)}`));
  }
  const cwd = project.path("work");
  const env = { PATH: project.path("bin"), LOG: project.path("log"), v: "p0" };
  const seen = { programs: 0, files: 0 };

  const property = fc.property(line, (template) => {
    let count = 0;
    const text = template.replace(/[PF]/g, (mark) => `${mark.toLowerCase()}${++count % STUBS}`);
    rmSync(cwd, { recursive: true, force: true });
    project.write("work/sub/keep", "");
    const { commands, redirects, unreadable, fault } = analyse(text, cwd);
    if (fault || unreadable.length > 0) return;
    project.write("log", "");
    spawnSync(project.path("bin/bash"), ["-c", text], { cwd, env, input: "", timeout: 10_000 });

    const judged = commands.map(({ words }) => words[0]?.text);
    const ran = project.read("log").split("\n").slice(0, -1);
    expect(ran.filter((program) => !judged.includes(program))).toEqual([]);
    const targets = redirects.flatMap(({ target, cwds }) =>
      cwds.map((start) => (start === undefined ? target.text : join(start, target.text))),
    );
    const written = readdirSync(cwd, { recursive: true }).filter((name) => /f\d+$/.test(name));
    const missed = (name) =>
      !targets.includes(join(cwd, name)) && !targets.includes(basename(name));
    expect(written.filter(missed)).toEqual([]);
    seen.programs += ran.length;
    seen.files += written.length;
  });
  fc.assert(property, runs(400));
  expect(seen.programs).toBeGreaterThan(share(100));
  expect(seen.files).toBeGreaterThan(share(20));
});
