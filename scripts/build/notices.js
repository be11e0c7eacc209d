import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of every package that went into a bundle. One that names none fails the build. */
export function notices(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .flatMap(([input, { bytesInOutput }]) => (bytesInOutput > 0 ? input : []));
  const folders = inputs.flatMap(
    (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
  );
  const sections = [...new Set(folders)].sort().map(sectionFor);
  return ["checkrein bundles these packages.\n", ...new Set(sections)].join(
    `\n${"=".repeat(80)}\n`,
  );
}

function sectionFor(folder) {
  const { name, version, license, author } = JSON.parse(
    readFileSync(join(folder, "package.json"), "utf8"),
  );
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  if (texts.length === 0) {
    if (!license || !author) throw new Error(`${name} names no licence, so it cannot be bundled.`);
    texts.push(
      `Copyright ${author.name ?? author} and contributors. The package ships no licence file; the text is at https://spdx.org/licenses/${license}.html`,
    );
  }
  return `${name} ${version} (${license})\n\n${texts.join("\n\n")}\n`;
}
