/** Runs `go test` with `-json`, and prints what it would have printed without. */

import { dirname, join, relative, resolve } from "node:path";
import { textOrEmpty } from "../../../util/disk.js";
import { orUndefined } from "../../../util/or-undefined.js";
import type { ReportedTest } from "../runner.js";
import { ask, type Call, failed, type Plan, type Report, standIn } from "./run.js";

const TAKES_NO_VALUE =
  /=|^--?(?:test\.)?([acnvx]|[am]san|race|cover|work|short|json|failfast|benchmem|fullpath|trimpath|modcacherw|linkshared|buildvcs|artifacts)$/;
const LISTING =
  "{{.ImportPath}}\t{{.Dir}}{{range .TestGoFiles}}\t{{.}}{{end}}{{range .XTestGoFiles}}\t{{.}}{{end}}";
const BUILD_FLAGS = /(?<=^|\0)--?(C|tags|mod|modfile)[=\0][^\0]*/g;
const MAX_PATTERN = 100_000;

interface Event {
  Action?: string;
  Package?: string;
  Test?: string;
  Output?: string;
  /** These two fields name a build, from Go 1.24 on. */
  ImportPath?: string;
  FailedBuild?: string;
}

/** For each package, the file of each test function. */
type Declared = Map<string, Map<string, string>>;

export function planGo({ program, args, root, only }: Call): Plan | "skip" | undefined {
  const verb = args.indexOf("test");
  if (!/^(-C[= ].*)?$/.test(args.slice(0, verb).join(" "))) return undefined;
  const { flags, patterns, rest } = splitArguments(args.slice(verb + 1));
  const given = [...flags, ...rest, ...(process.env.GOFLAGS ?? "").split(" ")];
  const has = (names: string) =>
    given.some((arg) => RegExp(`^--?(test\\.)?(${names})(=(?!false).*)?$`).test(arg));
  if (has("c|n|list|h|help")) return undefined;

  const buildFlags = [...flags, ...rest].join("\0").match(BUILD_FLAGS) ?? [];
  const list = [...args.slice(0, verb), "list", ...buildFlags.flatMap((flag) => flag.split("\0"))];
  const declared = findTests(ask(program, [...list, "-e", "-f", LISTING, ...patterns]), root);
  const chosen = only && choose(declared, only);
  if (chosen?.packages.length === 0) return "skip";

  const reader = new GoEvents(declared, root);
  const [asJson, isVerbose] = [has("json"), has("v|bench|fuzz")];
  // A cached result would stand in for a repeat.
  const added = [...(has("count") ? [] : ["-count=1"]), "-json"];
  const packages = chosen && !patterns[0]?.endsWith(".go") ? chosen.packages : patterns;
  const end = rest.includes("-args") ? rest.indexOf("-args") : rest.length;
  const goesOn = has("failfast") ? ["-failfast=false"] : [];
  const narrowed = rest.toSpliced(end, 0, ...goesOn, ...(chosen?.flags ?? []));
  return {
    args: [...args.slice(0, verb + 1), ...flags, ...added, ...packages, ...narrowed],
    onLine(line) {
      const event = eventOf(line);
      const brief = reader.take(event);
      return asJson ? `${line}\n` : isVerbose ? (event.Output ?? "") : brief;
    },
    report: () => reader.report,
    // Gotestsum spells the flag so.
    isRerun: given.some((arg) => arg.startsWith("-test.run=")),
  };
}

/** The packages are the first words that are neither a flag nor its value. */
function splitArguments(args: string[]) {
  let from = 0;
  while (args[from]?.startsWith("-") && args[from] !== "-args")
    from += TAKES_NO_VALUE.test(args[from] ?? "") ? 1 : 2;
  let to = from;
  while (args[to]?.startsWith("-") === false) to++;
  return { flags: args.slice(0, from), patterns: args.slice(from, to), rest: args.slice(to) };
}

function findTests(listing: string, root: string): Declared {
  const declared: Declared = new Map();
  for (const line of listing.split("\n")) {
    const [name = "", folder = "", ...files] = line.split("\t");
    const tests = files.flatMap((file) =>
      Array.from(
        textOrEmpty(join(folder, file)).matchAll(/^func ((?:Test|Example|Fuzz)[^\s(]*)/gm),
        ([, test = ""]) => [test, relative(root, join(folder, file))] as const,
      ),
    );
    declared.set(name, new Map(tests));
  }
  return declared;
}

/** A selector is a package, and a test function unless all are meant. */
function choose(declared: Declared, only: NonNullable<Call["only"]>) {
  const wanted = new Set([...only.selectors, ...only.files]);
  const [packages, names] = [new Set<string>(), new Set<string>()];
  for (const [name, tests] of declared) {
    if (wanted.has(name)) packages.add(name);
    for (const [test, file] of tests) {
      if (![name, `${name} ${test}`, file].some((each) => wanted.has(each))) continue;
      packages.add(name);
      names.add(test);
    }
  }
  const pattern = `-run=^(${[...names].join("|")})$`;
  return { packages: [...packages], flags: pattern.length > MAX_PATTERN ? [] : [pattern] };
}

/** Before 1.24, Go tells of a failed build in plain text. */
function eventOf(line: string): Event {
  const Package = /^FAIL\t(\S+) \[\w+ failed\]$/.exec(line)?.[1];
  const plain = { Output: `${line}\n`, ...(Package && { Package, Action: "fail" }) };
  return (line.startsWith("{") && orUndefined<Event>(() => JSON.parse(line))) || plain;
}

/** Go prints `t.Log` as it does `t.Error`, so the line of the test that spoke must tell. */
function onlySubtestsFailed(output: string, folder: string): boolean {
  const isLog = ([, file = "", line]: string[]): boolean =>
    /\.Logf?\(/.test(textOrEmpty(resolve(folder, file)).split("\n")[Number(line) - 1] ?? "");
  const own = Array.from(output.matchAll(/^ {4}(\S+_test\.go):(\d+): /gm));
  return /^ {4}--- FAIL: /m.test(output) && !/^panic: /m.test(output) && own.every(isLog);
}

class PackageState {
  /** The output of each test that has begun and not ended. */
  readonly open = new Map<string, string>();
  readonly paused = new Set<string>();
  readonly tests: ReportedTest[] = [];
  /** What belongs to no test, and that with the output of the failed tests. */
  own = "";
  shown = "";
}

class GoEvents {
  readonly report: Report = { tests: [] };
  private readonly packages = new Map<string, PackageState>();
  private readonly builds = new Map<string | undefined, string>();

  constructor(
    private readonly declared: Declared,
    private readonly root: string,
  ) {}

  /** Gives what `go test` prints at this point without `-v`. */
  take({ Action, Package, Test, Output = "", ImportPath, FailedBuild }: Event): string {
    if (ImportPath) this.builds.set(ImportPath, (this.builds.get(ImportPath) ?? "") + Output);
    if (!Package) return Output;
    const state = this.packages.get(Package) ?? new PackageState();
    this.packages.set(Package, state);
    const isEnd = Action === "pass" || Action === "fail" || Action === "skip";
    if (!Test || Test.startsWith("Benchmark")) {
      state.own += Output;
      state.shown += Output;
      return isEnd && !Test ? this.endPackage(Package, state, Action === "fail", FailedBuild) : "";
    }
    if (Action === "pause") state.paused.add(Test);
    if (Action === "cont") state.paused.delete(Test);
    if (isEnd) this.endTest(Package, state, Test, Action);
    else if (Action === "run") state.open.set(Test, "");
    else if (!state.open.has(Test)) state.shown += Output;
    else if (!Output.startsWith("=== ")) state.open.set(Test, state.open.get(Test) + Output);
    return "";
  }

  private endTest(name: string, state: PackageState, test: string, action: string): void {
    const output = state.open.get(test) ?? "";
    state.open.delete(test);
    const verdict = output.split(/^/m).find((line) => line.includes(`--- FAIL: ${test} (`)) ?? "";
    const message = output.replace(verdict, "");
    const parent =
      action === "fail" && [...state.open.keys()].findLast((each) => test.startsWith(`${each}/`));
    const indented = (verdict + message).replace(/^(?=.)/gm, "    ");
    if (parent) state.open.set(parent, state.open.get(parent) + indented);
    else if (action === "fail") state.shown += verdict + message;
    const [top = ""] = test.split("/");
    const file = this.declared.get(name)?.get(top);
    const isInherited =
      action === "fail" && onlySubtestsFailed(message, join(this.root, dirname(file ?? "")));
    state.tests.push({
      file,
      ...(isInherited && { failedParts: [] }),
      name: `${name} > ${test}`,
      selector: `${name} ${top}`,
      status: action === "pass" ? "passed" : "skipped",
      ...(action === "fail" &&
        failed(verdict && !/^panic: /m.test(output) ? "assertion" : "error", message)),
    });
  }

  private endPackage(name: string, state: PackageState, hasFailed: boolean, build?: string) {
    this.packages.delete(name);
    const { open, paused, tests, own } = state;
    const hasBegun = tests.length + open.size > 0;
    const isWhole =
      /^(PASS|FAIL|\?.*\[no test files\])$/m.test(own) || this.declared.get(name)?.size === 0;
    if (hasFailed) {
      for (const test of [...open.keys()].reverse())
        if (!paused.has(test)) this.endTest(name, state, test, "fail");
      const ran = new Set(tests.map(({ selector }) => selector));
      const declared = [...(this.declared.get(name)?.keys() ?? [""])];
      const isLeft = (test: string) => test !== "TestMain" && !ran.has(`${name} ${test}`);
      // A panic in a subtest keeps the later ones from being named at all.
      const inSubtest = open.size > 0 || tests.some((it) => it.failure && /> .*\//.test(it.name));
      if (hasBegun && !isWhole && (inSubtest || declared.some(isLeft))) this.report.bailed = true;
      if (!tests.some(({ failure }) => failure)) {
        const output = (this.builds.get(build) ?? "") + own;
        tests.push({ ...standIn(name, hasBegun ? "error" : "load", output), selector: name });
      }
      // A TestMain that lacks its database may leave at once. Its tests are then simply absent.
    } else if (!isWhole && (hasBegun || !this.declared.get(name)?.has("TestMain"))) {
      this.report.cutShort = name;
    }
    for (const test of tests) this.report.tests.push(test);
    return hasFailed ? state.shown : own.slice(own.lastIndexOf("\n", own.length - 2) + 1);
  }
}
