/** A run as OpenTelemetry spans, named by the semantic conventions for generative AI. */

import { createHash, randomUUID } from "node:crypto";
import { type Attributes, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { millisToHrTime, parseTraceParent } from "@opentelemetry/core";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { promptTokensOf } from "../../protocol/model.js";
import { oneLine } from "../../util/text.js";
import { inertJson } from "../inert.js";
import { proofLine } from "../proof-table.js";
import { passed, statusLine } from "../run-record.js";
import { figuresOf, type LoggedRun } from "./read-log.js";
import type { Call, Period, Spend, Step, Turn } from "./timeline.js";

const MAX_CONTENT_CHARS = 8000;
/** One object: the protobuf serializer groups spans by its identity. */
const SCOPE = { name: "checkrein" };

const PROVIDERS = new Map([
  ["bedrock", "aws.bedrock"],
  ["vertex", "gcp.vertex_ai"],
  ["foundry", "azure.ai.inference"],
]);

type Fields = Record<string, Attributes[string] | null>;

/** A span before it has its ids. */
interface Draft extends Period {
  name: string;
  kind?: SpanKind;
  attributes: Fields;
  /** Attributes that may hold what a person, the model or a tool wrote. */
  content?: Fields;
  /** The value of `error.type`. */
  error?: string | undefined;
  events?: { name: string; at: number; attributes?: Attributes }[];
  children?: Draft[];
}

/** How much of each text the spans hold: nothing, unless the conventions' variable asks for it. */
export function contentChars(): number {
  const capture = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "";
  return /^(true|span_only|span_and_event)$/i.test(capture.trim()) ? MAX_CONTENT_CHARS : 0;
}

/** The body of an OTLP/HTTP request, in JSON, a run at a time. */
export async function* otlpReport(runs: AsyncIterable<LoggedRun>): AsyncGenerator<string> {
  let before = '{"resourceSpans":[';
  for await (const run of runs) {
    const body = JsonTraceSerializer.serializeRequest(spansOf(run));
    yield before + inertJson(JSON.parse(new TextDecoder().decode(body)).resourceSpans[0]);
    before = ",";
  }
  yield "]}\n";
}

/** The run's span comes first. Ids follow from the run's id, so a second export gives the same. */
export function spansOf(run: LoggedRun): ReadableSpan[] {
  const seed = run.run_id ?? randomUUID();
  const idOf = (key: string | number, digits: number) =>
    createHash("sha256").update(`${seed} ${key}`).digest("hex").slice(0, digits);
  const caller = parseTraceParent(process.env.TRACEPARENT?.trim() ?? "");
  const traceId = caller?.traceId ?? idOf("trace", 32);
  const resource = resourceFromAttributes({
    "service.name": "checkrein",
    ...(run.version && { "service.version": run.version }),
  }).merge(detectResources({ detectors: [envDetector] }));
  const withContent = contentChars() > 0;

  const spans: ReadableSpan[] = [];
  const add = (draft: Draft, parentSpanContext: ReadableSpan["parentSpanContext"]) => {
    const context = { traceId, spanId: idOf(spans.length, 16), traceFlags: TraceFlags.SAMPLED };
    const { name, start, end, error, attributes, content, events = [], children = [] } = draft;
    const fields = { ...attributes, ...(withContent && content), "error.type": error };
    spans.push({
      name,
      kind: draft.kind ?? SpanKind.INTERNAL,
      spanContext: () => context,
      parentSpanContext,
      startTime: millisToHrTime(start),
      endTime: millisToHrTime(end),
      duration: millisToHrTime(end - start),
      ended: true,
      status: { code: error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
      attributes: Object.fromEntries(
        Object.entries(fields).filter(([, value]) => (value ?? "") !== ""),
      ),
      events: events.map(({ at, ...event }) => ({ ...event, time: millisToHrTime(at) })),
      links: [],
      resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    });
    for (const child of children) add(child, context);
  };
  add(runSpan(run), caller ? { ...caller, isRemote: true } : undefined);
  return spans;
}

function runSpan(run: LoggedRun): Draft {
  const steps = run.timeline?.steps ?? [];
  const figures = figuresOf(run);
  const end = run.timeline?.end || Date.now();
  const missing = [
    !figures.isWhole && "result",
    ...(["task", "provider"] as const).filter((field) => run.model !== "" && run[field] === null),
  ];
  return {
    name: "invoke_agent checkrein",
    start: Math.min(run.timeline?.start || end, end - figures.duration_ms),
    end,
    error: passed(run) ? undefined : run.reason,
    attributes: {
      ...modelAttributes(run, "invoke_agent", { ...figures, model: run.model ?? "" }),
      "gen_ai.agent.name": "checkrein",
      "gen_ai.agent.version": run.version,
      "vcs.repository.name": run.repository,
      "vcs.ref.head.revision": run.commit,
      "user.name": run.actor,
      "checkrein.policy_sha256": run.policy_sha256,
      "checkrein.verdict": statusLine(run),
      "checkrein.exit_code": run.exit_code,
      "checkrein.turns": run.turns,
      "checkrein.proof": proofLine(run, { names: false }),
      "checkrein.missing": missing.filter(Boolean).join(" "),
    },
    content: {
      "gen_ai.input.messages": run.task && messages("user", run.task),
      "gen_ai.output.messages": run.text && messages("assistant", run.text, "stop"),
      "checkrein.error": run.error?.message,
    },
    events: steps
      .filter((step) => step.kind === "warning")
      .map(({ label, end }: Period & { label?: string }) => ({
        name: "checkrein.warning",
        at: end,
        attributes: { "checkrein.warning.code": label },
      })),
    children: stepSpans(steps, run, end),
  };
}

/** Work that never ended lasts until `cutAt`. */
function stepSpans(steps: readonly Step[], run: LoggedRun, cutAt: number): Draft[] {
  return steps.flatMap((step): Draft[] => {
    const { start, end } = step;
    if (step.kind === "turn") {
      return [chatSpan(step, run, cutAt), ...step.calls.map((it) => toolSpan(it, run, cutAt))];
    }
    if (step.kind === "upkeep") {
      const attributes = step.spend ? modelAttributes(run, "chat", step.spend) : {};
      return [{ name: step.label, start, end, attributes }];
    }
    if (step.kind !== "gate") return [];
    return [
      {
        name: `gate ${step.name}`,
        start,
        end,
        error: step.passed ? undefined : "gate_failed",
        attributes: { "checkrein.gate.name": step.name, "checkrein.gate.passed": step.passed },
        content: { "checkrein.gate.detail": step.detail },
      },
    ];
  });
}

function chatSpan({ reply, retries, start, end }: Turn, run: LoggedRun, cutAt: number): Draft {
  const model = reply?.model ?? run.model ?? "";
  return {
    name: `chat ${model}`.trim(),
    kind: SpanKind.CLIENT,
    start,
    end: reply ? end : cutAt,
    error: reply ? undefined : "no_reply",
    attributes: {
      ...modelAttributes(run, "chat", reply ?? { model }),
      "gen_ai.response.finish_reasons": reply && [reply.stop_reason],
    },
    content: {
      "gen_ai.output.messages": reply?.text && messages("assistant", reply.text, reply.stop_reason),
    },
    events: retries.map(({ at }) => ({ name: "checkrein.retry", at })),
  };
}

function toolSpan(call: Call, run: LoggedRun, cutAt: number): Draft {
  const { result, denial } = call;
  const name = oneLine(call.name, 128);
  const end = Math.max(result ? call.end : cutAt, call.steps.at(-1)?.end ?? 0);
  const failure = denial ? "denied" : "tool_error";
  return {
    name: `execute_tool ${name}`,
    start: call.start,
    end,
    error: result ? (result.is_error ? failure : undefined) : "no_result",
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.conversation.id": run.run_id,
      "gen_ai.tool.name": name,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": call.id,
    },
    content: {
      "gen_ai.tool.call.arguments": JSON.stringify(call.input),
      "gen_ai.tool.call.result": result?.content,
    },
    children: stepSpans(call.steps, run, end),
  };
}

function modelAttributes(run: LoggedRun, operation: string, spend: Partial<Spend>): Fields {
  const { model, usage, cost_usd } = spend;
  return {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": run.provider && (PROVIDERS.get(run.provider) ?? run.provider),
    "gen_ai.conversation.id": run.run_id,
    "gen_ai.request.model": model,
    "gen_ai.usage.input_tokens": usage && promptTokensOf(usage),
    "gen_ai.usage.output_tokens": usage?.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage?.cache_read_tokens,
    "gen_ai.usage.cache_write.input_tokens": usage?.cache_write_tokens,
    "checkrein.cost_usd": cost_usd,
  };
}

function messages(role: string, content: string, finish_reason?: string): string {
  return JSON.stringify([{ role, parts: [{ type: "text", content }], finish_reason }]);
}
