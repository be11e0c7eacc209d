import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod/mini";
import { secretsInVariables } from "../../src/secrets/find.js";
import { createMask } from "../../src/secrets/mask.js";
import { entrySchema } from "../../src/session/format.js";

const findSecrets = (env, unmask) => [...secretsInVariables(env, unmask).keys()];

const SECRET = 'fake/"token" +é~0123456789???>>>';

describe("masking", () => {
  test.each([
    ["plain", SECRET],
    ["URL-encoded", encodeURIComponent(SECRET)],
    ["form-encoded", new URLSearchParams({ a: SECRET }).toString().slice(2)],
    ["JSON-escaped", JSON.stringify(SECRET).slice(1, -1)],
    ["JSON-escaped to ASCII", JSON.stringify(SECRET).slice(1, -1).replace("é", "\\u00e9")],
  ])("%s", (_, form) => {
    expect(createMask([SECRET])(`a\n  ${form}\r\nb ${form}${form}.`)).toBe("a\n  ***\r\nb ******.");
  });

  test("in base64, at any alignment and however it is wrapped", () => {
    const around = fc.string({ maxLength: 100 });
    const kinds = [
      fc.constantFrom("base64", "base64url"),
      fc.constantFrom("", "\n", "\r\n", "\n    "),
    ];
    const property = fc.property(around, around, ...kinds, (before, after, encoding, lineEnd) => {
      const encoded = Buffer.from(before + SECRET + after).toString(encoding);
      const masked = createMask([SECRET])(encoded.replace(/.{76}/g, `$&${lineEnd}`));
      const hidden = encoded.length - masked.replace(/[\s*]/g, "").length;
      expect(hidden).toBeGreaterThanOrEqual((Buffer.byteLength(SECRET) * 4) / 3 - 2);
      expect(hidden).toBeLessThanOrEqual((Buffer.byteLength(SECRET) * 4) / 3);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("a secret of several lines, whole or line by line", () => {
    const mask = createMask(["-----BEGIN KEY-----\nAAAA1111BBBB\nCC==\n-----END KEY-----\n"]);
    expect(mask("k: -----BEGIN KEY-----\r\n  AAAA1111BBBB\r\n  CC==\r\n  -----END KEY-----!")).toBe(
      "k: ***\r\n***\r\n***\r\n***!",
    );
    expect(mask("key.pem:2:AAAA1111BBBB")).toBe("key.pem:2:***");
    expect(mask("-----BEGIN KEY-----")).toBe("-----BEGIN KEY-----");
  });

  test("secrets that overlap leave nothing of either", () => {
    expect(createMask(["abcd-1234", "1234-wxyz", "bcd-1234"])("(abcd-1234-wxyz)")).toBe("(***)");
  });

  test("with no secrets, or an empty one, nothing changes", () => {
    expect(createMask([])("text")).toBe("text");
    expect(createMask(["", " \n"])("some text\n")).toBe("some text\n");
  });
});

describe("which values are secrets", () => {
  test.each(
    "ANTHROPIC_API_KEY GH_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD DB_PASS MYSQL_PWD APIKEY GH_PAT MY_CREDENTIALS npm_config__authToken INPUT_GITHUB-TOKEN".split(
      " ",
    ),
  )("%s", (name) => {
    expect(findSecrets({ [name]: "/abc1234\n" }, [])).toEqual(["/abc1234"]);
  });

  test.each([
    ["GH_TOKEN", "abc-123"],
    ["POSTGRES_PASSWORD", "postgres"],
    ["PWD", "/no/such/folder"],
    ["GIT_AUTHOR_NAME", "Some Body"],
    ["KEYBOARD", "us-international"],
    ["SSH_AUTH_SOCK", "/run/agent.1234"],
    ["AWS_WEB_IDENTITY_TOKEN_FILE", "secrets/token.jwt"],
    ["GOOGLE_APPLICATION_CREDENTIALS", import.meta.filename],
    ["OAUTH_TOKEN_URL", "https://login.example.com/token"],
    ["GIT_CONFIG_KEY_0", "safe.directory"],
    ["MAX_TOKENS", "10000000"],
  ])("not %s=%s", (name, value) => {
    expect(findSecrets({ [name]: value }, [])).toEqual([]);
  });

  test("the password in a URL, and the secret fields of a JSON value", () => {
    expect(findSecrets({ DATABASE_URL: "postgres://app:s3cret-pw@db/app" }, [])).toEqual([
      "s3cret-pw",
    ]);
    const json = '{"type":"service_account","private_key":"abcd-1234"}';
    expect(findSecrets({ GCP_CREDENTIALS: json }, [])).toEqual([json, "abcd-1234"]);
  });

  test("unmask takes names and patterns", () => {
    const env = { CACHE_KEY: "linux-node-20", PUBLIC_KEY_A: "abcd-1234", KEY: "wxyz-1234" };
    expect(findSecrets(env, ["CACHE_KEY", "PUBLIC_*"])).toEqual(["wxyz-1234"]);
  });
});

test("no field or fixed value of an event or a session counts as a secret", () => {
  const events = readFileSync("schemas/event.schema.json", "utf8");
  const names: unknown[] = [];
  JSON.parse(`[${events}, ${JSON.stringify(z.toJSONSchema(entrySchema))}]`, (key, value) => {
    if (key === "properties") names.push(...Object.keys(value));
    if (key === "enum" || key === "const") names.push(...[value].flat());
    return value;
  });
  expect(names).toEqual(expect.arrayContaining(["exit_code", "max_turns", "tool_use_id"]));
  expect(names.flatMap((name) => findSecrets({ SORT_KEY: String(name) }, []))).toEqual([]);
  expect(findSecrets({ DB_PASSWORD: "my_exit_code" }, [])).toEqual(["my_exit_code"]);
});
