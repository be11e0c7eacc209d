import type { APIError } from "@anthropic-ai/sdk/core/error";
import type { ModelFault } from "../protocol/model.js";
import { nearest } from "../util/nearest.js";
import { oneLine } from "../util/text.js";
import { isKnownModel, KNOWN_MODELS, newestOfFamily, retirementNotice } from "./catalogue.js";
import { Unreachable } from "./http.js";

// Errors are told apart by their fields: a cloud's SDK brings its own copy of each class.

export type Explained = ModelFault & { message: string };

export interface Circumstances {
  model: string;
  /** What to check when credentials are refused. */
  credentials: string;
}

/** An error inside a stream has a type and no status. Those in camel case are Bedrock's. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  validationException: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  throttlingException: 429,
};

const OUT_OF_FUNDS =
  /spend_limit_reached|credit balance is too low|You have reached your specified|budget has been exceeded|budget_exceeded|insufficient_quota/i;
/** Each service has its own words, and a gateway passes on those of the one behind it. */
const TOO_LONG =
  /(prompt|input) (is )?too long|context[_ ](length|limit|size|window)|maximum (prompt|model|allowed input) length|input token count|model token limit|reduce the length|too_large_after_decoding|json_values_limit/i;
/** A history with many images is too long in its own way: past 20, each must also be smaller. */
const TOO_MANY_IMAGES = /too much media|image dimensions exceed max allowed size/i;
const REPLY_TOO_LONG =
  /max_(completion_)?tokens.{0,60}(too large|exceed|less than|greater than|>)|\d in the (completion|output)|requested \d+ output tokens/i;
const BAD_IMAGE =
  /media_processing_failed|image_dimensions_too_large|could not process image|image (exceeds|does not match)|support image|image input is not supported|not a multimodal model/i;
const NO_SUCH_MODEL = /invalid model name|model identifier is invalid|not a valid model id/i;
const BAD_THINKING =
  /bound to a different conversation|thinking.*cannot be modified|Invalid `(signature|data)`/i;

/** Why no stream began. */
export function requestFault(error: unknown, circumstances: Circumstances): Explained {
  if (isRefusal(error)) return refusal(error, circumstances);
  const chain = causes(error);
  const unreachable = chain.find((cause) => cause instanceof Unreachable);
  if (unreachable) return connectionFault(causes(unreachable));
  // What is left went wrong before the request: the SDK could not get a token, or sign with it.
  const status = (chain[0] as { statusCode?: number | null }).statusCode ?? undefined;
  const retryable = isTransient(status) || chain.some((cause) => isPassingCode(codeOf(cause)));
  const fix = retryable ? "" : ` Check ${circumstances.credentials}.`;
  const message = `Could not log in: ${describeCauses(chain)}.${fix}`;
  return { kind: retryable ? "network" : "auth", retryable, httpStatus: status, message };
}

/** Why a stream gave no reply. */
export function streamFault(error: unknown, circumstances: Circumstances): Explained {
  if (isRefusal(error)) return refusal(error, circumstances);
  const chain = causes(error);
  if (chain.some((cause) => codeOf(cause) !== "")) {
    const message = `The connection broke in the middle of a reply: ${describeCauses(chain.slice(-1))}.`;
    return { kind: "network", retryable: true, message };
  }
  const cause = error instanceof SyntaxError ? "an event is not JSON" : describeCauses(chain);
  const message = `The model service sent a broken stream: ${cause}.`;
  return { kind: "bad_response", retryable: true, message };
}

function isRefusal(error: unknown): error is APIError {
  return error instanceof Error && "headers" in error && error.headers !== undefined;
}

function refusal(error: APIError, circumstances: Circumstances): Explained {
  const status = error.status ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
  const said = oneLine(wordsOf(error), 500).replace(/\.$/, "");
  const words = `${error.errorCode} ${error.type} ${said}`;
  const [kind, fix, remedy] = diagnosis(status, words, error, circumstances);
  const mayPass = kind === "rate_limit" || kind === "overloaded";
  const label = [error.status, error.errorCode ?? error.type].filter(Boolean).join(" ");
  return {
    message: `The model service answered ${label || "with an error"}: ${said}. ${fix}`.trim(),
    kind,
    retryable: mayPass && error.headers?.get("x-should-retry") !== "false",
    httpStatus: error.status,
    requestId: error.headers && requestIdOf(error.headers),
    retryAfterMs: error.headers && retryAfterMs(error.headers),
    remedy,
    imagePaths: pathsOf(error),
    // A gateway that gives up waiting does not stop the model behind it.
    mayCostMore: [504, 524].includes(status) || undefined,
  };
}

function diagnosis(
  status: number,
  said: string,
  error: APIError,
  { model, credentials }: Circumstances,
): [kind: ModelFault["kind"], fix: string, remedy?: ModelFault["remedy"]] {
  if (status === 402 || OUT_OF_FUNDS.test(said)) {
    return ["billing", "Add credit to the account, or raise its spend limit."];
  }
  if (status < 500 && /workspace[-_ ]id/i.test(said)) {
    return ["auth", "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that the key may use."];
  }
  if (status === 401 || status === 403) return ["auth", `Check ${credentials}.`];
  if (status === 407) return ["network", PROXY_LOGIN];
  if (status === 429) return ["rate_limit", "Run fewer jobs at once, or raise the rate limit."];
  // The words come before the status: in a stream, a gateway reports any fault as its own.
  if (BAD_IMAGE.test(said)) return ["bad_request", "", "dropping_images"];
  const isTooLong = status === 413 || TOO_LONG.test(said) || TOO_MANY_IMAGES.test(said);
  if (REPLY_TOO_LONG.test(said))
    return [isTooLong ? "overflow" : "bad_request", "", "shorter_reply"];
  if (isTooLong) return ["overflow", ""];
  if (isTransient(status)) return ["overloaded", ""];
  if (BAD_THINKING.test(said)) return ["thinking_rejected", ""];
  if (status < 400) {
    const location = error.headers?.get("location")?.split("?")[0];
    return ["bad_response", `It redirects to ${location}. Set the base URL to the final address.`];
  }
  if (status !== 404 && !NO_SUCH_MODEL.test(said)) {
    const hint = `If ${model} stands for a known model, say which under \`models\` in the policy.`;
    return ["bad_request", isKnownModel(model) ? "" : hint];
  }
  if (error.request?.url.endsWith("/v1/v1/messages")) {
    return ["bad_request", "The base URL ends in /v1, which is added to it again. Leave it out."];
  }
  const likely = KNOWN_MODELS.includes(model)
    ? undefined
    : (newestOfFamily(model) ?? nearest(model, KNOWN_MODELS));
  const fix = likely ? `Did you mean ${likely}?` : `Check the model ${model} and the base URL.`;
  return ["bad_request", retirementNotice(model) ?? fix, "another_model"];
}

function pathsOf({ error }: APIError): string[] | undefined {
  const paths = (error as { error?: { details?: { paths?: unknown } } })?.error?.details?.paths;
  return Array.isArray(paths) ? paths.map(String) : undefined;
}

/** The service's own words. Each cloud wraps them differently, and a proxy may send a page. */
function wordsOf({ error, message }: APIError): string {
  const body = (Array.isArray(error) ? error[0] : error) as
    | { error?: { message?: unknown }; message?: unknown }
    | undefined;
  const words = body?.error?.message ?? body?.message;
  if (typeof words === "string") return words;
  return message.replace(/^\d+ | \((request_id|path): .*\)$|<[^<>]*>/g, " ");
}

const PROXY_LOGIN = "The proxy wants a login: write it as http://user:password@host:port.";

function connectionFault(chain: readonly Error[]): Explained {
  const said = describeCauses(chain);
  const lasting = (fix: string): Explained => ({
    kind: "network",
    retryable: false,
    message: `${said}. ${fix}`,
  });
  if (/ALTNAME|CERT_HAS_EXPIRED/.test(said))
    return lasting("The server needs a valid certificate.");
  if (/CERT|UNABLE_TO_VERIFY/.test(said)) {
    return lasting("For a private certificate authority, name its file in NODE_EXTRA_CA_CERTS.");
  }
  if (/wrong version number/i.test(said)) return lasting("That port does not speak https.");
  if (/Proxy response \(407\)/.test(said)) return lasting(PROXY_LOGIN);
  if (/Proxy response \(40[0-5]\)/.test(said)) {
    return lasting("Have the proxy allow this host, or name the host in NO_PROXY.");
  }
  const message = `${said}. Check the base URL, and HTTPS_PROXY if the runner needs a proxy.`;
  return { kind: "network", retryable: true, message };
}

export function requestIdOf(headers: Headers): string | undefined {
  return headers.get("request-id") ?? headers.get("x-amzn-requestid") ?? undefined;
}

function retryAfterMs(headers: Headers): number | undefined {
  const after = headers.get("retry-after") || undefined;
  const waits = [
    Number(headers.get("retry-after-ms") || undefined),
    Number(after) * 1000,
    Date.parse(after ?? "") - Date.now(),
  ];
  const wait = waits.find((ms) => !Number.isNaN(ms));
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

/** 424 is Bedrock's word for a model that failed. */
function isTransient(status = 0): boolean {
  return [408, 409, 424, 429].includes(status) || status >= 500;
}

function isPassingCode(code: string): boolean {
  return /^(ECONN|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|ENETUNREACH|EHOSTUNREACH|EPIPE)/.test(code);
}

/** An error and its causes, outermost first. */
function causes(error: unknown): Error[] {
  if (!(error instanceof Error)) return [new Error(String(error))];
  const cause = error instanceof AggregateError ? error.errors[0] : error.cause;
  return cause instanceof Error ? [error, ...causes(cause)] : [error];
}

function codeOf(error: Error): string {
  return "code" in error && typeof error.code === "string" ? error.code : "";
}

function describeCauses(chain: readonly Error[]): string {
  const parts = chain.map((error) => {
    const words = oneLine(error.message, 500).replace(/\.$/, "");
    return words && !words.includes(codeOf(error)) ? `${words} (${codeOf(error)})` : words;
  });
  return [...new Set(parts.filter(Boolean))].join(": ");
}
