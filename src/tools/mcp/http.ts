import { setTimeout as sleep } from "node:timers/promises";
import {
  type FetchLike,
  isJSONRPCRequest,
  ProtocolErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import type { Dispatcher, RequestInit } from "undici";
import { messageOf } from "../../protocol/ending.js";
import { readProxies } from "../../util/proxy.js";
import type { Environment } from "../../util/variables.js";

const FAREWELL_MS = 500;
const MAX_MESSAGE_CHARS = 1000;

/** The client would wait for ever on a stream that has ended and cannot be resumed. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>) {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = {
      code: ProtocolErrorCode.InternalError,
      message: "its response ended with no result. The request may have taken effect.",
    };
    // The client drops an answer to a request that has had one.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}

export function httpLink(url: URL, headers: Record<string, string>, env: Environment) {
  // Node's own fetch ignores proxy variables, and gives up on a tool after five minutes.
  const settings = { ...readProxies(env), headersTimeout: 0, bodyTimeout: 0 };
  let dispatcher: Dispatcher | undefined;
  const send = async (to: string | URL, init?: RequestInit) => {
    // Loaded late, since a server on stdio would pay for it too.
    const { EnvHttpProxyAgent, fetch } = (await import("undici")).default;
    dispatcher ??= new EnvHttpProxyAgent(settings);
    return fetch(to, { ...init, dispatcher });
  };
  const transport = new HttpTransport(url, {
    requestInit: { headers },
    fetch: send as unknown as FetchLike,
  });
  return {
    transport,
    explain: withCauses,
    async close() {
      // A server that does not hear the farewell lets the session expire.
      const farewell = transport.terminateSession().catch(() => {});
      await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
      await transport.close();
      await dispatcher?.destroy();
    },
  };
}

/** Adds the causes, since "fetch failed" alone helps nobody. */
function withCauses(error: unknown): string {
  const status = error instanceof SdkHttpError ? ` (HTTP ${error.status})` : "";
  const cause = error instanceof Error && error.cause ? `: ${withCauses(error.cause)}` : "";
  return shortMessage(messageOf(error)) + status + cause;
}

/** A message may quote a whole error page. It is cut between words: half a secret is not masked. */
function shortMessage(message: string): string {
  if (message.length <= MAX_MESSAGE_CHARS) return message;
  return `${message.slice(0, message.lastIndexOf(" ", MAX_MESSAGE_CHARS) + 1)}…`;
}
