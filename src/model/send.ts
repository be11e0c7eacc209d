import type { Stream } from "@anthropic-ai/sdk/core/streaming";
import {
  type CallOptions,
  ModelError,
  type ModelReply,
  type ModelRequest,
} from "../protocol/model.js";
import { systemClock, unlessAborted } from "../util/clock.js";
import { formatDuration } from "../util/duration.js";
import { Assembly, type StreamEvent } from "./assemble.js";
import type { Connection } from "./connection.js";
import { type Explained, requestFault, requestIdOf, streamFault } from "./faults.js";

/** A response is read to its end to keep its socket, but a gateway may never end it. */
const DRAIN_MS = 1000;

/** The SDK tells the server of its timeout, which must not shorten a long reply. */
const SDK_TIMEOUT_MS = 600_000;

const COUNT_TIMEOUT_MS = 20_000;

/** Bounds what a broken call can have written. It is several times the speed of any model. */
const MOST_TOKENS_PER_MS = 1;

const ABORTED: Explained = { kind: "network", retryable: false, message: "The call was aborted." };

interface Opened {
  data: Stream<StreamEvent>;
  response: Response;
}

/** Sends one request and reads its stream. Whatever goes wrong is thrown as a `ModelError`. */
export async function sendRequest(
  connection: Connection,
  request: ModelRequest,
  body: string | Buffer,
  { signal, onText, onModel, idleMs }: CallOptions & { idleMs: number; onModel(id: string): void },
): Promise<ModelReply> {
  const assembly = new Assembly(request, body, onText);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  signal.addEventListener("abort", abort);
  const timer = setTimeout(abort, idleMs);
  const sentAt = systemClock.now();
  let opened: Opened | undefined;
  try {
    signal.throwIfAborted();
    // The SDK's wait for a login token heeds no signal.
    opened = await unlessAborted(open(connection, body, stop.signal, idleMs), stop.signal);
    // From here the SDK times the silence, since only the SDK sees the pings.
    clearTimeout(timer);
    await read(opened.data, assembly);
    return assembly.reply();
  } catch (error) {
    const circumstances = { model: request.model, credentials: connection.credentials };
    let explained: Explained;
    if (signal.aborted) explained = ABORTED;
    else if (stop.signal.aborted || isTimeout(error)) explained = silence(idleMs);
    else if (!opened) explained = requestFault(error, circumstances);
    else explained = notAStream(opened.response) ?? streamFault(error, circumstances);
    const { message, ...fault } = explained;
    const mayCostMore = fault.mayCostMore || assembly.mayHideOutput;
    // An overload ends the model's work. After any other break it may write on behind a gateway.
    const hasStopped = opened && (error as { type?: unknown } | null)?.type === "overloaded_error";
    throw new ModelError(message, {
      ...fault,
      requestId: fault.requestId ?? (opened && requestIdOf(opened.response.headers)),
      partial: assembly.charge(),
      mayCostMore: (mayCostMore && !assembly.isCounted && !signal.aborted) || undefined,
      wroteAtMost: hasStopped
        ? Math.ceil((systemClock.now() - sentAt) * MOST_TOKENS_PER_MS)
        : undefined,
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
    if (assembly.model) onModel(assembly.model);
  }
}

/** Nothing if the service cannot count, as many gateways cannot. */
export async function sendCount(
  { client }: Connection,
  body: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const headers = { "content-type": "application/json" };
  const options = { body, headers, signal, timeout: COUNT_TIMEOUT_MS };
  const counting = client.post<{ input_tokens?: unknown }>("/v1/messages/count_tokens", options);
  const tokens = (await counting.catch(() => undefined))?.input_tokens;
  return typeof tokens === "number" && tokens > 0 ? tokens : undefined;
}

async function open(
  { client, renews }: Connection,
  body: string | Buffer,
  signal: AbortSignal,
  idleMs: number,
): Promise<Opened> {
  const send = (): Promise<Opened> =>
    client
      .post<Stream<StreamEvent>>("/v1/messages", {
        body,
        headers: { "content-type": "application/json" },
        stream: true,
        signal,
        timeout: Math.max(Math.ceil(idleMs), SDK_TIMEOUT_MS),
        streamIdleTimeout: idleMs,
      })
      .withResponse();
  // A token that ran out is no failed attempt: nothing was billed, and there is nothing to wait for.
  return send().catch((error: { status?: number }) =>
    renews && error.status === 401 ? send() : Promise.reject(error),
  );
}

async function read(stream: Stream<StreamEvent>, assembly: Assembly): Promise<void> {
  let drain: NodeJS.Timeout | undefined;
  try {
    for await (const event of stream) {
      if (!assembly.complete) assembly.add(event);
      if (assembly.complete) drain ??= setTimeout(() => stream.controller.abort(), DRAIN_MS);
    }
  } catch (error) {
    if (!assembly.complete) throw error;
  } finally {
    clearTimeout(drain);
  }
}

function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === "APIConnectionTimeoutError";
}

function silence(idleMs: number): Explained {
  const message = `The model service sent nothing for ${formatDuration(idleMs)}. If it is only slow, raise --idle-timeout.`;
  return { kind: "network", retryable: true, mayCostMore: true, message };
}

function notAStream({ status, headers }: Response): Explained | undefined {
  const type = headers.get("content-type");
  if (!type || type.includes("event-stream")) return undefined;
  const message = `The answer is ${type}, not a stream of events. Check the base URL, and that a proxy or gateway lets streams through.`;
  return { kind: "bad_response", retryable: true, httpStatus: status, message };
}
