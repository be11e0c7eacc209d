import { crc32 } from "node:zlib";

/** Dialects for `startFakeApi`: how each cloud carries the Messages API. */

const BEDROCK_PATH = /^\/model\/([^/]+)\/invoke-with-response-stream$/;
const VERTEX_PATH = /^\/v1\/projects\/.+\/publishers\/anthropic\/models\/(.+):streamRawPredict$/;

export const BEDROCK = {
  ...modelInPath(BEDROCK_PATH),
  credential: ({ authorization = "" }) =>
    /^(?:Bearer |AWS4-HMAC-SHA256 Credential=)([^/]+)/.exec(authorization)?.[1],
  contentType: "application/vnd.amazon.eventstream",
  encode: (event) =>
    event.type === "error"
      ? frame({ ":message-type": "exception", ":exception-type": event.error.type }, event.error)
      : frame(
          { ":message-type": "event", ":event-type": "chunk" },
          { bytes: Buffer.from(JSON.stringify(event)).toString("base64") },
        ),
};

export const VERTEX = modelInPath(VERTEX_PATH);

export const FOUNDRY = {
  accepts: (path) => path === "/anthropic/v1/messages",
  credential: (headers) => headers["x-api-key"],
};

function modelInPath(pattern) {
  return {
    accepts: (path) => pattern.test(path),
    version: (_, json) => json.anthropic_version,
    body: ({ anthropic_version: _, ...json }, path) => ({
      ...json,
      model: decodeURIComponent(pattern.exec(path)[1]),
    }),
  };
}

/** One message of AWS's event stream encoding. */
function frame(fields, payload) {
  const STRING = 7;
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([name, value]) =>
      [[name.length], name, [STRING, 0, value.length], value].map((part) => Buffer.from(part)),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([
    uint32(16 + headers.length + body.length),
    uint32(headers.length),
  ]);
  return summed(Buffer.concat([summed(prelude), headers, body]));
}

const summed = (bytes) => Buffer.concat([bytes, uint32(crc32(bytes))]);

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
