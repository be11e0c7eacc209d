// A missed coverage threshold gives the exit code of a failed test, so only its message tells.
const { appendFileSync } = require("node:fs");
const { join } = require("node:path");

const MISSED =
  /\b(?:Jest: |ERROR: (?:Coverage|Uncovered)|Error: [\d.]+% \w+ coverage).*threshold.*/g;

for (const stream of [process.stdout, process.stderr]) {
  const { write } = stream;
  stream.write = function (chunk, ...rest) {
    for (const line of String(chunk).match(MISSED) || []) {
      // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes
      const words = line.replace(/\x1b\[[\d;]*m| ?\(?-?\b\d[\d.]*%?\)?(?![\w/])/g, "");
      appendFileSync(join(__dirname, "../../thresholds"), `${words}\n`);
    }
    return write.call(this, chunk, ...rest);
  };
}
