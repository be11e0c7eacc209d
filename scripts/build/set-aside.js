import { join } from "node:path";

const LOADER = JSON.stringify(join(import.meta.dirname, "../../src/process/install.ts"));

/**
 * Moves packages that few runs need into files of their own, so that other runs do not even read
 * them. `groups` maps the name of each file to the imports that go into it.
 */
export function setAside(groups) {
  const found = new Map();
  return {
    plugin: {
      name: "set-aside",
      setup(build) {
        for (const [name, filter] of Object.entries(groups)) {
          build.onResolve({ filter }, ({ path }) => {
            found.set(name, (found.get(name) ?? new Set()).add(path));
            return { path, namespace: "aside", pluginData: name };
          });
        }
        build.onLoad({ filter: /./, namespace: "aside" }, ({ path, pluginData: name }) => ({
          contents: `module.exports = require(${LOADER}).requireAside("${name}")["${path}"];`,
          resolveDir: ".",
        }));
      },
    },

    /** The esbuild options for each file, once the plugin has run. */
    entries: (folder) =>
      [...found].map(([name, paths]) => ({
        outfile: `${folder}/${name}.cjs`,
        stdin: {
          resolveDir: ".",
          contents: [...paths]
            .sort()
            .map((path) => `exports["${path}"] = require("${path}");`)
            .join("\n"),
        },
      })),
  };
}
