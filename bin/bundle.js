const { existsSync, readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");

const folder = join(__dirname, "../dist/cli");
const file = join(folder, "main.cjs");

// V8 checks its own version, but not Node's patches to it. So only the same Node finds the cache.
const cacheFile = join(folder, `main.${process.version}-${process.platform}-${process.arch}.cache`);

function start() {
  // The build leaves only ASCII in the file, which this encoding reads without decoding.
  const script = new Script(readFileSync(file, "latin1"), {
    filename: file,
    cachedData: existsSync(cacheFile) ? readFileSync(cacheFile) : undefined,
  });
  script.runInThisContext()(createRequire(file), file, folder);
  return script;
}

module.exports = { cacheFile, start };
