/** Files in which only a part steers the tests: a manifest also lists dependencies, which may change. */
import { basename } from "node:path";
import { isJsonObject, type JsonObject } from "../../protocol/messages.js";
import { orUndefined } from "../../util/or-undefined.js";

/** `rest`, with its test part taken from `tests`. Exactly `rest` if the two agree in that part. */
export type Splice = (rest: string, tests: string) => string;

const PACKAGE_KEYS =
  "scripts workspaces config wireit jest mocha ava tap c8 nyc eslintConfig".split(" ");

const PYTHON_SECTIONS =
  /^(?:tool[.:])?(?:pytest|coverage|tox|testenv|nosetests|poe|taskipy|pdm\.scripts|hatch\.envs|mypy|pyright|ruff|flake8|pylint)\b/;

const MAVEN_PARTS =
  /<artifactId>maven-(?:surefire|failsafe)-plugin<[\s\S]*?<\/plugin>|<(?:skipTests|skipITs|test|groups|excludedGroups|testFailureIgnore|maven\.test\.[\w.]+|surefire\.(?!version)[\w.]+|testSourceDirectory)>[^<]*|<testExcludes>[\s\S]*?<\/testExcludes>|<module>[^<]*/g;

const GRADLE_PARTS =
  /^([ \t]*).*\b[tT]est\b.*\{\s*$[\s\S]*?^\1\}|^.*(?:\b[tT]est\b.*\{.*\}|\btest\.\w+|ignoreFailures|excludedTaskNames).*$/gm;

export function spliceFor(path: string): Splice | undefined {
  const name = basename(path);
  if (name === "package.json") return spliceKeys;
  if (name === "pnpm-workspace.yaml")
    return wholeIfDiffers(/^packages:.*(?:\r?\n[ \t#-].*|\r?\n$)*/gm);
  if (name === "pyproject.toml" || name === "setup.cfg") return spliceSections(PYTHON_SECTIONS);
  if (name === "Cargo.toml") {
    const flags = wholeIfDiffers(
      /^\s*(?:autotests|test|doctest|harness)\s*=.*|^\s*(?:default-)?members\s*=[^\]]*/gm,
    );
    return (rest, tests) => flags(spliceSections(/^test$/)(rest, tests), tests);
  }
  if (name === "pom.xml") return wholeIfDiffers(MAVEN_PARTS, /<version>[^<]*/g);
  if (/^build\.gradle(\.kts)?$/.test(name)) return wholeIfDiffers(GRADLE_PARTS);
  return name.endsWith(".rs") ? spliceInlineTests : undefined;
}

function spliceKeys(rest: string, tests: string): string {
  const parse = (text: string): JsonObject | undefined => {
    const value: unknown = orUndefined(() => JSON.parse(text.replace(/^\ufeff/, "") || "{}"));
    return isJsonObject(value) ? value : undefined;
  };
  const [into, from] = [parse(rest), parse(tests)];
  // What was broken at the start has no scripts to keep, and fixing it is no change to a test.
  if (!into || !from) return rest;
  const keys = PACKAGE_KEYS.filter(
    (key) => JSON.stringify(into[key]) !== JSON.stringify(from[key]),
  );
  if (keys.length === 0) return rest;
  const spliced = { ...into, ...Object.fromEntries(keys.map((key) => [key, from[key]])) };
  return `${JSON.stringify(spliced, null, /^[ \t]+/m.exec(rest)?.[0] ?? 2)}\n`;
}

/** For TOML and INI. A key such as `pytest.ini_options.addopts` under `[tool]` counts as a section. */
function spliceSections(names: RegExp): Splice {
  const split = (text: string): [tests: string, rest: string] => {
    const sections = text.split(/^(?=[ \t]*\[+[\w"' .:-]+\]+[ \t]*(?:#.*)?\r?$)/m);
    const isTest = (section: string): boolean => {
      const header = /^[ \t]*\[+([^\]]+)/.exec(section)?.[1]?.replace(/["' ]/g, "") ?? "";
      return names.test(header) || header === "tool" || /^tool\.pytest\b/m.test(section);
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

/** Rust's unit tests are modules in the source file, each closed by a brace in the first column. */
function spliceInlineTests(rest: string, tests: string): string {
  const modules = /^#\[cfg\(test\)\]\s*(?:pub(?:\(\w+\))? )?mod \w+(?:;|\s*\{[\s\S]*?^\})/gm;
  const [own, wanted] = [rest, tests].map((text) => (text.match(modules) ?? []).join("\n\n"));
  return own === wanted ? rest : `${rest.replace(modules, "").trimEnd()}\n\n${wanted}\n`;
}
