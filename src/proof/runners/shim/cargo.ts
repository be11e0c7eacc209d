/** Runs `cargo test` and nextest with a target runner, which tells whose output is whose. */

import { existsSync, mkdtempSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { pathsIn, textOrEmpty } from "../../../util/disk.js";
import { foldersUp } from "../../../util/paths.js";
import { firstLine } from "../../../util/text.js";
import type { ReportedTest } from "../runner.js";
import { ask, type Call, failed, type Plan, type Report, standIn } from "./run.js";

/** What probes/cargo/runner.sh prints around a test binary's output. */
const [BEGIN, END] = ["\x1ebegin\t", "\x1eend\t"];
const DOC_TEST = /^(\S+) - (.*?) ?\(line (\d+)\)/;
const VERDICT = /test (.+?)(?: - (should panic|compile(?: fail)?))? \.\.\. (ok$|FAILED|ignored)?/gm;
const RUNNING = /^running \d+ tests?$/m;
const NOT_COMPILED = /^error: could not compile `(.+?)`( \(.*?\))?/gm;
const MAX_FILTERS = 1000;

export function planCargo(call: Call): Plan | "skip" | undefined {
  const { program, args, folder, only } = call;
  const words = args.filter((arg) => !/^[-+]/.test(arg)).join(" ");
  const isNextest = /^nextest r(un)?\b/.test(words);
  if (!isNextest && !/^t(est)?( |$)/.test(words)) return undefined;
  if (args.some((arg) => /^(--(no-run|list|help)|-h)$/.test(arg))) return undefined;
  // Cargo splits a runner's path at spaces.
  if (/[^\w./-]/.test(folder) || hasRunner()) return undefined;
  if (only && only.selectors.length + only.files.length === 0) return "skip";
  const host = /^host: (.*)/m.exec(ask(program, ["-vV"]))?.[1] ?? "";
  const variable = `CARGO_TARGET_${host.toUpperCase().replace(/\W/g, "_")}_RUNNER`;
  const logs = mkdtempSync(join(folder, "logs-"));
  const runner = `sh ${join(folder, "../probes/cargo/runner.sh")}`;

  const all = pastFailures(args);
  const own = (only && narrow(all, only)) ?? all;
  // Dots name no test.
  const isQuiet =
    args.some((arg) => /^(-q|--quiet)$/.test(arg)) &&
    !args.some((arg) => arg.startsWith("--format"));
  let stdout = "";
  return {
    args: isQuiet && !isNextest ? withTestArguments(own, ["--format=pretty"]) : own,
    env: {
      [variable]: runner,
      CHECKREIN_VARIABLE: variable,
      CHECKREIN_NEXTEST_LOGS: isNextest ? logs : "",
    },
    onLine(line) {
      stdout += `${line}\n`;
      const [shown = "", mark] = line.split("\x1e");
      if (mark !== undefined) return shown;
      return isQuiet && / \.\.\. ok$/.test(line) ? "." : `${line}\n`;
    },
    report(stderr) {
      const report: Report = { tests: [] };
      const runs = pathsIn(logs, /^run-\w+$/).map((path) => ({ path, at: statSync(path).mtimeMs }));
      for (const { path } of runs.sort((a, b) => a.at - b.at))
        readNextest(binaryOf(textOrEmpty(path).slice(BEGIN.length), call), report);
      report.tests = lastTries(report.tests);
      const [first = "", ...binaries] = stripVTControlCharacters(stdout).split(BEGIN);
      for (const text of binaries) readBinary(binaryOf(text, call), report);
      readDocTests(binaries.at(-1)?.split(END)[1] ?? first, call, report);

      const errors = stripVTControlCharacters(stderr);
      const cause = errors.slice(errors.search(/^error/m));
      for (const [, crate, part = ""] of errors.matchAll(NOT_COMPILED)) {
        report.tests.push(standIn(crate + part, "load", cause));
      }
      if (/tests? (was|were) not run/.test(errors)) report.bailed = true;
      return runs.length + binaries.length + report.tests.length > 0 ? report : undefined;
    },
  };
}

/** The project's own target runner must not be displaced. */
function hasRunner(): boolean {
  const homes = foldersUp(process.cwd()).map((folder) => join(folder, ".cargo"));
  homes.push(process.env.CARGO_HOME ?? join(homedir(), ".cargo"));
  const configs = homes.flatMap((folder) => pathsIn(folder, /^config/));
  return (
    configs.some((file) => /^[^#\n]*\brunner *=/m.test(textOrEmpty(file))) ||
    Object.keys(process.env).some((name) => /^CARGO_TARGET_.*_RUNNER$/.test(name))
  );
}

/** No package is left out, as that would change the features and so build anew. */
function narrow(args: string[], { selectors, files }: NonNullable<Call["only"]>) {
  if (files.length > 0 || selectors.includes("") || selectors.length > MAX_FILTERS)
    return undefined;
  // Rustdoc splits a filter at spaces, so a doc test is found by a part of its name.
  const isExact = !selectors.some((selector) => selector.startsWith("~"));
  const filters = selectors.map((selector) => selector.replace(/^~/, ""));
  const exact = isExact && !args.includes("--exact") ? ["--exact"] : [];
  return withTestArguments(args, [...exact, ...filters]);
}

/** By itself Cargo stops at a binary that fails, so a known failure would hide all later tests. */
function pastFailures(args: string[]): string[] {
  if (args.some((arg) => /^--((no-)?fail-fast|max-fail)/.test(arg))) return args;
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.toSpliced(end, 0, "--no-fail-fast");
}

function withTestArguments(args: string[], added: string[]): string[] {
  return [...args, ...(args.includes("--") ? [] : ["--"]), ...added];
}

type Binary = ReturnType<typeof binaryOf>;

function binaryOf(text: string, { root }: Call) {
  const head = firstLine(text);
  const [crate = "", folder = "", path = "", ...details] = head.split("\t");
  const [output = "", end] = text.slice(head.length + 1).split(END);
  const target = basename(path).replace(/-[\da-f]{16}$/, "");
  const find = (files: string[]) =>
    files.map((file) => join(folder, file)).find((file) => existsSync(file));
  const own = [target, target.replaceAll("_", "-")].flatMap((name) =>
    ["tests", "src/bin", "benches", "examples"].flatMap((kind) => [
      `${kind}/${name}.rs`,
      `${kind}/${name}/main.rs`,
    ]),
  );
  const source = find([...own, "src/lib.rs", "src/main.rs"]);
  const name = target === crate.replaceAll("-", "_") ? crate : `${crate} > ${target}`;
  /** Without `test`, it is the binary as a whole. */
  const testOf = (test?: string) => {
    const modules = test?.split("::").slice(0, -1) ?? [];
    const below = relative(folder, dirname(source ?? folder));
    const files = modules.map((_, at) => join(below, ...modules.slice(0, modules.length - at)));
    const file = find(files.flatMap((each) => [`${each}.rs`, `${each}/mod.rs`])) ?? source;
    const shown = test ? `${name} > ${test}` : name;
    return { file: file && relative(root, file), name: shown, selector: test };
  };
  const hasOwnHarness = /^ *harness *= *false/m.test(textOrEmpty(join(folder, "Cargo.toml")));
  return { name, details, output, testOf, hasOwnHarness, exitedZero: end?.startsWith("0\n") };
}

function failureOf(message = "") {
  return failed(/assertion|did not panic/.test(message) ? "assertion" : "error", message);
}

/** Libtest's verdicts. What a test prints may part a name from its verdict, so the closing lists decide. */
function verdictsOf(output: string): Map<string, Omit<ReportedTest, "name">> {
  const hasEnded = /^test result: /m.test(output);
  const closingList = output.split("\nfailures:\n").slice(1).at(-1);
  const failures = new Set(closingList?.split("\n").map((line) => line.trim()));
  const [progress = "", ...sections] = output.split(/^---- (.+) stdout ----$/m);
  const messages = new Map(
    sections.flatMap((name, at) =>
      at % 2 ? [] : [[name, sections[at + 1]?.split("\nfailures:\n")[0]]],
    ),
  );
  const verdicts: ReturnType<typeof verdictsOf> = new Map();
  for (const [, name = "", mode, verdict] of progress.matchAll(VERDICT)) {
    const how = { isOnlyCompiled: mode?.startsWith("compile") };
    if (verdict === "FAILED" || failures.has(name))
      verdicts.set(name, { ...how, ...failureOf(messages.get(name)) });
    else if (verdict === "ignored") verdicts.set(name, { status: "skipped" });
    else if (verdict || hasEnded) verdicts.set(name, { ...how, status: "passed" });
  }
  return verdicts;
}

function readBinary(binary: Binary, report: Report): void {
  const { name, details, output, testOf, hasOwnHarness, exitedZero } = binary;
  // A test may start Cargo, and let it print.
  const listed = new Set(details);
  for (const [test, verdict] of verdictsOf(output)) {
    if (hasOwnHarness || listed.has(`${test}: test`) || listed.has(`${test}: benchmark`))
      report.tests.push({ ...testOf(test), ...verdict });
  }
  if (/^test result: /m.test(output)) return;
  const isOneTest = hasOwnHarness && !RUNNING.test(output);
  if (!exitedZero) {
    report.tests.push({ ...testOf(), isStandIn: !isOneTest, ...failed("error", output) });
    report.bailed ||= !isOneTest;
  } else if (isOneTest) report.tests.push({ ...testOf(), status: "passed" });
  else report.cutShort = name;
}

/** Nextest lists a binary's tests, and then starts it once for each try of each. */
function readNextest(
  { details, output, testOf, hasOwnHarness, exitedZero }: Binary,
  report: Report,
) {
  const [args = ""] = details;
  const name = / --exact (.+?) --nocapture/.exec(args)?.[1];
  const test = testOf(name);
  if (!name) {
    const ignored = args.includes(" --ignored") ? output.matchAll(/^(.+): test$/gm) : [];
    for (const [, each] of ignored) report.tests.push({ ...testOf(each), status: "skipped" });
  } else if (!exitedZero) {
    const panic = output.slice(Math.max(0, output.search(/^thread '/m)));
    report.tests.push({ ...test, ...failureOf(panic) });
  } else if ((hasOwnHarness && !RUNNING.test(output)) || /^test result: ok/m.test(output)) {
    report.tests.push({ ...test, status: "passed" });
  } else report.cutShort = test.name;
}

function lastTries(tries: ReportedTest[]): ReportedTest[] {
  const tests = new Map<string, ReportedTest>();
  for (const test of tries) {
    const key = `${test.file}\0${test.name}`;
    const wasRetried = test.status === "passed" && tests.get(key)?.status === "failed";
    tests.set(key, { ...test, wasRetried });
  }
  return [...tests.values()];
}

/** An example is named by its item and its order there, since its line moves with any edit above. */
function readDocTests(output: string, { program, args, root }: Call, report: Report): void {
  const examples = output
    .split(RUNNING)
    .flatMap((run) => [...verdictsOf(run)])
    .flatMap(([name, verdict]) => {
      const [, path, item = "", line] = DOC_TEST.exec(name) ?? [];
      return path ? { path, item, line: Number(line), verdict } : [];
    });
  if (examples.length === 0) return;
  const manifest = /--manifest-path[=\0][^\0]+/.exec(args.join("\0"))?.[0].split("\0") ?? [];
  const locate = ["locate-project", "--workspace", "--message-format=plain", ...manifest];
  const workspace = dirname(ask(program, locate));
  const counts = new Map<string, number>();
  // Those that run come first, so that a new one which does not takes no name of theirs.
  const rank = ({ verdict }: (typeof examples)[number]) =>
    verdict.status === "skipped" ? 2 : Number(verdict.isOnlyCompiled === true);
  examples.sort((a, b) => rank(a) - rank(b) || a.line - b.line);
  for (const { path, item, verdict } of examples) {
    const count = (counts.get(path + item) ?? 0) + 1;
    counts.set(path + item, count);
    const file = relative(root, join(workspace, path));
    const name = `${item || path} (doc test ${count})`;
    report.tests.push({ file, name, selector: `~${item.split(" ")[0] || path}`, ...verdict });
  }
}
