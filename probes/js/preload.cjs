// Every Node process of a command loads this first. It must do no harm, on any version of Node.
const RUNNERS = [
  ["jest", /\/(jest(-cli)?\/bin\/jest|(react-scripts|craco(\/dist)?)\/scripts\/test)\.js$/],
  ["mocha", /\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/],
  ["vitest", /\/vitest\/vitest\.mjs$/],
];

try {
  if (require("node:worker_threads").isMainThread) {
    // The shim that started this process left PATH, but the scripts that npm starts need it too.
    const shim = require("node:path").join(__dirname, "../bin/node");
    const { PATH } = process.env;
    if (PATH && !PATH.includes(shim)) process.env.PATH = `${shim}:${PATH}`;

    const script = require("./log.cjs").realPath(process.argv[1]);
    const [runner] = RUNNERS.find(([, main]) => main.test(script)) || ["node-test"];
    const mayMeasure = /\/bin\/(c8|nyc)\.js$|^--test-coverage-/;
    const words = [script, ...process.execArgv];
    if (/jest|vitest/.test(runner) || words.some((it) => mayMeasure.test(it))) {
      require("./thresholds.cjs");
    }
    require(`./${runner}.cjs`)(script);
  }
} catch {
  // The runner goes on, uncounted.
}
