import { attachBun } from "./bun.js";
import { attachShim } from "./native/attach.js";
import { attachCtest } from "./native/ctest.js";
import { attachGradle, attachMaven } from "./native/jvm.js";
import type { Probe, Site } from "./runner.js";

interface TestRunner {
  name: string;
  /** Matches a simple command that starts it: its words, with no folder before the first. */
  programs: RegExp;
  /** Globs of the files that it collects by default, each to be matched in any folder. */
  testFiles: readonly string[];
  /** Globs of the files that serve only to configure it, likewise. */
  configFiles?: readonly string[];
  /**
   * Called before every command, since any script may start any runner. Without it, a file in
   * `probes/` logs the runner's tests. It gives nothing for a project that cannot use the runner.
   */
  attach?(site: Site): Probe | undefined;
}

const SCRIPT = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}";

export const RUNNERS: readonly TestRunner[] = [
  {
    name: "node:test",
    programs: /^((node|tsx) (.* )?--test|borp)( |$)/,
    testFiles: [`test/**/*.${SCRIPT}`, `{test,test-*,*.test,*-test,*_test}.${SCRIPT}`],
    configFiles: ["node.config.json"],
  },
  {
    name: "Vitest",
    programs: /^vitest( |$)/,
    testFiles: [`*.{test,spec,test-d,spec-d}.${SCRIPT}`],
    configFiles: ["vitest.{config,setup,workspace,projects}.*"],
  },
  {
    name: "Jest",
    programs: /^(jest|(react-scripts|craco) test)( |$)/,
    testFiles: [`__tests__/**/*.${SCRIPT}`, `{test,spec,*.test,*.spec}.${SCRIPT}`],
    configFiles: ["jest.{config,setup}.*", "setupTests.*"],
  },
  {
    name: "Mocha",
    programs: /^(_|ts-)?mocha( |$)/,
    testFiles: ["test/*.{js,cjs,mjs}"],
    configFiles: [".mocharc*", "mocha.opts"],
  },
  {
    name: "Bun",
    programs: /^bun test( |$)/,
    testFiles: [`*{.test,_test,.spec,_spec}.${SCRIPT}`],
    attach: attachBun,
  },
  {
    name: "pytest",
    programs: /^((python[\d.]*|coverage run) (.* )?-m )?py\.?test( |$)/,
    testFiles: ["test_*.py", "*_test.py"],
    configFiles: ["conftest.py", "{.,}pytest.{ini,toml}", "tox.{ini,toml}"],
  },
  // Django's runner is built on it, and doctest's probe writes to its log.
  {
    name: "unittest",
    programs: /(^| )(-m (unit|doc)test|(\S*manage\.py|django-admin|-m django) test)( |$)/,
    testFiles: ["test*.py"],
  },
  // Go and Cargo write no report, so a shim reads what they print.
  {
    name: "Go",
    programs: /^(go (-C \S+ )?test|gotestsum)( |$)/,
    testFiles: ["*_test.go", "testdata/**"],
    attach: (site) => attachShim(site, "go", '*" test "*', /_test\.go$/),
  },
  {
    name: "Cargo",
    programs: /^cargo (\+\S+ )?(t|test|nextest r|nextest run)( |$)/,
    testFiles: ["tests/**/*.rs"],
    configFiles: [".config/nextest.toml"],
    attach: (site) => attachShim(site, "cargo", '*"test "* | *" t "*', /\.rs$/),
  },
  {
    name: "Maven",
    programs: /^mvnw? (.* )?(test|integration-test|verify|package|install)( |$)/,
    testFiles: ["src/{test,it}/**"],
    attach: attachMaven,
  },
  {
    name: "Gradle",
    programs: /^gradlew? (.*[ :])?(\w*[tT]est|check|build)( |$)/,
    testFiles: ["src/{test,testFixtures,*Test}/**"],
    attach: attachGradle,
  },
  {
    name: "CTest",
    programs: /^ctest( |$)|^cmake --build .*(--target|-t) test( |$)/,
    testFiles: ["{test_*,*_test,*_tests,*_unittest}.{c,cc,cpp,cxx}"],
    configFiles: ["CTestCustom.cmake*"],
    attach: attachCtest,
  },
];
