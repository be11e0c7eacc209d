/** One GET, with each redirect judged like a call of its own. */
import { type LookupAddress, lookup, promises } from "node:dns";
import type { LookupFunction } from "node:net";
import { unescape as decoded } from "node:querystring";
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import { messageOf } from "../../protocol/ending.js";
import type { CanUseTool } from "../../protocol/permission.js";
import type { ToolContext } from "../../protocol/tool.js";
import { formatDuration } from "../../util/duration.js";
import { readProxies } from "../../util/proxy.js";
import { readUpTo } from "../../util/streams.js";
import type { Mask } from "../../util/text.js";
import type { Environment } from "../../util/variables.js";
import { firstForbidden } from "./addresses.js";
import { pageText } from "./page-text.js";

const MAX_REDIRECTS = 10;
const MAX_BYTES = 5 * 1024 * 1024;
const TIMEOUT_MS = 30_000;
const HEADERS = { accept: "text/markdown, text/html;q=0.9, */*;q=0.8", "user-agent": "checkrein" };

export interface WebOptions {
  judge: CanUseTool;
  env: Environment;
  resolve?(host: string): Promise<LookupAddress[]>;
  timeoutMs?: number;
}

export type Page = Awaited<ReturnType<typeof download>>;

/** Gives the address after the redirects, and the masked text. */
export async function download(
  start: string,
  options: WebOptions,
  context: Pick<ToolContext, "signal" | "mask">,
) {
  const { timeoutMs = TIMEOUT_MS } = options;
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = AbortSignal.any([context.signal, timeout]);
  // The URL is also checked as it was written, since parsing puts its host in lower case.
  refuseSecret(start, context.mask);
  let url = new URL(start);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    refuseSecret(url.href, context.mask);
    const addresses = await vetted(url, redirects > 0, options);
    const dispatcher = new EnvHttpProxyAgent({
      ...readProxies(options.env),
      connect: { lookup: pinnedTo(url.hostname, addresses) },
    });
    try {
      const init = { dispatcher, signal, redirect: "manual", headers: HEADERS } as const;
      const response = await fetch(url, init);
      const location = Math.floor(response.status / 100) === 3 && response.headers.get("location");
      if (!location)
        return { url: url.href, text: context.mask(await read(response, url, timeoutMs)) };
      url = new URL(location, url);
    } catch (error) {
      const cause = timeout.aborted
        ? `it did not end within ${formatDuration(timeoutMs)}`
        : messageOf((error as Error).cause ?? error);
      throw new Error(`${url.href} was not read: ${cause}.`);
    } finally {
      await dispatcher.destroy();
    }
  }
  throw new Error(`${start} redirects more than ${MAX_REDIRECTS} times.`);
}

function refuseSecret(url: string, mask: Mask): void {
  if ([url, decoded(url)].some((form) => mask(form) !== form)) {
    throw new Error("Not sent: the URL holds a secret.");
  }
}

/** The addresses that the request may go to. Throws if it may not be sent at all. */
async function vetted(
  url: URL,
  isRedirect: boolean,
  { judge, env, resolve = (host) => promises.lookup(host, { all: true }) }: WebOptions,
): Promise<LookupAddress[]> {
  const { decision, reason, addresses: named = [] } = await judge("WebFetch", { url: url.href });
  if (decision !== "allow") {
    throw new Error(`${isRedirect ? `The page redirects to ${url.href}. ` : ""}${reason}`);
  }
  const { httpProxy, httpsProxy } = readProxies(env);
  const found = await resolve(url.hostname.replace(/^\[|\]$/g, "")).catch((error: unknown) => {
    // Behind a proxy, a runner often knows no outside names.
    if (url.protocol === "https:" ? httpsProxy || httpProxy : httpProxy) return [];
    throw new Error(`${url.hostname} was not found (${messageOf(error)}).`);
  });
  const forbidden = firstForbidden(found, named);
  if (forbidden === undefined) return found;
  throw new Error(
    `Not sent: ${url.hostname} is at the private address ${forbidden}, and no fetch rule names that address.`,
  );
}

/** Connects only to the checked addresses: a second look-up could give others. */
function pinnedTo(host: string, addresses: LookupAddress[]): LookupFunction {
  return (name, options, done) => {
    const [first] = addresses;
    if (name !== host) lookup(name, options, done);
    else if (!first) done(new Error(`${host} was not found`), []);
    else done(null, options.all ? addresses : first.address, first.family);
  };
}

async function read(
  { ok, status, body, headers }: Response,
  url: URL,
  timeoutMs: number,
): Promise<string> {
  if (!ok) throw new Error(`the server answered ${status}`);
  const bytes = body ? await readUpTo(body, MAX_BYTES) : Buffer.alloc(0);
  if (bytes.length > MAX_BYTES)
    throw new Error(`it is over the limit of ${MAX_BYTES / 2 ** 20} MiB`);
  return pageText(bytes, headers.get("content-type") ?? "", url, timeoutMs);
}
