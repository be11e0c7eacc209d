const { existsSync, readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");

const folder = join(__dirname, "../dist/cli");
const file = join(folder, "main.cjs");

// V8 checks its own version, but not Node's patches to it. So only the same Node finds the cache.
const cacheFile = join(folder, `main.${process.version}-${process.platform}-${process.arch}.cache`);

function compile(cachedData) {
  const source = `(function (require, __filename, __dirname) {${readFileSync(file, "utf8")}\n})`;
  return new Script(source, { filename: file, cachedData });
}

function start() {
  const script = compile(existsSync(cacheFile) ? readFileSync(cacheFile) : undefined);
  script.runInThisContext()(createRequire(file), file, folder);
}

module.exports = { cacheFile, compile, start };
