import { inertJson, inertText } from "../../output/inert.js";
import { MAX_LINE_CHARS } from "../../output/report/read-log.js";
import { checkCall, toolCall } from "../../policy/authoring/calls.js";
import { lint } from "../../policy/authoring/lint.js";
import { Suggester } from "../../policy/authoring/suggest.js";
import { createCanUseTool } from "../../policy/can-use-tool.js";
import { rulesCut, settingsCut } from "../../policy/ceiling/cuts.js";
import { soleKindOf } from "../../policy/config/rules.js";
import { ceilingsOf, loadPolicy } from "../../policy/load.js";
import { Mistake, type Policy, type SampleCall } from "../../policy/policy.js";
import { ConfigError, EXIT_CODES, messageOf } from "../../protocol/ending.js";
import { SCHEMA_VERSION } from "../../protocol/events.js";
import { isJsonObject, type JsonObject } from "../../protocol/messages.js";
import { where } from "../../protocol/permission.js";
import { grantProblems } from "../../sandbox/network/network.js";
import { isFolder } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { openInput, readLines } from "../../util/streams.js";
import { oneLine, plural } from "../../util/text.js";

export interface PolicyFlags {
  policy?: string;
  ceiling?: string;
  cwd: string;
  var?: Record<string, string>;
}

export interface ExplainFlags extends PolicyFlags {
  calls?: string;
  plan?: boolean;
  sandbox: boolean;
}

export async function check(flags: PolicyFlags): Promise<number> {
  const policy = await load(flags);
  const canUse = createCanUseTool(policy, { sandboxed: () => policy.settings.sandbox !== "off" });
  const warnings = [
    ...lint(policy).map(({ at, message }) => `${where(at)}: warning: ${message}`),
    ...refusedGrants(policy).map((message) => `${policy.source}: warning: ${message}`),
  ];
  const failures = policy.tests.flatMap((test) => {
    asInput(where(test.at), () => checkCall(test, policy));
    const { decision, reason } = canUse(...toolCall(test));
    const call = `"${test.kind}: ${oneLine(test.subject, 120)}"`;
    const failure = `test failed: expected ${test.expect} for ${call}, got ${decision}. ${reason}`;
    return decision === test.expect ? [] : [`${where(test.at)}: ${failure}`];
  });
  const cuts = [...settingsCut(policy, policy.settings.limits), ...rulesCut(policy)].map(
    (cut) => `${policy.source}: the ceiling cuts ${cut}`,
  );
  const { length } = policy.tests;
  const tests =
    length === 0 ? "no tests" : `${length - failures.length} of ${plural(length, "test")} passed`;
  const summary = `${policy.source}: valid, ${plural(warnings.length, "warning")}, ${tests}`;
  process.stdout.write(`${inertText([...warnings, ...cuts, ...failures, summary].join("\n"))}\n`);
  return failures.length === 0 ? EXIT_CODES.success : EXIT_CODES.failed;
}

/** No mistake in the file: Landlock keeps such a grant, and so does a run with no sandbox. */
function refusedGrants({ settings: { sandbox, network }, allow }: Policy): string[] {
  if (sandbox === "off") return [];
  const grants = [network, ...allow.run.map(({ entry }) => [...network, ...(entry.network ?? [])])];
  return [...new Set(grants.flatMap(grantProblems))];
}

export async function explain(given: readonly SampleCall[], flags: ExplainFlags): Promise<number> {
  const policy = await load(flags);
  const calls = given.map((call) => asInput(`--${call.kind}`, () => checkCall(call, policy)));
  if (flags.calls !== undefined) {
    for await (const [line, place] of objectsIn(flags.calls, '{"run":"ls"}')) {
      calls.push(asInput(place, () => checkCall(callOf(line), policy)));
    }
  }
  if (calls.length === 0) {
    throw new ConfigError(
      "usage",
      "Name a call: --run, --read, --write, --tool, --fetch or --calls FILE.",
    );
  }
  const canUse = createCanUseTool(policy, {
    sandboxed: () => flags.sandbox && policy.settings.sandbox !== "off",
    planMode: () => flags.plan === true,
  });
  const decisions = calls.map((call, index) => {
    const { readOnly: _, addresses: __, grants, ...decision } = canUse(...toolCall(call));
    const granted = grants && (grants.gitWrite || grants.env.length + grants.network.length > 0);
    return {
      type: "permission",
      id: `${index + 1}`,
      ...decision,
      ...(granted && {
        grants: { env: grants.env, network: grants.network, git: grants.gitWrite },
      }),
      call: { [call.kind]: call.subject, with: call.with },
    };
  });
  process.stdout.write(decisions.map((each) => `${inertJson(each)}\n`).join(""));
  const denied = decisions.some(({ decision }) => decision === "deny");
  return denied ? EXIT_CODES.denied : EXIT_CODES.success;
}

export async function suggest(file: string, flags: PolicyFlags): Promise<void> {
  const suggester = new Suggester(await load(flags));
  let events = 0;
  for await (const [event, place] of objectsIn(file, "an event of agent run")) {
    if (typeof event.type !== "string") {
      throw new ConfigError("input", `${place}: This is no event. Name the stdout of agent run.`);
    }
    if (Number(event.schema_version) > SCHEMA_VERSION) {
      throw new ConfigError("input", `${place}: A newer checkrein wrote this. Read it with one.`);
    }
    suggester.take(event);
    events += 1;
  }
  if (events === 0)
    throw new ConfigError("input", `${file} is empty. Name the stdout of agent run.`);
  process.stdout.write(inertText(suggester.toYaml()));
}

function load({ policy, ceiling, cwd, var: vars }: PolicyFlags): Promise<Policy> {
  if (!isFolder(cwd)) throw new ConfigError("usage", `--cwd ${cwd} is no folder. Check the path.`);
  return loadPolicy(policy, { cwd, vars, ceilings: ceilingsOf(ceiling, process.env) });
}

function callOf(line: JsonObject): SampleCall {
  const kind = soleKindOf(line, "call");
  const subject = line[kind];
  if (typeof subject !== "string") throw new Mistake(`"${kind}" must be a string.`);
  if (line.with !== undefined && !isJsonObject(line.with)) {
    throw new Mistake('"with" must be an object, the input of the tool.');
  }
  return { kind, subject, with: line.with };
}

async function* objectsIn(file: string, example: string): AsyncGenerator<[JsonObject, string]> {
  let number = 0;
  try {
    for await (const line of readLines(openInput(file), MAX_LINE_CHARS)) {
      const place = `${file}:${++number}`;
      if (line?.trim() === "") continue;
      const value = parseJson(line);
      if (isJsonObject(value)) {
        yield [value, place];
      } else {
        const message = `${place}: Each line must be one whole JSON object, such as ${example}.`;
        throw new ConfigError("input", message);
      }
    }
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    throw new ConfigError("input", `Cannot read ${file}: ${messageOf(error)}. Check the path.`);
  }
}

function parseJson(line = ""): unknown {
  return orUndefined(() => JSON.parse(line));
}

function asInput<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Mistake ? new ConfigError("input", `${place}: ${error.message}`) : error;
  }
}
