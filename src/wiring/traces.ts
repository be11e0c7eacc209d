/** `--otel`: sends a run's spans where the standard `OTEL_*` variables say. */
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import { LogReader } from "../output/report/read-log.js";
import { contentChars, spansOf } from "../output/report/spans.js";
import { messageOf } from "../protocol/ending.js";
import type { RunEvent } from "../protocol/events.js";
import { formatDuration, LONGEST_MS } from "../util/duration.js";

const USUAL_WAIT_MS = 5000;
/** Keeps a request under the 4 MB at which many collectors refuse it. */
const SPANS_PER_REQUEST = 200;

export interface Traces {
  add(event: RunEvent): void;
  /** Never fails, and never waits past its limit. Gives a warning's message if spans were lost. */
  send(result: RunEvent, maxWaitMs?: number): Promise<string | undefined>;
}

export function collectTraces(): Traces {
  const reader = new LogReader("run", contentChars());
  return {
    add: (event) => void reader.add({ ...event }),
    async send(result, maxWaitMs = LONGEST_MS) {
      if (isSwitchedOff()) return undefined;
      const asked = Number(setting("TIMEOUT").value);
      const waitMs = Math.min(asked > 0 ? asked : USUAL_WAIT_MS, maxWaitMs);
      let timer: NodeJS.Timeout | undefined;
      // The exporter's own timeout counts only silence, so a slow answer would outlast it.
      const deadline = new Promise<never>((_, reject) => {
        const late = new Error(`the collector did not answer in ${formatDuration(waitMs)}`);
        timer = setTimeout(reject, waitMs, late);
      });
      try {
        reader.add({ ...result });
        await Promise.race([deadline, exportAll(reader.runs.flatMap(spansOf), waitMs)]);
        return undefined;
      } catch (error) {
        return `The traces were not sent: ${messageOf(error)}. Check the collector and the OTEL_EXPORTER_OTLP_* variables.`;
      } finally {
        clearTimeout(timer);
      }
    },
  };
}

async function exportAll(spans: ReadableSpan[], timeoutMillis: number): Promise<void> {
  const exporter = await createExporter(timeoutMillis);
  while (spans.length > 0) {
    const { error } = await new Promise<{ error?: Error & { code?: unknown } }>((resolve) =>
      exporter.export(spans.splice(0, SPANS_PER_REQUEST), resolve),
    );
    if (!error) continue;
    const answer = typeof error.code === "number" ? `the collector answered ${error.code} ` : "";
    throw new Error(answer + (error.message || error.code));
  }
}

async function createExporter(timeoutMillis: number): Promise<SpanExporter> {
  // For a bad address the exporter would turn to its default in silence.
  const endpoint = setting("ENDPOINT");
  if (endpoint.value && !(/^https?:\/\//i.test(endpoint.value) && URL.canParse(endpoint.value))) {
    throw new Error(`${endpoint.name} is no http:// or https:// address`);
  }
  const { name, value: protocol = "http/protobuf" } = setting("PROTOCOL");
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new Error(`${name} is ${protocol}, and must be http/protobuf or http/json`);
  }
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  return new OTLPTraceExporter({ timeoutMillis });
}

/** The variable for traces goes before the general one. */
function setting(suffix: string): { name: string; value: string | undefined } {
  const own = `OTEL_EXPORTER_OTLP_TRACES_${suffix}`;
  const name = process.env[own]?.trim() ? own : `OTEL_EXPORTER_OTLP_${suffix}`;
  return { name, value: process.env[name]?.trim() || undefined };
}

function isSwitchedOff(): boolean {
  const { OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER } = process.env;
  return OTEL_SDK_DISABLED?.toLowerCase() === "true" || OTEL_TRACES_EXPORTER === "none";
}
