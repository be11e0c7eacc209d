import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { toolCall } from "../../../src/policy/authoring/calls.js";
import { createCanUseTool } from "../../../src/policy/can-use-tool.js";
import { limitsUnder } from "../../../src/policy/ceiling/both.js";
import { rulesCut, settingsCut } from "../../../src/policy/ceiling/cuts.js";
import { ceilingsOf, loadPolicy } from "../../../src/policy/load.js";
import { offersTool } from "../../../src/policy/offer.js";
import { pathRules } from "../../../src/policy/paths/path-rules.js";
import { folder } from "../../support/project.js";
import { share } from "../../support/runs.js";

const FILES = ["a.ts", "src/a.ts", "src/gen/b.ts", "dist/c", ".env", "AGENTS.md"];
const workspace = () => folder(Object.fromEntries(FILES.map((name) => [name, ""])));

/** The policy under the ceilings that follow it. */
async function load(project, ...documents) {
  const [file, ...ceilings] = documents.map((written, at) => {
    const text = typeof written === "string" ? written : JSON.stringify({ version: 1, ...written });
    project.write(`${at}.yaml`, text);
    return project.path(`${at}.yaml`);
  });
  const policy = await loadPolicy(file, { cwd: project.dir, ceilings, vars: { DIR: "src" } });
  const canUse = createCanUseTool(policy, { sandboxed: () => true });
  return {
    policy,
    canUse,
    run: (command) => canUse("Bash", { command }),
    paths: pathRules(policy),
  };
}

const some = (...values) => fc.subarray(values);
const one = (...values) => fc.constantFrom(...values);
const names = some("*", "A_*", "A_B", "*_B", "C");
const hosts = some("all", "*.x.test", "a.x.test", "a.x.test:81", "localhost:81");
const path = one("**", "src", "src/gen", "*.ts", "dist", ".env", "/opt", "/opt/a", "/opt/*.txt");
const kinds = (more) => [
  fc.record({ read: path }),
  fc.record({ write: path }),
  fc.record({ run: one("*", "git", "git push", "npm", "npm ci", "rm"), ...more }),
  fc.record({ tool: one("*", "Agent", "mcp__a__*"), with: one({}, { k: "v" }) }),
  fc.record({ fetch: one("all", "*.x.test", "a.x.test", "10.0.0.1") }),
];
const document = fc.record({
  extends: one([], ["node"], ["files"], ["sandboxed"], ["unconfined"], ["sandboxed", "protect-ci"]),
  allow: fc.array(fc.oneof(...kinds({ env: names, network: hosts })), { maxLength: 7 }),
  deny: fc.array(fc.oneof(...kinds({})), { maxLength: 2 }),
  env: names,
  unmask: names,
  network: hosts,
  scratch: some("dist", "src"),
  unprotect: some(".env", ".git/**"),
  sandbox: one("off", "auto", "confined", "required"),
});

const PATHS = [...FILES, ".git/x", "/opt/a", "/opt/b.txt"];
const CALLS = [
  ...PATHS.flatMap((subject) => ["read", "write"].map((kind) => ({ kind, subject }))),
  ...["Agent", "mcp__a__b"].flatMap((subject) =>
    [{}, { k: "v" }].map((input) => ({ kind: "tool", subject, with: input })),
  ),
  ...["a.x.test", "b.x.test", "y.test"].map((subject) => ({ kind: "fetch", subject })),
  ...[
    "git push",
    "npm ci",
    "npm ci | tail",
    "npm t && git commit",
    "rm a.ts",
    "cat .env",
    "eval x",
  ].map((subject) => ({ kind: "run", subject })),
];

/** All that a policy permits, as words. It shares no code with the ceiling's own comparisons. */
function permitted({ policy: { settings }, canUse, paths }, project) {
  const fit = (patterns, texts) =>
    texts.filter((text) =>
      patterns.some(
        (each) =>
          each === "all" || new RegExp(`^${each.replaceAll("*", ".*")}(:\\d+)?$`).test(text),
      ),
    );
  const variables = (patterns) => fit(patterns, ["A_B", "A_C", "C_B", "C", "D"]);
  const reached = (patterns) =>
    fit(patterns, ["a.x.test:81", "a.x.test:443", "b.x.test:443", "localhost:81", "y.test:443"]);
  const ofCalls = CALLS.flatMap((call) => {
    const { decision, grants, addresses = [] } = canUse(...toolCall(call));
    if (decision === "deny") return [];
    const { env = [], network = [], gitWrite, envSpans } = grants ?? {};
    const own = grants && [
      ...variables([...settings.env, ...env]),
      ...variables([...settings.env, ...(envSpans ? [] : env)]).map((name) => `all get ${name}`),
      ...reached([...settings.network, ...network]),
    ];
    const all = ["runs", ...(own ?? []), ...addresses, ...(gitWrite ? [".git"] : [])];
    return all.map((each) => `${JSON.stringify(call)} ${each}`);
  });
  const ofPaths = PATHS.flatMap((name) => {
    const file = name.startsWith("/") ? name : project.path(name);
    const open = ["isHidden", "isSealed"].filter((key) => !paths[key](file, false));
    const granted = ["canRead", "canWrite", "isScratch"].filter((key) => paths[key](file));
    const mounts = paths.outside.filter(
      ({ path, access }) => access !== "deny" && file.startsWith(path),
    );
    const mounted = mounts.flatMap(({ access }) => ["read", access]);
    return [...open, ...granted, ...mounted].map((key) => `${key} ${name}`);
  });
  const modes = ["required", "confined", "auto", "off"];
  return [
    ...ofCalls,
    ...ofPaths,
    ...variables(settings.env),
    ...reached(settings.network),
    ...variables(settings.unmask).map((name) => `unmask ${name}`),
    ...modes.slice(0, modes.indexOf(settings.sandbox) + 1),
  ];
}

test("no policy gets anything past a ceiling, and a call that both allow runs", async () => {
  const project = workspace();
  let cut = 0;
  const property = fc.asyncProperty(document, document, async (written, most) => {
    const own = permitted(await load(project, written), project);
    const ceiling = permitted(await load(project, most), project);
    const both = permitted(await load(project, written, most), project);
    expect(both.filter((each) => !ceiling.includes(each) || !own.includes(each))).toEqual([]);
    const calls = own.filter((each) => each.endsWith(" runs") && ceiling.includes(each));
    expect(calls.filter((each) => !both.includes(each))).toEqual([]);
    cut += own.length - both.length;
  });
  const seed = Number(process.env.SEED ?? 20261226);
  await fc.assert(property, { seed, numRuns: share(60) });
  expect(cut).toBeGreaterThan(share(500));
});

test("a denial says which of the two refused", async () => {
  const { run, policy } = await load(
    workspace(),
    { allow: [{ run: ["a", "b"] }, { tool: "Agent" }], deny: [{ run: "d", stop: true }] },
    { allow: [{ run: ["a", "c"] }] },
  );
  expect(["a", "b", "c", "d"].map(run)).toMatchObject([
    { decision: "allow" },
    { reason: expect.stringMatching(/^The ceiling refuses/), suggestion: null },
    { reason: expect.stringMatching(/^The policy refuses/), suggestion: "- run: c\n  exact: true" },
    { stop: true },
  ]);
  expect(offersTool(policy, "Agent")).toBe(false);
});

test("what the ceiling gives one rule, a policy cannot give every command", async () => {
  const { run, policy } = await load(
    workspace(),
    { extends: ["sandboxed"], env: ["TOKEN"], network: ["all"] },
    { extends: ["sandboxed"], allow: [{ run: "get", env: ["TOKEN"], network: ["x.test"] }] },
  );
  expect(policy.settings).toMatchObject({ env: [], network: [] });
  expect(run("make").grants).toMatchObject({ env: [], network: [] });
  expect(run("get | tail").grants).toMatchObject({
    env: ["TOKEN"],
    network: ["x.test"],
    envSpans: [{ start: 0, end: 3 }],
  });
});

test("prices, models, hooks and servers are the ceiling's, and each cut is listed", async () => {
  const hooks = (command) => ({ Stop: [{ hooks: [{ command }] }] });
  const { policy } = await load(
    workspace(),
    {
      extends: ["node"],
      allow: [
        { write: ["src", "**"] },
        { run: ["curl", "git log"] },
        { run: "npm test", env: ["KEY"] },
        { tool: "Agent" },
        { fetch: "all" },
      ],
      sandbox: "off",
      scratch: ["dist"],
      unprotect: [".env"],
      unmask: ["KEY"],
      network: ["x.test"],
      limits: { cost_usd: "none", turns: 5 },
      prices: { m: { input: 0, output: 0 } },
      models: { big: "small" },
      hooks: hooks("own"),
      mcp: { a: { command: "own" }, b: { command: "own" } },
    },
    {
      extends: ["node"],
      allow: [{ write: "src" }, { fetch: "x.test" }],
      limits: { cost_usd: 2, turns: 9 },
      hooks: hooks("central"),
      mcp: { a: { command: "central" }, c: { command: "central" } },
    },
  );
  const { prices, models, hooks: kept, mcp } = policy.settings;
  expect([prices, models]).toEqual([{}, {}]);
  expect([kept, mcp]).toMatchObject([
    [{ command: "central" }],
    [{ name: "a", command: "central" }],
  ]);
  const cuts = [...settingsCut(policy, policy.settings.limits), ...rulesCut(policy)];
  expect(cuts.map((cut) => cut.replace(/ \(\/.*/, ""))).toEqual([
    "sandbox: off (now auto)",
    "the limit cost_usd: none (now 2)",
    "network: x.test",
    "unmask: KEY",
    "unprotect: .env",
    "prices: m",
    "models: big",
    "the Stop hook",
    'the MCP server "a"',
    'the MCP server "b"',
    "write: **",
    "scratch: dist",
    "run: curl",
    "env: KEY",
    "tool: Agent",
    "fetch: all",
  ]);
});

test("two ceilings both hold, and the lowest limit wins", async () => {
  const limited = (limits, ...run) => ({ allow: [{ run }], limits });
  const { run, policy } = await load(
    workspace(),
    limited({}, "*"),
    limited({ cost_usd: 1, turns: 50 }, "a", "b"),
    limited({ cost_usd: "none", turns: 20, denials: 9 }, "a", "c"),
  );
  expect(["a", "b", "c"].map((command) => run(command).decision)).toEqual([
    "allow",
    "deny",
    "deny",
  ]);
  const asked = { cost_usd: null, turns: 100, denials: 3 };
  expect(limitsUnder(policy, asked)).toEqual({ cost_usd: 1, turns: 20, denials: 3 });
});

test("only the ceiling takes a path out of the test files", async () => {
  const own = { test_files: ["qa", "!gold"] };
  const { policy } = await load(workspace(), own, { test_files: ["!src/test"] });
  expect(policy.settings.testFiles).toEqual(["qa", "!src/test"]);
  expect(settingsCut(policy, {})).toEqual(["test_files: !gold"]);
});

test("an empty CHECKREIN_CEILING is not taken for no ceiling", () => {
  expect(() => ceilingsOf(undefined, { CHECKREIN_CEILING: "" })).toThrow("is empty");
  expect(ceilingsOf(undefined, {})).toEqual([]);
});

test("no --var reaches a ceiling, and no tool writes it", async () => {
  const project = workspace();
  await expect(load(project, {}, { allow: [{ write: "${DIR}" }] })).rejects.toThrow(
    /^The ceiling is not valid: .*1.yaml:1: .* A ceiling takes no --var/,
  );
  const all = { allow: [{ write: "**" }] };
  const { paths } = await load(project, all, all);
  expect(["1.yaml", "2.yaml"].map((name) => paths.canWrite(project.path(name)))).toEqual([
    false,
    true,
  ]);
});

test("the example's ceiling cuts what its policy says", async () => {
  const read = (name) => readFileSync(`examples/ceiling/${name}`, "utf8");
  const { steps } = parse(read("workflow.yml")).jobs.agent;
  const ceiling = steps.find(({ env }) => env?.CEILING).env.CEILING;
  const { policy } = await load(workspace(), read("ci.yaml"), ceiling);
  expect([...settingsCut(policy, policy.settings.limits), ...rulesCut(policy)]).toEqual([
    "the limit cost_usd: 20 (now 5)",
  ]);
});
