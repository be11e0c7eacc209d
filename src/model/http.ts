import type { Agent, IncomingHttpHeaders } from "node:http";
import type { ClientOptions } from "@anthropic-ai/sdk/client";
import { type Proxies, readProxies } from "../util/proxy.js";
import { readUpTo } from "../util/streams.js";
import type { Environment } from "../util/variables.js";
import { LightHeaders } from "./headers.js";

export type Fetch = NonNullable<ClientOptions["fetch"]>;

/** NAT gateways forget a quiet connection without a word, some after four minutes. */
const KEEP_ALIVE_MS = 60_000;

const AT_ONCE_MS = 5000;

const MAX_TEXT_BYTES = 1024 * 1024;

interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | undefined;
  signal: AbortSignal | undefined;
}

interface Incoming {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Uint8Array>;
}

type Send = (url: URL, request: Outgoing) => Promise<Incoming>;

/** No connection could be made. The SDK keeps this as the cause of its own error. */
export class Unreachable extends Error {}

/**
 * As much of `fetch` as the SDKs use. Node's own compiles an HTTP parser and builds web streams,
 * which costs more than all the rest of a short run, and it ignores the proxy variables.
 * Redirects are not followed, so a credential goes to one host only.
 */
export async function createFetch(
  env: Environment,
  onHeaders: (headers: Record<string, string>) => void,
): Promise<Fetch> {
  const proxies = readProxies(env);
  const hasProxy = Boolean(proxies.httpProxy || proxies.httpsProxy);
  const send = hasProxy ? await proxied(proxies) : direct();

  return async (input, init = {}) => {
    const url = new URL(String(input));
    const headers = Object.fromEntries(new LightHeaders(init.headers));
    onHeaders(headers);
    const incoming = await send(url, {
      method: init.method ?? "GET",
      headers,
      body: init.body as Outgoing["body"],
      signal: init.signal ?? undefined,
    }).catch((cause: unknown) => {
      throw new Unreachable(`Could not reach ${url.host}${hasProxy ? " (a proxy is set)" : ""}`, {
        cause,
      });
    });
    return responseOf(incoming, url);
  };
}

function direct(): Send {
  const agents = new Map<string, Agent>();
  const send: Send = async (url, sent) => {
    const { body, signal, ...options } = sent;
    // TLS is loaded only for an address that needs it.
    const { Agent, request } =
      url.protocol === "https:"
        ? process.getBuiltinModule("node:https")
        : process.getBuiltinModule("node:http");
    // Node lets the process end while a kept socket is idle.
    const agent =
      agents.get(url.protocol) ?? new Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS });
    agents.set(url.protocol, agent);
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const sentAt = Date.now();
      let isAnswered = false;
      const outgoing = request(url, { ...options, agent }, (body) => {
        isAnswered = true;
        resolve({ statusCode: body.statusCode ?? 0, headers: body.headers, body });
      });
      // Node's `signal` option passes an error, which is uncaught on a socket that was just freed.
      signal?.addEventListener("abort", () => outgoing.destroy());
      outgoing.end(body).on("error", (error) => {
        // The server had closed a kept socket, as llama.cpp's does after each stream.
        const wasClosed = outgoing.reusedSocket && !isAnswered && Date.now() - sentAt < AT_ONCE_MS;
        if (wasClosed) resolve(send(url, sent));
        else reject(error);
      });
    });
  };
  return send;
}

async function proxied(proxies: Proxies): Promise<Send> {
  const { EnvHttpProxyAgent } = (await import("undici")).default;
  // Ours is the only idle timeout.
  const agent = new EnvHttpProxyAgent({ ...proxies, headersTimeout: 0, bodyTimeout: 0 });
  return (url, options) =>
    agent.request({ ...options, origin: url.origin, path: url.pathname + url.search });
}

function responseOf({ statusCode: status, headers, body }: Incoming, url: URL): Response {
  const text = async (): Promise<string> => String(await readUpTo(body, MAX_TEXT_BYTES));
  return {
    ok: status >= 200 && status < 300,
    status,
    url: url.href,
    headers: new LightHeaders(headers),
    body,
    text,
    json: async () => JSON.parse(await text()),
  } as unknown as Response;
}
