import type { BaseAnthropic, ClientOptions } from "@anthropic-ai/sdk/client";
import type { Fetch } from "./http.js";

export interface Connection {
  /** Only the base class: the full client would load every resource of the API at start-up. */
  client: Pick<BaseAnthropic, "post">;
  /** What to look at when the service refuses the credentials. */
  credentials: string;
  /** After a 401 the SDK fetches another token. */
  renews?: boolean;
  /** The endpoint charges the regional premium on every model. */
  regional?: boolean;
}

/** What every provider's client is given. */
export type CommonOptions = Pick<ClientOptions, "maxRetries" | "logLevel" | "openTelemetry"> & {
  fetch: Fetch;
};
