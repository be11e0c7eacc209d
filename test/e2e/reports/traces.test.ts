import { expect, test } from "vitest";
import { API_KEY, runAgent, startRun } from "../../support/agent.js";
import { collector } from "../../support/collector.js";
import { fakeApi, hang, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";
import { cutAt, eventfulRun, FIRST_RELEASE, reportOf, TASK } from "./support.js";

const [TRACE, PARENT] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const CAPTURE = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };

const plain = (attributes) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

function spansIn(json) {
  return JSON.parse(json)
    .resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans)
    .map((span) => ({ ...span, attributes: plain(span.attributes) }));
}

function tree(spans, parentId, indent = "") {
  return spans
    .filter((span) => span.parentSpanId === parentId)
    .flatMap(({ name, spanId, attributes }) => [
      [indent + name, attributes["error.type"]].filter(Boolean).join(": "),
      ...tree(spans, spanId, `${indent}  `),
    ]);
}

async function shortRun(env, { flags = ["--otel"], by = runInProcess } = {}) {
  const api = await fakeApi([say("Done.")]);
  const run = await by(["--task", "Go.", ...flags], { api, env, cwd: folder().dir });
  return { ...run, warnings: run.of("warning").filter(({ code }) => code === "otel") };
}

test("--otel sends the run's spans under TRACEPARENT, as the report prints them", async () => {
  const { requests, env } = await collector();
  Object.assign(env, {
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_HEADERS: "x-team=made-up-token-123",
    OTEL_RESOURCE_ATTRIBUTES: "team=payments",
    TRACEPARENT: `00-${TRACE}-${PARENT}-01`,
  });
  const run = await eventfulRun({ flags: ["--otel"], env });
  expect(requests).toMatchObject([
    { url: "/v1/traces", headers: { "x-team": "made-up-token-123" } },
  ]);
  const sent = String(requests[0].body);
  const spans = spansIn(sent);
  const chat = `chat ${run.events[0].model}`;
  expect(tree(spans, PARENT)).toEqual([
    "invoke_agent checkrein",
    `  ${chat}`,
    "  execute_tool Bash: denied",
    "  execute_tool Agent",
    `    ${chat}`,
    "    execute_tool Read",
    `    ${chat}`,
    `  ${chat}`,
    "  execute_tool Edit",
    `  ${chat}`,
    "  gate verify: gate_failed",
    `  ${chat}`,
    "  execute_tool Edit",
    `  ${chat}`,
    "  gate verify",
  ]);
  for (const span of spans.slice(1)) {
    const parent = spans.find(({ spanId }) => spanId === span.parentSpanId);
    expect(span.traceId).toBe(TRACE);
    expect(span.startTimeUnixNano >= parent.startTimeUnixNano, span.name).toBe(true);
    expect(span.endTimeUnixNano <= parent.endTimeUnixNano, span.name).toBe(true);
  }
  const { usage, cost_usd } = run.result;
  const total = (key) =>
    spans.filter(({ name }) => name === chat).reduce((sum, it) => sum + it.attributes[key], 0);
  expect(total("gen_ai.usage.input_tokens")).toBe(
    usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
  );
  expect(total("checkrein.cost_usd")).toBeCloseTo(cost_usd, 8);
  expect(spans[1]).toMatchObject({
    kind: 3,
    attributes: { "gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic" },
    events: [{ name: "checkrein.retry" }],
  });
  expect(plain(JSON.parse(sent).resourceSpans[0].resource.attributes)).toMatchObject({
    "service.name": "checkrein",
    team: "payments",
  });

  const printed = await reportOf({ log: run.stdout }, "otlp", env);
  expect(spansIn(printed.stdout).slice(1)).toEqual(spans.slice(1));

  const captured = await reportOf({ log: run.stdout }, "otlp", CAPTURE);
  for (const text of [TASK, "git push", "host a", "app.conf", "is now 8080", "grep -q"]) {
    expect(sent).not.toContain(text);
    expect(captured.stdout).toContain(text);
  }
});

test("it sends protobuf by default, and nothing without the flag or when switched off", async () => {
  const { requests, env } = await collector();
  await shortRun(env, { flags: [] });
  await shortRun({ ...env, OTEL_SDK_DISABLED: "true" });
  expect(requests).toEqual([]);
  expect((await shortRun(env, { by: runAgent })).warnings).toEqual([]);
  expect(requests).toMatchObject([{ headers: { "content-type": "application/x-protobuf" } }]);
  expect(String(requests[0].body)).toContain("invoke_agent checkrein");
});

const drip = (response) => {
  const timer = setInterval(() => response.write(" "), 20);
  response.on("close", () => clearInterval(timer));
};
const SOON = { OTEL_EXPORTER_OTLP_TIMEOUT: "500" };

test.each([
  ["never answers", () => {}, SOON, /did not answer in 500ms|timed out/],
  ["answers without end", drip, SOON, /did not answer in 500ms/],
  ["hangs up", (response) => response.destroy(), SOON, /hang up|did not answer/],
  ["refuses", (response) => response.writeHead(401).end(), {}, /answered 401 Unauthorized/],
  ["speaks gRPC", undefined, { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /_PROTOCOL is grpc/],
])("a collector that %s is a warning, and the run passes", async (_, answer, settings, cause) => {
  const { env } = await collector(answer);
  const { code, warnings } = await shortRun({ ...env, ...settings }, { by: runAgent });
  expect([code, warnings]).toMatchObject([0, [{ message: expect.stringMatching(cause) }]]);
});

test("a signal cuts the wait for a collector short, and secrets are masked", async () => {
  const { requests, env } = await collector(() => {});
  const run = startRun(["--task", `Use ${API_KEY}.`, "--otel"], {
    api: await fakeApi([hang()]),
    env: { ...env, ...CAPTURE, OTEL_EXPORTER_OTLP_TIMEOUT: "600000" },
    cwd: folder().dir,
  });
  await run.event(({ type }) => type === "turn_start");
  run.child.kill("SIGTERM");
  const { code, of } = await run.finished();
  expect([code, of("warning").at(-1).message]).toEqual([143, expect.stringContaining("in 1s")]);
  expect(requests.map(({ body }) => body).join()).not.toContain(API_KEY);
});

test("an address with no scheme is named, and not replaced by the general one", async () => {
  const { requests, env } = await collector();
  const OTEL_EXPORTER_OTLP_TRACES_ENDPOINT = env.OTEL_EXPORTER_OTLP_ENDPOINT.slice(7);
  const { warnings } = await shortRun({ ...env, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT });
  expect([requests, warnings[0].message]).toEqual([[], expect.stringContaining("TRACES_ENDPOINT")]);
});

test("what a cut log of the first release lacks is marked", async () => {
  const log = cutAt(FIRST_RELEASE, ({ name }) => name === "Bash");
  const spans = spansIn((await reportOf({ log }, "otlp", { TRACEPARENT: "none" })).stdout);
  expect(tree(spans, undefined)).toEqual([
    "invoke_agent checkrein: cut",
    "  chat claude-sonnet-5-6",
    "  execute_tool Read: no_result",
    "  execute_tool Bash: no_result",
  ]);
  expect(spans[0].attributes).toMatchObject({
    "checkrein.missing": "result task provider",
    "checkrein.cost_usd": 0.00262,
  });
});
