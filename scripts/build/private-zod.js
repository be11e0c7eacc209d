import { readFile } from "node:fs/promises";

/**
 * An esbuild plugin. zod keeps its settings on `globalThis`, and the copy in our library must
 * neither touch nor follow those of the program that imports us.
 */
export const privateZod = {
  name: "private-zod",
  setup(build) {
    build.onLoad(
      { filter: /zod[\\/]v4[\\/]core[\\/](core|registries)\.js$/ },
      async ({ path }) => ({
        contents: `const globalThis = {};\n${await readFile(path, "utf8")}`,
      }),
    );
  },
};
