/** `--otel`: sends a run's spans where the standard `OTEL_*` variables say. */
// A dynamic import of these CommonJS packages would have no named exports in the library's bundle.
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import { endingOfAbort, onAbort } from "../engine/abort.js";
import { LogReader } from "../output/report/read-log.js";
import { contentChars, spansOf } from "../output/report/spans.js";
import { messageOf } from "../protocol/ending.js";
import type { RunEvent, RunResult } from "../protocol/events.js";
import { systemClock } from "../util/clock.js";
import { formatDuration, LONGEST_MS } from "../util/duration.js";
import { mapStrings } from "../util/text.js";
import { isHttpUrl, variable } from "../util/variables.js";
import type { RunContext } from "./lifecycle/context.js";

const USUAL_WAIT_MS = 5000;
/** After a signal the job is soon killed, and its result is worth more than its traces. */
const HURRIED_MS = 1000;
/** Keeps a request under the 4 MB at which many collectors refuse it. */
const SPANS_PER_REQUEST = 200;

export interface Traces {
  add(event: RunEvent): void;
  /** Never fails, and never waits past its limit. Spans that are lost give a warning. */
  send(result: RunResult, context: RunContext): Promise<void>;
}

export function collectTraces(): Traces {
  const reader = new LogReader("run", contentChars());
  return {
    add: (event) => void reader.add({ ...event }),
    async send(result, { secrets, events, step }) {
      if (isSwitchedOff()) return;
      const asked = Number(setting("TIMEOUT").value);
      const waitMs = asked > 0 ? Math.min(asked, LONGEST_MS) : USUAL_WAIT_MS;
      const cancels: (() => void)[] = [];
      // The exporter's own timeout counts only silence, so a slow answer would outlast it.
      const deadline = new Promise<never>((_, reject) => {
        const giveUpIn = (ms: number) => {
          const late = new Error(`the collector did not answer in ${formatDuration(ms)}`);
          cancels.push(systemClock.after(ms, () => reject(late)));
        };
        giveUpIn(waitMs);
        const hurry = () => endingOfAbort(step.signal).reason === "signal" && giveUpIn(HURRIED_MS);
        cancels.push(onAbort(step.signal, hurry));
      });
      try {
        reader.add({ ...mapStrings(result, secrets.mask), ts: new Date().toISOString() });
        await Promise.race([deadline, exportAll(reader.runs.flatMap(spansOf), waitMs)]);
      } catch (error) {
        const advice = "Check the collector and the OTEL_EXPORTER_OTLP_* variables.";
        events.warn("otel", `The traces were not sent: ${messageOf(error)}. ${advice}`);
      } finally {
        for (const cancel of cancels) cancel();
      }
    },
  };
}

async function exportAll(spans: ReadableSpan[], timeoutMillis: number): Promise<void> {
  const exporter = createExporter(timeoutMillis);
  while (spans.length > 0) {
    const { error } = await new Promise<{ error?: Error & { code?: unknown } }>((resolve) =>
      exporter.export(spans.splice(0, SPANS_PER_REQUEST), resolve),
    );
    if (!error) continue;
    const answer = typeof error.code === "number" ? `the collector answered ${error.code} ` : "";
    throw new Error(answer + (error.message || error.code));
  }
}

function createExporter(timeoutMillis: number): SpanExporter {
  // For a bad address the exporter would turn to its default in silence.
  const endpoint = setting("ENDPOINT");
  if (endpoint.value && !isHttpUrl(endpoint.value)) {
    throw new Error(`${endpoint.name} is no http:// or https:// address`);
  }
  const { name, value: protocol = "http/protobuf" } = setting("PROTOCOL");
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new Error(`${name} is ${protocol}, and must be http/protobuf or http/json`);
  }
  return new (protocol === "http/json" ? JsonExporter : ProtobufExporter)({ timeoutMillis });
}

/** The variable for traces goes before the general one. */
function setting(suffix: string): { name: string; value: string | undefined } {
  const own = `OTEL_EXPORTER_OTLP_TRACES_${suffix}`;
  const name = variable(process.env, own) ? own : `OTEL_EXPORTER_OTLP_${suffix}`;
  return { name, value: variable(process.env, name) };
}

function isSwitchedOff(): boolean {
  const { OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER } = process.env;
  return OTEL_SDK_DISABLED?.toLowerCase() === "true" || OTEL_TRACES_EXPORTER === "none";
}
