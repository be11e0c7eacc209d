import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** The declarations of the tables from which `RunOptions` and `ProveOptions` take their fields. */
const TABLES = ["dist/types/wiring/options/table.d.ts", "dist/types/gates/proof/flags.d.ts"];

/** Makes each option's help its doc comment, so that an editor shows what `--help` does. */
export async function documentOptions() {
  const { OPTIONS, flagOf } = await importSource(`
    export { OPTIONS } from "./src/wiring/options/table.ts";
    export { flagOf } from "./src/util/option.ts";`);
  const withComment = (line, key) =>
    `    /** \`--${flagOf(key, OPTIONS[key])}\`: ${OPTIONS[key].help} */\n${line}`;
  for (const file of TABLES) {
    const plain = readFileSync(file, "utf8");
    const documented = plain.replace(/^ {4}(\w+): \{$/gm, withComment);
    if (documented === plain) throw new Error(`${file} declares no options.`);
    writeFileSync(file, documented);
  }
}

async function importSource(contents) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: "." },
    bundle: true,
    platform: "node",
    format: "esm",
    write: false,
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
