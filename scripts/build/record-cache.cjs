const { writeFileSync } = require("node:fs");
const { cacheFile, start } = require("../../bin/bundle.js");

const script = start();
process.on("exit", () => writeFileSync(cacheFile, script.createCachedData()));
