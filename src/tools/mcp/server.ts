import { pathToFileURL } from "node:url";
import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkHttpError,
  type Tool,
} from "@modelcontextprotocol/client";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import type { JsonObject } from "../../protocol/messages.js";
import type { McpServerConfig } from "../../protocol/settings.js";
import { unlessAborted } from "../../util/clock.js";
import { isFolder } from "../../util/disk.js";
import { formatDuration, LONGEST_MS } from "../../util/duration.js";
import { resolvePath } from "../../util/paths.js";
import { fillFromEnvironment } from "../../util/variables.js";
import { type Link, type LinkOptions, openLink } from "./link.js";

export interface ServerOptions extends LinkOptions {
  warn: Warn;
}

const START_TIMEOUT_MS = 30_000;
const MAX_PAGES = 100;

/** The client needs a timeout of its own, but the caller's signal is what bounds a request. */
const NEVER_MS = LONGEST_MS;

/** One server, from its start to its end. Errors say what a person needs to fix it. */
export class McpServer {
  readonly label: string;
  tools: Tool[] = [];
  #client: Client;
  #link: Link | undefined;
  #renewal: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    readonly config: McpServerConfig,
    private readonly options: ServerOptions,
  ) {
    this.label = `MCP server "${config.name}"`;
    // Some stdio servers exit on the probe for a newer protocol.
    this.#client = newClient(config.type === "http" ? "auto" : "legacy");
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  get instructions(): string {
    return this.#client.getInstructions()?.trim() ?? "";
  }

  async start(signal: AbortSignal): Promise<void> {
    const waitMs = startTimeout(this.options.env.MCP_TIMEOUT);
    signal.throwIfAborted();
    const link = this.#open();
    // A request's own timeout would cover neither the notifications nor the sum of the pages.
    const late = AbortSignal.timeout(waitMs);
    try {
      this.tools = await unlessAborted(this.#listTools(link), AbortSignal.any([signal, late]));
    } catch (error) {
      const lateness = `it was not ready after ${formatDuration(waitMs)} (MCP_TIMEOUT sets the wait, in ms)`;
      throw new Error(this.#explain(late.aborted ? lateness : error));
    }
    if (this.tools.length === 0) throw new Error("it lists no tools.");
    this.#client.onclose = () => {
      if (this.closed) return;
      const message = this.#explain("the connection closed");
      this.options.warn("mcp", `${this.label} was lost, so its tools will fail: ${message}`);
    };
  }

  async call(name: string, input: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const send = async () => {
      await this.#renewal;
      return this.#client.callTool({ name, arguments: input }, { signal, timeout: NEVER_MS });
    };
    try {
      return await send().catch((error: unknown) => {
        const isUnknown = error instanceof SdkHttpError && error.status === 404;
        if (!isUnknown || !this.#link?.transport.sessionId) throw error;
        // The server did not take the call, so it is safe to send again.
        this.#renewal = this.#renewSession();
        return send();
      });
    } catch (error) {
      throw new Error(`${this.label} failed: ${this.#explain(error)}`);
    }
  }

  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(() => this.#link?.close());
    return this.#closing;
  }

  /** The wait of a start bounds it, since later calls need it even if this one is given up. */
  async #renewSession(): Promise<void> {
    const { warn } = this.options;
    this.#client.onclose = undefined;
    await this.#link?.close();
    if (this.closed) return;
    this.#client = newClient("auto");
    try {
      await this.start(new AbortController().signal);
      warn("mcp", `${this.label} ended its session, so a new one was begun.`);
    } catch (error) {
      warn("mcp", `${this.label} ended its session, and its tools will fail: ${messageOf(error)}`);
      throw error;
    }
  }

  #open(): Link {
    this.#link = openLink(this.config, this.options);
    this.#offerRoots();
    return this.#link;
  }

  /**
   * A server may put our roots in place of the folders that it was started with, so one that the
   * policy confines to a folder is offered none. Nor is one on HTTP, whose start we cannot see.
   */
  #offerRoots(): void {
    const { workspace, env } = this.options;
    const namesFolder = (arg: string): boolean => {
      const filled = fillFromEnvironment(arg, { ...env, CLAUDE_PROJECT_DIR: workspace });
      return filled !== "" && isFolder(resolvePath(workspace, filled.replace(/^-[\w-]+=/, "")));
    };
    if (this.config.type !== "stdio" || this.config.args.some(namesFolder)) return;
    const roots = [{ uri: pathToFileURL(workspace).href, name: "workspace" }];
    this.#client.registerCapabilities({ roots: {} });
    this.#client.setRequestHandler("roots/list", () => ({ roots }));
  }

  async #listTools(link: Link): Promise<Tool[]> {
    try {
      await this.#client.connect(link.transport, { timeout: NEVER_MS });
    } catch (error) {
      // A server that refuses the old handshake may speak only the newest protocol.
      if (this.config.type !== "stdio" || !(error instanceof ProtocolError)) throw error;
      await link.close();
      if (this.closed) throw error;
      this.#client = newClient("auto");
      await this.#client.connect(this.#open().transport, { timeout: NEVER_MS }).catch(() => {
        throw error;
      });
    }
    return (await this.#client.listTools(undefined, { timeout: NEVER_MS })).tools;
  }

  #explain(error: unknown): string {
    const cause = firstInvalidField(error) ?? error;
    return this.#link?.explain(cause) ?? messageOf(cause);
  }
}

/** The client dumps its validator's issues as indented JSON, which it may cut short. */
function firstInvalidField(error: unknown): string | undefined {
  const dump = /^Invalid result for (\S+): \[.*?\n {4}"path": \[(.*?)\],\s+"message": (".*?")\n/s;
  const [, method, path = "", problem = ""] = dump.exec(messageOf(error)) ?? [];
  if (!method) return undefined;
  const field = path.replace(/["\s]/g, "").replaceAll(",", ".") || "the top";
  return `its answer to ${method} breaks the protocol at ${field}: ${problem}`;
}

function newClient(mode: "auto" | "legacy"): Client {
  return new Client(
    { name: manifest.name, version: manifest.version },
    // The default logger is the console, and stdout holds only events.
    { listMaxPages: MAX_PAGES, logger: {}, versionNegotiation: { mode } },
  );
}

function startTimeout(setting: string | undefined): number {
  if (!setting) return START_TIMEOUT_MS;
  if (/^[1-9]\d{0,8}$/.test(setting)) return Number(setting);
  throw new Error(`MCP_TIMEOUT is "${setting}". Expected milliseconds, such as 60000.`);
}
