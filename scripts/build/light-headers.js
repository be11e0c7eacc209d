import { readFile } from "node:fs/promises";
import { join } from "node:path";

const SOURCE = JSON.stringify(join(import.meta.dirname, "../../src/model/headers.ts"));
const SDK_FILE = /@anthropic-ai[\\/]sdk[\\/].*\.[cm]?js$/;

/** What the import below cannot shadow, and the methods that `LightHeaders` lacks. */
const UNPATCHABLE = /\.Headers\b|[hH]eaders\??\.(?:keys|values|getSetCookie)\(/;

/**
 * An esbuild plugin: inside the Anthropic SDK, and nowhere else, `Headers` means ours. It fails the
 * build if the SDK has changed so that this no longer holds.
 */
export const lightHeaders = {
  name: "light-headers",
  setup(build) {
    const failure = (cause) => ({
      errors: [{ text: `${cause}. Adapt src/model/headers.ts and this plugin, or drop both.` }],
    });
    let patched = 0;
    build.onLoad({ filter: SDK_FILE }, async ({ path }) => {
      const code = await readFile(path, "utf8");
      const use = UNPATCHABLE.exec(code)?.[0];
      if (use) return failure(`${path} uses "${use}", which LightHeaders does not cover`);
      if (!/(?:new|instanceof) Headers\b/.test(code)) return undefined;
      if (!path.endsWith(".mjs")) return failure(`${path} is no ES module`);
      patched++;
      // We send no streams, and asking whether a body is one would load Node's web streams.
      const light = code.replaceAll("globalThis.ReadableStream", "undefined");
      return { contents: `${light}\nimport { LightHeaders as Headers } from ${SOURCE};` };
    });
    build.onEnd(({ errors }) =>
      patched + errors.length > 0 ? undefined : failure("No file of the SDK uses Headers"),
    );
  },
};
