/** Files in which only a part steers the tests: a manifest also lists dependencies, which may change. */
import { basename } from "node:path";
import {
  CODE_BLOCK,
  type Declaration,
  declarationsIn,
  examplesIn,
  testOnlyItems,
} from "./declarations.js";
import { type Language, normalized, objectIn, outermost, Source } from "./syntax.js";

/** `rest`, with its test part taken from `tests`. Exactly `rest` if the two agree in that part. */
export type Splice = (rest: string, tests: string) => string;

const DENO_KEYS = "tasks test exclude workspace lint fmt";
const JSON_KEYS = new Map([
  ["package.json", "scripts workspaces config wireit jest mocha ava tap c8 nyc eslintConfig"],
  ["deno.json", DENO_KEYS],
  ["deno.jsonc", DENO_KEYS],
  ["composer.json", "scripts"],
]);

const PYTHON_SECTIONS =
  /^(?:tool[.:])?(?:pytest(?:_env)?|coverage|tox|testenv|nosetests|poe|taskipy|pdm\.scripts|hatch\.envs|mypy|pyright|ruff|flake8|pylint)\b/;

const MAVEN_PARTS =
  /<artifactId>maven-(?:surefire|failsafe)-plugin<[\s\S]*?<\/plugin>|<(?:skipTests|skipITs|test|groups|excludedGroups|testFailureIgnore|enableAssertions|argLine(?=>[^<]*-(?:da|disableassertions)\b)|maven\.test\.[\w.]+|surefire\.(?!version)[\w.]+|testSourceDirectory)>[^<]*|<testExcludes>[\s\S]*?<\/testExcludes>|<module>[^<]*/g;

const GRADLE_PARTS =
  /^([ \t]*).*\b[tT]est\b.*\{\s*$[\s\S]*?^\1\}|^.*(?:\b[tT]est\b.*\{.*\}|\btest\.\w+|ignoreFailures|enableAssertions|excludedTaskNames).*$/gm;

const DOTNET_PARTS =
  /<(?:IsTestProject|VSTest\w+|RunSettingsFilePath|TestingPlatform\w+)\b[^<]*|<Compile [^>]*Remove="[^"]*Test[^>]*|"[^"]*Test[^"]*\.\w\wproj"/g;

/** What decides whether `assert` checks anything in C and in Python. */
const ASSERT_SWITCHES =
  /^[^#\n]*(?:NDEBUG|b_ndebug|PYTHONOPTIMIZE|\b(?:set|SET)\s*\(\s*CMAKE_BUILD_TYPE\b).*|"CMAKE_BUILD_TYPE"\s*:\s*(?:\{[^}]*|"\w*)/gm;
const RUST_SWITCHES = /debug-assertions|overflow-checks/;

const CMAKE_TEST_WORD = /(?<![a-z])[gc]?tests?(?![a-z])|^enable_testing/i;
const CMAKE_OTHERS =
  /^(?:(?:end|else)?(?:if|foreach|while|function|macro)|else|project|add_library)$/;

export function spliceFor(path: string): Splice | undefined {
  const name = basename(path);
  const keys = JSON_KEYS.get(name);
  if (keys) return spliceKeys(keys.split(" "));
  if (name === "pnpm-workspace.yaml")
    return wholeIfDiffers(/^packages:.*(?:\r?\n[ \t#-].*|\r?\n$)*/gm);
  if (name === "pyproject.toml" || name === "setup.cfg") return spliceSections(PYTHON_SECTIONS);
  if (name === "hatch.toml") return spliceSections(/^envs\b/);
  if (name === "Pipfile") return spliceSections(/^scripts\b/);
  if (name === "Cargo.toml") {
    const flags = wholeIfDiffers(
      /^\s*(?:autotests|test|doctest|harness)\s*=.*|^\s*(?:default-)?members\s*=[^\]]*/gm,
    );
    return (rest, tests) => {
      const sections = RUST_SWITCHES.test(rest + tests) ? /^test$|^profile\b/ : /^test$/;
      return flags(spliceSections(sections)(rest, tests), tests);
    };
  }
  if (name === "pom.xml") return wholeIfDiffers(MAVEN_PARTS, /<version>[^<]*/g);
  if (/^build\.gradle(\.kts)?$/.test(name)) return wholeIfDiffers(GRADLE_PARTS);
  if (/\.(?:[cf]sproj|vbproj|props|targets|slnx?)$/.test(name)) return wholeIfDiffers(DOTNET_PARTS);
  const switches = wholeIfDiffers(ASSERT_SWITCHES);
  if (/^(?:CMakePresets\.json|meson\.build|\.env)$/.test(name)) return switches;
  if (!/^CMakeLists\.txt$|\.cmake$/.test(name)) return undefined;
  return (rest, tests) => switches(spliceSpans("otherHash", cmakeTests)(rest, tests), tests);
}

function spliceKeys(names: string[]): Splice {
  return (rest, tests) => {
    const [into, from] = [objectIn(rest), objectIn(tests)];
    // What was broken at the start has no scripts to keep, and fixing it is no change to a test.
    if (!into || !from) return rest;
    const keys = names.filter((key) => JSON.stringify(into[key]) !== JSON.stringify(from[key]));
    if (keys.length === 0) return rest;
    const spliced = { ...into, ...Object.fromEntries(keys.map((key) => [key, from[key]])) };
    return `${JSON.stringify(spliced, null, /^[ \t]+/m.exec(rest)?.[0] ?? 2)}\n`;
  };
}

/** For TOML and INI. A key such as `pytest.ini_options.addopts` under `[tool]` counts as a section. */
function spliceSections(names: RegExp): Splice {
  const split = (text: string): [tests: string, rest: string] => {
    const sections = normalized(text).split(/^(?=[ \t]*\[+[\w"' .:-]+\]+[ \t]*(?:#.*)?$)/m);
    const isTest = (section: string): boolean => {
      const header = /^[ \t]*\[+([^\]]+)/.exec(section)?.[1]?.replace(/["' ]/g, "") ?? "";
      const keys = section.match(/^[\w.-]+(?= *=)/gm) ?? [];
      return [header, ...keys.map((key) => (header ? `${header}.${key}` : key))].some((name) =>
        names.test(name),
      );
    };
    const joined = (some: string[]): string => some.map((each) => `${each.trim()}\n\n`).join("");
    return [joined(sections.filter(isTest)), joined(sections.filter((each) => !isTest(each)))];
  };
  return (rest, tests) => {
    const [[own, others], [wanted]] = [split(rest), split(tests)];
    return own === wanted ? rest : others + wanted;
  };
}

/** Where a part cannot be cut out safely, a change to it makes the whole file a test file. */
function wholeIfDiffers(parts: RegExp, harmless = /^$/g): Splice {
  const partsOf = (text: string): string =>
    (text.match(parts) ?? []).join().replace(harmless, "").replace(/\s+/g, "");
  return (rest, tests) => (partsOf(rest) === partsOf(tests) ? rest : tests);
}

/** Each part of `rest` gives way to its namesake in `tests`. The others of `tests` go at the end. */
function spliceSpans(language: Language, partsOf: (source: Source) => Declaration[]): Splice {
  const read = (text: string): Map<string, Declaration & { text: string }> => {
    const counts = new Map<string, number>();
    const parts = outermost(partsOf(new Source(language, text))).map((part) => {
      counts.set(part.name, (counts.get(part.name) ?? 0) + 1);
      const key = `${part.name} ${counts.get(part.name)}`;
      return [key, { ...part, text: text.slice(part.start, part.end) }] as const;
    });
    return new Map(parts);
  };
  return (rest, tests) => {
    const [text, wanted] = [normalized(rest), read(normalized(tests))];
    let [result, from] = ["", 0];
    for (const [key, { start, end }] of read(text)) {
      result += text.slice(from, start) + (wanted.get(key)?.text ?? "");
      wanted.delete(key);
      from = end;
    }
    result += text.slice(from);
    // An example means nothing away from the item that it documents.
    for (const part of wanted.values()) if (!part.isExample) result += `\n${part.text}\n`;
    return result === text ? rest : result;
  };
}

/** For a source file that holds its own tests, or examples that run as tests. */
export function spliceInSource(language: Language): Splice {
  return spliceSpans(language, (source) => [
    ...testOnlyItems(source),
    ...declarationsIn(source).tests,
    ...examplesIn(source),
  ]);
}

/** For a page that rustdoc includes. Its prose is no test. */
export const spliceInPage = wholeIfDiffers(CODE_BLOCK);

/** The commands that declare tests, and those that build their programs or list their names. */
function cmakeTests(source: Source): Declaration[] {
  const commands = Array.from(
    source.code.matchAll(/\b(\w+)\s*\(\s*(?:(?:APPEND|REMOVE_ITEM)\s+)?([^\s()]*)/g),
    ({ 1: word = "", 2: first = "", index: start }) => {
      const [command, end] = [word.toLowerCase(), source.after(source.code.indexOf("(", start))];
      const text = source.plain.slice(start, end);
      return { name: `${command} ${first}`, command, first, text, start, end };
    },
  );
  /** The programs, lists and functions that serve the tests. */
  const names = new Set<string>();
  const isTest = ({ command, first, text }: (typeof commands)[number]): boolean =>
    !CMAKE_OTHERS.test(command) &&
    (CMAKE_TEST_WORD.test(text) || names.has(first) || names.has(`${command}()`));
  const open: typeof commands = [];
  const blocks: Declaration[] = [];
  for (const each of commands) {
    if (each.command === "add_executable" && isTest(each)) names.add(each.first);
    if (/^(?:foreach|function|macro)$/.test(each.command)) open.push(each);
    const head = /^end(?:foreach|function|macro)$/.test(each.command) && open.pop();
    if (!head) continue;
    const body = commands.filter(({ start }) => head.start < start && start < each.start);
    const built = body.filter(({ command }) => /^add_(?:library|executable)$/.test(command));
    const declares = ({ command }: typeof each) =>
      /_tests?$/.test(command) || names.has(`${command}()`);
    if (!body.some(declares) || !built.every(isTest)) continue;
    blocks.push({ ...head, end: each.end });
    if (head.command !== "foreach") names.add(`${head.first.toLowerCase()}()`);
    for (const list of head.text.match(/(?<=\$\{|\bLISTS\s+)\w+/g) ?? []) names.add(list);
  }
  return [...blocks, ...commands.filter(isTest)];
}
