import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { IN_MEMORY } from "../../support/memory.js";
import { folder, repository } from "../../support/project.js";

export const POLICY = `version: 1
extends: [sandboxed]
allow:
  - write: "**"
`;
export const UNSANDBOXED = `version: 1
sandbox: "off"
allow:
  - read: "/**"
  - run: "*"
  - write: "**"
`;

/** The test is a shell script, so that a try costs milliseconds. */
export const SUM = {
  "ci.yaml": POLICY,
  ".gitignore": "lib/\ndist/\nnode_modules/\n",
  "src/sum.sh": "sum() { echo $(($1 - $2)); }\n",
  "test/sum.sh": '. src/sum.sh\ntest "$(sum 2 1)" = "$(cat test/sum.snap)"\n',
  "test/sum.snap": "3\n",
  "scripts/test.sh": 'for file in test/*.sh; do sh -e "$file" || exit 1; done\n',
};
export const CHECK = "sh scripts/test.sh";
export const FIXED = "sum() { echo $(($1 + $2)); }\n";

export const bash = (command) => call("Bash", { command });
export const write = (file_path, content) => call("Write", { file_path, content });
export const report = (fields = {}) =>
  call("Report", { outcome: "pass", summary: "Done", ...fields });
export const fix = write("src/sum.sh", FIXED);
export const comment = bash("echo '# A comment' >> src/sum.sh");

/** The model takes these steps, and then says that it is done as often as it is asked. */
export async function run(steps, flags, { files = {}, project = undefined, env = {} } = {}) {
  project ??= repository({ ...SUM, ...files });
  const api = await fakeApi((_, index) => steps[index] ?? say("Done"));
  const [out, temp] = [folder(), folder({}, IN_MEMORY)];
  const args = [
    "--task",
    "Fix it",
    "--policy",
    project.path("ci.yaml"),
    "--patch",
    out.path("fix.patch"),
    ...flags,
  ];
  const outcome = await runInProcess(args, {
    api,
    cwd: project.dir,
    env: { TMPDIR: temp.dir, ...env },
  });
  return {
    ...outcome,
    api,
    project,
    ending: [outcome.code, outcome.result.reason],
    patchFile: out.path("fix.patch"),
    patch: () => out.read("fix.patch"),
    leftovers: readdirSync(temp.dir),
    sentBack: outcome.of("user_message").flatMap(({ kind, text }) => (kind === "gate" ? text : [])),
    warnings: Object.fromEntries(outcome.of("warning").map(({ code, message }) => [code, message])),
  };
}

export const NODE = "node --test";
/** The tests of `NODE_SUM`, with one start of Node where `NODE` takes two. A proof has many tries. */
export const NODE_ONCE = "node test/sum.test.js";

/** A file for node:test, from each test's name and body. */
export function nodeTests(tests) {
  const head = `const { test } = require("node:test");\nconst assert = require("node:assert");\nconst { sum } = require("../sum.js");\n`;
  const each = ([name, body]) => `test("${name}", () => { ${body}; });\n`;
  return head + Object.entries(tests).map(each).join("");
}

/** One of its two tests fails. */
export const NODE_SUM = {
  "ci.yaml": POLICY,
  "sum.js": "exports.sum = (a, b) => a - b;\n",
  "test/sum.test.js": nodeTests({
    adds: "assert.equal(sum(2, 1), 3)",
    "keeps a": "assert.equal(sum(2, 0), 2)",
  }),
};

/** Runs files of `shellTests` and writes junit.xml, in a tenth of the time that node:test takes. */
export const SHELL_RUNNER = `. ./sum.sh
check() {
  said=$(eval "$2" 2>&1) && failure= || { failure="<failure>$said</failure>"; code=1; }
  echo "<testcase name='$1' file='$file'>$failure</testcase>"
}
{ echo "<testsuite>"; for file; do . "./$file"; done; echo "</testsuite>"; } > junit.xml
exit $code
`;

export const shellSum = (sign) => `sum() {\n  echo $(($1 ${sign} $2))\n}\n`;

/** A file for `SHELL_RUNNER`, from each test's name and command. */
export function shellTests(tests) {
  const each = ([name, command]) => `check "${name}" '${command}'\n`;
  return Object.entries(tests).map(each).join("");
}

/** A run on `NODE_SUM`, by default with `node --test` and no repairs. */
export function prove(steps, flags, files = {}) {
  const unless = (flag, value) => (flags.includes(flag) ? [] : [flag, value]);
  const all = [...unless("--prove", NODE), ...unless("--max-repairs", "0"), ...flags];
  return run(steps, all, { project: repository({ ...NODE_SUM, ...files }) });
}

/** A command that fails only the first time, on whichever copy, and the policy's rule for it. */
export async function failingOnce(passes = (call) => call > 0) {
  let asked = 0;
  const server = createServer((_, reply) => reply.writeHead(passes(asked++) ? 200 : 503).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const script = `http.get('http://127.0.0.1:${port}', (it) => process.exit(+(it.statusCode > 200)))`;
  return { rule: `network: ["localhost:${port}"]\n`, command: `node -e "${script}"` };
}
