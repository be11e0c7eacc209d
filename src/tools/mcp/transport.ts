import type { Transport } from "@modelcontextprotocol/client";

/** The way to one server. */
export interface Link {
  transport: Transport;
  /** The error, with what this kind of link knows of its cause. */
  explain(error: unknown): string;
  close(): Promise<void>;
}
