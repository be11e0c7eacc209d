import { readFile } from "node:fs/promises";
import { join } from "node:path";

const SOURCE = JSON.stringify(join(import.meta.dirname, "../../src/model/headers.ts"));

/** An esbuild plugin: inside the Anthropic SDK, and nowhere else, `Headers` means ours. */
export const lightHeaders = {
  name: "light-headers",
  setup(build) {
    build.onLoad({ filter: /@anthropic-ai[\\/]sdk[\\/].*\.mjs$/ }, async ({ path }) => ({
      contents: `${await readFile(path, "utf8")}\nimport { LightHeaders as Headers } from ${SOURCE};`,
    }));
  },
};
